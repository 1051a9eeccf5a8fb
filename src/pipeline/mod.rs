//! Settings, and the wiring of the stages into tasks.
//!
//! Task boundaries depend on the input alone, never on the threads or the memory, so the output
//! does not either.

mod annotation;
mod chunks;
mod dry_run;
mod job;
mod library;
mod method;
pub mod ngrams;
mod output;
mod plan;
mod rerank;
mod resources;
mod routes;
mod run;
mod runner;
#[cfg(test)]
mod schemas;
mod selection;
mod similar;
mod size;
mod stored;
mod substituter;
mod substitution;
mod suggest;
mod targets;
pub mod thesaurus;

pub use annotation::annotate_to_conllu;
pub use dry_run::{Forecast, Step, dry_run};
pub use job::{FeatureRows, Job};
pub use library::Library;
pub use method::{Changes, Method, RankerChoice, Variants};
pub use rerank::rerank;
pub use resources::{create_export_folder, open_ngrams, open_resources, open_thesaurus};
pub use run::{Summary, run};
pub use runner::{Limits, Runner, map_on_threads};
pub use similar::find_similar_words;
pub use size::ByteSize;
pub use stored::{StoredRun, StoredTarget};
pub use substituter::{Described, Substituter};
pub use substitution::Sample;
pub use suggest::{Passage, Suggestion, suggest};
pub use targets::Marked;
