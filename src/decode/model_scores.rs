//! The scorers' results for one batch of slots, computed when first asked for and then kept.
//!
//! A candidate source and a feature group often need the same forward pass. Both ask through
//! [`ModelScores`], so the pass runs once.

use super::scorer::Scorers;
use super::scorers::{
    MaskedLm, MaskedViews, ParaphraseScore, Paraphraser, ParaphraserBatch, PooledStates, Proposal,
    SentenceEncoder,
};
use super::slot::Slot;
use crate::error::Result;

/// Candidate sources and feature groups ask through this, so nothing is computed twice.
pub struct ModelScores<'a> {
    pub scorers: &'a Scorers,
    pub slots: Vec<Slot<'a>>,
    batch: Option<ParaphraserBatch<'a>>,
    proposals: Option<Vec<Vec<Proposal>>>,
    masked_views: Option<Vec<MaskedViews>>,
    originals: Option<Vec<PooledStates>>,
}

fn once<T>(cell: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    match cell {
        Some(value) => Ok(value),
        none => Ok(none.insert(make()?)),
    }
}

impl<'a> ModelScores<'a> {
    pub fn new(scorers: &'a Scorers, slots: Vec<Slot<'a>>) -> Self {
        Self { scorers, slots, batch: None, proposals: None, masked_views: None, originals: None }
    }

    pub fn proposals(&mut self) -> Result<&[Vec<Proposal>]> {
        let batch = once(&mut self.batch, || {
            ParaphraserBatch::start(self.scorers.get::<Paraphraser>()?, &self.slots)
        })?;
        Ok(once(&mut self.proposals, || batch.propose())?)
    }

    pub fn paraphrase_scores(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<ParaphraseScore>>> {
        once(&mut self.batch, || {
            ParaphraserBatch::start(self.scorers.get::<Paraphraser>()?, &self.slots)
        })?
        .score(words)
    }

    pub fn masked_views(&mut self) -> Result<&[MaskedViews]> {
        Ok(once(&mut self.masked_views, || self.scorers.get::<MaskedLm>()?.read(&self.slots))?)
    }

    pub fn originals(&mut self) -> Result<&[PooledStates]> {
        Ok(once(&mut self.originals, || {
            self.scorers.get::<SentenceEncoder>()?.originals(&self.slots)
        })?)
    }

    pub fn similarities(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<[f32; 3]>>> {
        let similarity = self.scorers.get::<SentenceEncoder>()?;
        let originals = once(&mut self.originals, || similarity.originals(&self.slots))?;
        similarity.in_place(&self.slots, originals, words)
    }
}
