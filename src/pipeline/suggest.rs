//! Substitutes for the words of one piece of text.

use std::ops::Range;

use serde::Serialize;

use super::Substituter;
use crate::annotate::Annotator;
use crate::candidates::{Target, is_default_target};
use crate::error::{Error, Result};
use crate::lexicon::{Inflection, Lexicon};
use crate::rank::Ranker;
use crate::text::{Pos, Sentence, Word, lookup_form};

#[derive(Serialize)]
pub struct Suggestion {
    pub form: Word,
    pub lemma: Word,
    pub pos: &'static str,
    pub substitutes: Vec<Substitute>,
}

#[derive(Serialize)]
pub struct Substitute {
    pub form: String,
    pub lemma: Word,
    pub score: f32,
    pub sources: Vec<&'static str>,
}

/// The targets are the words in square brackets, or with no brackets those that `run` would take.
pub fn suggest(
    marked: &str,
    substituter: Substituter,
    ranker: &Ranker,
    most: usize,
) -> Result<Vec<Suggestion>> {
    let lexicon = substituter.lexicon;
    let (text, marks) = remove_brackets(marked)?;
    let sentences = Annotator::embedded(lexicon)?.worker().annotate(&text);
    let tokens = || {
        sentences.iter().flat_map(|(start, sentence)| {
            (0..sentence.tokens.len()).map(move |index| (*start, sentence, index))
        })
    };
    let marked_target = |mark: &Range<usize>| {
        let is_marked = |&(start, sentence, index): &(usize, &Sentence, usize)| {
            let span = &sentence.tokens[index].span;
            (start + span.start..start + span.end) == *mark
        };
        let word = &text[mark.clone()];
        let (_, sentence, index) = tokens()
            .find(is_marked)
            .ok_or_else(|| Error::Usage(format!("[{word}] is not one whole word")))?;
        any_reading(sentence, index, lexicon).ok_or_else(|| {
            Error::Usage(format!("[{word}] is not a noun, verb, adjective or adverb"))
        })
    };
    let targets: Vec<_> = if marks.is_empty() {
        let chosen =
            tokens().filter(|&(_, sentence, index)| is_default_target(sentence, index, lexicon));
        chosen.filter_map(|(_, sentence, index)| Target::at(sentence, index, lexicon)).collect()
    } else {
        marks.iter().map(marked_target).collect::<Result<_>>()?
    };
    if targets.is_empty() {
        return Err(Error::Usage(
            "found no word to replace; mark one as in \"He was a [bright] boy.\"".into(),
        ));
    }

    let mut suggestions = Vec::new();
    for batch in targets.chunks(substituter.batch_size()) {
        for (target, ranked) in batch.iter().zip(substituter.rank(ranker, batch)?) {
            let substitutes = ranked.best_first().take(most).map(|(candidate, score)| Substitute {
                form: candidate.form.clone(),
                lemma: candidate.lemma.clone(),
                score,
                sources: candidate.sources.iter().map(|(source, _)| source.name()).collect(),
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

/// Someone asked for this word, so if its tag gives nothing to work with, its commonest use is taken.
fn any_reading<'a>(sentence: &'a Sentence, index: usize, lexicon: &Lexicon) -> Option<Target<'a>> {
    let tagged = Target::at(sentence, index, lexicon);
    if tagged.as_ref().is_some_and(|target| lexicon.entry(&target.lemma, target.pos).is_some()) {
        return tagged;
    }
    let form = lookup_form(&sentence.tokens[index].form);
    let readings =
        Pos::ALL.into_iter().filter_map(|pos| lexicon.entry_of_form(&form, pos, Inflection::Base));
    let commonest = readings.filter(|entry| entry.is_common()).max_by_key(|entry| entry.count());
    commonest.map(|entry| Target::new(sentence, index, &entry.lemma, entry.pos, lexicon)).or(tagged)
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
