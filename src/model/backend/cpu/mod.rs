//! The CPU backend.
//!
//! [`Cpu`] runs every operation on rayon's threads, over `CpuMatrix` buffers. Most of the time goes
//! to `CpuLinear`, which packs its weights once for one of three kernels: our 8-bit one
//! (`quantized`), our `f32` and `bf16` one for AVX-512 (`avx512`), or the `f32` one of the rten
//! crate.
//!
//! A row's result depends on neither the other rows nor the number of threads.

mod attention;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod backend;
mod blocks;
mod linear;
mod matrix;
mod quantized;
#[cfg(test)]
mod tests;

pub use backend::Cpu;
pub use linear::{Arithmetic, has_bf16};
pub use quantized::has_fast_int8;
