//! The interface of a scorer: a neural model, plus the way in which a method queries it.
//!
//! To add one, write its file in `scorers/`, give `Method` a field for its settings, and add that
//! field to the list in `config/method.rs`. Feature groups and candidate sources name the scorers
//! that they need, and only those are downloaded and loaded.

use std::any::Any;
use std::sync::Arc;

use super::cached_model::CachedModel;
use crate::error::{Error, Result};
use crate::model::{AdaptedEncoder, BatchLimits, Encoder, HeadKind, ModelKind, Seq2SeqModel};

/// The table of a method file that configures one scorer, such as `[paraphraser]`.
pub trait ScorerSettings {
    /// The name of that table.
    fn name(&self) -> &'static str;
    /// The Hugging Face id or the folder of the checkpoint. With none, the scorer is not loaded.
    fn model(&self) -> Option<&String>;
    fn model_mut(&mut self) -> Option<&mut String>;
    /// What the checkpoint must be, which is checked before its weights are downloaded.
    fn model_kind(&self) -> ModelKind {
        ModelKind::Encoder
    }
    /// Whether it asks an encoder-decoder with the default prompt of its architecture.
    fn uses_default_prompt(&self) -> bool {
        false
    }
    /// The name or the path of the adapter that goes with the checkpoint.
    fn adapter(&self) -> Option<&String> {
        None
    }
    /// Whether each target costs forward passes of its own, rather than a share of its sentence's.
    fn runs_for_each_target(&self) -> bool {
        true
    }
    /// Builds the scorer from the checkpoint that [`Self::model`] names.
    fn load(&self, checkpoint: &mut dyn Checkpoint) -> Result<AnyScorer>;
}

/// A loaded scorer of any type; [`Scorers::get`] downcasts it.
pub type AnyScorer = Box<dyn Any + Send + Sync>;

/// The weights that [`ScorerSettings::model`] names, ready to be loaded onto a device.
pub trait Checkpoint {
    fn as_seq2seq(&mut self) -> Result<Arc<CachedModel<Seq2SeqModel>>>;
    fn as_encoder(&mut self, head: HeadKind) -> Result<Arc<CachedModel<Encoder>>>;
    fn as_adapted(&mut self, adapter: &str) -> Result<Arc<CachedModel<AdaptedEncoder>>>;
}

/// A method's scorers, loaded on one device and looked up by their type.
#[derive(Default)]
pub struct Scorers {
    pub limits: BatchLimits,
    pub loaded: Vec<AnyScorer>,
}

impl Scorers {
    pub fn find<S: Any>(&self) -> Option<&S> {
        self.loaded.iter().find_map(|scorer| scorer.downcast_ref())
    }

    /// Like [`Self::find`], but fails if no feature group or candidate source of the method has
    /// declared that it needs this scorer.
    pub fn get<S: Any>(&self) -> Result<&S> {
        let name = std::any::type_name::<S>();
        self.find().ok_or_else(|| Error::internal(format!("the scorer {name} was not loaded")))
    }
}
