//! [`Cuda`], the GPU's implementation of [`Backend`]. Each operation takes its result from the
//! calling thread's arena, and launches one of our kernels, or cuBLASLt for a linear layer.
//!
//! Row and token numbers are not checked here: the transformer and the decoder check them first.
//!
//! The weights of linear layers and the activations between operations have the working type, `f32`
//! or `bf16`. Embeddings, norms, the residual and the logits are always `f32`, and so is every sum.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice};
use half::bf16;

use super::blas::GpuLinear;
use super::driver::CudaKernel;
use super::kernels::Kernels;
use super::matrix::{FloatType, GpuMatrix};
use super::shared::{GpuSummary, SharedGpu, Streams};
use super::stream::{BLOCK, GpuBuffer, KernelArgument};
use crate::error::{Error, Result};
use crate::model::backend::operations::{
    Activation, Attention, Backend, MAX_TOP_K, Norm, PooledRows,
};

const WARPS: usize = BLOCK / 32;
/// The queries that a warp takes in `kernels/attend_tiles.cu`.
const TILE: usize = 16;
/// cuBLASLt's fast kernels need a row width that is a multiple of this. BART's vocabulary of 50,265
/// tokens is not one, so it is padded.
const ALIGNED_COLUMNS: usize = 8;
/// The logit of a column that only pads the vocabulary.
const PADDING_LOGIT: f32 = -1e30;

#[derive(Clone)]
pub struct Cuda {
    working_type: FloatType,
    gpu: &'static SharedGpu,
    streams: Arc<Streams>,
}

impl Cuda {
    /// Opens the GPU with this ordinal. The error says why the GPU cannot be used.
    pub fn summary(ordinal: u8) -> Result<&'static GpuSummary> {
        Ok(&SharedGpu::open(ordinal)?.summary)
    }

    /// `batch_bytes` is the memory that each thread sets aside for its batches.
    pub fn open(ordinal: u8, working_type: FloatType, batch_bytes: usize) -> Result<Self> {
        let gpu = SharedGpu::open(ordinal)?;
        Ok(Self { working_type, gpu, streams: gpu.streams(batch_bytes) })
    }

    pub fn with_working_type(&self, working_type: FloatType) -> Self {
        Self { working_type, ..self.clone() }
    }

    fn kernels(&self) -> &'static Kernels {
        &self.gpu.kernels
    }

    /// # Safety
    /// As for `Stream::launch`.
    unsafe fn launch<const N: usize>(
        &self,
        kernel: CudaKernel,
        blocks: usize,
        arguments: [KernelArgument; N],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.streams.own()?.launch(kernel, blocks, arguments) }
    }

    /// Calls `allocate` again if memory is short, after taking back what idle threads hold.
    fn with_memory<T>(&self, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(Error::OutOfDeviceMemory) => {
                self.streams.shrink();
                allocate()
            }
            outcome => outcome,
        }
    }

    fn new_buffer(&self, bytes: usize) -> Result<GpuBuffer> {
        self.with_memory(|| self.streams.own()?.buffer(bytes))
    }

    fn upload_items<T: Pod>(&self, items: &[T]) -> Result<GpuBuffer> {
        self.with_memory(|| self.streams.own()?.upload(items))
    }

    fn new_matrix(&self, [rows, columns]: [usize; 2], float_type: FloatType) -> Result<GpuMatrix> {
        let buffer = self.new_buffer(rows * columns * float_type.bytes())?;
        Ok(GpuMatrix { buffer, rows, columns, float_type })
    }

    /// Adds `rows` unwritten rows to `matrix`. An empty matrix takes on `float_type`.
    fn grow(&self, matrix: &mut GpuMatrix, rows: usize, float_type: FloatType) -> Result<()> {
        if matrix.rows == 0 {
            matrix.float_type = float_type;
        }
        let needed = (matrix.rows + rows) * matrix.row_bytes();
        if needed > matrix.buffer.bytes {
            let larger = self.new_buffer(needed + needed / 4)?;
            self.streams.own()?.copy(&larger, 0, &matrix.buffer, matrix.bytes())?;
            matrix.buffer = larger;
        }
        matrix.rows += rows;
        Ok(())
    }

    /// Returns a copy of `matrix` in `float_type`, or `None` if it already has that type, as most
    /// do.
    fn converted(&self, matrix: &GpuMatrix, float_type: FloatType) -> Result<Option<GpuMatrix>> {
        if matrix.float_type == float_type {
            return Ok(None);
        }
        let output = self.new_matrix(matrix.shape(), float_type)?;
        let arguments = [output.argument(), matrix.argument(), KernelArgument::int(matrix.columns)];
        // SAFETY: the arguments match convert.cu, with a block for each row. There are only two
        // types, so the output type determines the input type.
        unsafe { self.launch(self.kernels().convert[float_type], output.rows, arguments)? };
        Ok(Some(output))
    }

    fn launch_add_norm(
        &self,
        residual: &mut GpuMatrix,
        change: Option<&GpuMatrix>,
        norm: Option<&Norm<Self>>,
    ) -> Result<GpuMatrix> {
        if let Some(widened) = self.converted(residual, FloatType::F32)? {
            *residual = widened;
        }
        let copy =
            change.map(|change| self.converted(change, self.working_type)).transpose()?.flatten();
        let output = self.new_matrix(residual.shape(), self.working_type)?;
        let arguments = [
            output.argument(),
            residual.argument(),
            optional(copy.as_ref().or(change)),
            optional(norm.map(|norm| &norm.weight)),
            optional(norm.and_then(|norm| norm.bias.as_ref())),
            KernelArgument::int(residual.columns),
            KernelArgument::float(norm.map_or(0.0, |norm| norm.epsilon)),
            KernelArgument::int(norm.is_some_and(|norm| norm.replaces_residual).into()),
        ];
        // SAFETY: the arguments match add_norm.cu. The loader checked the norm's width, and
        // `change` has the shape of `residual`.
        unsafe { self.launch(self.kernels().add_norm[self.working_type], output.rows, arguments)? };
        Ok(output)
    }

    fn upload_shared(
        &self,
        values: &[f32],
        columns: usize,
        float_type: FloatType,
    ) -> Result<GpuMatrix> {
        let narrowed: Vec<_>;
        let bytes = match float_type {
            FloatType::F32 => cast_slice(values),
            FloatType::Bf16 => {
                narrowed = values.iter().copied().map(bf16::from_f32).collect();
                cast_slice(&narrowed)
            }
        };
        let buffer = self.with_memory(|| self.streams.own()?.upload_shared(bytes))?;
        Ok(GpuMatrix { buffer, rows: values.len() / columns, columns, float_type })
    }

    fn upload_linear(
        &self,
        weights: &[f32],
        inputs: usize,
        bias: Option<&[f32]>,
        output_type: FloatType,
    ) -> Result<GpuLinear> {
        let bias = bias.map(|bias| self.upload_shared(bias, bias.len(), output_type));
        let weights = self.upload_shared(weights, inputs, self.working_type)?;
        GpuLinear::new(&self.gpu.blas, weights, bias.transpose()?, output_type)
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

impl Backend for Cuda {
    type Matrix = GpuMatrix;
    type Indices = GpuBuffer;
    type Linear = GpuLinear;

    const LOGIT_ROWS: usize = 2048;

    fn upload(&self, values: &[f32], columns: usize) -> Result<GpuMatrix> {
        let (buffer, rows) = (self.upload_items(values)?, values.len() / columns);
        Ok(GpuMatrix { buffer, rows, columns, float_type: FloatType::F32 })
    }

    fn upload_weights(&self, values: &[f32], columns: usize) -> Result<GpuMatrix> {
        self.upload_shared(values, columns, FloatType::F32)
    }

    fn download_all(&self, matrices: &[&GpuMatrix]) -> Result<Vec<Vec<f32>>> {
        let buffers: Vec<_> = matrices.iter().map(|one| (&one.buffer, one.bytes())).collect();
        let mut all: Vec<Vec<f32>> =
            matrices.iter().map(|one| Vec::with_capacity(one.rows * one.columns)).collect();
        self.streams.own()?.download(&buffers, |at, piece| match matrices[at].float_type {
            FloatType::F32 => all[at].extend_from_slice(cast_slice(piece)),
            FloatType::Bf16 => {
                let widen = |&bits: &u16| f32::from_bits(u32::from(bits) << 16);
                all[at].extend(cast_slice(piece).iter().map(widen));
            }
        })?;
        Ok(all)
    }

    fn upload_indices(&self, indices: &[u32]) -> Result<GpuBuffer> {
        self.upload_items(indices)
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
        let offset = matrix.bytes();
        self.grow(matrix, more.rows, more.float_type)?;
        convert!(self, more, matrix.float_type);
        self.streams.own()?.copy(&matrix.buffer, offset, &more.buffer, more.bytes())
    }

    fn gather(&self, table: &GpuMatrix, rows: &GpuBuffer, scale: f32) -> Result<GpuMatrix> {
        let shape = [rows.bytes / size_of::<u32>(), table.columns];
        let output = self.new_matrix(shape, table.float_type)?;
        let arguments = [
            output.argument(),
            table.argument(),
            rows.argument(),
            KernelArgument::int(table.columns),
            KernelArgument::float(scale),
        ];
        // SAFETY: the arguments match gather.cu, with a block for each row of `output`.
        unsafe { self.launch(self.kernels().gather[table.float_type], output.rows, arguments)? };
        Ok(output)
    }

    fn linear(&self, input: &GpuMatrix, layer: &GpuLinear) -> Result<GpuMatrix> {
        convert!(self, input, self.working_type);
        let mut output = self.new_matrix([input.rows, layer.outputs()], layer.output_type())?;
        self.with_memory(|| layer.apply(&self.streams.own()?, input, &mut output)).map(|()| output)
    }

    fn append_linear(
        &self,
        matrix: &mut GpuMatrix,
        input: &GpuMatrix,
        layer: &GpuLinear,
    ) -> Result<()> {
        // The layer's algorithm may need its output to start at an aligned address.
        if !layer.outputs().is_multiple_of(ALIGNED_COLUMNS) {
            return self.append(matrix, &self.linear(input, layer)?);
        }
        convert!(self, input, self.working_type);
        self.grow(matrix, input.rows, layer.output_type())?;
        self.with_memory(|| layer.apply(&self.streams.own()?, input, matrix))
    }

    fn add(&self, residual: &mut GpuMatrix, change: Option<&GpuMatrix>) -> Result<GpuMatrix> {
        self.launch_add_norm(residual, change, None)
    }

    fn add_norm(
        &self,
        residual: &mut GpuMatrix,
        change: Option<&GpuMatrix>,
        norm: &Norm<Self>,
    ) -> Result<GpuMatrix> {
        self.launch_add_norm(residual, change, Some(norm))
    }

    fn activate(&self, input: GpuMatrix, activation: Activation) -> Result<GpuMatrix> {
        convert!(self, input, self.working_type);
        let shape = [input.rows, input.columns / (1 + usize::from(activation.gated))];
        let output = self.new_matrix(shape, self.working_type)?;
        let [columns, function, gated] =
            [output.columns, activation.function as usize, activation.gated.into()]
                .map(KernelArgument::int);
        let arguments = [output.argument(), input.argument(), columns, function, gated];
        // SAFETY: the arguments match activate.cu, with a block for each row.
        unsafe { self.launch(self.kernels().activate[self.working_type], output.rows, arguments)? };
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
        let output = self.new_matrix(queries.shape(), self.working_type)?;
        let head_width = queries.columns / attention.heads;
        let arguments = [
            output.argument(),
            queries.argument(),
            kv_cache.argument(),
            attention.mask.queries.argument(),
            attention.mask.scattered.argument(),
            optional(attention.position_bias),
            optional(attention.position_bias.and(attention.relative_keys)),
            KernelArgument::int(attention.position_bias.map_or(0, |bias| bias.columns / 2)),
            KernelArgument::int(queries.rows),
            KernelArgument::int(attention.heads),
            KernelArgument::int(head_width),
            KernelArgument::float(attention.scale),
        ];
        let (kernel, queries_per_warp) =
            match (self.working_type, head_width, attention.relative_keys) {
                (FloatType::Bf16, 32, None) => (self.kernels().attend_tiles[0], TILE),
                (FloatType::Bf16, 64, None) => (self.kernels().attend_tiles[1], TILE),
                _ => (self.kernels().attend[self.working_type], 1),
            };
        let warps = queries.rows.div_ceil(queries_per_warp) * attention.heads;
        // SAFETY: the arguments match attention.cuh, with a warp for each head of each query or
        // tile. The loader checked the head's width.
        unsafe { self.launch(kernel, warps.div_ceil(WARPS), arguments)? };
        Ok(output)
    }

    fn log_softmax(
        &self,
        logits: &GpuMatrix,
        top_k: usize,
        picks: &[[u32; 2]],
    ) -> Result<GpuMatrix> {
        assert!(top_k <= MAX_TOP_K, "too many of the likeliest tokens are asked for");
        convert!(self, logits, FloatType::F32);
        let top_values = 2 * logits.rows * top_k;
        let output = self.new_matrix([top_values + picks.len(), 1], FloatType::F32)?;
        let (log_sums, places) = (self.new_buffer(4 * logits.rows)?, self.upload_items(picks)?);
        let (sums, picked) = (log_sums.argument(), output.argument().offset(4 * top_values));
        let [columns, k, count] = [logits.columns, top_k, picks.len()].map(KernelArgument::int);
        let top_k_arguments = [output.argument(), sums, logits.argument(), columns, k];
        let pick_arguments = [picked, sums, logits.argument(), places.argument(), columns, count];
        // SAFETY: the arguments match top_k.cu, with a block for each row, and pick.cu, with a
        // thread for each pick.
        unsafe {
            self.launch(self.kernels().top_k, logits.rows, top_k_arguments)?;
            self.launch(self.kernels().pick, picks.len().div_ceil(BLOCK), pick_arguments)?;
        }
        Ok(output)
    }

    fn pool(&self, states: &GpuMatrix, rows: &[PooledRows]) -> Result<GpuMatrix> {
        assert!(rows.iter().all(|one| one.end as usize <= states.rows), "pooled rows are missing");
        let output = self.new_matrix([rows.len(), states.columns], FloatType::F32)?;
        let (rows, columns) = (self.upload_items(rows)?, KernelArgument::int(states.columns));
        let arguments = [output.argument(), states.argument(), rows.argument(), columns];
        // SAFETY: the arguments match pool.cu, with a block for each row of `output`.
        unsafe { self.launch(self.kernels().pool[states.float_type], output.rows, arguments)? };
        Ok(output)
    }

    fn row_dots(&self, left: &GpuMatrix, right: &GpuMatrix, rows: &[u32]) -> Result<GpuMatrix> {
        let fits = left.shape() == [rows.len(), right.columns]
            && rows.iter().all(|&row| (row as usize) < right.rows);
        assert!(fits, "the rows of a dot product do not fit each other");
        convert!(self, left, FloatType::F32);
        convert!(self, right, FloatType::F32);
        let output = self.new_matrix([left.rows, 1], FloatType::F32)?;
        let (rows, columns) = (self.upload_items(rows)?, KernelArgument::int(left.columns));
        let arguments =
            [output.argument(), left.argument(), right.argument(), rows.argument(), columns];
        // SAFETY: the arguments match pool.cu, with a block for each row.
        unsafe { self.launch(self.kernels().row_dots, output.rows, arguments)? };
        Ok(output)
    }
}
