//! What this machine has of all that the backend needs.

use cudarc::driver::{result as cuda, sys};

use super::Cuda;
use super::matrix::Number;
use crate::error::Result;

pub struct GpuSurvey {
    /// The newest CUDA that the driver serves, if there is one.
    pub driver: Option<[i32; 2]>,
    pub has_blas: bool,
    /// Each one's name, or why it cannot be used.
    pub gpus: Vec<Result<String>>,
}

impl GpuSurvey {
    pub fn take() -> Self {
        let mut version = 0;
        // SAFETY: the first two only load the system's libraries, and the third writes one integer.
        let (has_blas, has_driver) = unsafe {
            let has_blas = cudarc::cublaslt::sys::is_culib_present();
            (
                has_blas,
                sys::is_culib_present()
                    && sys::cuDriverGetVersion(&raw mut version).result().is_ok(),
            )
        };
        let count = has_driver
            .then(|| cuda::init().and_then(|()| cuda::device::get_count()).ok())
            .flatten();
        let open = |number| Ok(Cuda::open(number as u8, Number::F32)?.name().to_owned());
        Self {
            driver: has_driver.then_some([version / 1000, version % 1000 / 10]),
            has_blas,
            gpus: (0..count.unwrap_or(0)).map(open).collect(),
        }
    }
}
