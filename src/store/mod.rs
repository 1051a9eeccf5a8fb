//! Everything that lexsub writes to disk or to object storage, and reads back.
//!
//! | folder | holds |
//! | --- | --- |
//! | `publish` | an output folder's manifest, and how task files become its tables and indexes |
//! | `tasks` | the tasks in `_work`: how they are named, locked, committed and reused |
//! | `tables` | the Parquet tables: their schemas, writer and readers |
//! | `index` | the memory-mapped building blocks of the n-gram index and the thesaurus |
//! | `io` | checksums, format headers, atomic writes, scratch folders and S3 |

pub mod index;
pub mod io;
pub mod publish;
pub mod tables;
pub mod tasks;
