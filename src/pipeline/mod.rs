//! Settings, and the wiring of the stages into tasks.
//!
//! Task boundaries depend on the input alone, never on the threads or the memory, so the output
//! does not either.

mod annotation;
mod chunks;
mod details;
mod dry_run;
mod explanations;
mod figures;
mod job;
pub mod jobimtext;
mod library;
mod member;
mod method;
pub mod ngrams;
mod output;
mod passage;
mod plan;
mod preparation;
mod rankers;
#[cfg(feature = "cluster")]
pub mod remote;
mod rerank;
mod resources;
mod role;
mod routes;
mod run;
mod runner;
mod sample;
#[cfg(test)]
mod schemas;
mod selection;
mod similar;
mod size;
mod stages;
mod stored;
mod substituter;
mod substitution;
mod suggester;
mod targets;
pub mod thesaurus;

pub use annotation::annotate_to_conllu;
pub use dry_run::{Forecast, Step, dry_run};
pub use explanations::EXPLAINED_SENTENCES;
pub use figures::{Figures, History};
pub use job::{FeatureRows, Job, parse_toml};
pub use library::Library;
pub use member::run_stage;
pub use method::{Changes, Method, Variants};
pub use passage::Passage;
use rankers::RankerChoice;
pub use rerank::rerank;
#[cfg(feature = "cluster")]
pub use resources::ListedResources;
#[cfg(feature = "sql")]
pub use resources::{NGRAMS, THESAURUS, index_files};
pub use resources::{
    create_export_folder, open_ngrams, open_resources, open_thesaurus, require_local,
};
pub use role::Portion;
pub use routes::methods_of;
pub use run::{Summary, finish, run};
pub use runner::{Limits, Runner};
pub use similar::find_similar_words;
pub use size::ByteSize;
pub use stages::stages_of;
pub use stored::{StoredRun, StoredTarget};
pub use substituter::{Described, Substituter};
pub use substitution::Sample;
pub(crate) use suggester::Reason;
pub use suggester::{Question, Substitute, Suggester, Suggestion};
pub use targets::Marked;
