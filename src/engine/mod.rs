//! From targets in annotated sentences to ranked substitutes. It knows no task and no output file.
//!
//! `run`, `suggest`, `eval` and the library all go through [`Engine`]. [`ModelLoader`] finds and
//! loads the models that an engine needs. [`TextSuggester`] bundles an engine with the annotator,
//! for plain text. The cost of a target is that of the method's models, or about a millisecond
//! without any.

mod batching;
mod device_memory;
mod marked_span;
mod marked_text;
mod model_loader;
mod plain_text;
mod pool;
mod substitution;
mod suggester;
mod suggestion;
mod text_groups;

pub use marked_span::MarkedSpan;
pub use marked_text::MarkedText;
pub use model_loader::{ModelIdentity, ModelLoader};
pub use pool::{FeaturizedPool, RankedPool, one_per_lemma};
pub use substitution::Engine;
pub use suggester::{SuggestOptions, TextSuggester};
pub use suggestion::{Contribution, FEATURES_NAMED, Substitute, Suggestion};
pub use text_groups::in_groups;
