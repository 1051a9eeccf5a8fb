//! Detects the NVIDIA driver, cuBLASLt and the GPUs of this machine, for `lexsub doctor`.

use std::path::PathBuf;

use cudarc::driver::result as cuda;

use super::backend::Cuda;
use super::blas_library::BlasLibrary;
use super::driver::driver_version;
use crate::error::Result;

pub struct GpuInventory {
    /// The newest CUDA version that the driver supports, as `[major, minor]`; `None` without a
    /// driver.
    pub driver: Option<[i32; 2]>,
    /// The cuBLASLt that would be used.
    pub blas: Option<PathBuf>,
    /// The name of each GPU, or the reason why it cannot be used.
    pub gpus: Vec<Result<String>>,
}

impl GpuInventory {
    pub fn detect() -> Self {
        let driver = driver_version();
        let count = driver.and_then(|_| cuda::init().and_then(|()| cuda::device::get_count()).ok());
        let name = |ordinal| Ok(Cuda::summary(ordinal as u8)?.name.clone());
        Self {
            driver,
            blas: BlasLibrary::find().map(|library| library.path.clone()),
            gpus: (0..count.unwrap_or(0)).map(name).collect(),
        }
    }
}
