//! Loads the compiled kernels of `kernels/` onto a GPU, from the PTX that is embedded in the
//! binary. The CUDA backend launches them.

use std::ops::Index;

use super::driver::{CudaKernel, GpuContext};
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
    /// For heads of width 32 and 64, in `bf16`.
    pub attend_tiles: [CudaKernel; 2],
    pub top_k: CudaKernel,
    pub pick: CudaKernel,
    pub pool: TypedKernel,
    pub row_dots: CudaKernel,
}

impl Kernels {
    pub fn load(context: GpuContext) -> Result<Self> {
        macro_rules! load {
            ($file:literal, $($name:expr),*) => {
                context.load(
                    include_str!(concat!("../../../../kernels/ptx/", $file, ".ptx")),
                    [$($name),*],
                )?
            };
        }
        macro_rules! typed {
            ($file:literal) => {
                TypedKernel(load!($file, concat!($file, "_f32"), concat!($file, "_bf16")))
            };
        }
        let ([top_k], [pick]) = (load!("top_k", "top_k"), load!("pick", "pick"));
        let [pool_f32, pool_bf16, row_dots] = load!("pool", "pool_f32", "pool_bf16", "row_dots");
        Ok(Self {
            gather: typed!("gather"),
            convert: typed!("convert"),
            add_norm: typed!("add_norm"),
            activate: typed!("activate"),
            attend: typed!("attend"),
            attend_tiles: load!("attend_tiles", "attend_tiles_32", "attend_tiles_64"),
            top_k,
            pick,
            pool: TypedKernel([pool_f32, pool_bf16]),
            row_dots,
        })
    }
}
