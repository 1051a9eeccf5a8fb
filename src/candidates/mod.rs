//! Chooses the words to replace, and the candidates for each.
//!
//! A [`Target`] is a word in its sentence. Each of a method's sources (`sources/`) proposes lists
//! of words for it. The [`CandidateGenerator`] filters and inflects the lists, and merges them into
//! the target's [`Pool`], for which features are then computed.

mod filter;
mod generator;
mod language;
mod markup;
mod model_list;
mod orthography;
mod pool;
mod raw_candidate;
mod settings;
mod source;
mod sources;
mod target;
mod target_rules;
mod wordnet;

pub use generator::CandidateGenerator;
pub use model_list::SIMILARITY_WEIGHT;
pub use pool::{Candidate, Pool};
pub use settings::CandidateSettings;
pub use target::Target;
pub use target_rules::TargetKind;
pub use wordnet::CachedWordnet;
