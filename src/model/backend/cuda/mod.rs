//! The CUDA backend: our kernels from `kernels/`, and cuBLASLt for the dense products.
//!
//! The libraries are loaded at run time and the PTX is embedded, so building needs no toolkit.
//! Row and token numbers are trusted here: [`crate::model::session`] checks them.
//!
//! Dense weights and what passes between operations are of the working type. Embeddings, norms,
//! the residual and the logits are always f32, and so is every sum.

mod blas;
mod driver;
mod kernels;
mod matrix;
mod survey;

use std::sync::{Arc, Mutex, PoisonError};

use blas::Blas;
use driver::{Argument, Buffer, Gpu};
use kernels::Kernels;
use matrix::Matrix;
pub use matrix::Number;
pub use survey::GpuSurvey;

use super::effort;
use super::{Activation, Attention, Backend, Norm, Readout};
use crate::error::Result;

/// Threads per block in every kernel: `BLOCK` in `kernels/common.cuh`.
const BLOCK: u32 = 128;
const WARPS: usize = BLOCK as usize / 32;
/// cuBLASLt's fast kernels need rows of a multiple of this, which BART's 50,265 tokens are not.
const ALIGNED_COLUMNS: usize = 8;
/// The logit of a column that only pads the vocabulary.
const NEVER: f32 = -1e30;

pub struct Cuda {
    working: Number,
    kernels: Kernels,
    blas: Mutex<Blas>,
    gpu: Arc<Gpu>,
}

impl Cuda {
    /// The GPU of that number, or the reason why it cannot be used.
    pub fn open(number: u8, working: Number) -> Result<Self> {
        let gpu = Gpu::open(number)?;
        Ok(Self { working, blas: Mutex::new(Blas::new(&gpu)?), kernels: Kernels::load(&gpu)?, gpu })
    }

    pub fn name(&self) -> &str {
        &self.gpu.name
    }

    fn matrix(&self, shape: [usize; 2]) -> Result<Matrix> {
        Matrix::uninitialized(&self.gpu, shape, self.working)
    }

    /// A copy of `matrix` in the type `number`, or `None` if it has that already, as most do.
    fn converted(&self, matrix: &Matrix, number: Number) -> Result<Option<Matrix>> {
        if matrix.number == number {
            return Ok(None);
        }
        let output = Matrix::uninitialized(&self.gpu, matrix.shape(), number)?;
        let arguments = &mut [output.argument(), matrix.argument(), Argument::int(matrix.columns)];
        // SAFETY: as in convert.cu, with a block for each row; there are only two types.
        unsafe { self.gpu.launch(&self.kernels.convert[number], output.rows, BLOCK, arguments)? };
        Ok(Some(output))
    }

    fn dense(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
        result: Number,
    ) -> Result<Linear> {
        let bias = bias.map(|bias| Matrix::upload(&self.gpu, bias, bias.len(), result));
        let weights = Matrix::upload(&self.gpu, weights, inputs, self.working)?;
        Ok(Linear { weights, bias: bias.transpose()?, result })
    }
}

/// Makes `$matrix` stand for itself in the type `$number`, until the end of the block.
macro_rules! convert {
    ($cuda:expr, $matrix:ident, $number:expr) => {
        let copy = $cuda.converted(&$matrix, $number)?;
        let $matrix: &Matrix = copy.as_ref().unwrap_or(&$matrix);
    };
}

fn optional(matrix: Option<&Matrix>) -> Argument {
    matrix.map_or(Argument::NULL, Matrix::argument)
}

pub struct Linear {
    weights: Matrix,
    /// Of the type of the result, as cuBLASLt wants it.
    bias: Option<Matrix>,
    result: Number,
}

impl Backend for Cuda {
    type Matrix = Matrix;
    type Indices = Buffer;
    type Linear = Linear;

    const LOGIT_ROWS: usize = 2048;

    fn upload(&self, values: &[f32], columns: usize) -> Result<Matrix> {
        Matrix::upload(&self.gpu, values, columns, Number::F32)
    }

    fn download(&self, matrix: &Matrix) -> Result<Vec<f32>> {
        matrix.download()
    }

    fn upload_indices(&self, indices: &[u32]) -> Result<Buffer> {
        Buffer::upload(&self.gpu, indices)
    }

    fn prepare_linear(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<Linear> {
        self.dense(weights, inputs, bias, self.working)
    }

    fn prepare_logits(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<Linear> {
        let tokens = weights.len() / inputs;
        let columns = tokens.next_multiple_of(ALIGNED_COLUMNS);
        let (mut weights, mut bias) = (weights.to_vec(), bias.map_or(vec![0.0; tokens], Vec::from));
        weights.resize(columns * inputs, 0.0);
        bias.resize(columns, NEVER);
        self.dense(&weights, inputs, Some(&bias), Number::F32)
    }

    fn append(&self, matrix: &mut Matrix, more: &Matrix) -> Result<()> {
        if matrix.rows == 0 {
            matrix.number = more.number;
        }
        convert!(self, more, matrix.number);
        matrix.append(&self.gpu, more)
    }

    fn gather(&self, table: &Matrix, rows: &Buffer, scale: f32) -> Result<Matrix> {
        let shape = [rows.bytes / size_of::<u32>(), table.columns];
        let output = Matrix::uninitialized(&self.gpu, shape, table.number)?;
        let arguments = &mut [
            output.argument(),
            table.argument(),
            rows.argument(),
            Argument::int(table.columns),
            Argument::float(scale),
        ];
        // SAFETY: as in gather.cu, with a block for each row of `output`.
        unsafe {
            self.gpu.launch(&self.kernels.gather[table.number], output.rows, BLOCK, arguments)?
        };
        Ok(output)
    }

    fn linear(&self, input: &Matrix, Linear { weights, bias, result }: &Linear) -> Result<Matrix> {
        convert!(self, input, self.working);
        let mut output = Matrix::uninitialized(&self.gpu, [input.rows, weights.rows], *result)?;
        effort::record(
            output.shape(),
            input.columns,
            input.bytes() + weights.bytes() + output.bytes(),
        );
        if input.rows > 0 {
            let mut blas = self.blas.lock().unwrap_or_else(PoisonError::into_inner);
            blas.multiply(input, weights, bias.as_ref(), &mut output)?;
        }
        Ok(output)
    }

    fn add_norm(
        &self,
        residual: &mut Matrix,
        change: Option<&Matrix>,
        norm: &Norm<Self>,
    ) -> Result<Matrix> {
        if let Some(widened) = self.converted(residual, Number::F32)? {
            *residual = widened;
        }
        let copy = change.map(|change| self.converted(change, self.working)).transpose()?.flatten();
        let output = self.matrix(residual.shape())?;
        let arguments = &mut [
            output.argument(),
            residual.argument(),
            optional(copy.as_ref().or(change)),
            norm.weight.argument(),
            optional(norm.bias.as_ref()),
            Argument::int(residual.columns),
            Argument::float(norm.epsilon),
            Argument::int(norm.replaces_residual.into()),
        ];
        // SAFETY: as in add_norm.cu; the loader checked the norm's width, and `change` has our shape.
        unsafe {
            self.gpu.launch(&self.kernels.add_norm[self.working], output.rows, BLOCK, arguments)?
        };
        Ok(output)
    }

    fn activate(&self, input: Matrix, activation: Activation) -> Result<Matrix> {
        convert!(self, input, self.working);
        let output =
            self.matrix([input.rows, input.columns / (1 + usize::from(activation.gated))])?;
        let [columns, function, gated] =
            [output.columns, activation.function as usize, activation.gated.into()]
                .map(Argument::int);
        let arguments = &mut [output.argument(), input.argument(), columns, function, gated];
        // SAFETY: as in activate.cu, with a block for each row.
        unsafe {
            self.gpu.launch(&self.kernels.activate[self.working], output.rows, BLOCK, arguments)?
        };
        Ok(output)
    }

    fn attend(
        &self,
        queries: &Matrix,
        memory: &Matrix,
        attention: &Attention<Self>,
    ) -> Result<Matrix> {
        convert!(self, queries, self.working);
        convert!(self, memory, self.working);
        let output = self.matrix(queries.shape())?;
        let arguments = &mut [
            output.argument(),
            queries.argument(),
            memory.argument(),
            attention.sights.queries.argument(),
            attention.sights.scattered.argument(),
            optional(attention.position_bias),
            Argument::int(attention.position_bias.map_or(0, |bias| bias.columns / 2)),
            Argument::int(queries.rows),
            Argument::int(attention.heads),
            Argument::int(queries.columns / attention.heads),
            Argument::float(attention.scale),
        ];
        let blocks = (queries.rows * attention.heads).div_ceil(WARPS);
        // SAFETY: as in attend.cu, with a warp for each row and head; the loader checked the head's width.
        unsafe { self.gpu.launch(&self.kernels.attend[self.working], blocks, BLOCK, arguments)? };
        Ok(output)
    }

    fn read_out(&self, logits: &Matrix, top_k: usize, picks: &[[u32; 2]]) -> Result<Readout> {
        convert!(self, logits, Number::F32);
        let allocate = |words: usize| Buffer::uninitialized(&self.gpu, 4 * words);
        let (log_sums, top, picked) =
            (allocate(logits.rows)?, allocate(2 * logits.rows * top_k)?, allocate(picks.len())?);
        let places = Buffer::upload(&self.gpu, picks)?;
        let [columns, k, count] = [logits.columns, top_k, picks.len()].map(Argument::int);
        let for_top = &mut [top.argument(), log_sums.argument(), logits.argument(), columns, k];
        let for_picks = &mut [
            picked.argument(),
            log_sums.argument(),
            logits.argument(),
            places.argument(),
            columns,
            count,
        ];
        // SAFETY: as in top_k.cu, with a block for each row, and pick.cu, with a thread for each pick.
        unsafe {
            self.gpu.launch(&self.kernels.top_k, logits.rows, BLOCK, for_top)?;
            self.gpu.launch(
                &self.kernels.pick,
                picks.len().div_ceil(BLOCK as usize),
                BLOCK,
                for_picks,
            )?;
        }
        let top = top.download::<[u32; 2]>(logits.rows * top_k)?.into_iter();
        let top = top.map(|[token, bits]| (token, f32::from_bits(bits)));
        Ok(Readout { top: top.collect(), picked: picked.download(picks.len())? })
    }
}
