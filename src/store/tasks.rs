//! Runs each task at most once.
//!
//! A task is a pure function of its stage and inputs, and is named after their hash. It is either
//! whole or absent, so resuming a killed run is just running it again.

use std::collections::BTreeSet;
use std::path::Path;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::task::Receipt;
use super::{Fingerprint, Stage, Task, Workspace};
use crate::error::{Error, Result};
use crate::threads::lock;

/// What one command did in one stage.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StageFacts {
    pub tasks: u64,
    /// Those of them that an earlier run had done.
    pub reused: u64,
    /// Of the others, summed over threads and machines.
    pub seconds: f64,
    /// Of the files of all its tasks.
    pub bytes: u64,
}

/// The tasks that this process has asked for so far.
#[derive(Default)]
pub(super) struct Ledger {
    pub used: BTreeSet<String>,
    /// In the order in which they came.
    pub stages: IndexMap<String, StageFacts>,
}

/// How tasks are come by. In all but the first way, one that is not done ends in [`Error::Pending`].
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Run,
    /// From an earlier run.
    Reuse,
    /// From another process of this run.
    Collect,
    /// For a dry run.
    Preview,
}

#[derive(Clone, Copy)]
pub struct Tasks<'a> {
    pub workspace: &'a Workspace,
    pub access: Access,
}

fn name(stage: Stage, inputs: &impl Serialize) -> Result<(Fingerprint, String)> {
    let id = Fingerprint::of_value(&(stage, inputs))?;
    Ok((id, format!("{}-{id}", stage.slug())))
}

impl Tasks<'_> {
    pub fn is_done(self, stage: Stage, inputs: &impl Serialize) -> Result<bool> {
        let home = self.workspace.home_of(&name(stage, inputs)?.1);
        Ok(Receipt::<serde_json::Value>::read_if_whole(&home)?.is_some())
    }

    /// Returns the task, first running `body` in an empty folder if it was never committed.
    /// `inputs` must cover everything that the files and the summary depend on.
    pub fn run<S: Serialize + DeserializeOwned>(
        self,
        stage: Stage,
        inputs: &impl Serialize,
        body: impl FnOnce(&Path) -> Result<S>,
    ) -> Result<Task<S>> {
        let (Self { workspace, access }, (id, name)) = (self, name(stage, inputs)?);
        let (home, folder) = (workspace.home_of(&name), workspace.folder_of(&name));
        let (Receipt { files, summary, seconds }, reused) = match Receipt::read_if_whole(&home)? {
            Some(receipt) => (receipt, access != Access::Collect),
            None if access == Access::Run => (workspace.commit(&name, body)?, false),
            None => return Err(Error::Pending(stage.name)),
        };
        let Ledger { used, stages } = &mut *lock(&workspace.ledger);
        if used.insert(name) {
            let facts = stages.entry(stage.name.into()).or_default();
            facts.tasks += 1;
            facts.reused += u64::from(reused);
            facts.seconds += if reused { 0.0 } else { seconds };
            facts.bytes += files.values().map(|file| file.bytes).sum::<u64>();
        }
        Ok(Task { id, summary, reused, home, folder, files })
    }

    /// A task with no files. It is quick enough for a dry run to work it out.
    pub fn remember<S: Serialize + DeserializeOwned>(
        self,
        stage: Stage,
        inputs: &impl Serialize,
        work_out: impl Fn() -> Result<S>,
    ) -> Result<S> {
        match self.run(stage, inputs, |_| work_out()) {
            Err(Error::Pending(_)) if self.access == Access::Preview => work_out(),
            task => Ok(task?.summary),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::io::Write;

    use super::*;
    use crate::error::At;
    use crate::store::Tenure;

    const STAGE: Stage = Stage { name: "test", version: 1 };

    #[test]
    fn a_task_runs_until_it_has_committed_and_is_intact() {
        let root = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(root.path(), Tenure::Owner, None).unwrap();
        let tasks = Tasks { workspace: &workspace, access: Access::Run };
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
        fs::remove_file(again.home.join("a")).unwrap();
        assert_eq!(run(1, Ok(40)).unwrap().summary, 40);

        let mut edited = File::options().write(true).open(again.home.join("a")).unwrap();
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
            [0, 1].map(|_| Workspace::open(root.path(), Tenure::Member, None).unwrap());
        let write = |folder: &Path, text: &str| {
            fs::write(folder.join("a"), text).at(folder).map(|()| text.len())
        };
        let task = Tasks { workspace: &slow, access: Access::Run }.run(STAGE, &(), |folder| {
            Tasks { workspace: &quick, access: Access::Run }
                .run(STAGE, &(), |folder| write(folder, "first"))?;
            write(folder, "second")
        });
        let task = task.unwrap();
        assert_eq!((task.summary, fs::read(task.home.join("a")).unwrap()), (5, b"first".into()));
    }
}
