//! What a masked-word model expects in the target's place.
//!
//! Hiding the target loses its meaning, and showing it makes the model copy it. So there are three
//! views: the target hidden with the original text beside it, shown, and simply blanked out.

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

/// How the masked-word model is asked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MaskedSettings {
    /// A Hugging Face id or a folder, of a RoBERTa or a BERT with its masked-word head.
    pub model: String,
    /// How many of the likeliest tokens of each view are proposed.
    pub tokens: u8,
    /// The words on either side of a hidden target, which takes a pass of its own.
    pub context_words: u8,
}

impl Default for MaskedSettings {
    fn default() -> Self {
        Self { model: "FacebookAI/roberta-base".into(), tokens: 150, context_words: 14 }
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
        Ok(Box::new(MaskedLm {
            model: checkpoint.as_encoder(HeadKind::Masked)?,
            settings: self.clone(),
        }))
    }
}

pub struct MaskedLm {
    pub model: Arc<CachedModel<Encoder>>,
    pub settings: MaskedSettings,
}

#[derive(Clone, Copy, PartialEq)]
enum View {
    Hidden,
    Shown,
    Blank,
}

/// By view, in their order. One is missing if the target lies past the model's reach.
pub type MaskedViews = [Option<MaskedPrediction>; 3];

impl MaskedLm {
    pub const NAME: &str = "masked";

    pub fn read(&self, slots: &[Slot]) -> Result<Vec<MaskedViews>> {
        let read = |view| self.expect(slots.iter().map(|&slot| self.view(slot, view)));
        let all = read(View::Hidden)?.into_iter().zip(read(View::Shown)?).zip(read(View::Blank)?);
        Ok(all.map(|((hidden, shown), blank)| [hidden, shown, blank]).collect())
    }

    /// The model's input, and the target's place in it.
    fn view(&self, slot: Slot, view: View) -> Result<Option<(Sequence, u32)>> {
        let (tokenizer, hidden) = (&self.model.tokenizer, view != View::Shown);
        let slot = if hidden { slot.narrowed(self.settings.context_words) } else { slot };
        // Far more words are one token after a space than without one.
        let space = if slot.before().ends_with(' ') { "" } else { " " };
        let (text, span) = slot.filled(&format!("{space}{}", slot.target()), false);
        let mut framed = tokenizer.frame(&text, (view == View::Hidden).then_some(&text))?;
        let own = framed.tokens_of(&(span.start + space.len()..span.end));
        if own.is_empty() {
            return Ok(None);
        }
        if hidden {
            let name = &self.settings.model;
            let mask = tokenizer
                .mask()
                .ok_or_else(|| Error::Model(format!("{name} has no mask token")))?;
            let Sequence { tokens, second } = &mut framed.sequence;
            tokens.splice(own.clone(), [mask]);
            *second = second.map(|start| start.saturating_sub(own.len() as u32 - 1));
        }
        Ok(Some((framed.sequence, own.start as u32)))
    }

    fn expect(
        &self,
        views: impl Iterator<Item = Result<Option<(Sequence, u32)>>>,
    ) -> Result<Vec<Option<MaskedPrediction>>> {
        let (model, k) = (&self.model, usize::from(self.settings.tokens));
        let views = views.collect::<Result<Vec<_>>>()?;
        let present: Vec<_> = views.iter().flatten().collect();
        let keys = present.iter().map(|view| model.key.and(("expect", view, k)));
        let found = model.cache.get_or_compute(keys, |missing| {
            // The targets of one sentence share the pass in which they are shown.
            let groups = missing.chunk_by(|&a, &b| present[a].0.tokens == present[b].0.tokens);
            let groups: Vec<_> = groups.map(|group| (&present[group[0]].0, group)).collect();
            in_passes(
                &groups,
                |group| group.0,
                |groups, sequences| {
                    let (mut first, mut rows) = (0, Vec::new());
                    for (sequence, group) in groups {
                        rows.extend(group.iter().map(|&at| first + present[at].1));
                        first += sequence.tokens.len() as u32;
                    }
                    model.expect(sequences, &rows, k)
                },
            )
        })?;
        let mut found = found.into_iter();
        Ok(views.iter().map(|view| view.as_ref().and_then(|_| found.next())).collect())
    }
}
