//! The last stage, which runs the engine over the targets and writes `targets`, `substitutes`,
//! `features` and `explanations`.
//!
//! [`MethodSelector`] gives each target to one of the job's methods, and a [`TaskPlan`] cuts a
//! method's targets into tasks. `tasks.rs` runs one such task, and `output.rs` writes its rows.

mod details;
mod explanations;
mod local;
mod output;
mod plan;
mod rounding;
mod selector;
mod tasks;

pub use details::{RANKED_TABLES, RERANKING, RunDetails, SUBSTITUTION};
pub use explanations::{EXPLAINED_SENTENCES, ExplanationWriter, last_explained};
pub use output::CandidateRow;
pub use plan::{SUBSTITUTE, TaskPlan};
pub use selector::MethodSelector;
pub use tasks::SampleResult;
