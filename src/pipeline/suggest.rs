//! Substitutes for the words of one piece of text.

use std::ops::Range;

use serde::Serialize;

use super::Substituter;
use crate::annotate::Annotator;
use crate::candidates::Target;
use crate::error::{Error, Result};
use crate::rank::Ranker;
use crate::text::{Word, is_between_words};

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

/// The targets are the words in square brackets, or with no brackets those that `run` would take.
/// With `given`, those candidates are ranked for each.
pub fn suggest(
    marked: &str,
    given: Option<&[String]>,
    substituter: &Substituter,
    ranker: &Ranker,
    most: usize,
) -> Result<Vec<Suggestion>> {
    let lexicon = substituter.lexicon;
    let (text, marks) = remove_brackets(marked)?;
    let annotator = Annotator::embedded(lexicon)?;
    let mut worker = annotator.worker();
    let around = |mark: &Range<usize>| {
        let word = &text[mark.clone()];

        let found = worker.annotate_around(&text, mark).filter(|_| is_between_words(&text, mark));
        found.ok_or_else(|| Error::Usage(format!("[{word}] is not a whole word or phrase")))
    };
    let asked = marks.iter().map(around).collect::<Result<Vec<_>>>()?;
    let sentences = if marks.is_empty() { worker.annotate(&text) } else { Vec::new() };
    let mut targets = Vec::new();
    for (sentence, index) in &asked {
        targets.push(Target::asked_for(sentence, *index, None, lexicon).ok_or_else(|| {
            let word = &sentence.tokens[*index].form;
            Error::Usage(format!("[{word}] is not a noun, verb, adjective or adverb"))
        })?);
    }
    for (_, sentence) in &sentences {
        targets.extend(Target::all_in(sentence, &[], lexicon));
    }
    targets.iter_mut().for_each(|target| target.given = given);
    if targets.is_empty() {
        return Err(Error::Usage(
            "found no word to replace; mark one as in \"He was a [bright] boy.\"".into(),
        ));
    }

    let mut suggestions = Vec::new();
    for batch in targets.chunks(substituter.batch_size()) {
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
