//! Words as numbers: each chunk numbers its own, and a merge gives them their global ids.
//!
//! A word falls in one of 64 buckets by a hash of its text, which a chunk can compute alone. Its
//! global id is `64 * (its rank by frequency within the bucket) + bucket`. So frequent words have
//! small ids, and an id tells both the word's shard and its row there. A few ids are unused.

mod global;
mod local;
mod merge;
mod shard;

pub use global::{Renumbering, Vocabulary};
pub use local::Interner;
pub use merge::RareWordCutoff;
pub use shard::{BUCKETS, Shard, WordId};
