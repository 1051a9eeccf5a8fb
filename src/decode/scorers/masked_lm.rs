//! Predicts words for the target's position with a masked language model. A candidate source and a
//! feature group both use the predictions.
//!
//! Masking the target loses its meaning, and showing it makes the model copy it. So the model reads
//! three views of a slot: the target masked with the original text beside it, the target visible,
//! and the target masked with no other text. Each masked view costs one input sequence per target,
//! and the visible view one per sentence.

use std::fmt::Debug;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decode::cached_model::CachedModel;
use crate::decode::passes::in_passes;
use crate::decode::scorer::{AnyScorer, Checkpoint, ScorerSettings};
use crate::decode::slot::Slot;
use crate::error::{Error, Result};
use crate::model::{Encoder, HeadKind, MaskedPrediction, Sequence};

/// The settings of the masked language model.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MaskedSettings {
    /// The Hugging Face id or the folder of a RoBERTa, BERT or XLNet model with its language
    /// modelling head. XLNet reads only the view `shown`.
    pub model: String,
    /// How many of the likeliest tokens of each view are proposed.
    pub tokens: u8,
    /// How many words are kept on either side of a masked target. Each masked target takes its own
    /// forward pass.
    pub context_words: u8,
    /// The views of the sentence that the model reads. The features of any other view are null.
    // Unless it is set, it stays out of the ids of tasks, which older releases made without it.
    #[serde(skip_serializing_if = "is_every_view")]
    pub views: Vec<TargetView>,
}

fn is_every_view(views: &[TargetView]) -> bool {
    views == TargetView::ALL
}

impl Default for MaskedSettings {
    fn default() -> Self {
        Self {
            model: "FacebookAI/roberta-base".into(),
            tokens: 150,
            context_words: 14,
            views: TargetView::ALL.into(),
        }
    }
}

impl ScorerSettings for MaskedSettings {
    fn name(&self) -> &'static str {
        MaskedLm::NAME
    }

    fn model(&self) -> Option<&String> {
        Some(&self.model)
    }

    fn model_mut(&mut self) -> Option<&mut String> {
        Some(&mut self.model)
    }

    fn load(&self, checkpoint: &mut dyn Checkpoint) -> Result<AnyScorer> {
        let model = checkpoint.as_encoder(HeadKind::Masked)?;
        if !model.knows_masks && self.views.iter().any(|&view| view != TargetView::Shown) {
            return Err(Error::Usage(format!(
                "{} is an XLNet, which reads no mask; set masked.views = [\"shown\"]",
                self.model
            )));
        }
        Ok(Box::new(MaskedLm { model, settings: self.clone() }))
    }
}

pub struct MaskedLm {
    pub model: Arc<CachedModel<Encoder>>,
    pub settings: MaskedSettings,
}

/// What the model sees of the target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TargetView {
    /// The target is masked, and the original text is the second segment of the input.
    Hidden,
    /// The target is visible.
    Shown,
    /// The target is masked, and there is no second segment.
    Blank,
}

impl TargetView {
    const ALL: [Self; 3] = [Self::Hidden, Self::Shown, Self::Blank];
}

/// One view of a slot, tokenised. Its hash is part of the model cache key.
#[derive(Hash)]
struct MaskedInput {
    sequence: Sequence,
    /// The index of the target's first token, or of the mask that replaces the target.
    position: u32,
}

/// The predictions for the hidden, shown and blank views of a slot, in that order. A prediction is
/// `None` if its view is not read, or if the target lies beyond the model's maximum input length.
pub type MaskedViews = [Option<MaskedPrediction>; 3];

impl MaskedLm {
    pub const NAME: &str = "masked";

    /// Predicts the views of each slot.
    pub fn read(&self, slots: &[Slot]) -> Result<Vec<MaskedViews>> {
        let read = |view| self.predict(slots.iter().map(|&slot| self.input(slot, view)));
        let all = read(TargetView::Hidden)?
            .into_iter()
            .zip(read(TargetView::Shown)?)
            .zip(read(TargetView::Blank)?);
        Ok(all.map(|((hidden, shown), blank)| [hidden, shown, blank]).collect())
    }

    /// Tokenises one view of `slot`. Returns `None` if the settings leave the view out, or if
    /// truncation cuts the target off.
    fn input(&self, slot: Slot, view: TargetView) -> Result<Option<MaskedInput>> {
        if !self.settings.views.contains(&view) {
            return Ok(None);
        }
        let (tokenizer, hidden) = (&self.model.tokenizer, view != TargetView::Shown);
        let slot = if hidden { slot.narrowed(self.settings.context_words) } else { slot };
        // Far more words are a single token after a space than without one, so a missing space is
        // added.
        let space = if slot.before().ends_with(' ') { "" } else { " " };
        let (text, span) = slot.filled(&format!("{space}{}", slot.target()), false);
        let mut framed = tokenizer.frame(&text, (view == TargetView::Hidden).then_some(&text))?;
        let target_tokens = framed.tokens_of(&(span.start + space.len()..span.end));
        if target_tokens.is_empty() {
            return Ok(None);
        }
        if hidden {
            let name = &self.settings.model;
            let mask = tokenizer
                .mask()
                .ok_or_else(|| Error::Model(format!("{name} has no mask token")))?;
            let Sequence { tokens, second_segment: second } = &mut framed.sequence;
            tokens.splice(target_tokens.clone(), [mask]);
            *second = second.map(|start| start.saturating_sub(target_tokens.len() as u32 - 1));
        }
        Ok(Some(MaskedInput { sequence: framed.sequence, position: target_tokens.start as u32 }))
    }

    fn predict(
        &self,
        inputs: impl Iterator<Item = Result<Option<MaskedInput>>>,
    ) -> Result<Vec<Option<MaskedPrediction>>> {
        let (model, k) = (&self.model, usize::from(self.settings.tokens));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let present: Vec<_> = inputs.iter().flatten().collect();
        let keys = present.iter().map(|input| model.key.and(("expect", input, k)));
        let found = model.cache.get_or_compute(keys, |missing| {
            // Consecutive inputs with the same tokens, such as the shown views of one sentence, run
            // as one sequence.
            let groups =
                missing.chunk_by(|&a, &b| present[a].sequence.tokens == present[b].sequence.tokens);
            let groups: Vec<_> = groups.map(|group| (&present[group[0]].sequence, group)).collect();
            in_passes(
                &groups,
                model.pass_rows,
                |group| group.0,
                |groups, sequences| {
                    let (mut first_row, mut rows) = (0, Vec::new());
                    for (sequence, group) in groups {
                        rows.extend(group.iter().map(|&at| first_row + present[at].position));
                        first_row += sequence.tokens.len() as u32;
                    }
                    model.predict_masked(sequences, &rows, k)
                },
            )
        })?;
        let mut found = found.into_iter();
        Ok(inputs.iter().map(|input| input.as_ref().and_then(|_| found.next())).collect())
    }
}
