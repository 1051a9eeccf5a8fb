//! Everything that needs labelled data: `lexsub eval`, `lexsub train ranker` and `lexsub export`.
//!
//! - A [`Dataset`] holds the items of a benchmark: targets in their sentences, with gold
//!   substitutes.
//! - An [`EvalContext`] runs a method's candidates and features over the items, through the same
//!   engine as `lexsub run`.
//! - An [`Experiment`] ranks those candidates into [`Answers`]. Answers can also be read from any
//!   system's files.
//! - An [`EvalReport`] scores answers with the public scorers' measures, confidence intervals and
//!   paired tests.
//! - [`train_ranker`] fits a ranker to the same candidates, and an [`Exporter`] writes them for
//!   other learners.
//!
//! A dataset and all its features are held in memory. The models take most of the time, so the
//! commands cache the models' results between experiments.

mod answers;
mod dataset;
mod experiment;
mod export;
mod featurize;
mod fold_adapters;
mod metrics;
mod report;
mod statistics;
mod training;

pub use answers::Answers;
pub use dataset::{Dataset, DatasetFiles};
pub use experiment::{EvalTask, Experiment};
pub use export::{ExportSummary, Exporter, MissingValues};
pub use featurize::{EvalContext, PoolKind};
pub use report::EvalReport;
pub use training::{TrainingSpec, train_ranker};
