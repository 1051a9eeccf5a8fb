//! The devices that do a model's arithmetic.
//!
//! [`Backend`] lists the operations, and [`Cpu`] and [`Cuda`] implement them. Nearly all of the
//! time goes to the matrix multiplications of linear layers, which `flops` counts for the
//! benchmarks. A new operation needs a method in both backends, a kernel in `kernels/`, and a case
//! in `model/backend_cases.rs`.

mod cpu;
mod cuda;
mod flops;
mod operations;

pub use cpu::{Arithmetic, Cpu, has_bf16, has_fast_int8};
pub use cuda::{Cuda, FloatType, GpuInventory};
pub use flops::{matmul_totals, product_rate};
pub use operations::{
    Activation, ActivationFunction, Attention, AttentionMask, Backend, MAX_HEAD_WIDTH, Norm,
    PooledRows, VisibleKeys,
};
