//! A method's models, and what they have said so far about one batch of slots.

use super::batch::Batch;
use super::similarity::Directions;
use super::{BartScore, Bleurt, Masked, Paraphraser, Proposal, Reading, Score, Similarity, Slot};
use crate::error::{Error, Result};

/// Those that the method needs.
#[derive(Default)]
pub struct Models {
    pub on_gpu: bool,
    pub paraphraser: Option<Paraphraser>,
    pub masked: Option<Masked>,
    pub similarity: Option<Similarity>,
    pub bartscore: Option<BartScore>,
    pub bleurt: Option<Bleurt>,
}

fn needed<T>(model: &Option<T>) -> Result<&T> {
    model.as_ref().ok_or_else(|| Error::internal("a model that the method needs was not loaded"))
}

impl Models {
    /// The rows of keys and values that a batch should have. One takes 72 KB in a base-size T5 in f32.
    pub fn row_budget(&self) -> usize {
        if self.on_gpu { 1 << 15 } else { 1 << 12 }
    }

    /// How many batches to have under way. A GPU works on one while the host tokenises, counts and
    /// writes for the others. On the CPU, a second fills the gaps in which the first has one thread busy.
    pub fn batches_at_once(&self) -> usize {
        rayon::current_num_threads().min(if self.on_gpu { 8 } else { 2 })
    }

    pub fn paraphraser(&self) -> Result<&Paraphraser> {
        needed(&self.paraphraser)
    }

    pub fn masked(&self) -> Result<&Masked> {
        needed(&self.masked)
    }

    pub fn similarity(&self) -> Result<&Similarity> {
        needed(&self.similarity)
    }

    pub fn bartscore(&self) -> Result<&BartScore> {
        needed(&self.bartscore)
    }
}

/// Candidate sources and feature groups ask through this, so nothing is computed twice.
pub struct Consultation<'a> {
    pub models: &'a Models,
    pub slots: Vec<Slot<'a>>,
    batch: Option<Batch<'a>>,
    proposals: Option<Vec<Vec<Proposal>>>,
    readings: Option<Vec<Reading>>,
    originals: Option<Vec<Directions>>,
}

fn once<T>(cell: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    match cell {
        Some(value) => Ok(value),
        none => Ok(none.insert(make()?)),
    }
}

impl<'a> Consultation<'a> {
    pub fn new(models: &'a Models, slots: Vec<Slot<'a>>) -> Self {
        Self { models, slots, batch: None, proposals: None, readings: None, originals: None }
    }

    pub fn proposals(&mut self) -> Result<&[Vec<Proposal>]> {
        let batch = once(&mut self.batch, || self.models.paraphraser()?.start(&self.slots))?;
        Ok(once(&mut self.proposals, || batch.propose())?)
    }

    pub fn paraphrase_scores(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<Score>>> {
        once(&mut self.batch, || self.models.paraphraser()?.start(&self.slots))?.score(words)
    }

    pub fn readings(&mut self) -> Result<&[Reading]> {
        Ok(once(&mut self.readings, || self.models.masked()?.read(&self.slots))?)
    }

    pub fn originals(&mut self) -> Result<&[Directions]> {
        Ok(once(&mut self.originals, || self.models.similarity()?.originals(&self.slots))?)
    }

    pub fn similarities(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<[f32; 3]>>> {
        let similarity = self.models.similarity()?;
        let originals = once(&mut self.originals, || similarity.originals(&self.slots))?;
        similarity.in_place(&self.slots, originals, words)
    }
}
