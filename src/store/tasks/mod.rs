//! Tasks: pure functions whose results are stored in `_work`, so that no work is done twice.
//!
//! A [`Stage`] names a kind of task. [`TaskStore::run`] hashes the stage and the task's inputs, and
//! either finds the committed [`Task`] of that name or runs it and commits it with a [`Receipt`].
//! The [`Workspace`] holds the folder's lock and does the committing. A lookup reads one small
//! file, and checks the size of each file that the task wrote.

mod early_exit;
mod receipt;
mod statistics;
mod task;
mod task_store;
mod workspace;

pub use early_exit::{EarlyExit, TaskResult};
pub use receipt::{RECEIPT, Receipt, location_of};
pub use statistics::StageStatistics;
pub use task::{Stage, Task, fetch_each};
pub use task_store::{TaskMode, TaskStore};
pub use workspace::{AccessMode, LOCK, WORK, Workspace, tasks_folder};
