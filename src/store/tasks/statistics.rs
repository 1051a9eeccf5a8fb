//! Counts of the tasks that a command ran or reused, by stage.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// What one command did in one stage.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct StageStatistics {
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
pub struct UsedTasks {
    pub used: BTreeSet<String>,
    /// In the order in which they came.
    pub stages: IndexMap<String, StageStatistics>,
}
