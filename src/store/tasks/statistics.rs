//! Counts the tasks that a command ran or reused, by stage, for the manifest and the run's summary.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The totals of one command's tasks in one stage.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StageStatistics {
    pub tasks: u64,
    /// How many of the tasks an earlier run had done.
    pub reused: u64,
    /// The running time of the tasks that were not reused, summed over threads and machines.
    pub seconds: f64,
    /// The total size of the files of all the tasks.
    pub bytes: u64,
}

/// The tasks that this process has asked for so far.
#[derive(Default)]
pub struct UsedTasks {
    /// The names of the tasks' folders.
    pub names: BTreeSet<String>,
    /// The totals by stage name, in order of first use.
    pub stages: IndexMap<String, StageStatistics>,
}
