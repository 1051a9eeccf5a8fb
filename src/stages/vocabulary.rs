//! Merges the vocabularies of many chunks as a tree, so that no task reads them all: each task
//! merges a few, and the next level merges those results.

use std::path::Path;

use serde::Serialize;

use crate::error::Result;
use crate::exec::{Partition, Runner};
use crate::store::index::{MERGE_FAN_IN, MergedVocabulary, merge_group};
use crate::store::tasks::{Stage, Task, TaskResult, fetch_each};
use crate::util::progress::Unit;

const GROUP: Stage = Stage { name: "sum words", version: 1 };

/// The tasks that merged a corpus's vocabularies.
pub struct VocabularyTasks {
    /// The tasks of each level below the last, from the chunks upward.
    levels: Vec<Vec<Task<()>>>,
    pub whole: Task<()>,
}

struct TaskGroup<'a, S>(&'a [Task<S>]);

impl<S: Sync> Partition for TaskGroup<'_, S> {
    const UNIT: Unit = Unit::Items("groups");

    fn size(&self) -> u64 {
        1
    }
}

fn merge_level<S: Sync>(
    runner: &Runner,
    tasks: &[Task<S>],
    files: &[&str],
) -> TaskResult<Vec<Task<()>>> {
    let groups: Vec<_> = tasks.chunks(MERGE_FAN_IN).map(TaskGroup).collect();
    let merge = |TaskGroup(tasks): &TaskGroup<S>, out: &Path| {
        let folders = fetch_each(tasks, |task| task.fetch_only(files))?;
        files.iter().try_for_each(|file| merge_group(&folders, file, out))
    };
    runner.tasks(GROUP, &groups, |group| group.0, merge)
}

impl VocabularyTasks {
    /// Merges the vocabularies called `files` of the tasks `counted`. `merge_last` is the body of
    /// the last task, of `stage`; it gets the folders that are left, and depends on `settings`.
    pub fn merge<S: Sync>(
        runner: &Runner,
        (stage, settings): (Stage, impl Serialize + Sync),
        (counted, files): (&[Task<S>], &[&str]),
        merge_last: impl Fn(&[&Path], &Path) -> Result<()> + Sync,
    ) -> TaskResult<Self> {
        let mut levels = Vec::new();
        if counted.len() > MERGE_FAN_IN {
            levels.push(merge_level(runner, counted, files)?);
        }
        while let Some(top) = levels.last().filter(|top| top.len() > MERGE_FAN_IN) {
            levels.push(merge_level(runner, top, files)?);
        }
        let whole = runner.task(stage, &(counted, settings), |out| match levels.last() {
            Some(top) => merge_last(&fetch_each(top, |task| task.fetch_only(files))?, out),
            None => merge_last(&fetch_each(counted, |task| task.fetch_only(files))?, out),
        })?;
        Ok(Self { levels, whole })
    }

    pub fn fetch(&self) -> Result<MergedVocabulary<'_>> {
        let levels = self.levels.iter().map(|tasks| fetch_each(tasks, Task::fetch));
        Ok(MergedVocabulary { levels: levels.collect::<Result<_>>()?, whole: self.whole.fetch()? })
    }
}
