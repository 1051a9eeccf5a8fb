//! The names and formats of the files that the thesaurus stage fetches or publishes. A file that
//! only passes from one step to the next is named beside the step that writes it.

use crate::store::io::Format;

/// From a counting task, the chunk's words; from the vocabulary task, those of the whole corpus.
pub const WORDS_FILE: &str = "words";
/// Like [`WORDS_FILE`], for the names of relations.
pub const RELATIONS_FILE: &str = "relations";

/// From a counting task: the chunk's pairs with their counts.
pub const PAIRS_FILE: &str = "pairs";
pub(super) const PAIRS_FORMAT: Format = Format { tag: b"prcnts", name: "pair counts", version: 1 };

/// For each shard of the finished thesaurus: a row of contexts for each word.
pub const CONTEXTS_FILE: &str = "contexts";
pub(super) const CONTEXTS_FORMAT: Format =
    Format { tag: b"contxt", name: "salient contexts", version: 1 };

/// For each shard of the finished thesaurus: a row of neighbours for each word.
pub const NEIGHBOURS_FILE: &str = "neighbours";
pub(super) const NEIGHBOURS_FORMAT: Format =
    Format { tag: b"neighb", name: "neighbours", version: 1 };
