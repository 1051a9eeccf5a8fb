//! The [`Backend`] trait: the tensor operations that a device must provide to run a transformer,
//! and the types of their arguments. The CPU and CUDA backends implement it, and the model code
//! above is written once against it.
//!
//! Every tensor is a row-major matrix with one row per token. The rows of all sentences are packed
//! together without padding; only attention needs to know which rows belong together.

use bytemuck::{Pod, Zeroable};
use serde::Serialize;

use crate::error::Result;

/// A device that holds matrices in its own memory and runs a transformer's operations on them.
pub trait Backend: Send + Sync + Sized + 'static {
    type Matrix: Send + Sync;
    /// A list of `u32` in device memory, such as token ids or row numbers.
    type Indices: Send + Sync;
    /// A linear layer's weights and bias, in the layout that this device multiplies fastest.
    type Linear: Send + Sync;

    /// How many rows of logits, each as wide as the vocabulary, to compute at once.
    const LOGIT_ROWS: usize;

    /// A matrix for one batch. Like the result of any operation, it is for the calling thread alone.
    fn upload(&self, values: &[f32], columns: usize) -> Result<Self::Matrix>;

    /// A matrix that lasts as long as its model, and that every thread may read.
    fn upload_weights(&self, values: &[f32], columns: usize) -> Result<Self::Matrix> {
        self.upload(values, columns)
    }

    /// Copies the values of each matrix to the host, with one wait for the device.
    fn download_all(&self, matrices: &[&Self::Matrix]) -> Result<Vec<Vec<f32>>>;

    fn download(&self, matrix: &Self::Matrix) -> Result<Vec<f32>> {
        Ok(self.download_all(&[matrix])?.swap_remove(0))
    }

    fn upload_indices(&self, indices: &[u32]) -> Result<Self::Indices>;
    /// Puts a linear layer on the device. `weights` has a row of `inputs` values for each output.
    fn prepare_linear(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<Self::Linear>;

    /// Like [`Self::prepare_linear`], for the layer that produces logits. The backend may pad the
    /// layer with outputs whose probability is zero.
    fn prepare_logits(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<Self::Linear> {
        self.prepare_linear(weights, inputs, bias)
    }

    /// Adds the rows of `more` below those of `matrix`.
    fn append(&self, matrix: &mut Self::Matrix, more: &Self::Matrix) -> Result<()>;
    /// Returns the chosen `rows` of `table`, multiplied by `scale`.
    fn gather(
        &self,
        table: &Self::Matrix,
        rows: &Self::Indices,
        scale: f32,
    ) -> Result<Self::Matrix>;
    fn linear(&self, input: &Self::Matrix, layer: &Self::Linear) -> Result<Self::Matrix>;

    /// Adds the layer's output below the rows of `matrix`. A backend may write it there directly.
    fn append_linear(
        &self,
        matrix: &mut Self::Matrix,
        input: &Self::Matrix,
        layer: &Self::Linear,
    ) -> Result<()> {
        self.append(matrix, &self.linear(input, layer)?)
    }

    /// Adds `change` to `residual` in place, and returns a copy of the sum.
    fn add(
        &self,
        residual: &mut Self::Matrix,
        change: Option<&Self::Matrix>,
    ) -> Result<Self::Matrix>;
    /// Adds `change` to `residual` in place, and returns the normalised sum.
    fn add_norm(
        &self,
        residual: &mut Self::Matrix,
        change: Option<&Self::Matrix>,
        norm: &Norm<Self>,
    ) -> Result<Self::Matrix>;
    fn activate(&self, input: Self::Matrix, activation: Activation) -> Result<Self::Matrix>;
    /// Multi-head attention. Each row of `kv_cache` is a key followed by a value.
    fn attend(
        &self,
        queries: &Self::Matrix,
        kv_cache: &Self::Matrix,
        attention: &Attention<Self>,
    ) -> Result<Self::Matrix>;
    /// Computes the log-softmax of each row, and keeps only what the host needs, as one column.
    /// First come the `top_k` likeliest tokens of each row, each followed by its log-probability;
    /// ties go to the lower token. Then comes the log-probability of each `[row, token]` of `picks`.
    fn log_softmax(
        &self,
        logits: &Self::Matrix,
        top_k: usize,
        picks: &[[u32; 2]],
    ) -> Result<Self::Matrix>;
    /// Returns a row of unit length for each of `rows`, or of zeros where they name no row.
    fn pool(&self, states: &Self::Matrix, rows: &[PooledRows]) -> Result<Self::Matrix>;
    /// The dot product of each row of `left` with the row of `right` that `rows` gives for it.
    fn row_dots(
        &self,
        left: &Self::Matrix,
        right: &Self::Matrix,
        rows: &[u32],
    ) -> Result<Self::Matrix>;
}

/// The parameters of a layer norm or an RMS norm.
pub struct Norm<B: Backend> {
    pub weight: B::Matrix,
    /// With a bias this is layer norm; without, RMS norm, which does not subtract the mean.
    pub bias: Option<B::Matrix>,
    pub epsilon: f32,
    /// Whether the normalised sum also becomes the residual, as in BART.
    pub replaces_residual: bool,
}

/// The non-linearity of a feed-forward sublayer.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Activation {
    pub function: ActivationFunction,
    /// Whether the function is applied to a row's first half and multiplies its second half.
    pub gated: bool,
}

/// The discriminants must match those in `kernels/activate.cu`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ActivationFunction {
    Relu = 0,
    Gelu = 1,
    GeluTanh = 2,
    Silu = 3,
}

/// The widest attention head that the backends support.
pub const MAX_HEAD_WIDTH: usize = 128;
/// The most tokens that [`Backend::log_softmax`] finds for a row.
pub const MAX_TOP_K: usize = 256;

/// The rows of the key-value cache that one query attends to: a contiguous range, followed by a few
/// scattered rows.
///
/// In a tree of continuations the range is the sentence's shared prefix and the scattered rows are
/// the branch, so no candidate needs a copy of the cache. A key's position is its index in this
/// list. The layout must match the struct in `kernels/attention.cuh`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct VisibleKeys {
    pub first_row: u32,
    /// The length of the contiguous range.
    pub rows: u32,
    /// Where this query's scattered rows start in [`AttentionMask::scattered`].
    pub first_scattered: u32,
    /// The number of scattered rows.
    pub scattered: u32,
    /// The query's own position.
    pub position: u32,
}

/// A sparse attention mask in device memory.
pub struct AttentionMask<B: Backend> {
    /// One [`VisibleKeys`] per query.
    pub queries: B::Indices,
    /// The scattered rows of all queries, concatenated.
    pub scattered: B::Indices,
}

impl<B: Backend> AttentionMask<B> {
    pub fn upload(backend: &B, queries: &[VisibleKeys], scattered: &[u32]) -> Result<Self> {
        let queries = backend.upload_indices(bytemuck::cast_slice(queries))?;
        Ok(Self { queries, scattered: backend.upload_indices(scattered)? })
    }
}

/// The parameters of [`Backend::attend`].
pub struct Attention<'a, B: Backend> {
    pub heads: usize,
    pub scale: f32,
    pub mask: &'a AttentionMask<B>,
    /// T5's relative position bias: a row for each head, indexed by key position minus query
    /// position, with distance 0 in the middle column. Greater distances take the outermost value.
    pub position_bias: Option<&'a B::Matrix>,
    /// What is added to a key for its distance from the query (Shaw et al., 2018): a row for each
    /// column of `position_bias`, without which it is ignored.
    pub relative_keys: Option<&'a B::Matrix>,
}

/// The rows that [`Backend::pool`] turns into one: those from `first` to before `end`, except those
/// from `gap_first` to before `gap_end`. The layout must match the struct in `kernels/pool.cu`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable, Serialize)]
#[repr(C)]
pub struct PooledRows {
    pub first: u32,
    pub end: u32,
    pub gap_first: u32,
    pub gap_end: u32,
    /// 1 for the largest value of each column, and 0 for the mean.
    pub takes_maximum: u32,
}
