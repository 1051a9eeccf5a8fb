//! [`Encoder`], a loaded BERT, RoBERTa or XLNet model. The scorers in `decode` ask it for
//! pooled embeddings, masked-word predictions or a regression score (as BLEURT gives), at one
//! forward pass per call.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::architecture::{
    EncoderConfig, EncoderHead, EncoderOnly, HeadKind, LoadedEncoder, ModelCheckpoint, OutputRows,
};
use super::backend::{Backend, PooledRows};
use super::device::Device;
use super::embeddings::Embeddings;
use super::hub::{self, ModelFiles};
use super::neighbours::Neighbours;
use super::pooling::Pooling;
use super::projection::{project_to_vocabulary, require_finite};
use super::tokenizer::Tokenizer;
use super::transformer::Sequence;

use crate::error::{Error, Result};
use crate::util::vector::{dot, dots_with};

/// The masked-language-model head's prediction at one token.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct MaskedPrediction {
    /// The likeliest tokens with their log-probabilities.
    pub top: Vec<(u32, f32)>,
    /// The input of the output layer, from which [`Encoder::log_probs`] computes the
    /// log-probability of any other token.
    state: Vec<f32>,
    /// Where the features keep the mean vector of the best predictions, for a second ranking.
    #[serde(skip)]
    pub consensus: OnceLock<Vec<f32>>,
}

/// Hides the backend's type, so that [`Encoder`] need not be generic.
trait EncoderNetwork: Send + Sync {
    /// With `others`, returns each embedding's cosine with its row of those instead.
    fn pool(
        &self,
        sequences: &[&Sequence],
        rows: &[PooledRows],
        others: Option<(&[f32], &[u32])>,
    ) -> Result<Vec<f32>>;
    fn predict_masked(
        &self,
        sequences: &[&Sequence],
        rows: &[u32],
        k: usize,
    ) -> Result<Vec<MaskedPrediction>>;
    fn regress(&self, sequences: &[&Sequence]) -> Result<Vec<f32>>;
}

impl<B: Backend> EncoderNetwork for EncoderOnly<B> {
    fn pool(
        &self,
        sequences: &[&Sequence],
        rows: &[PooledRows],
        others: Option<(&[f32], &[u32])>,
    ) -> Result<Vec<f32>> {
        let backend = &self.base.backend;
        let mut result = backend.pool(&self.base.encode(sequences)?.0, rows)?;
        if let Some((others, rows)) = others {
            result = backend.row_dots(&result, &backend.upload(others, self.base.width)?, rows)?;
        }
        let values = backend.download(&result)?;
        require_finite(&values).map(|()| values)
    }

    fn predict_masked(
        &self,
        sequences: &[&Sequence],
        rows: &[u32],
        k: usize,
    ) -> Result<Vec<MaskedPrediction>> {
        let (base, backend) = (&self.base, &self.base.backend);
        let (states, output) = match &self.head {
            EncoderHead::Masked { transform, output } => {
                let states = base.encode(sequences)?.0;
                let states = backend.gather(&states, &backend.upload_indices(rows)?, 1.0)?;
                (transform.apply(base, &states)?, output)
            }
            EncoderHead::QueryStream { output } => (base.query_stream(sequences, rows)?, output),
            _ => return Err(Error::internal("the model was loaded without its masked-word head")),
        };
        let all_rows: Vec<_> = (0..rows.len() as u32).collect();
        let k = k.clamp(1, base.vocabulary);
        let top = project_to_vocabulary(base, output, &states, &all_rows, k, &[])?.top;
        let states = backend.download(&states)?;
        let by_row = top.chunks(k).zip(states.chunks(base.width));
        Ok(by_row
            .map(|(top, state)| MaskedPrediction {
                top: top.into(),
                state: state.into(),
                consensus: OnceLock::new(),
            })
            .collect())
    }

    fn regress(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        let (backend, EncoderHead::Regression { dense, weights, bias }) =
            (&self.base.backend, &self.head)
        else {
            return Err(Error::internal("the model was loaded without its regression head"));
        };
        let (states, spans) = self.base.encode(sequences)?;
        let first_tokens: Vec<_> = spans.iter().map(|rows| rows.start).collect();
        let first_tokens = backend.gather(&states, &backend.upload_indices(&first_tokens)?, 1.0)?;
        let mut pooled = backend.download(&backend.linear(&first_tokens, dense)?)?;
        pooled.iter_mut().for_each(|value| *value = value.tanh());
        Ok(pooled.chunks(weights.len()).map(|row| dot(row, weights) + bias).collect())
    }
}

pub struct Encoder {
    pub tokenizer: Arc<Tokenizer>,
    pub embeddings: Embeddings,
    /// The hidden size, which is the length of a token vector.
    pub width: usize,
    /// Whether it was pretrained to predict a mask token, as all but XLNet were.
    pub knows_masks: bool,
    pooling: Pooling,
    neighbours: Neighbours,
    network: Box<dyn EncoderNetwork>,
    output: Option<OutputRows>,
}

impl Encoder {
    pub fn load(files: &ModelFiles, device: Device, head: HeadKind) -> Result<Self> {
        let config = EncoderConfig::read(&files.folder.join(hub::CONFIG))?;
        let neighbours = Neighbours::new(device.in_f32());
        match device {
            Device::Cpu(cpu) => Self::load_on(cpu, files, &config, head, neighbours),
            Device::Cuda(cuda) => Self::load_on(cuda, files, &config, head, neighbours),
        }
    }

    fn load_on<B: Backend>(
        backend: B,
        files: &ModelFiles,
        config: &EncoderConfig,
        head: HeadKind,
        neighbours: Neighbours,
    ) -> Result<Self> {
        let LoadedEncoder { network, embedding_table, output } =
            ModelCheckpoint::with(&files.folder.join(hub::WEIGHTS), |weights| {
                config.load(backend, weights, head)
            })?;
        let path = files.folder.join(hub::TOKENIZER);
        let tokenizer = Arc::new(Tokenizer::read(&path, Some(config.max_positions()))?);
        let width = network.base.width;
        let embeddings = Embeddings::new(embedding_table, width, tokenizer.clone());
        Ok(Self {
            tokenizer,
            embeddings,
            width,
            knows_masks: !matches!(config, EncoderConfig::Xlnet(_)),
            pooling: files.pooling,
            neighbours,
            network: Box::new(network),
            output,
        })
    }

    /// The embedding of each sequence at unit length, by the model's own pooling.
    pub fn embed(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        let rows: Vec<_> = token_rows(sequences).map(|rows| self.pooling.rows(rows)).collect();
        self.network.pool(sequences, &rows, None)
    }

    /// Three embeddings for each sequence: its own, the mean of the tokens of its word, and the mean
    /// of its other tokens.
    pub fn embed_parts(&self, sequences: &[&Sequence], words: &[Range<usize>]) -> Result<Vec<f32>> {
        self.network.pool(sequences, &self.parts(sequences, words), None)
    }

    /// The cosine of each of [`Self::embed_parts`] with the row of `others` that `rows` gives for it.
    pub fn compare_parts(
        &self,
        sequences: &[&Sequence],
        words: &[Range<usize>],
        others: &[f32],
        rows: &[u32],
    ) -> Result<Vec<f32>> {
        self.network.pool(sequences, &self.parts(sequences, words), Some((others, rows)))
    }

    fn parts(&self, sequences: &[&Sequence], words: &[Range<usize>]) -> Vec<PooledRows> {
        let parts = token_rows(sequences).zip(words).flat_map(|(all, word)| {
            let [gap_first, gap_end] = [word.start, word.end].map(|at| all.start + at as u32);
            let rest = PooledRows { gap_first, gap_end, ..Pooling::Mean.rows(all.clone()) };
            [self.pooling.rows(all), Pooling::Mean.rows(gap_first..gap_end), rest]
        });
        parts.collect()
    }

    /// For each of `words`, the whole-word tokens whose input embeddings are nearest to its own.
    pub fn nearest(&self, words: &[&str]) -> Result<Vec<Arc<Vec<u32>>>> {
        self.neighbours.of(words, &self.embeddings, &self.tokenizer)
    }

    /// Predicts the `k` likeliest tokens at each of `rows`, which index the tokens of all
    /// `sequences` concatenated.
    pub fn predict_masked(
        &self,
        sequences: &[&Sequence],
        rows: &[u32],
        k: usize,
    ) -> Result<Vec<MaskedPrediction>> {
        self.network.predict_masked(sequences, rows, k)
    }

    /// The log-probability of each of `tokens` under `prediction`, by a dot product on the host.
    /// It is `None` for a token that the model lacks.
    pub fn log_probs(&self, prediction: &MaskedPrediction, tokens: &[u32]) -> Vec<Option<f32>> {
        let (Some(OutputRows { rows, bias }), Some(&(best, best_log_prob))) =
            (&self.output, prediction.top.first())
        else {
            return vec![None; tokens.len()];
        };
        let known = |token: u32| (token as usize).min(bias.len() - 1);
        let row = |&token: &u32| &rows[known(token) * self.width..][..self.width];
        let log_sum = dot(row(&best), &prediction.state) + bias[known(best)] - best_log_prob;
        let products = dots_with(&prediction.state, &tokens.iter().map(row).collect::<Vec<_>>());
        let log_prob =
            |(&token, product): (&u32, f32)| Some(product + bias.get(token as usize)? - log_sum);
        tokens.iter().zip(products).map(log_prob).collect()
    }

    /// Returns the regression head's score of each sequence.
    pub fn regress(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        let scores = self.network.regress(sequences)?;
        require_finite(&scores).map(|()| scores)
    }
}

/// The rows that each sequence takes when all are concatenated.
fn token_rows(sequences: &[&Sequence]) -> impl Iterator<Item = Range<u32>> {
    sequences.iter().scan(0, |end, sequence| {
        let start = std::mem::replace(end, *end + sequence.tokens.len() as u32);
        Some(start..*end)
    })
}
