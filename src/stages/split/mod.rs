//! The first stage. It cuts the input files into chunks, which are stored in one format whatever
//! the file's, so that later tasks can read them in any order.
//!
//! `groups` decides which files share a task, and `read` runs that task, which gives
//! [`ChunkFile`]s. The manifest keeps an [`InputHistory`] of what was read. By it, the next run
//! finds the same groups again, says what has changed, and keeps the rows of a file that has gone
//! bad.

mod chunk_file;
mod groups;
mod history;
mod read;

pub use chunk_file::ChunkFile;
pub use groups::FileGroup;
pub use history::{InputChanges, InputHistory};
pub use read::{SPLIT, SplitInput, find_chunks, split_all, split_corpus, split_within};
