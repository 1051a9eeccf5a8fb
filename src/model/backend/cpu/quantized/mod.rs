//! Linear layers with 8-bit weights, for `--precision int8`. [`Int8Linear`] holds the packed
//! weights, at a quarter of their size in `f32`, and an [`Int8Kernel`] multiplies by them.
//!
//! Each output's weights have their own scale, and so has each input row. A row is rounded in one
//! of two ways, the [`RoundedInputs`](inputs::RoundedInputs):
//!
//! - [`Shorts`] have 16 bits, with which T5's few huge activations do not round the others to zero.
//! - [`Bytes`] have 8, which the dot-product instructions of x86 and ARM multiply twice as fast.
//!
//! The sums are exact integers, so every processor gives the same result.

mod inputs;
mod kernel;
mod layer;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use inputs::{Bytes, Shorts};
pub use kernel::has_fast_int8;
pub use layer::{Int8Kernel, Int8Linear};
