//! Encoder-only models, and what their heads make of a batch of sequences.

use std::sync::Arc;

use super::architecture::{bert, read_config};
use super::backend::{Backend, Norm};
use super::device::Device;
use super::embeddings::Embeddings;
use super::hub::{self, ModelFiles};
use super::readout::{read_out, require_finite};
use super::tokenizer::Tokenizer;
use super::transformer::{Sequence, Transformer};
use super::weights::Weights;
use crate::error::{Error, Result};
use crate::util::vector::dot;

#[derive(Clone, Copy)]
pub enum HeadKind {
    None,
    Masked,
    Regression,
}

pub(super) enum Head<B: Backend> {
    None,
    Masked { dense: B::Linear, norm: Norm<B>, output: B::Linear },
    Regression { dense: B::Linear, weights: Vec<f32>, bias: f32 },
}

pub(super) struct EncoderOnly<B: Backend> {
    pub base: Transformer<B>,
    pub head: Head<B>,
}

/// The last layer of a masked-word head, on the host.
pub(super) struct OutputRows {
    pub rows: Vec<f32>,
    pub bias: Vec<f32>,
}

/// What a masked-word head expects at one place.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct MaskedPrediction {
    /// The likeliest tokens with their log-probabilities.
    pub top: Vec<(u32, f32)>,
    /// The input of the last layer, from which [`Encoder::log_probs`] gets any other token's.
    state: Vec<f32>,
}

/// An encoder on some device.
trait Network: Send + Sync {
    fn states(&self, sequences: &[&Sequence]) -> Result<Vec<f32>>;
    fn expect(
        &self,
        sequences: &[&Sequence],
        rows: &[u32],
        k: usize,
    ) -> Result<Vec<MaskedPrediction>>;
    fn regress(&self, sequences: &[&Sequence]) -> Result<Vec<f32>>;
}

impl<B: Backend> Network for EncoderOnly<B> {
    fn states(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        self.base.backend.download(&self.base.encode(sequences)?.0)
    }

    fn expect(
        &self,
        sequences: &[&Sequence],
        rows: &[u32],
        k: usize,
    ) -> Result<Vec<MaskedPrediction>> {
        let (base @ Transformer { backend, .. }, Head::Masked { dense, norm, output }) =
            (&self.base, &self.head)
        else {
            return Err(Error::internal("the model was loaded without its masked-word head"));
        };
        let states =
            backend.gather(&base.encode(sequences)?.0, &backend.upload_indices(rows)?, 1.0)?;
        let mut inner =
            backend.activate(backend.linear(&states, dense)?, base.encoder.activation)?;
        let states = backend.add_norm(&mut inner, None, norm)?;
        let (all, k): (Vec<_>, _) = ((0..rows.len() as u32).collect(), k.clamp(1, base.vocabulary));
        let (top, states) =
            (read_out(base, output, &states, &all, k, &[])?.top, backend.download(&states)?);
        let both = top.chunks(k).zip(states.chunks(base.width));
        Ok(both
            .map(|(top, state)| MaskedPrediction { top: top.into(), state: state.into() })
            .collect())
    }

    fn regress(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        let (backend, Head::Regression { dense, weights, bias }) = (&self.base.backend, &self.head)
        else {
            return Err(Error::internal("the model was loaded without its regression head"));
        };
        let (states, spans) = self.base.encode(sequences)?;
        let firsts: Vec<_> = spans.iter().map(|rows| rows.start).collect();
        let firsts = backend.gather(&states, &backend.upload_indices(&firsts)?, 1.0)?;
        let mut pooled = backend.download(&backend.linear(&firsts, dense)?)?;
        pooled.iter_mut().for_each(|value| *value = value.tanh());
        Ok(pooled.chunks(weights.len()).map(|row| dot(row, weights) + bias).collect())
    }
}

pub struct Encoder {
    pub tokenizer: Arc<Tokenizer>,
    pub embeddings: Embeddings,
    pub width: usize,
    network: Box<dyn Network>,
    output: Option<OutputRows>,
}

impl Encoder {
    pub fn load(files: &ModelFiles, device: Device, head: HeadKind) -> Result<Self> {
        let config: bert::Config = read_config(&files.folder.join(hub::CONFIG))?;
        fn boxed<B: Backend, T, U>(
            (network, table, output): (EncoderOnly<B>, T, U),
        ) -> (usize, Box<dyn Network>, T, U) {
            (network.base.width, Box::new(network), table, output)
        }
        let (width, network, table, output) =
            Weights::with(&files.folder.join(hub::WEIGHTS), |weights| match device {
                Device::Cpu(cpu) => config.load(cpu, weights, head).map(boxed),
                Device::Cuda(cuda) => config.load(*cuda, weights, head).map(boxed),
            })?;
        let path = files.folder.join(hub::TOKENIZER);
        let tokenizer = Arc::new(Tokenizer::read(&path, Some(config.max_positions()))?);
        let embeddings = Embeddings::new(table, width, tokenizer.clone());
        Ok(Self { tokenizer, embeddings, width, network, output })
    }

    /// The final state of every token, one sequence after another.
    pub fn states(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        let states = self.network.states(sequences)?;
        require_finite(&states).map(|()| states)
    }

    /// What is expected at `rows`, which count the tokens of all `sequences` together.
    pub fn expect(
        &self,
        sequences: &[&Sequence],
        rows: &[u32],
        k: usize,
    ) -> Result<Vec<MaskedPrediction>> {
        self.network.expect(sequences, rows, k)
    }

    /// The log-probability of any token, at the cost of one product of two vectors on the host.
    pub fn log_probs<'a>(&'a self, at: &'a MaskedPrediction) -> impl Fn(u32) -> Option<f32> + 'a {
        let logit = move |token: u32| {
            let OutputRows { rows, bias } = self.output.as_ref()?;
            Some(
                dot(rows.chunks(self.width).nth(token as usize)?, &at.state) + bias[token as usize],
            )
        };
        let log_sum = at.top.first().and_then(|&(token, log_prob)| Some(logit(token)? - log_prob));
        move |token| Some(logit(token)? - log_sum?)
    }

    pub fn regress(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        let scores = self.network.regress(sequences)?;
        require_finite(&scores).map(|()| scores)
    }
}
