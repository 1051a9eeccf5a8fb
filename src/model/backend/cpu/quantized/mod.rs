//! Linear layers with 8-bit weights, for `--precision int8`. [`Int8Linear`] holds the packed
//! weights, at a quarter of their size in `f32`, and an [`Int8Kernel`] multiplies by them.
//!
//! Each output's weights have their own scale, and so has each input row, which is rounded to 16
//! bits. AVX2 multiplies 16-bit integers as fast as bytes, without the saturation of its byte
//! instruction, and with 16 bits T5's few huge activations do not round the others to zero. The
//! sums are exact integers, so every processor gives the same result.

mod kernel;
mod layer;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use kernel::{Int8Kernel, has_fast_int8};
pub use layer::Int8Linear;
