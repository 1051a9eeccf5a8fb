//! Everything that is written to disk: tasks, the manifest, tables, and the parts of the indexes.

mod budget;
mod container;
mod copies;
mod files;
mod fingerprint;
mod format;
mod interrupt;
mod manifest;
mod memo;
pub mod place;
mod publication;
pub mod remote;
mod rows;
mod scratch;
mod sealed;
mod sort;
pub mod tables;
mod tallies;
mod task;
mod tasks;
mod verify;
mod vocabulary;
mod workspace;

pub use budget::Budget;
pub use container::{Array, Container, ContainerWriter};
#[cfg(feature = "cluster")]
pub use copies::copy_all_indexes_to;
pub use copies::{IndexFiles, cache_home};
pub use files::{StoredFile, write_atomically};
pub use fingerprint::Fingerprint;
pub use format::{Format, check_version};
#[cfg(feature = "cluster")]
pub use interrupt::remove_on_stop;
pub use interrupt::{hold_off_stop, prepare_to_stop};
pub use manifest::{EXPORT_MARKER, Manifest, REPORT, is_among_own_output, is_own_output};
pub use memo::{Key, Memo};
pub use publication::Publication;
pub use rows::{Rows, RowsWriter};
pub use scratch::Scratch;
pub use sort::{Sorter, pack_ids, pack_wide, unpack_ids};
pub use tallies::{Tallies, TalliesReader};
pub use task::{Stage, Task, fetch_each};
pub use tasks::{Access, StageFacts, Tasks};
pub use verify::{Verified, verify};
pub use vocabulary::{BUCKETS, Interner, Rare, Renumbering, Shard, Vocabulary, WordId};
pub use workspace::{Tenure, Workspace};
