//! The scorers' results for one batch of slots, computed when first asked for and then kept.
//!
//! A candidate source and a feature group often need the same forward pass. Both ask through
//! [`ModelScores`], so the pass runs once.

use super::scorer::Scorers;
use super::scorers::{
    MaskedLm, MaskedViews, OnePass, ParaphraseScore, Paraphraser, ParaphraserBatch, PooledStates,
    Proposal, SentenceEncoder,
};
use super::slot::Slot;
use crate::error::Result;
use crate::model::TargetReading;
use crate::text::{Pos, Word};

/// The model results for `slots`. Every list that a method returns has one entry per slot.
pub struct ModelScores<'a> {
    pub scorers: &'a Scorers,
    pub slots: Vec<Slot<'a>>,
    /// The lemma and part of speech of each slot's target.
    pub lemmas: Vec<(Word, Pos)>,
    paraphraser_batch: Option<ParaphraserBatch<'a>>,
    proposals: Option<Vec<Vec<Proposal>>>,
    masked_views: Option<Vec<MaskedViews>>,
    originals: Option<Vec<PooledStates>>,
    readings: Option<Vec<Option<TargetReading>>>,
}

fn get_or_try_init<T>(cell: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    match cell {
        Some(value) => Ok(value),
        none => Ok(none.insert(make()?)),
    }
}

impl<'a> ModelScores<'a> {
    pub fn new(scorers: &'a Scorers, slots: Vec<Slot<'a>>, lemmas: Vec<(Word, Pos)>) -> Self {
        Self {
            scorers,
            slots,
            lemmas,
            paraphraser_batch: None,
            proposals: None,
            masked_views: None,
            originals: None,
            readings: None,
        }
    }

    /// The words that the paraphraser proposes for each slot.
    pub fn proposals(&mut self) -> Result<&[Vec<Proposal>]> {
        let paraphraser_batch = get_or_try_init(&mut self.paraphraser_batch, || {
            ParaphraserBatch::start(self.scorers.get::<Paraphraser>()?, &self.slots)
        })?;
        Ok(get_or_try_init(&mut self.proposals, || paraphraser_batch.propose())?)
    }

    /// The paraphraser's scores for each slot's `words`, which reuse the prefixes decoded for the
    /// proposals.
    pub fn paraphrase_scores(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<ParaphraseScore>>> {
        get_or_try_init(&mut self.paraphraser_batch, || {
            ParaphraserBatch::start(self.scorers.get::<Paraphraser>()?, &self.slots)
        })?
        .score(words)
    }

    /// The masked language model's predictions for each slot.
    pub fn masked_views(&mut self) -> Result<&[MaskedViews]> {
        Ok(get_or_try_init(&mut self.masked_views, || {
            self.scorers.get::<MaskedLm>()?.read(&self.slots)
        })?)
    }

    /// The adapted encoder's reading of each slot.
    pub fn readings(&mut self) -> Result<&[Option<TargetReading>]> {
        Ok(get_or_try_init(&mut self.readings, || {
            self.scorers.get::<OnePass>()?.read(&self.slots, &self.lemmas)
        })?)
    }

    /// The sentence encoder's embeddings of each slot's unchanged text.
    pub fn originals(&mut self) -> Result<&[PooledStates]> {
        Ok(get_or_try_init(&mut self.originals, || {
            self.scorers.get::<SentenceEncoder>()?.originals(&self.slots)
        })?)
    }

    /// The cosines of [`SentenceEncoder::similarities_in_context`] for each slot's `words`.
    pub fn similarities(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<[f32; 3]>>> {
        let encoder = self.scorers.get::<SentenceEncoder>()?;
        let originals = get_or_try_init(&mut self.originals, || encoder.originals(&self.slots))?;
        encoder.similarities_in_context(&self.slots, originals, words)
    }
}
