//! The CUDA backend: our own kernels from `kernels/`, and cuBLASLt for matrix multiplication.
//!
//! A process opens each GPU once, as a `SharedGpu`: its context, the loaded `Kernels` and a `Blas`
//! handle. Every model on it has a [`Cuda`]. Each thread that calls one gets its own `Stream`, with
//! an `Arena` of device memory and a pinned buffer for copies, so threads never wait for each
//! other. An operation only queues work; the host waits when it downloads a result.
//!
//! A row's result does not depend on the other rows of its batch, nor on the thread.
//!
//! NVIDIA's libraries are loaded at run time and the PTX is embedded in the binary, so building
//! needs no CUDA toolkit.

mod arena;
mod backend;
mod blas;
mod blas_library;
mod driver;
mod inventory;
mod kernels;
mod matrix;
mod shared;
mod stream;

pub use backend::Cuda;
pub use inventory::GpuInventory;
pub use matrix::FloatType;
