//! The CUDA backend's matrix: row-major values of `f32` or `bf16` in GPU memory, to which rows can
//! be appended.

use std::sync::Arc;

use half::bf16;

use super::driver::{Gpu, GpuBuffer, KernelArgument};
use crate::error::Result;

/// The type of a matrix's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatType {
    F32,
    Bf16,
}

impl FloatType {
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::Bf16 => 2,
        }
    }
}

/// The buffer may have spare capacity for more rows.
pub struct GpuMatrix {
    pub buffer: GpuBuffer,
    pub rows: usize,
    pub columns: usize,
    pub float_type: FloatType,
}

impl GpuMatrix {
    pub fn uninitialized(
        gpu: &Arc<Gpu>,
        [rows, columns]: [usize; 2],
        float_type: FloatType,
    ) -> Result<Self> {
        let buffer = GpuBuffer::uninitialized(gpu, rows * columns * float_type.bytes())?;
        Ok(Self { buffer, rows, columns, float_type })
    }

    pub fn upload(
        gpu: &Arc<Gpu>,
        values: &[f32],
        columns: usize,
        float_type: FloatType,
    ) -> Result<Self> {
        let buffer = match float_type {
            FloatType::F32 => GpuBuffer::upload(gpu, values)?,
            FloatType::Bf16 => GpuBuffer::upload(
                gpu,
                &values.iter().copied().map(bf16::from_f32).collect::<Vec<_>>(),
            )?,
        };
        Ok(Self { buffer, rows: values.len() / columns, columns, float_type })
    }

    pub fn download(&self) -> Result<Vec<f32>> {
        let count = self.rows * self.columns;
        match self.float_type {
            FloatType::F32 => self.buffer.download(count),
            FloatType::Bf16 => {
                Ok(self.buffer.download(count)?.into_iter().map(bf16::to_f32).collect())
            }
        }
    }

    /// Adds the rows of `more`, which must have the same float type as this matrix.
    pub fn append(&mut self, gpu: &Arc<Gpu>, more: &Self) -> Result<()> {
        assert!(self.float_type == more.float_type, "rows of two types cannot be joined");
        let (used, needed) = (self.bytes(), self.bytes() + more.bytes());
        if needed > self.buffer.bytes {
            let mut larger = GpuBuffer::uninitialized(gpu, needed + needed / 4)?;
            larger.copy_from(0, &self.buffer, used)?;
            self.buffer = larger;
        }
        self.rows += more.rows;
        self.buffer.copy_from(used, &more.buffer, more.bytes())
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    pub fn bytes(&self) -> usize {
        self.rows * self.columns * self.float_type.bytes()
    }

    pub fn argument(&self) -> KernelArgument {
        self.buffer.argument()
    }
}
