//! Orders the candidate substitutes of one target (its pool) by their features, and trains the
//! models that do so.
//!
//! - [`Ranker`] takes a pool's features and returns a [`Scored`] for each candidate. It is a
//!   [`MaxEnt`] model, a LightGBM model or a hand-written [`Formula`].
//! - [`MaxEnt`] is our own model. It expands each feature into several inputs (`transform`), weighs
//!   them linearly, may average that with small neural networks (`mlp`), and turns the result into
//!   a probability (`calibrate`).
//! - [`train()`] fits a [`MaxEnt`] to labelled [`Example`]s, with `loss` and `lbfgs`.
//! - [`Ranker::explain`] attributes a score to the features, as [`Effect`]s.
//!
//! Ranking runs no transformer and reads no index. With [`MaxEnt`], a candidate costs one dot
//! product, and one more per hidden unit. Training holds all its examples in memory.

mod calibrate;
mod columns;
mod explain;
mod lbfgs;
mod lightgbm;
mod loss;
mod math;
mod maxent;
mod mlp;
mod ranker;
mod train;
mod transform;

pub use columns::{column_names, columns};
pub use explain::Effect;
pub use maxent::MaxEnt;
pub use ranker::{Formula, Ranker, Scored};
pub use train::{Example, TrainingSettings, train};
