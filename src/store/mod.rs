//! Everything that is written to disk: tasks, the manifest, tables, and the parts of the indexes.

mod budget;
mod container;
mod fingerprint;
mod format;
mod manifest;
mod memo;
mod rows;
mod sort;
pub mod tables;
mod tallies;
mod vocabulary;
mod workspace;

pub use budget::Budget;
pub use container::{Array, Container, ContainerWriter};
pub use fingerprint::Fingerprint;
pub use format::{Format, check_version};
pub use manifest::{EXPORT_MARKER, Manifest, Publication, is_own_output};
pub use memo::{Key, Memo};
pub use rows::{Rows, RowsWriter};
pub use sort::{Sorter, pack_ids, pack_wide, unpack_ids};
pub use tallies::{Tallies, TalliesReader};
pub use vocabulary::{BUCKETS, Interner, Rare, Renumbering, Shard, Vocabulary, WordId};
pub use workspace::{Stage, Task, Workspace, write_atomically};
