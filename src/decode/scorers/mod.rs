//! The scorers: a file for each way in which a method can query a model. Each implements
//! `ScorerSettings` for its table in a method file.
//!
//! [`Paraphraser`], [`MaskedLm`] and [`OnePass`] both propose and score words; the paraphraser
//! decodes through a [`ParaphraserBatch`].
//! [`SentenceEncoder`], [`BartScore`] and [`Bleurt`] only score words, by
//! comparing the changed sentence with the original.

mod bartscore;
mod bleurt;
mod masked_lm;
mod one_pass;
mod paraphraser;
mod paraphraser_batch;
mod sentence_encoder;
mod slot_tokens;

pub use bartscore::{BartScore, BartScoreSettings};
pub use bleurt::{Bleurt, BleurtSettings};
pub use masked_lm::{MaskedLm, MaskedSettings, MaskedViews};
pub use one_pass::{OnePass, OnePassSettings};
pub use paraphraser::{Paraphraser, ParaphraserSettings};
pub use paraphraser_batch::{ParaphraseScore, ParaphraserBatch, Proposal};
pub use sentence_encoder::{PooledStates, SentenceEncoder, SimilaritySettings};
