//! The CUDA backend: our own kernels from `kernels/`, and cuBLASLt for matrix multiplication.
//!
//! [`Cuda`] owns a `Gpu` (a context and one stream), the loaded `Kernels` and a `Blas` handle, and
//! works on `GpuMatrix` buffers. An operation only queues work on the stream; the host waits when
//! it downloads a result.
//!
//! NVIDIA's libraries are loaded at run time and the PTX is embedded in the binary, so building
//! needs no CUDA toolkit.

mod backend;
mod blas;
mod driver;
mod inventory;
mod kernels;
mod matrix;

pub use backend::Cuda;
pub use inventory::GpuInventory;
pub use matrix::FloatType;
