//! Wraps the CUDA driver API for the CUDA backend: one GPU's context, one stream, memory buffers
//! and kernel launches.
//!
//! All work is queued on the one stream in order, allocation and freeing included, so only copies
//! to and from the host can make the host wait. Freed memory stays in the driver's pool, so after
//! the first batch an allocation only takes from that pool.

use std::ffi::{CString, c_void};
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{DriverError, result as cuda};

use crate::error::{Error, Result};

/// The kernels' PTX is for this compute capability, and the driver compiles it for later ones.
const MIN_CAPABILITY: i32 = 8;

/// Turns a driver error into ours. Running out of memory has its own variant, so that callers can
/// tell it apart.
pub fn failed(action: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| match error.0 {
        sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfDeviceMemory,
        code => Error::Device(format!("CUDA could not {action} ({code:?})")),
    }
}

pub struct Gpu {
    pub name: String,
    device: sys::CUdevice,
    context: sys::CUcontext,
    stream: sys::CUstream,
}

// SAFETY: the driver's handles may be used from any thread, and every use binds the context first.
unsafe impl Send for Gpu {}
// SAFETY: as above; the driver's calls are thread-safe.
unsafe impl Sync for Gpu {}

impl Gpu {
    pub fn open(ordinal: u8) -> Result<Arc<Self>> {
        // SAFETY: this only loads the system's library. cudarc would panic on a missing one.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Device("no NVIDIA driver (libcuda) was found".into()));
        }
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
        // SAFETY: `device` came from the driver, and the context from it. The threshold is the u64
        // that the attribute takes; it keeps freed memory in the pool for the next batch.
        let context = unsafe {
            let context = cuda::primary_ctx::retain(device).map_err(failed("create a context"))?;
            cuda::ctx::set_current(context).map_err(failed("bind the context"))?;
            let pool =
                cuda::device::get_default_mem_pool(device).map_err(failed("find a memory pool"))?;
            let mut threshold = u64::MAX;
            let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            cuda::mem_pool::set_attribute(pool, attribute, (&raw mut threshold).cast())
                .map_err(failed("set up the memory pool"))?;
            context
        };
        let stream = cuda::stream::create(cuda::stream::StreamKind::NonBlocking)
            .map_err(failed("create a stream"))?;
        Ok(Arc::new(Self { name, device, context, stream }))
    }

    /// Makes this GPU's context current on the calling thread, and returns its stream.
    pub fn bind(&self) -> Result<sys::CUstream> {
        // SAFETY: the context lives as long as `self`.
        unsafe { cuda::ctx::set_current(self.context) }.map_err(failed("bind the context"))?;
        Ok(self.stream)
    }

    /// Loads the kernel `name` from its PTX. The module lives as long as the context.
    pub fn load(&self, ptx: &str, name: &str) -> Result<CudaKernel> {
        let [ptx, name] = [ptx, name].map(|text| CString::new(text).unwrap_or_default());
        self.bind()?;
        // SAFETY: both strings end in NUL, and the module is the one just loaded.
        let function = unsafe {
            cuda::module::load_data(ptx.as_ptr().cast())
                .and_then(|module| cuda::module::get_function(module, name))
        };
        function
            .map(CudaKernel)
            .map_err(failed("load a kernel; a driver for CUDA 12.8 or later is needed"))
    }

    /// Queues `kernel` on a grid of `blocks` blocks of `threads` threads.
    ///
    /// # Safety
    /// `arguments` must match the kernel's parameters, and the buffers must be as large as the
    /// kernel assumes.
    pub unsafe fn launch(
        &self,
        kernel: &CudaKernel,
        blocks: usize,
        threads: u32,
        arguments: &mut [KernelArgument],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let blocks = i32::try_from(blocks).map_err(Error::internal)? as u32;
        let mut pointers: Vec<*mut c_void> =
            arguments.iter_mut().map(|argument| (&raw mut argument.0).cast()).collect();
        // SAFETY: the caller vouches for the arguments; the driver copies them before it returns.
        unsafe {
            cuda::launch_kernel(
                kernel.0,
                (blocks, 1, 1),
                (threads, 1, 1),
                0,
                self.bind()?,
                &mut pointers,
            )
        }
        .map_err(failed("launch a kernel"))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let Ok(stream) = self.bind() else { return };
        // SAFETY: every buffer keeps this `Gpu` alive, so nothing uses the stream or the context
        // any more.
        unsafe {
            _ = cuda::stream::synchronize(stream);
            _ = cuda::stream::destroy(stream);
            _ = cuda::primary_ctx::release(self.device);
        }
    }
}

pub struct CudaKernel(sys::CUfunction);

// SAFETY: a function handle is immutable, and valid on any thread that has bound its context.
unsafe impl Send for CudaKernel {}
// SAFETY: as above.
unsafe impl Sync for CudaKernel {}

/// One argument of a kernel launch. A four-byte argument is stored in the low half, which comes
/// first on a little-endian host.
#[derive(Clone, Copy)]
pub struct KernelArgument(u64);

impl KernelArgument {
    pub const NULL: Self = Self(0);

    pub fn int(value: usize) -> Self {
        Self(value as u64)
    }

    pub fn float(value: f32) -> Self {
        Self(value.to_bits().into())
    }
}

/// An allocation in GPU memory, freed on drop.
pub struct GpuBuffer {
    gpu: Arc<Gpu>,
    pub address: sys::CUdeviceptr,
    pub bytes: usize,
}

impl GpuBuffer {
    pub fn uninitialized(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        // SAFETY: the stream is alive. The driver refuses to allocate zero bytes, hence `max(1)`.
        let address = unsafe { cuda::malloc_async(gpu.bind()?, bytes.max(1)) }
            .map_err(failed("allocate memory"))?;
        Ok(Self { gpu: gpu.clone(), address, bytes })
    }

    pub fn upload<T: Pod>(gpu: &Arc<Gpu>, items: &[T]) -> Result<Self> {
        let buffer = Self::uninitialized(gpu, size_of_val(items))?;
        if !items.is_empty() {
            // SAFETY: the sizes are equal, and the driver has read pageable memory by the time the
            // call returns.
            unsafe { cuda::memcpy_htod_async(buffer.address, items, gpu.bind()?) }
                .map_err(failed("copy to the GPU"))?;
        }
        Ok(buffer)
    }

    /// Waits for all queued work, and copies the first `count` items to the host.
    pub fn download<T: Pod>(&self, count: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); count.min(self.bytes / size_of::<T>())];
        if !items.is_empty() {
            let stream = self.gpu.bind()?;
            // SAFETY: no more is copied than either side holds, and the copy ends before `items` is
            // read.
            unsafe {
                cuda::memcpy_dtoh_async(&mut items, self.address, stream)
                    .and_then(|()| cuda::stream::synchronize(stream))
            }
            .map_err(failed("finish its work"))?;
        }
        Ok(items)
    }

    /// Copies the first `bytes` bytes of `source` into this buffer, at byte `offset`.
    pub fn copy_from(&mut self, offset: usize, source: &Self, bytes: usize) -> Result<()> {
        assert!(
            offset + bytes <= self.bytes && bytes <= source.bytes,
            "a device copy is out of bounds"
        );
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: both ranges were just checked.
        unsafe {
            cuda::memcpy_dtod_async(
                self.address + offset as u64,
                source.address,
                bytes,
                self.gpu.bind()?,
            )
        }
        .map_err(failed("copy within the GPU"))
    }

    pub fn argument(&self) -> KernelArgument {
        KernelArgument(self.address)
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        if let Ok(stream) = self.gpu.bind() {
            // SAFETY: freeing is ordered on the stream after all work that uses this memory.
            _ = unsafe { cuda::free_async(self.address, stream) };
        }
    }
}
