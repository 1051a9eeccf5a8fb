//! Detects the NVIDIA driver, cuBLASLt and the GPUs of this machine, for `lexsub doctor`.

use cudarc::driver::{result as cuda, sys};

use super::backend::Cuda;
use super::matrix::FloatType;
use crate::error::Result;

pub struct GpuInventory {
    /// The newest CUDA version that the driver supports, as `[major, minor]`; `None` without a
    /// driver.
    pub driver: Option<[i32; 2]>,
    pub has_blas: bool,
    /// The name of each GPU, or the reason why it cannot be used.
    pub gpus: Vec<Result<String>>,
}

impl GpuInventory {
    pub fn detect() -> Self {
        let mut version = 0;
        // SAFETY: this only loads the system's library.
        let has_blas = unsafe { cudarc::cublaslt::sys::is_culib_present() };
        // SAFETY: the first call only loads the system's library; the second writes one integer.
        let has_driver = unsafe {
            sys::is_culib_present() && sys::cuDriverGetVersion(&raw mut version).result().is_ok()
        };
        let count = has_driver
            .then(|| cuda::init().and_then(|()| cuda::device::get_count()).ok())
            .flatten();
        let open = |ordinal| Ok(Cuda::open(ordinal as u8, FloatType::F32)?.name().to_owned());
        Self {
            driver: has_driver.then_some([version / 1000, version % 1000 / 10]),
            has_blas,
            gpus: (0..count.unwrap_or(0)).map(open).collect(),
        }
    }
}
