//! Cuts one method's targets into tasks, and finds which are done, without loading a model.

use serde::{Deserialize, Serialize};

use super::annotation::AnnotationTask;
use super::runner::{Runner, map_on_threads};
use super::selection::{Found, TargetsTask, read_targets};
use crate::error::{Error, Result};
use crate::store::{Fingerprint, Stage};

pub const SUBSTITUTE: Stage = Stage { name: "substitute", version: 3 };
const DIVIDE: Stage = Stage { name: "divide targets", version: 1 };
/// Targets per task: with a model a few minutes of work on a CPU, which is what a kill can lose.
const TASK_TARGETS_WITH_MODEL: usize = 512;
const TASK_TARGETS: usize = 1 << 15;

/// Which of a chunk's targets are one method's.
#[derive(Clone, Copy, Serialize)]
pub struct Share {
    /// The greatest id that is ranked at all, and the greatest that the second method takes.
    pub last: [i64; 2],
    pub is_second: bool,
    pub is_given: bool,
    pub needs_model: bool,
}

impl Share {
    fn divide(self, targets: &TargetsTask) -> Result<Vec<Vec<Found>>> {
        let mut found = read_targets(targets.folder())?;
        found.retain(|found| {
            found.id <= self.last[0]
                && (found.is_wanted && found.id <= self.last[1]) == self.is_second
                && found.given.is_some() == self.is_given
        });
        // A model gains from taking a sentence's targets together, and counts from taking a word's.
        if !self.needs_model {
            found.sort_by_key(|found| found.word);
        }
        let size = if self.needs_model { TASK_TARGETS_WITH_MODEL } else { TASK_TARGETS };
        Ok(found.chunks(size).map(Vec::from).collect())
    }
}

/// The size and the hash of a task's list of targets. It is stored, so that a run with nothing to do
/// reads no list.
#[derive(Serialize, Deserialize)]
struct Listed(u64, Fingerprint);

#[derive(Serialize)]
pub struct Inputs {
    annotation: Fingerprint,
    targets: Fingerprint,
    recipe: Fingerprint,
    pub resources: Fingerprint,
}

/// One task.
pub struct Part<'a> {
    pub annotation: &'a AnnotationTask,
    pub inputs: Inputs,
    pub targets: u64,
    list: &'a TargetsTask,
    number: usize,
    is_done: bool,
}

pub struct Plan<'a> {
    share: Share,
    pub parts: Vec<Part<'a>>,
}

impl<'a> Plan<'a> {
    /// `recipe` covers the method, its rankers and models, and the layout. `resources` are the current
    /// ones, and then any earlier ones whose rankings may stay.
    pub fn new(
        runner: &Runner,
        chunks: &[(&'a AnnotationTask, &'a TargetsTask)],
        share: Share,
        recipe: Fingerprint,
        resources: &[Fingerprint],
    ) -> Result<Self> {
        let by_chunk = map_on_threads(runner.workers, chunks, |&(annotation, list)| {
            let divide = || {
                let listed = |found: Vec<Found>| {
                    let bytes = postcard::to_stdvec(&found).map_err(Error::internal)?;
                    Ok(Listed(found.len() as u64, Fingerprint::of_bytes(&bytes)))
                };
                share.divide(list)?.into_iter().map(listed).collect::<Result<Vec<_>>>()
            };
            let lists = runner.workspace.remember(DIVIDE, &(list, share), divide)?;
            let part = |(number, Listed(targets, hash))| {
                let inputs = |&resources| Inputs {
                    annotation: annotation.id,
                    targets: hash,
                    recipe,
                    resources,
                };
                let done = resources
                    .iter()
                    .map(inputs)
                    .find(|one| runner.workspace.is_done(SUBSTITUTE, one).is_ok_and(|done| done));
                let is_done = done.is_some();
                Part {
                    annotation,
                    inputs: done.unwrap_or_else(|| inputs(&resources[0])),
                    targets,
                    list,
                    number,
                    is_done,
                }
            };
            Ok(lists.into_iter().enumerate().map(part).collect::<Vec<_>>())
        })?;
        Ok(Self { share, parts: by_chunk.into_iter().flatten().collect() })
    }

    /// The tasks that no earlier run has done.
    pub fn pending(&self) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().filter(|part| !part.is_done)
    }

    pub fn targets(&self) -> u64 {
        self.parts.iter().map(|part| part.targets).sum()
    }

    pub fn pending_targets(&self) -> u64 {
        self.pending().map(|part| part.targets).sum()
    }

    pub fn targets_of(&self, part: &Part) -> Result<Vec<Found>> {
        let own = self.share.divide(part.list)?.into_iter().nth(part.number);
        own.ok_or_else(|| Error::invalid(part.list.folder(), "damaged; delete it and run again"))
    }
}
