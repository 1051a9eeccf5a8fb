//! Labelled data: measuring methods on it, training rankers on it, and exporting it for others.

mod answers;
mod cases;
mod dataset;
mod experiment;
mod export;
mod metrics;
mod report;
mod statistics;
mod training;

pub use answers::Answers;
pub use cases::{EvalContext, Pools};
pub use dataset::{Dataset, DatasetFiles};
pub use experiment::{Experiment, Task};
pub use export::{Exported, Exporter, Missing};
pub use report::Report;
pub use training::{Recipe, train_ranker};
