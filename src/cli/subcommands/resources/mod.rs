//! The subcommands that build, query and exchange one corpus resource on its own, without ranking
//! any target: `ngrams` and `thesaurus`.

mod destination;
mod ngrams;
mod thesaurus;

pub use ngrams::NgramsCommand;
pub use thesaurus::ThesaurusCommand;
