//! Loads the compiled kernels of `kernels/` onto a GPU, from the PTX that is embedded in the
//! binary. The CUDA backend launches them.

use std::ops::Index;

use super::driver::{CudaKernel, Gpu};
use super::matrix::FloatType;
use crate::error::Result;

/// A kernel's two entry points, indexed by [`FloatType`].
pub struct TypedKernel([CudaKernel; 2]);

impl Index<FloatType> for TypedKernel {
    type Output = CudaKernel;

    fn index(&self, float_type: FloatType) -> &CudaKernel {
        &self.0[float_type as usize]
    }
}

pub struct Kernels {
    pub gather: TypedKernel,
    /// Indexed by the type of the output.
    pub convert: TypedKernel,
    pub add_norm: TypedKernel,
    pub activate: TypedKernel,
    pub attend: TypedKernel,
    pub top_k: CudaKernel,
    pub pick: CudaKernel,
}

impl Kernels {
    pub fn load(gpu: &Gpu) -> Result<Self> {
        macro_rules! entry {
            ($name:literal, $suffix:literal) => {
                gpu.load(
                    include_str!(concat!("../../../../kernels/ptx/", $name, ".ptx")),
                    concat!($name, $suffix),
                )?
            };
        }
        macro_rules! typed {
            ($name:literal) => {
                TypedKernel([entry!($name, "_f32"), entry!($name, "_bf16")])
            };
        }
        Ok(Self {
            gather: typed!("gather"),
            convert: typed!("convert"),
            add_norm: typed!("add_norm"),
            activate: typed!("activate"),
            attend: typed!("attend"),
            top_k: entry!("top_k", ""),
            pick: entry!("pick", ""),
        })
    }
}
