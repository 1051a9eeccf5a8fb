//! Queries neural models about a word in its sentence, for candidate sources and feature groups.
//!
//! A [`Slot`] is a target's place in its text. Each file of `scorers/` asks one kind of question
//! about slots, such as which words a paraphraser would write there. [`Scorers`] holds the scorers
//! of a method, and [`ModelScores`] keeps their results for one batch. Each scorer documents how
//! many forward passes it costs.
//!
//! A result depends only on its own slot and word, never on the batch. So it can be cached, and
//! reused by any method that asks the same of the same model.

mod cached_model;
mod forest;
mod model_scores;
mod passes;
mod scorer;
mod scorers;
mod slot;
mod window;

pub use cached_model::CachedModel;
pub use model_scores::ModelScores;
pub use passes::in_passes;
pub use scorer::{Checkpoint, ScorerSettings, Scorers};
pub use scorers::{
    BartScore, BartScoreSettings, Bleurt, BleurtSettings, MaskedLm, MaskedSettings, MaskedViews,
    OnePass, OnePassSettings, Paraphraser, ParaphraserBatch, ParaphraserSettings, SentenceEncoder,
    SimilaritySettings,
};
pub use slot::Slot;
