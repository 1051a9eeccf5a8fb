//! One item of a labelled dataset, in the form that the readers of all formats produce.

use std::ops::Range;

use super::detokenize::detokenize;
use crate::annotate::AnnotatorWorker;
use crate::error::{Error, Result};
use crate::text::{Pos, Sentence, Word, lookup_form};

/// A target word in its context, with its gold substitutes.
pub struct Item {
    pub id: String,
    /// The lemma and tag, such as `bright.a`. Items with one name share their pool.
    pub name: String,
    /// The lemma, in its lookup form.
    pub lemma: Word,
    pub pos: Pos,
    pub(super) context: ItemContext,
    /// Each substitute as written, with its votes.
    pub gold: Vec<(String, u32)>,
    /// Each word that was judged, in SWORDS. Other datasets leave this empty.
    pub judged: Vec<(String, Judgements)>,
    /// The candidates to rank when they are given.
    pub pool: Vec<String>,
}

/// How many of SWORDS' judges found a word right as a substitute, and how many wrong.
#[derive(Clone, Copy, Default)]
pub struct Judgements {
    pub right: u32,
    pub wrong: u32,
}

/// The text around an item's target.
pub(super) enum ItemContext {
    /// The item comes from a gold file alone, which holds no sentences.
    Missing,
    /// A tokenised sentence, and the target's index.
    Tokens(Vec<String>, usize),
    /// One or more sentences, and the target's bytes.
    Text(String, Range<usize>),
}

impl Item {
    pub(super) fn new(
        id: String,
        lemma: &str,
        pos: Pos,
        context: ItemContext,
        gold: Vec<(String, u32)>,
    ) -> Self {
        let (name, lemma) = (format!("{lemma}.{}", pos.letter()), lookup_form(lemma));
        Self { id, name, lemma, pos, context, gold, judged: Vec::new(), pool: Vec::new() }
    }

    /// Returns the annotated sentence that holds the target, and the target's index in it.
    pub fn annotate(&self, worker: &mut AnnotatorWorker) -> Result<(Sentence, usize)> {
        let found = match &self.context {
            ItemContext::Missing => None,
            ItemContext::Tokens(tokens, index) => {
                let (text, spans) = detokenize(tokens);
                Some((worker.annotate_tokens(&text, &spans), *index))
            }
            ItemContext::Text(text, span) => worker.annotate_around(text, span),
        };
        found.ok_or_else(|| {
            Error::Usage(format!(
                "item {} has no sentence; a method needs more than a gold file",
                self.id
            ))
        })
    }

    /// The target word as it is written in the text.
    pub fn target(&self) -> &str {
        match &self.context {
            ItemContext::Missing => &self.lemma,
            ItemContext::Tokens(tokens, index) => &tokens[*index],
            ItemContext::Text(text, span) => &text[span.clone()],
        }
    }

    pub fn pool_name(&self) -> &str {
        pool_name(&self.name)
    }

    /// The gold votes for `lemma`, summed over all its spellings.
    pub fn votes_for(&self, lemma: &str) -> u32 {
        let same = self.gold.iter().filter(|(word, _)| lookup_form(word.trim()) == lemma);
        same.fold(0, |sum, (_, votes)| sum.saturating_add(*votes))
    }
}

/// The name of an item's pool. `stand.n.v` is pooled with `stand.n`, as in the published pools.
pub(super) fn pool_name(name: &str) -> &str {
    let second_tag = name.rsplit_once('.').filter(|(rest, _)| {
        rest.rsplit_once('.').is_some_and(|(_, tag)| Pos::from_letter(tag).is_some())
    });
    second_tag.map_or(name, |(rest, _)| rest)
}
