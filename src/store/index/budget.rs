//! One task's share of the memory limit, and where it spills beyond that.

use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct SortBudget {
    pub bytes: usize,
    pub temp_dir: PathBuf,
}

#[cfg(test)]
impl SortBudget {
    /// So small that every sort spills.
    pub fn tiny() -> Self {
        Self { bytes: 256, temp_dir: std::env::temp_dir() }
    }
}
