//! A target that a user marked by character offsets, as in `--spans` files and labelled data.

use std::ops::Range;

use serde::Deserialize;

use crate::annotate::AnnotatorWorker;
use crate::candidates::Target;
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::text::{Pos, Sentence, bytes_of, is_between_words};

/// A target that a user marked, in a file of spans or of labels.
#[derive(Deserialize)]
pub struct MarkedSpan {
    pub text: String,
    /// The offsets are floats, since pandas writes `9.0` for 9 once a column has held a null.
    char_start: f64,
    char_end: f64,
    lemma: Option<String>,
    pos: Option<String>,
    pub candidates: Option<Vec<String>>,
}

impl MarkedSpan {
    /// The target's span in bytes.
    pub fn span(&self) -> Result<Range<usize>, String> {
        let Self { text, char_start, char_end, .. } = self;
        let whole = |at: f64| (at as usize as f64 == at).then_some(at as usize);
        let span = whole(*char_start)
            .zip(whole(*char_end))
            .and_then(|(start, end)| bytes_of(text, start..end));
        span.filter(|span| is_between_words(text, span)).ok_or_else(|| {
            format!("characters {char_start} to {char_end} are not a whole word of the text; they count from 0, and the end is exclusive")
        })
    }

    /// Annotates the sentence around the target. Returns it with the index of the target's token.
    pub fn annotate(&self, worker: &mut AnnotatorWorker) -> Result<(Sentence, usize), String> {
        worker
            .annotate_around(&self.text, &self.span()?)
            .ok_or("the target is in no sentence".into())
    }

    pub fn target<'a>(
        &'a self,
        sentence: &'a Sentence,
        index: usize,
        lexicon: &Lexicon,
    ) -> Result<Target<'a>, String> {
        let pos = self
            .pos
            .as_ref()
            .map(|name| Pos::from_name(name).ok_or(format!("unknown part of speech {name:?}")));
        let target =
            Target::asked_for(sentence, index, pos.transpose()?, lexicon).ok_or_else(|| {
                format!(
                    "{:?} is no noun, verb, adjective or adverb; give its pos",
                    sentence.tokens[index].form
                )
            })?;
        let target = match self.lemma.as_deref().map(str::trim).filter(|lemma| !lemma.is_empty()) {
            Some(lemma) => Target::new(sentence, index, lemma, target.pos, lexicon),
            None => target,
        };
        Ok(Target { given: self.candidates.as_deref(), ..target })
    }
}
