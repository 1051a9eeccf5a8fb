//! Cuts one method's targets into tasks, and finds which are done, without loading a model.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::exec::Runner;
use crate::stages::annotate::AnnotationTask;
use crate::stages::targets::{ListedTarget, TargetsTask, read_targets};
use crate::store::io::Fingerprint;
use crate::store::tasks::{Stage, TaskResult, TaskStore};
use crate::util::threads::{IO_THREADS, map_on_threads};

pub const SUBSTITUTE: Stage = Stage { name: "substitute", version: 4 };
const DIVIDE: Stage = Stage { name: "divide targets", version: 1 };
/// Targets per task: with a model a few minutes of work on a CPU, which is what a kill can lose.
const TASK_TARGETS_WITH_MODEL: usize = 512;
const TASK_TARGETS: usize = 1 << 15;

/// Which of a chunk's targets are one method's.
#[derive(Clone, Copy, Serialize)]
pub struct TargetSubset {
    /// The greatest id that is ranked at all, and the greatest that the second method takes.
    pub last: [i64; 2],
    pub is_second: bool,
    pub is_given: bool,
    pub needs_model: bool,
}

impl TargetSubset {
    fn divide(self, targets: &TargetsTask) -> Result<Vec<Vec<ListedTarget>>> {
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
struct ListDigest(u64, Fingerprint);

/// What a ranking rests on besides its targets.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct RankingInputs {
    /// Covers the method, its rankers and models, and the layout.
    pub recipe: Fingerprint,
    pub resources: Fingerprint,
}

/// One task.
pub struct PlannedTask<'a> {
    pub annotation: &'a AnnotationTask,
    pub targets: u64,
    list: &'a TargetsTask,
    number: usize,
    content: Fingerprint,
    was_done: bool,
}

impl PlannedTask<'_> {
    pub fn inputs(&self, basis: RankingInputs) -> impl Serialize + use<> {
        (self.annotation.id, self.content, basis)
    }
}

pub struct TaskPlan<'a> {
    share: TargetSubset,
    /// This process's own, and then the others whose rankings will do.
    bases: Vec<RankingInputs>,
    pub parts: Vec<PlannedTask<'a>>,
}

impl<'a> TaskPlan<'a> {
    pub fn new(
        runner: &Runner,
        chunks: &[(&'a AnnotationTask, &'a TargetsTask)],
        share: TargetSubset,
        bases: Vec<RankingInputs>,
    ) -> TaskResult<Self> {
        let by_chunk = runner.each(DIVIDE, chunks, |&(annotation, list), tasks| {
            let listed = |found: Vec<ListedTarget>| {
                let bytes = postcard::to_stdvec(&found).map_err(Error::internal)?;
                Ok(ListDigest(found.len() as u64, Fingerprint::of_bytes(&bytes)))
            };
            let divide = || share.divide(list)?.into_iter().map(listed).collect::<Result<Vec<_>>>();
            let part = |(number, ListDigest(targets, content))| PlannedTask {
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
        let parts = map_on_threads(IO_THREADS, by_chunk.into_iter().flatten(), |part| {
            Ok(PlannedTask { was_done: plan.done_on(&part, runner.here())?.is_some(), ..part })
        })?;
        Ok(Self { parts, ..plan })
    }

    fn done_on(&self, part: &PlannedTask, tasks: TaskStore) -> Result<Option<RankingInputs>> {
        for &basis in &self.bases {
            if tasks.is_done(SUBSTITUTE, &part.inputs(basis))? {
                return Ok(Some(basis));
            }
        }
        Ok(None)
    }

    /// The one on which the part was ranked, or else will be.
    pub fn basis_of(&self, part: &PlannedTask, tasks: TaskStore) -> Result<RankingInputs> {
        Ok(if self.bases.len() > 1 { self.done_on(part, tasks)? } else { None }
            .unwrap_or(self.bases[0]))
    }

    /// The tasks that no earlier run has done.
    pub fn pending(&self) -> impl Iterator<Item = &PlannedTask<'a>> {
        self.parts.iter().filter(|part| !part.was_done)
    }

    pub fn targets(&self) -> u64 {
        self.parts.iter().map(|part| part.targets).sum()
    }

    pub fn pending_targets(&self) -> u64 {
        self.pending().map(|part| part.targets).sum()
    }

    pub fn targets_of(&self, part: &PlannedTask) -> Result<Vec<ListedTarget>> {
        let own = self.share.divide(part.list)?.into_iter().nth(part.number);
        own.ok_or_else(|| Error::invalid(part.list.location(), "damaged; delete it and run again"))
    }
}
