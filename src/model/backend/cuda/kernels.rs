//! The kernels of `kernels/`, from their embedded PTX.

use std::ops::Index;

use super::driver::{Gpu, Kernel};
use super::matrix::Number;
use crate::error::Result;

/// A kernel's entry point for each type of number.
pub struct Typed([Kernel; 2]);

impl Index<Number> for Typed {
    type Output = Kernel;

    fn index(&self, number: Number) -> &Kernel {
        &self.0[number as usize]
    }
}

pub struct Kernels {
    pub gather: Typed,
    /// By the type that it makes.
    pub convert: Typed,
    pub add_norm: Typed,
    pub activate: Typed,
    pub attend: Typed,
    pub top_k: Kernel,
    pub pick: Kernel,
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
                Typed([entry!($name, "_f32"), entry!($name, "_bf16")])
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
