//! The feature groups of the `delex` (delexicalized) method: exactly the features of Szarvas,
//! Biemann and Gurevych (2013), section 4.3. Those of section 4.3.4 are the group `pos`.

mod ngrams;
mod thesaurus;
mod wordnet;

pub use ngrams::{DelexNgramGroup, NgramSumGroup};
pub use thesaurus::DelexThesaurusGroup;
pub use wordnet::DelexWordnetGroup;
