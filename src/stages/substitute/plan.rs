//! Cuts one method's targets into tasks, and finds which are done, without loading a model.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::exec::Runner;
use crate::stages::annotate::AnnotationTask;
use crate::stages::targets::{ListedTarget, TargetsTask, read_targets};
use crate::store::io::Fingerprint;
use crate::store::tasks::{Stage, TaskResult, TaskStore};
use crate::util::threads::{IO_THREADS, map_on_threads};

pub const SUBSTITUTE: Stage = Stage { name: "substitute", version: 6 };
const DIVIDE: Stage = Stage { name: "divide targets", version: 1 };
/// The targets in one task. With a model that runs for each of them they take a few minutes on a
/// CPU, which is the most that a kill can lose.
const TASK_TARGETS_WITH_MODEL: usize = 512;
const TASK_TARGETS: usize = 1 << 15;

/// Selects the targets of a chunk that one method ranks.
#[derive(Clone, Copy, Serialize)]
pub struct TargetSubset {
    /// The greatest id that is ranked at all, and the greatest that the `refine` method takes.
    #[serde(rename = "last")]
    pub max_ids: [i64; 2],
    #[serde(rename = "is_second")]
    pub is_refine: bool,
    pub is_given: bool,
    pub needs_model: bool,
    /// Whether its model runs once for each sentence. Older releases named tasks without this.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shares_passes: bool,
}

impl TargetSubset {
    /// This subset of a chunk's targets, cut into a list for each task.
    fn divide(self, list: &TargetsTask) -> Result<Vec<Vec<ListedTarget>>> {
        let [max_id, max_refined_id] = self.max_ids;
        let mut targets = read_targets(list)?;
        targets.retain(|target| {
            let is_refined = target.is_for_refine && target.id <= max_refined_id;
            target.id <= max_id
                && is_refined == self.is_refine
                && target.given.is_some() == self.is_given
        });
        // A model is faster with a sentence's targets together, and lookups with a word's.
        if !self.needs_model {
            targets.sort_by_key(|target| target.word);
        }
        let size = match self.needs_model && !self.shares_passes {
            true => TASK_TARGETS_WITH_MODEL,
            false => TASK_TARGETS,
        };
        Ok(targets.chunks(size).map(Vec::from).collect())
    }
}

/// The length and the hash of a task's list of targets. It is stored, so that a run with nothing to
/// do reads no list.
#[derive(Serialize, Deserialize)]
struct ListDigest(u64, Fingerprint);

/// The inputs of a ranking task besides its targets.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct RankingInputs {
    /// A hash of the method, its rankers and models, and the layout of the output.
    #[serde(rename = "recipe")]
    pub method_hash: Fingerprint,
    pub resources: Fingerprint,
}

/// A ranking task that may or may not have been run.
pub struct PlannedTask<'a> {
    pub annotation: &'a AnnotationTask,
    pub targets: u64,
    list: &'a TargetsTask,
    number: usize,
    content: Fingerprint,
    was_done: bool,
}

impl PlannedTask<'_> {
    /// All the inputs of the task, from which its id is hashed.
    pub fn key(&self, inputs: RankingInputs) -> impl Serialize + use<> {
        (self.annotation.id, self.content, inputs)
    }
}

/// The ranking tasks of one method.
pub struct TaskPlan<'a> {
    subset: TargetSubset,
    /// The inputs of this process, and then others whose finished tasks are accepted as well.
    accepted_inputs: Vec<RankingInputs>,
    pub planned_tasks: Vec<PlannedTask<'a>>,
}

impl<'a> TaskPlan<'a> {
    pub fn new(
        runner: &Runner,
        chunks: &[(&'a AnnotationTask, &'a TargetsTask)],
        subset: TargetSubset,
        accepted_inputs: Vec<RankingInputs>,
    ) -> TaskResult<Self> {
        let by_chunk = runner.each(DIVIDE, chunks, |&(annotation, list), tasks| {
            let digest = |targets: Vec<ListedTarget>| {
                let bytes = postcard::to_stdvec(&targets).map_err(Error::internal)?;
                Ok(ListDigest(targets.len() as u64, Fingerprint::of_bytes(&bytes)))
            };
            let divide =
                || subset.divide(list)?.into_iter().map(digest).collect::<Result<Vec<_>>>();
            let planned = |(number, ListDigest(targets, content))| PlannedTask {
                annotation,
                targets,
                list,
                number,
                content,
                was_done: false,
            };
            Ok(tasks
                .run_without_files(DIVIDE, &(list, subset), divide)?
                .into_iter()
                .enumerate()
                .map(planned)
                .collect::<Vec<_>>())
        })?;
        let plan = Self { subset, accepted_inputs, planned_tasks: Vec::new() };
        let planned_tasks =
            map_on_threads(IO_THREADS, by_chunk.into_iter().flatten(), |planned| {
                Ok(PlannedTask {
                    was_done: plan.done_with(&planned, runner.local_tasks())?.is_some(),
                    ..planned
                })
            })?;
        Ok(Self { planned_tasks, ..plan })
    }

    fn done_with(&self, planned: &PlannedTask, tasks: TaskStore) -> Result<Option<RankingInputs>> {
        for &inputs in &self.accepted_inputs {
            if tasks.is_done(SUBSTITUTE, &planned.key(inputs))? {
                return Ok(Some(inputs));
            }
        }
        Ok(None)
    }

    /// The inputs with which the task was run, or else will be.
    pub fn inputs_of(&self, planned: &PlannedTask, tasks: TaskStore) -> Result<RankingInputs> {
        match self.accepted_inputs[..] {
            [only] => Ok(only),
            _ => Ok(self.done_with(planned, tasks)?.unwrap_or(self.accepted_inputs[0])),
        }
    }

    /// The tasks that no earlier run has done.
    pub fn pending(&self) -> impl Iterator<Item = &PlannedTask<'a>> {
        self.planned_tasks.iter().filter(|planned| !planned.was_done)
    }

    pub fn targets(&self) -> u64 {
        self.planned_tasks.iter().map(|planned| planned.targets).sum()
    }

    pub fn pending_targets(&self) -> u64 {
        self.pending().map(|planned| planned.targets).sum()
    }

    pub fn targets_of(&self, planned: &PlannedTask) -> Result<Vec<ListedTarget>> {
        let own = self.subset.divide(planned.list)?.into_iter().nth(planned.number);
        own.ok_or_else(|| {
            Error::invalid(planned.list.location(), "damaged; delete it and run again")
        })
    }
}
