//! [`AdaptedEncoder`], a loaded RoBERTa model with an [`Adapter`]. It predicts the substitutes of
//! any number of targets from one pass over their sentences.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::adapter::Adapter;
use super::lemma_table::LemmaTable;
use super::network::{AdaptedNetwork, HeadStates, LemmaNetwork, TargetToken};
use crate::error::{Error, Result};
use crate::model::architecture::{BertConfig, ModelCheckpoint, OutputRows, read_config};
use crate::model::backend::Backend;
use crate::model::device::Device;
use crate::model::embeddings::Embeddings;
use crate::model::hub::{self, ModelFiles};
use crate::model::projection::require_finite;
use crate::model::tokenizer::Tokenizer;
use crate::model::transformer::Sequence;
use crate::store::io::Fingerprint;
use crate::text::Pos;
use crate::util::vector::dot;

pub struct AdaptedEncoder {
    pub tokenizer: Arc<Tokenizer>,
    /// The hidden size, which is the length of every vector here.
    pub width: usize,
    /// The weight of a lemma's cosine with the target in its logit.
    pub similarity_weight: f32,
    /// The hash of the adapter's file.
    pub adapter: Fingerprint,
    context_weight: f32,
    embeddings: Embeddings,
    tables: Vec<LemmaTable>,
    output: OutputRows,
    network: Box<dyn AdaptedNetwork>,
}

/// What the encoder makes of one target in its sentence.
///
/// A lemma's logit is the dot product of its vector with `context`, plus `similarity_weight` times
/// its cosine with the target's lemma, plus its bias.
#[derive(Clone, Serialize, Deserialize)]
pub struct TargetReading {
    pub context: Vec<f32>,
    /// The likeliest rows of the lemma table other than the target's own, best first, each with its
    /// share of the probability of them all.
    pub top: Vec<(u32, f32)>,
    /// The pretrained head's state at the target, for [`AdaptedEncoder::token_logit`].
    pub shown: Vec<f32>,
}

impl AdaptedEncoder {
    pub fn load(files: &ModelFiles, device: Device, adapter: &Adapter) -> Result<Self> {
        match device {
            Device::Cpu(cpu) => Self::load_on(cpu.with_byte_inputs(), files, adapter),
            Device::Cuda(cuda) => Self::load_on(cuda, files, adapter),
        }
    }

    fn load_on<B: Backend>(backend: B, files: &ModelFiles, adapter: &Adapter) -> Result<Self> {
        let config: BertConfig = read_config(&files.folder.join(hub::CONFIG))?;
        let description = adapter.description()?;
        if description.layers != config.layers() {
            let (model, layers, found) = (&description.model, description.layers, config.layers());
            let reason =
                format!("adapts {model}, which has {layers} layers, but the model has {found}");
            return Err(Error::invalid(adapter.path, reason));
        }
        let (layers, table, output) =
            ModelCheckpoint::with(&files.folder.join(hub::WEIGHTS), |weights| {
                config.load_adapted(backend, weights, &adapter.tensors()?, description.rank)
            })?;
        let path = files.folder.join(hub::TOKENIZER);
        let tokenizer = Arc::new(Tokenizer::read(&path, Some(config.max_positions()))?);
        let width = layers.base.width;
        let embeddings = Embeddings::new(table, width, tokenizer.clone());
        let tables =
            Pos::ALL.iter().map(|&pos| LemmaTable::new(adapter, &description, pos, &embeddings));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let output_layer = |table: &LemmaTable| {
            layers.base.backend.prepare_logits(&table.vectors, width, Some(&table.biases))
        };
        let outputs = tables.iter().map(output_layer).collect::<Result<_>>()?;
        Ok(Self {
            tokenizer,
            width,
            similarity_weight: description.similarity_weight,
            adapter: adapter.fingerprint(),
            context_weight: description.context_weight,
            embeddings,
            tables,
            output,
            network: Box::new(LemmaNetwork { layers, outputs }),
        })
    }

    pub fn table(&self, pos: Pos) -> &LemmaTable {
        &self.tables[pos as usize]
    }

    /// The lemma's vector in its table, or else the mean of its tokens' embeddings.
    pub fn lemma_vector(&self, lemma: &str, pos: Pos) -> Result<Cow<'_, [f32]>> {
        Ok(match self.table(pos).row_of(lemma) {
            Some(row) => self.table(pos).vector(row).into(),
            None => self.embeddings.of(lemma)?.to_vec().into(),
        })
    }

    /// The pretrained head's logit of `token` at `state`.
    #[inline(always)]
    pub fn token_logit(&self, token: u32, state: &[f32]) -> Option<f32> {
        let row = self.output.rows.chunks(self.width).nth(token as usize)?;
        Some(dot(row, state) + self.output.bias[token as usize])
    }

    /// Reads each of `targets`, whose lemmas are `lemmas`, and keeps `k` substitutes for each.
    pub fn read(
        &self,
        sequences: &[&Sequence],
        targets: &[TargetToken],
        lemmas: &[(&str, Pos)],
        k: usize,
    ) -> Result<Vec<TargetReading>> {
        let HeadStates { adapted, shown } = self.network.read(sequences, targets)?;
        [&adapted, &shown].into_iter().try_for_each(|states| require_finite(states))?;
        let views = adapted.chunks(self.width).zip(shown.chunks(self.width));
        let readings = views.map(|(adapted, shown)| TargetReading {
            context: adapted.iter().map(|value| value * self.context_weight).collect(),
            top: Vec::new(),
            shown: shown.into(),
        });
        let mut readings: Vec<_> = readings.collect();
        for pos in Pos::ALL {
            let of_pos = readings.iter_mut().zip(lemmas).filter(|(_, lemma)| lemma.1 == pos);
            self.find_top(pos, of_pos.map(|(reading, lemma)| (reading, lemma.0)).collect(), k)?;
        }
        Ok(readings)
    }

    fn find_top(&self, pos: Pos, targets: Vec<(&mut TargetReading, &str)>, k: usize) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let mut queries = Vec::with_capacity(targets.len() * self.width);
        for (reading, lemma) in &targets {
            let own = self.lemma_vector(lemma, pos)?;
            let terms = reading.context.iter().zip(own.iter());
            queries.extend(terms.map(|(context, own)| context + self.similarity_weight * own));
        }
        // One more is asked for, since the target's own lemma is usually among them.
        let asked = (k + 1).min(self.table(pos).lemmas.len());
        let top = self.network.top_lemmas(pos, &queries, asked)?;
        for ((reading, lemma), top) in targets.into_iter().zip(top.chunks(asked)) {
            let own = self.table(pos).row_of(lemma);
            let others = || top.iter().filter(|&&(row, _)| Some(row) != own).take(k);
            let best = others().next().map_or(0.0, |&(_, log_prob)| log_prob);
            let sum: f32 = others().map(|(_, log_prob)| (log_prob - best).exp()).sum();
            reading.top =
                others().map(|&(row, log_prob)| (row, (log_prob - best).exp() / sum)).collect();
        }
        Ok(())
    }

    /// Returns the pretrained layers' last hidden state of every token.
    pub fn states(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        self.network.states(sequences)
    }
}
