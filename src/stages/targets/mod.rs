//! The stage that finds the words to replace, the list that it writes for each chunk, and even
//! samples of those lists.

mod find;
mod list;
mod sample;

pub use find::{FIND, find_targets};
pub use list::{ListedTarget, TargetsTask, read_targets, write_targets};
pub use sample::greatest_id;
