//! What lexsub knows about words before it sees any corpus: WordNet, and a table of similar words.
//! The annotator, the candidate sources and the features all consult it.
//!
//! A [`Lexicon`] has an [`Entry`] for each lemma in each part of speech. An entry's senses name
//! synsets ([`SynsetId`]), and synsets are linked by [`Relation`]s. [`Lexicon::relatives`] follows
//! those links to collect a word's [`Relatives`]. The lexicon also inflects and lemmatises, by the
//! rules in `lang::en`. [`SimilarWords`] is independent of the links: it comes from embeddings.
//!
//! Both are embedded in the binary and unpacked whole into memory. Finding an entry is one hash
//! lookup; finding relatives visits every nearby synset, so callers cache the result.
//!
//! Every word given to or returned by the lexicon is in its lookup form (`text::lookup_form`).

mod entry;
mod index;
mod morphology;
mod relatives;
mod similar;
mod wordnet;

pub use entry::{Entry, Relation, SynsetId};
pub use index::Lexicon;
#[cfg(test)]
pub use index::for_tests;
pub use relatives::{RelativeKind, Relatives};
pub use similar::{SimilarWords, VECTOR_WIDTH, WordVector};
