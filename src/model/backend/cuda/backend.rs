//! [`Cuda`], the GPU's implementation of [`Backend`]. Each operation allocates its result and
//! launches one of our kernels, or cuBLASLt for a linear layer.
//!
//! Row and token numbers are not checked here: the transformer and the decoder check them first.
//!
//! The weights of linear layers and the activations between operations have the working type, `f32`
//! or `bf16`. Embeddings, norms, the residual and the logits are always `f32`, and so is every sum.

use std::sync::{Arc, Mutex, PoisonError};

use super::blas::Blas;
use super::driver::{Gpu, GpuBuffer, KernelArgument};
use super::kernels::Kernels;
use super::matrix::{FloatType, GpuMatrix};
use crate::error::Result;
use crate::model::backend::flops;
use crate::model::backend::operations::{Activation, Attention, Backend, LogProbs, Norm};

/// Threads per block in every kernel: `BLOCK` in `kernels/common.cuh`.
const BLOCK: u32 = 128;
const WARPS: usize = BLOCK as usize / 32;
/// cuBLASLt's fast kernels need a row width that is a multiple of this. BART's vocabulary of 50,265
/// tokens is not one, so it is padded.
const ALIGNED_COLUMNS: usize = 8;
/// The logit of a column that only pads the vocabulary.
const PADDING_LOGIT: f32 = -1e30;

pub struct Cuda {
    working_type: FloatType,
    kernels: Kernels,
    blas: Mutex<Blas>,
    gpu: Arc<Gpu>,
}

impl Cuda {
    /// Opens the GPU with this ordinal. The error says why the GPU cannot be used.
    pub fn open(ordinal: u8, working_type: FloatType) -> Result<Self> {
        let gpu = Gpu::open(ordinal)?;
        Ok(Self {
            working_type,
            blas: Mutex::new(Blas::new(&gpu)?),
            kernels: Kernels::load(&gpu)?,
            gpu,
        })
    }

    pub fn name(&self) -> &str {
        &self.gpu.name
    }

    fn new_matrix(&self, shape: [usize; 2]) -> Result<GpuMatrix> {
        GpuMatrix::uninitialized(&self.gpu, shape, self.working_type)
    }

    /// Returns a copy of `matrix` in `float_type`, or `None` if it already has that type, as most
    /// do.
    fn converted(&self, matrix: &GpuMatrix, float_type: FloatType) -> Result<Option<GpuMatrix>> {
        if matrix.float_type == float_type {
            return Ok(None);
        }
        let output = GpuMatrix::uninitialized(&self.gpu, matrix.shape(), float_type)?;
        let arguments =
            &mut [output.argument(), matrix.argument(), KernelArgument::int(matrix.columns)];
        // SAFETY: the arguments match convert.cu, with a block for each row. There are only two
        // types, so the output type determines the input type.
        unsafe {
            self.gpu.launch(&self.kernels.convert[float_type], output.rows, BLOCK, arguments)?
        };
        Ok(Some(output))
    }

    fn upload_linear(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
        output_type: FloatType,
    ) -> Result<GpuLinear> {
        let bias = bias.map(|bias| GpuMatrix::upload(&self.gpu, bias, bias.len(), output_type));
        let weights = GpuMatrix::upload(&self.gpu, weights, inputs, self.working_type)?;
        Ok(GpuLinear { weights, bias: bias.transpose()?, output_type })
    }
}

/// Shadows `$matrix` with a version of it in `$float_type`, until the end of the block.
macro_rules! convert {
    ($cuda:expr, $matrix:ident, $float_type:expr) => {
        let copy = $cuda.converted(&$matrix, $float_type)?;
        let $matrix: &GpuMatrix = copy.as_ref().unwrap_or(&$matrix);
    };
}

/// The matrix's address as a kernel argument, or a null pointer.
fn optional(matrix: Option<&GpuMatrix>) -> KernelArgument {
    matrix.map_or(KernelArgument::NULL, GpuMatrix::argument)
}

pub struct GpuLinear {
    weights: GpuMatrix,
    /// The bias has the type of the result, as cuBLASLt requires.
    bias: Option<GpuMatrix>,
    output_type: FloatType,
}

impl Backend for Cuda {
    type Matrix = GpuMatrix;
    type Indices = GpuBuffer;
    type Linear = GpuLinear;

    const LOGIT_ROWS: usize = 2048;

    fn upload(&self, values: &[f32], columns: usize) -> Result<GpuMatrix> {
        GpuMatrix::upload(&self.gpu, values, columns, FloatType::F32)
    }

    fn download(&self, matrix: &GpuMatrix) -> Result<Vec<f32>> {
        matrix.download()
    }

    fn upload_indices(&self, indices: &[u32]) -> Result<GpuBuffer> {
        GpuBuffer::upload(&self.gpu, indices)
    }

    fn prepare_linear(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<GpuLinear> {
        self.upload_linear(weights, inputs, bias, self.working_type)
    }

    fn prepare_logits(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
    ) -> Result<GpuLinear> {
        let tokens = weights.len() / inputs;
        let columns = tokens.next_multiple_of(ALIGNED_COLUMNS);
        let (mut weights, mut bias) = (weights.to_vec(), bias.map_or(vec![0.0; tokens], Vec::from));
        weights.resize(columns * inputs, 0.0);
        bias.resize(columns, PADDING_LOGIT);
        self.upload_linear(&weights, inputs, Some(&bias), FloatType::F32)
    }

    fn append(&self, matrix: &mut GpuMatrix, more: &GpuMatrix) -> Result<()> {
        if matrix.rows == 0 {
            matrix.float_type = more.float_type;
        }
        convert!(self, more, matrix.float_type);
        matrix.append(&self.gpu, more)
    }

    fn gather(&self, table: &GpuMatrix, rows: &GpuBuffer, scale: f32) -> Result<GpuMatrix> {
        let shape = [rows.bytes / size_of::<u32>(), table.columns];
        let output = GpuMatrix::uninitialized(&self.gpu, shape, table.float_type)?;
        let arguments = &mut [
            output.argument(),
            table.argument(),
            rows.argument(),
            KernelArgument::int(table.columns),
            KernelArgument::float(scale),
        ];
        // SAFETY: the arguments match gather.cu, with a block for each row of `output`.
        unsafe {
            self.gpu.launch(
                &self.kernels.gather[table.float_type],
                output.rows,
                BLOCK,
                arguments,
            )?
        };
        Ok(output)
    }

    fn linear(
        &self,
        input: &GpuMatrix,
        GpuLinear { weights, bias, output_type }: &GpuLinear,
    ) -> Result<GpuMatrix> {
        convert!(self, input, self.working_type);
        let mut output =
            GpuMatrix::uninitialized(&self.gpu, [input.rows, weights.rows], *output_type)?;
        flops::record(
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
        residual: &mut GpuMatrix,
        change: Option<&GpuMatrix>,
        norm: &Norm<Self>,
    ) -> Result<GpuMatrix> {
        if let Some(widened) = self.converted(residual, FloatType::F32)? {
            *residual = widened;
        }
        let copy =
            change.map(|change| self.converted(change, self.working_type)).transpose()?.flatten();
        let output = self.new_matrix(residual.shape())?;
        let arguments = &mut [
            output.argument(),
            residual.argument(),
            optional(copy.as_ref().or(change)),
            norm.weight.argument(),
            optional(norm.bias.as_ref()),
            KernelArgument::int(residual.columns),
            KernelArgument::float(norm.epsilon),
            KernelArgument::int(norm.replaces_residual.into()),
        ];
        // SAFETY: the arguments match add_norm.cu. The loader checked the norm's width, and
        // `change` has the shape of `residual`.
        unsafe {
            self.gpu.launch(
                &self.kernels.add_norm[self.working_type],
                output.rows,
                BLOCK,
                arguments,
            )?
        };
        Ok(output)
    }

    fn activate(&self, input: GpuMatrix, activation: Activation) -> Result<GpuMatrix> {
        convert!(self, input, self.working_type);
        let output =
            self.new_matrix([input.rows, input.columns / (1 + usize::from(activation.gated))])?;
        let [columns, function, gated] =
            [output.columns, activation.function as usize, activation.gated.into()]
                .map(KernelArgument::int);
        let arguments = &mut [output.argument(), input.argument(), columns, function, gated];
        // SAFETY: the arguments match activate.cu, with a block for each row.
        unsafe {
            self.gpu.launch(
                &self.kernels.activate[self.working_type],
                output.rows,
                BLOCK,
                arguments,
            )?
        };
        Ok(output)
    }

    fn attend(
        &self,
        queries: &GpuMatrix,
        kv_cache: &GpuMatrix,
        attention: &Attention<Self>,
    ) -> Result<GpuMatrix> {
        convert!(self, queries, self.working_type);
        convert!(self, kv_cache, self.working_type);
        let output = self.new_matrix(queries.shape())?;
        let arguments = &mut [
            output.argument(),
            queries.argument(),
            kv_cache.argument(),
            attention.mask.queries.argument(),
            attention.mask.scattered.argument(),
            optional(attention.position_bias),
            KernelArgument::int(attention.position_bias.map_or(0, |bias| bias.columns / 2)),
            KernelArgument::int(queries.rows),
            KernelArgument::int(attention.heads),
            KernelArgument::int(queries.columns / attention.heads),
            KernelArgument::float(attention.scale),
        ];
        let blocks = (queries.rows * attention.heads).div_ceil(WARPS);
        // SAFETY: the arguments match attend.cu, with a warp for each row and head. The loader
        // checked the head's width.
        unsafe {
            self.gpu.launch(&self.kernels.attend[self.working_type], blocks, BLOCK, arguments)?
        };
        Ok(output)
    }

    fn log_softmax(
        &self,
        logits: &GpuMatrix,
        top_k: usize,
        picks: &[[u32; 2]],
    ) -> Result<LogProbs> {
        convert!(self, logits, FloatType::F32);
        let allocate = |words: usize| GpuBuffer::uninitialized(&self.gpu, 4 * words);
        let (log_sums, top, picked) =
            (allocate(logits.rows)?, allocate(2 * logits.rows * top_k)?, allocate(picks.len())?);
        let device_picks = GpuBuffer::upload(&self.gpu, picks)?;
        let [columns, k, count] = [logits.columns, top_k, picks.len()].map(KernelArgument::int);
        let top_k_arguments =
            &mut [top.argument(), log_sums.argument(), logits.argument(), columns, k];
        let pick_arguments = &mut [
            picked.argument(),
            log_sums.argument(),
            logits.argument(),
            device_picks.argument(),
            columns,
            count,
        ];
        // SAFETY: the arguments match top_k.cu, with a block for each row, and pick.cu, with a
        // thread for each pick.
        unsafe {
            self.gpu.launch(&self.kernels.top_k, logits.rows, BLOCK, top_k_arguments)?;
            self.gpu.launch(
                &self.kernels.pick,
                picks.len().div_ceil(BLOCK as usize),
                BLOCK,
                pick_arguments,
            )?;
        }
        let top = top.download::<[u32; 2]>(logits.rows * top_k)?.into_iter();
        let top = top.map(|[token, bits]| (token, f32::from_bits(bits)));
        Ok(LogProbs { top: top.collect(), picked: picked.download(picks.len())? })
    }
}
