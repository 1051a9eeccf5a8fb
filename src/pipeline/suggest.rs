//! Substitutes for the words of one piece of text.

use std::ops::Range;

use serde::Serialize;

use super::Substituter;
use crate::annotate::{Annotator, Worker};
use crate::candidates::Target;
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::rank::Ranker;
use crate::text::{Sentence, Word, is_between_words};

#[derive(Serialize)]
pub struct Suggestion {
    pub form: Word,
    pub lemma: Word,
    pub pos: &'static str,
    pub substitutes: Vec<Substitute>,
}

#[derive(Serialize)]
pub struct Substitute {
    pub form: Word,
    /// What the "a" or "an" before it must become.
    pub article: Option<String>,
    pub lemma: Word,
    pub score: f32,
    pub probability: Option<f32>,
    pub sources: Vec<&'static str>,
}

/// Text whose targets are the words in square brackets, or with no brackets those that `run` would take.
pub struct Passage {
    marked: Vec<(Sentence, usize)>,
    unmarked: Vec<(usize, Sentence)>,
}

impl Passage {
    pub fn read(text: &str, worker: &mut Worker) -> Result<Self> {
        let (text, marks) = remove_brackets(text)?;
        let around = |mark: &Range<usize>| {
            let word = &text[mark.clone()];
            let found =
                worker.annotate_around(&text, mark).filter(|_| is_between_words(&text, mark));
            found.ok_or_else(|| Error::Usage(format!("[{word}] is not a whole word or phrase")))
        };
        let marked = marks.iter().map(around).collect::<Result<_>>()?;
        Ok(Self {
            marked,
            unmarked: if marks.is_empty() { worker.annotate(&text) } else { Vec::new() },
        })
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

/// For the targets of a [`Passage`]. With `given`, those candidates are ranked for each.
pub fn suggest(
    marked: &str,
    given: Option<&[String]>,
    substituter: &Substituter,
    ranker: &Ranker,
    most: usize,
) -> Result<Vec<Suggestion>> {
    let passage = Passage::read(marked, &mut Annotator::embedded(substituter.lexicon)?.worker())?;
    let mut targets = passage.targets(substituter.lexicon)?;
    targets.iter_mut().for_each(|target| target.given = given);
    if targets.is_empty() {
        return Err(Error::Usage(
            "found no word to replace; mark one as in \"He was a [bright] boy.\"".into(),
        ));
    }

    let mut suggestions = Vec::new();
    for batch in substituter.batches(&targets) {
        for (target, ranked) in batch.iter().zip(substituter.rank(ranker, batch)?) {
            let substitutes =
                ranked.best_first().take(most).map(|(candidate, scored)| Substitute {
                    form: candidate.form.clone(),
                    lemma: candidate.lemma.clone(),
                    article: target.article_for(&candidate.form),
                    score: scored.score,
                    probability: scored.probability,
                    sources: candidate.sources.names(),
                });
            let (form, lemma) = (target.token().form.clone(), target.lemma.clone());
            suggestions.push(Suggestion {
                form,
                lemma,
                pos: target.pos.letter(),
                substitutes: substitutes.collect(),
            });
        }
    }
    Ok(suggestions)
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
