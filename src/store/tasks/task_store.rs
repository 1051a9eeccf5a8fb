//! Runs a task or reuses its stored result. All stage code goes through [`TaskStore::run`].
//!
//! A task is a pure function of its stage and inputs, and is named after their hash. It is either
//! complete or absent, so a killed run is resumed by running it again.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::early_exit::{EarlyExit, TaskResult};
use super::receipt::Receipt;
use super::statistics::UsedTasks;
use super::task::{Stage, Task};
use super::workspace::Workspace;
use crate::error::Result;
use crate::store::io::Fingerprint;
use crate::util::threads::lock;

/// Whether a missing task is run here or awaited from another process. In every mode but `Run`, a
/// missing task gives [`EarlyExit::Pending`].
#[derive(Clone, Copy, PartialEq)]
pub enum TaskMode {
    /// Run a missing task here.
    Run,
    /// Only look for a task that an earlier run committed.
    Reuse,
    /// Only look for a task that another process of this run committed. It does not count as
    /// reused.
    Collect,
    /// Only look for a task, on behalf of a dry run.
    Preview,
}

/// A workspace's tasks, and what to do about a missing one.
#[derive(Clone, Copy)]
pub struct TaskStore<'a> {
    pub workspace: &'a Workspace,
    pub mode: TaskMode,
}

fn id_and_folder_name(stage: Stage, inputs: &impl Serialize) -> Result<(Fingerprint, String)> {
    let id = Fingerprint::of_value(&(stage, inputs))?;
    Ok((id, folder_name(stage, id)))
}

fn folder_name(stage: Stage, id: Fingerprint) -> String {
    format!("{}-{id}", stage.slug())
}

impl TaskStore<'_> {
    /// Whether the task is committed and intact.
    pub fn is_done(self, stage: Stage, inputs: &impl Serialize) -> Result<bool> {
        let (_, name) = id_and_folder_name(stage, inputs)?;
        let location = self.workspace.location_of(&name);
        Ok(Receipt::<serde_json::Value>::read_if_intact(&location)?.is_some())
    }

    /// Returns the task, first running `body` in an empty folder if it was never committed.
    /// `inputs` must cover everything that the files and the summary depend on.
    pub fn run<S: Serialize + DeserializeOwned>(
        self,
        stage: Stage,
        inputs: &impl Serialize,
        body: impl FnOnce(&Path) -> Result<S>,
    ) -> TaskResult<Task<S>> {
        let Self { workspace, mode } = self;
        let (id, name) = id_and_folder_name(stage, inputs)?;
        let (receipt, reused) = match Receipt::read_if_intact(&workspace.location_of(&name))? {
            Some(receipt) => (receipt, mode != TaskMode::Collect),
            None if mode == TaskMode::Run => (workspace.commit(&name, body)?, false),
            None => return Err(EarlyExit::Pending(stage.name)),
        };
        Ok(self.mark_used(stage, id, receipt, reused))
    }

    /// The task with this `id`, which an earlier run noted, if it is still there.
    pub fn find<S: Serialize + DeserializeOwned>(
        self,
        stage: Stage,
        id: Fingerprint,
    ) -> Result<Option<Task<S>>> {
        let receipt =
            Receipt::read_if_intact(&self.workspace.location_of(&folder_name(stage, id)))?;
        Ok(receipt.map(|receipt| self.mark_used(stage, id, receipt, true)))
    }

    fn mark_used<S>(
        self,
        stage: Stage,
        id: Fingerprint,
        receipt: Receipt<S>,
        reused: bool,
    ) -> Task<S> {
        let (workspace, name) = (self.workspace, folder_name(stage, id));
        let (location, folder) = (workspace.location_of(&name), workspace.folder_of(&name));
        let UsedTasks { names, stages } = &mut *lock(&workspace.used_tasks);
        if names.insert(name) {
            let statistics = stages.entry(stage.name.into()).or_default();
            statistics.tasks += 1;
            statistics.reused += u64::from(reused);
            statistics.seconds += if reused { 0.0 } else { receipt.seconds };
            statistics.bytes += receipt.files.values().map(|file| file.bytes).sum::<u64>();
        }
        Task::new(id, receipt, reused, location, folder)
    }

    /// Runs a task that has a summary but no files. The task must be quick, because a dry run
    /// computes it too.
    pub fn run_without_files<S: Serialize + DeserializeOwned>(
        self,
        stage: Stage,
        inputs: &impl Serialize,
        compute: impl Fn() -> Result<S>,
    ) -> TaskResult<S> {
        match self.run(stage, inputs, |_| compute()) {
            Err(EarlyExit::Pending(_)) if self.mode == TaskMode::Preview => Ok(compute()?),
            task => Ok(task?.summary),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::io::Write;

    use super::*;
    use crate::error::Error;
    use crate::error::IoContext;
    use crate::store::tasks::workspace::AccessMode;

    const STAGE: Stage = Stage { name: "test", version: 1 };

    #[test]
    fn a_task_runs_until_it_has_committed_and_is_intact() {
        let root = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(root.path(), false, AccessMode::Owner, None).unwrap();
        let tasks = TaskStore { workspace: &workspace, mode: TaskMode::Run };
        let run = |input: u8, outcome: Result<u8>| {
            tasks.run(STAGE, &input, |folder| {
                fs::write(folder.join("a"), "x").at(folder).and(outcome)
            })
        };
        assert!(run(1, Err(Error::internal("failed midway"))).is_err());
        assert_eq!(run(1, Ok(10)).unwrap().summary, 10);
        assert_eq!(run(2, Ok(20)).unwrap().summary, 20);
        let again = run(1, Ok(30)).unwrap();
        assert_eq!((again.summary, again.reused), (10, true));
        fs::remove_file(again.location().join("a")).unwrap();
        assert_eq!(run(1, Ok(40)).unwrap().summary, 40);

        let mut edited = File::options().write(true).open(again.location().join("a")).unwrap();
        edited.write_all(b"y").unwrap();
        edited
            .set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(1))
            .unwrap();
        assert!(!tasks.is_done(STAGE, &1).unwrap());
        assert_eq!(run(1, Ok(50)).unwrap().summary, 50);
    }

    #[test]
    fn of_a_task_that_runs_twice_at_once_the_first_commit_stands() {
        let root = tempfile::tempdir().unwrap();
        let [slow, quick] =
            [0, 1].map(|_| Workspace::open(root.path(), false, AccessMode::Member, None).unwrap());
        let write = |folder: &Path, text: &str| {
            fs::write(folder.join("a"), text).at(folder).map(|()| text.len())
        };
        let task = TaskStore { workspace: &slow, mode: TaskMode::Run }.run(STAGE, &(), |folder| {
            TaskStore { workspace: &quick, mode: TaskMode::Run }
                .run(STAGE, &(), |folder| write(folder, "first"))
                .unwrap();
            write(folder, "second")
        });
        let task = task.unwrap();
        assert_eq!(
            (task.summary, fs::read(task.location().join("a")).unwrap()),
            (5, b"first".into())
        );
    }
}
