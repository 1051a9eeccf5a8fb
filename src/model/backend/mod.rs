//! The operations that a device provides. The architectures are written once, over these.
//!
//! Everything is a row-major matrix with one row per token. Rows of all sentences are packed
//! together without padding; only attention needs to know which belong together.

mod cpu;
mod cuda;
mod effort;

use bytemuck::{Pod, Zeroable};
use serde::Serialize;

pub use cpu::{Cpu, has_fast_int8};
pub use cuda::{Cuda, GpuSurvey, Number};
pub use effort::{effort, product_rate};

use crate::error::Result;

pub trait Backend: Send + Sync + Sized + 'static {
    type Matrix: Send + Sync;
    type Indices: Send + Sync;
    /// Weights and a bias, laid out as this device multiplies fastest.
    type Linear: Send + Sync;

    /// Rows of logits to hold at once.
    const LOGIT_ROWS: usize;

    fn upload(&self, values: &[f32], columns: usize) -> Result<Self::Matrix>;
    fn download(&self, matrix: &Self::Matrix) -> Result<Vec<f32>>;
    fn upload_indices(&self, indices: &[u32]) -> Result<Self::Indices>;
    /// `weights` has a row of `inputs` values for each output.
    fn prepare_linear(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<Self::Linear>;

    /// The same for the layer that makes logits, which may gain columns that never win.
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
    /// The chosen rows of `table`, times `scale`.
    fn gather(
        &self,
        table: &Self::Matrix,
        rows: &Self::Indices,
        scale: f32,
    ) -> Result<Self::Matrix>;
    fn linear(&self, input: &Self::Matrix, layer: &Self::Linear) -> Result<Self::Matrix>;
    /// Adds `change` to `residual`, and returns the sum normalised.
    fn add_norm(
        &self,
        residual: &mut Self::Matrix,
        change: Option<&Self::Matrix>,
        norm: &Norm<Self>,
    ) -> Result<Self::Matrix>;
    fn activate(&self, input: Self::Matrix, activation: Activation) -> Result<Self::Matrix>;
    /// Each row of `memory` is a key followed by a value.
    fn attend(
        &self,
        queries: &Self::Matrix,
        memory: &Self::Matrix,
        attention: &Attention<Self>,
    ) -> Result<Self::Matrix>;
    /// Log-softmax, of which only the `top_k` of each row and the `picks` leave the device. A pick
    /// is a row and a token.
    fn read_out(&self, logits: &Self::Matrix, top_k: usize, picks: &[[u32; 2]]) -> Result<Readout>;
}

pub struct Norm<B: Backend> {
    pub weight: B::Matrix,
    /// With a bias this is layer norm; without, RMS norm, which does not subtract the mean.
    pub bias: Option<B::Matrix>,
    pub epsilon: f32,
    /// Whether the normalised sum also becomes the residual, as in BART.
    pub replaces_residual: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Activation {
    pub function: Function,
    /// Whether the function of a row's first half multiplies its second half.
    pub gated: bool,
}

/// The numbers are shared with `kernels/activate.cu`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Relu = 0,
    Gelu = 1,
    GeluTanh = 2,
}

/// The widest head that attention takes.
pub const MAX_HEAD_WIDTH: usize = 128;

/// The rows of memory that one query sees: a stretch, then a few scattered ones.
///
/// In a tree of continuations the stretch is the sentence's shared prefix and the scattered rows
/// are the branch, so no candidate needs a copy of the cache. A key's position is its place in
/// this list. The layout is shared with `kernels/attend.cu`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Sight {
    pub first_row: u32,
    pub rows: u32,
    /// Where this query's scattered rows start in [`Sights::scattered`].
    pub first_scattered: u32,
    pub scattered: u32,
    /// The query's own position.
    pub position: u32,
}

/// A [`Sight`] for each query, on the device.
pub struct Sights<B: Backend> {
    pub queries: B::Indices,
    pub scattered: B::Indices,
}

impl<B: Backend> Sights<B> {
    pub fn upload(backend: &B, queries: &[Sight], scattered: &[u32]) -> Result<Self> {
        let queries = backend.upload_indices(bytemuck::cast_slice(queries))?;
        Ok(Self { queries, scattered: backend.upload_indices(scattered)? })
    }
}

pub struct Attention<'a, B: Backend> {
    pub heads: usize,
    pub scale: f32,
    pub sights: &'a Sights<B>,
    /// A row for each head, by key position minus query position, with 0 in the middle column.
    /// Greater distances take the outermost value.
    pub position_bias: Option<&'a B::Matrix>,
}

#[derive(Debug, Default, Serialize)]
pub struct Readout {
    /// For each row, `top_k` tokens with their log-probabilities; among equals the lower token first.
    pub top: Vec<(u32, f32)>,
    /// The log-probability of each pick.
    pub picked: Vec<f32>,
}
