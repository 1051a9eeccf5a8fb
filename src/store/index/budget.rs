//! The memory that one task's external sort may use, and the folder to which it spills the rest.

use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct SortBudget {
    pub bytes: usize,
    pub temp_dir: PathBuf,
}

#[cfg(test)]
impl SortBudget {
    /// A budget so small that every sort spills.
    pub fn tiny() -> Self {
        Self { bytes: 256, temp_dir: std::env::temp_dir() }
    }
}
