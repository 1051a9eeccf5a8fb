//! Wraps the parts of the CUDA driver API that belong to no stream: a GPU's context, its kernels
//! and its memory.

use std::ffi::CString;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{DriverError, result as cuda};

use crate::error::{Error, Result};

/// The kernels' PTX is for this compute capability, and the driver compiles it for later ones.
const MIN_CAPABILITY: i32 = 8;

pub type DeviceAddress = sys::CUdeviceptr;

/// Turns a driver error into ours. Running out of memory has its own variant, so that callers can
/// tell it apart.
pub fn failed(action: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| match error.0 {
        sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfDeviceMemory,
        code => Error::Device(format!("CUDA could not {action} ({code:?})")),
    }
}

/// The newest CUDA version that the driver supports, as `[major, minor]`; `None` without a driver.
pub fn driver_version() -> Option<[i32; 2]> {
    let mut version = 0;
    // SAFETY: the first call only loads the system's library, on whose absence the second would
    // panic. That one writes one integer.
    let is_there = unsafe {
        sys::is_culib_present() && sys::cuDriverGetVersion(&raw mut version).result().is_ok()
    };
    is_there.then_some([version / 1000, version % 1000 / 10])
}

/// A GPU's primary context. It is kept until the process ends, since creating one takes a second.
#[derive(Clone, Copy)]
pub struct GpuContext(sys::CUcontext);

// SAFETY: a context may be used from any thread, and every use binds it first.
unsafe impl Send for GpuContext {}
// SAFETY: as above; the driver's calls are thread-safe.
unsafe impl Sync for GpuContext {}

impl GpuContext {
    /// Returns the GPU's name too.
    pub fn open(ordinal: u8) -> Result<(Self, String)> {
        driver_version().ok_or(Error::Device("no NVIDIA driver (libcuda) was found".into()))?;
        cuda::init().map_err(failed("start"))?;
        let device = cuda::device::get(ordinal.into()).map_err(failed("find that GPU"))?;
        let name = cuda::device::get_name(device).map_err(failed("name the GPU"))?;
        let major = Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
        // SAFETY: `device` came from the driver.
        let capability = unsafe { cuda::device::get_attribute(device, major) };
        let capability = capability.map_err(failed("query the GPU"))?;
        if capability < MIN_CAPABILITY {
            let reason = format!(
                "{name} has compute capability {capability}, and {MIN_CAPABILITY} is needed"
            );
            return Err(Error::Device(reason));
        }
        // SAFETY: `device` came from the driver.
        let context = unsafe { cuda::primary_ctx::retain(device) };
        Ok((Self(context.map_err(failed("create a context"))?), name))
    }

    /// Makes this context current on the calling thread.
    pub fn bind(self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { cuda::ctx::set_current(self.0) }.map_err(failed("bind the context"))
    }

    pub fn free_bytes(self) -> Result<usize> {
        self.bind()?;
        Ok(cuda::mem_get_info().map_err(failed("measure the free memory"))?.0)
    }

    /// Loads the kernels `names` from one module's PTX. They live as long as the context.
    pub fn load<const N: usize>(self, ptx: &str, names: [&str; N]) -> Result<[CudaKernel; N]> {
        let failed = failed("load a kernel; a driver for CUDA 12.8 or later is needed");
        let c_string = |text: &str| CString::new(text).map_err(Error::internal);
        self.bind()?;
        // SAFETY: the string ends in NUL.
        let module = unsafe { cuda::module::load_data(c_string(ptx)?.as_ptr().cast()) };
        let (module, mut kernels) =
            (module.map_err(&failed)?, [CudaKernel(std::ptr::null_mut()); N]);
        for (kernel, name) in kernels.iter_mut().zip(names) {
            // SAFETY: the module is the one just loaded.
            kernel.0 =
                unsafe { cuda::module::get_function(module, c_string(name)?) }.map_err(&failed)?;
        }
        Ok(kernels)
    }

    /// Takes memory from the driver, which is slow and may wait for the whole GPU.
    pub fn allocate(self, bytes: usize) -> Result<Allocation> {
        self.bind()?;
        // SAFETY: the memory is not read before it is written. The driver refuses zero bytes.
        let address = unsafe { cuda::malloc_sync(bytes.max(1)) };
        Ok(Allocation { context: self, address: address.map_err(failed("allocate memory"))? })
    }
}

#[derive(Clone, Copy)]
pub struct CudaKernel(pub sys::CUfunction);

// SAFETY: a function handle is immutable, and valid on any thread that has bound its context.
unsafe impl Send for CudaKernel {}
// SAFETY: as above.
unsafe impl Sync for CudaKernel {}

/// Device memory that goes back to the driver on drop.
pub struct Allocation {
    context: GpuContext,
    pub address: DeviceAddress,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the address is ours, and the driver first waits for the work that may use it.
        _ = self.context.bind().map(|()| unsafe { cuda::free_sync(self.address) });
    }
}
