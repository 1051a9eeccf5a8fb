//! Maps words to integer ids for the n-gram index and the thesaurus.
//!
//! Each chunk numbers its own words with an [`Interner`]. [`Vocabulary::merge`] then assigns global
//! ids, and writes a [`Renumbering`] from each chunk's ids to them.
//!
//! A word falls in one of 64 buckets by a hash of its text, which a chunk can compute alone. Its
//! global id is `64 * (its rank by frequency within the bucket) + bucket`. So frequent words have
//! small ids, and an id gives both the word's [`Shard`] and its row in that shard. A few ids are
//! unused.

mod global;
mod local;
mod merge;
mod shard;

pub use global::{Renumbering, Vocabulary};
pub use local::Interner;
pub use merge::RareWordCutoff;
pub use shard::{BUCKETS, Shard, WordId};
