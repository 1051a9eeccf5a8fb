//! The building blocks of the n-gram index and the thesaurus, none of which holds a corpus in
//! memory.
//!
//! Each chunk writes its own vocabulary ([`Interner`]) and counts ([`ChunkCounts`]). The
//! vocabularies are merged into one [`Vocabulary`], and each [`Shard`]'s counts are summed by an
//! external [`Sorter`]. The results are written as [`Container`] files, which are read through
//! memory maps: opening one costs the same at any size, and a lookup loads only the pages that it
//! touches.

mod budget;
mod chunk_counts;
mod container;
mod local_copy;
mod ragged_array;
mod sort;
mod vocabulary;

pub use budget::SortBudget;
pub use chunk_counts::{ChunkCounts, ChunkCountsReader, fetch_sections};
pub use container::{Container, ContainerWriter, MappedSlice};
pub use local_copy::IndexFiles;
#[cfg(feature = "cluster")]
pub use local_copy::copy_all_indexes_to;
pub use ragged_array::{RaggedArray, RaggedArrayWriter};
pub use sort::{Sorter, pack_ids, pack_wide, unpack_ids};
pub use vocabulary::{
    BUCKETS, Interner, MERGE_FAN_IN, MergedVocabulary, RareWordCutoff, Shard, Vocabulary, WordId,
    merge_group, renumbering_file,
};
