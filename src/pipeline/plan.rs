//! Cuts one method's targets into tasks, and finds which are done, without loading a model.

use serde::{Deserialize, Serialize};

use super::annotation::AnnotationTask;
use super::runner::Runner;
use super::selection::{Found, TargetsTask, read_targets};
use crate::error::{Error, Result};
use crate::store::{Fingerprint, Stage, Tasks};
use crate::threads::{WAITING_THREADS, map_on_threads};

pub const SUBSTITUTE: Stage = Stage { name: "substitute", version: 4 };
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
        let mut found = read_targets(targets)?;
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

/// What a ranking rests on besides its targets.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Basis {
    /// Covers the method, its rankers and models, and the layout.
    pub recipe: Fingerprint,
    pub resources: Fingerprint,
}

/// One task.
pub struct Part<'a> {
    pub annotation: &'a AnnotationTask,
    pub targets: u64,
    list: &'a TargetsTask,
    number: usize,
    content: Fingerprint,
    was_done: bool,
}

impl Part<'_> {
    pub fn inputs(&self, basis: Basis) -> impl Serialize + use<> {
        (self.annotation.id, self.content, basis)
    }
}

pub struct Plan<'a> {
    share: Share,
    /// This process's own, and then the others whose rankings will do.
    bases: Vec<Basis>,
    pub parts: Vec<Part<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(
        runner: &Runner,
        chunks: &[(&'a AnnotationTask, &'a TargetsTask)],
        share: Share,
        bases: Vec<Basis>,
    ) -> Result<Self> {
        let by_chunk = runner.each(DIVIDE, chunks, |&(annotation, list), tasks| {
            let listed = |found: Vec<Found>| {
                let bytes = postcard::to_stdvec(&found).map_err(Error::internal)?;
                Ok(Listed(found.len() as u64, Fingerprint::of_bytes(&bytes)))
            };
            let divide = || share.divide(list)?.into_iter().map(listed).collect::<Result<Vec<_>>>();
            let part = |(number, Listed(targets, content))| Part {
                annotation,
                targets,
                list,
                number,
                content,
                was_done: false,
            };
            Ok(tasks
                .remember(DIVIDE, &(list, share), divide)?
                .into_iter()
                .enumerate()
                .map(part)
                .collect::<Vec<_>>())
        })?;
        let plan = Self { share, bases, parts: Vec::new() };
        let parts = map_on_threads(WAITING_THREADS, by_chunk.into_iter().flatten(), |part| {
            Ok(Part { was_done: plan.done_on(&part, runner.here())?.is_some(), ..part })
        })?;
        Ok(Self { parts, ..plan })
    }

    fn done_on(&self, part: &Part, tasks: Tasks) -> Result<Option<Basis>> {
        for &basis in &self.bases {
            if tasks.is_done(SUBSTITUTE, &part.inputs(basis))? {
                return Ok(Some(basis));
            }
        }
        Ok(None)
    }

    /// The one on which the part was ranked, or else will be.
    pub fn basis_of(&self, part: &Part, tasks: Tasks) -> Result<Basis> {
        Ok(if self.bases.len() > 1 { self.done_on(part, tasks)? } else { None }
            .unwrap_or(self.bases[0]))
    }

    /// The tasks that no earlier run has done.
    pub fn pending(&self) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().filter(|part| !part.was_done)
    }

    pub fn targets(&self) -> u64 {
        self.parts.iter().map(|part| part.targets).sum()
    }

    pub fn pending_targets(&self) -> u64 {
        self.pending().map(|part| part.targets).sum()
    }

    pub fn targets_of(&self, part: &Part) -> Result<Vec<Found>> {
        let own = self.share.divide(part.list)?.into_iter().nth(part.number);
        own.ok_or_else(|| Error::invalid(part.list.home(), "damaged; delete it and run again"))
    }
}
