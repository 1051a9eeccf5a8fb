//! The stages that follow the ranking: `table` writes the table `records`, and `repeats` finds ids
//! that occur twice in a run.

mod repeats;
mod table;

pub use repeats::{IdCount, find_repeats, write_ids};
pub use table::{RecordCounts, RecordSource, SharedIds, kept_schema, write_records};
