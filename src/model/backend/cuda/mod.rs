//! The CUDA backend: our kernels from `kernels/`, and cuBLASLt for the dense products.
//!
//! The libraries are loaded at run time and the PTX is embedded, so building needs no toolkit.
//! Row and token numbers are trusted here: [`crate::model::session`] checks them.

mod blas;
mod driver;

use std::sync::{Arc, Mutex, PoisonError};

use blas::{Blas, Shape};
use driver::{Argument, Buffer, Gpu, Kernel};

use super::{Activation, Attention, Backend, Norm, Readout};
use crate::error::Result;

/// Threads per block in every kernel: `BLOCK` in `kernels/common.cuh`.
const BLOCK: u32 = 128;
const WARPS: usize = BLOCK as usize / 32;

macro_rules! load {
    ($gpu:expr, $name:literal) => {
        $gpu.load(include_str!(concat!("../../../../kernels/ptx/", $name, ".ptx")), $name)?
    };
}

pub struct Cuda {
    gather: Kernel,
    add_norm: Kernel,
    activate: Kernel,
    attend: Kernel,
    top_k: Kernel,
    pick: Kernel,
    blas: Mutex<Blas>,
    gpu: Arc<Gpu>,
}

impl Cuda {
    /// The first GPU, or the reason why it cannot be used.
    pub fn open() -> Result<Self> {
        let gpu = Gpu::open()?;
        Ok(Self {
            blas: Mutex::new(Blas::new(&gpu)?),
            gather: load!(gpu, "gather"),
            add_norm: load!(gpu, "add_norm"),
            activate: load!(gpu, "activate"),
            attend: load!(gpu, "attend"),
            top_k: load!(gpu, "top_k"),
            pick: load!(gpu, "pick"),
            gpu,
        })
    }

    pub fn name(&self) -> &str {
        &self.gpu.name
    }

    fn matrix(&self, rows: usize, columns: usize) -> Result<Matrix> {
        Ok(Matrix { buffer: Buffer::uninitialized(&self.gpu, rows * columns)?, rows, columns })
    }
}

/// The buffer may have room for more rows.
pub struct Matrix {
    buffer: Buffer,
    rows: usize,
    columns: usize,
}

impl Matrix {
    fn len(&self) -> usize {
        self.rows * self.columns
    }

    fn argument(&self) -> Argument {
        self.buffer.argument()
    }
}

fn optional(matrix: Option<&Matrix>) -> Argument {
    matrix.map_or(Argument::NULL, Matrix::argument)
}

pub struct Linear {
    weights: Matrix,
    bias: Option<Buffer>,
}

impl Backend for Cuda {
    type Matrix = Matrix;
    type Indices = Buffer;
    type Linear = Linear;

    const LOGIT_ROWS: usize = 2048;

    fn upload(&self, values: &[f32], columns: usize) -> Result<Matrix> {
        Ok(Matrix {
            buffer: Buffer::upload(&self.gpu, values)?,
            rows: values.len() / columns,
            columns,
        })
    }

    fn download(&self, matrix: &Matrix) -> Result<Vec<f32>> {
        matrix.buffer.download(matrix.len())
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
        let bias = bias.map(|bias| Buffer::upload(&self.gpu, bias)).transpose()?;
        Ok(Linear { weights: self.upload(weights, inputs)?, bias })
    }

    fn append(&self, matrix: &mut Matrix, more: &Matrix) -> Result<()> {
        let (held, needed) = (matrix.len(), matrix.len() + more.len());
        if needed > matrix.buffer.len {
            let mut larger = Buffer::uninitialized(&self.gpu, needed + needed / 4)?;
            larger.copy_from(0, &matrix.buffer, held)?;
            matrix.buffer = larger;
        }
        matrix.rows += more.rows;
        matrix.buffer.copy_from(held, &more.buffer, more.len())
    }

    fn gather(&self, table: &Matrix, rows: &Buffer, scale: f32) -> Result<Matrix> {
        let output = self.matrix(rows.len, table.columns)?;
        let arguments = &mut [
            output.argument(),
            table.argument(),
            rows.argument(),
            Argument::int(table.columns),
            Argument::float(scale),
        ];
        // SAFETY: as in gather.cu, with a block for each row of `output`.
        unsafe { self.gpu.launch(&self.gather, output.rows, BLOCK, arguments)? };
        Ok(output)
    }

    fn linear(&self, input: &Matrix, layer: &Linear) -> Result<Matrix> {
        let shape = Shape { rows: input.rows, inputs: input.columns, outputs: layer.weights.rows };
        let mut output = self.matrix(shape.rows, shape.outputs)?;
        if shape.rows > 0 {
            let mut blas = self.blas.lock().unwrap_or_else(PoisonError::into_inner);
            blas.multiply(
                shape,
                &input.buffer,
                &layer.weights.buffer,
                layer.bias.as_ref(),
                &mut output.buffer,
            )?;
        }
        Ok(output)
    }

    fn add_norm(
        &self,
        residual: &mut Matrix,
        change: Option<&Matrix>,
        norm: &Norm<Self>,
    ) -> Result<Matrix> {
        let output = self.matrix(residual.rows, residual.columns)?;
        let arguments = &mut [
            output.argument(),
            residual.argument(),
            optional(change),
            norm.weight.argument(),
            optional(norm.bias.as_ref()),
            Argument::int(residual.columns),
            Argument::float(norm.epsilon),
            Argument::int(norm.replaces_residual.into()),
        ];
        // SAFETY: as in add_norm.cu; the loader checked the norm's width, and `change` has our shape.
        unsafe { self.gpu.launch(&self.add_norm, output.rows, BLOCK, arguments)? };
        Ok(output)
    }

    fn activate(&self, input: Matrix, activation: Activation) -> Result<Matrix> {
        let output =
            self.matrix(input.rows, input.columns / (1 + usize::from(activation.gated)))?;
        let [columns, function, gated] =
            [output.columns, activation.function as usize, activation.gated.into()]
                .map(Argument::int);
        // SAFETY: as in activate.cu, with a block for each row.
        unsafe {
            self.gpu.launch(
                &self.activate,
                output.rows,
                BLOCK,
                &mut [output.argument(), input.argument(), columns, function, gated],
            )?
        };
        Ok(output)
    }

    fn attend(
        &self,
        queries: &Matrix,
        memory: &Matrix,
        attention: &Attention<Self>,
    ) -> Result<Matrix> {
        let output = self.matrix(queries.rows, queries.columns)?;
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
        // SAFETY: as in attend.cu, with a warp for each row and head; the loader checked the head's width.
        unsafe {
            self.gpu.launch(
                &self.attend,
                (queries.rows * attention.heads).div_ceil(WARPS),
                BLOCK,
                arguments,
            )?
        };
        Ok(output)
    }

    fn read_out(&self, logits: &Matrix, top_k: usize, picks: &[[u32; 2]]) -> Result<Readout> {
        let allocate = |len| Buffer::uninitialized(&self.gpu, len);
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
            self.gpu.launch(&self.top_k, logits.rows, BLOCK, for_top)?;
            self.gpu.launch(&self.pick, picks.len().div_ceil(BLOCK as usize), BLOCK, for_picks)?;
        }
        let top = top
            .download::<[u32; 2]>(top.len)?
            .into_iter()
            .map(|[token, bits]| (token, f32::from_bits(bits)));
        Ok(Readout { top: top.collect(), picked: picked.download(picked.len)? })
    }
}
