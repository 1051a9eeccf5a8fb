//! Finds the targets in a piece of text such as "He was a [bright] boy.", as `suggest` takes it.

use std::ops::Range;

use crate::annotate::AnnotatorWorker;
use crate::candidates::Target;
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::text::{Sentence, is_between_words};

/// Annotated text whose targets are the words in square brackets or, if it has no brackets, its
/// content words.
pub struct MarkedText {
    marked: Vec<(Sentence, usize)>,
    unmarked: Vec<(usize, Sentence)>,
}

impl MarkedText {
    pub fn read(text: &str, worker: &mut AnnotatorWorker) -> Result<Self> {
        let read = Self::read_marks(text, worker)?;
        Ok(if read.marked.is_empty() {
            Self { unmarked: worker.annotate(text), ..read }
        } else {
            read
        })
    }

    /// A record in which brackets are text, so that all its content words are targets.
    #[cfg(feature = "python")]
    pub fn plain(record: crate::corpus::TextRecord, worker: &mut AnnotatorWorker) -> Self {
        let mut unmarked = Vec::new();
        worker.annotate_record(record, |sentence| unmarked.push((0, sentence)));
        Self { marked: Vec::new(), unmarked }
    }

    /// Like [`Self::read`], but a text without brackets has no target.
    pub fn read_marks(text: &str, worker: &mut AnnotatorWorker) -> Result<Self> {
        let (text, marks) = remove_brackets(text)?;
        let around = |mark: &Range<usize>| {
            let word = &text[mark.clone()];
            let found =
                worker.annotate_around(&text, mark).filter(|_| is_between_words(&text, mark));
            found.ok_or_else(|| Error::Usage(format!("[{word}] is not a whole word or phrase")))
        };
        let marked = marks.iter().map(around).collect::<Result<_>>()?;
        Ok(Self { marked, unmarked: Vec::new() })
    }

    pub fn targets<'a>(&'a self, lexicon: &'a Lexicon) -> Result<Vec<Target<'a>>> {
        let marked = self.marked.iter().map(|(sentence, index)| {
            Target::asked_for(sentence, *index, None, lexicon).ok_or_else(|| {
                let word = &sentence.tokens[*index].form;
                Error::Usage(format!("[{word}] is not a noun, verb, adjective or adverb"))
            })
        });
        let found =
            self.unmarked.iter().flat_map(|(_, sentence)| Target::all_in(sentence, &[], lexicon));
        marked.chain(found.map(Ok)).collect()
    }
}

/// The text without its brackets, and the spans that they enclosed.
fn remove_brackets(marked: &str) -> Result<(String, Vec<Range<usize>>)> {
    let (mut text, mut marks, mut open) = (String::new(), Vec::new(), None);
    let unpaired = || Error::Usage("the square brackets that mark targets do not pair up".into());
    for c in marked.chars() {
        match (c, open) {
            ('[', None) => open = Some(text.len()),
            (']', Some(_)) => marks.extend(open.take().map(|start| start..text.len())),
            ('[' | ']', _) => return Err(unpaired()),
            _ => text.push(c),
        }
    }
    if open.is_some() { Err(unpaired()) } else { Ok((text, marks)) }
}
