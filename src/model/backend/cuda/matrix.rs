//! The CUDA backend's matrix: row-major values of `f32` or `bf16` in GPU memory, to which rows can
//! be appended.

use super::stream::{GpuBuffer, KernelArgument};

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
    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    pub fn row_bytes(&self) -> usize {
        self.columns * self.float_type.bytes()
    }

    pub fn bytes(&self) -> usize {
        self.rows * self.row_bytes()
    }

    pub fn argument(&self) -> KernelArgument {
        self.buffer.argument()
    }
}
