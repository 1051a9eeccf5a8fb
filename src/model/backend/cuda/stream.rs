//! One thread's queue of work on a GPU: kernel launches and copies, with the memory that they use.
//!
//! Copies go through pinned host memory, because the driver would wait for the stream before it
//! copied any other. Waiting puts the thread to sleep, which leaves its core to others.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cudarc::driver::{result as cuda, sys};

use super::arena::Arena;
use super::driver::{Allocation, CudaKernel, DeviceAddress, GpuContext, failed};
use crate::error::{Error, Result};
use crate::util::threads::lock;

/// Threads per block in every kernel: `BLOCK` in `kernels/common.cuh`.
pub const BLOCK: usize = 128;
/// Enough for the uploads between two waits of a batch. More is copied in pieces.
const PINNED_BYTES: usize = 16 << 20;

pub struct Stream {
    context: GpuContext,
    pub handle: sys::CUstream,
    event: sys::CUevent,
    pub arena: Mutex<Arena>,
    pinned: *mut u8,
    /// How much of `pinned` the queued copies use.
    pinned_in_use: Mutex<usize>,
}

// SAFETY: the driver's handles may be used from any thread, and `pinned_in_use` guards `pinned`.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

/// Every method needs the stream's context to be bound to the calling thread.
impl Stream {
    pub fn new(context: GpuContext, arena_bytes: usize) -> Result<Self> {
        let handle = cuda::stream::create(cuda::stream::StreamKind::NonBlocking);
        let event = cuda::event::create(sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC);
        // SAFETY: the memory is not read before it is written.
        let pinned = unsafe { cuda::malloc_host(PINNED_BYTES, 0) };
        Ok(Self {
            context,
            handle: handle.map_err(failed("create a stream"))?,
            event: event.map_err(failed("create an event"))?,
            arena: Mutex::new(Arena::new(context, arena_bytes)),
            pinned: pinned.map_err(failed("pin memory"))?.cast(),
            pinned_in_use: Mutex::new(0),
        })
    }

    /// A buffer for this stream's work alone.
    pub fn buffer(self: &Arc<Self>, bytes: usize) -> Result<GpuBuffer> {
        let range = lock(&self.arena).take(bytes)?;
        Ok(GpuBuffer { address: range.start, bytes, owner: Owner::Arena(self.clone(), range) })
    }

    pub fn upload<T: Pod>(self: &Arc<Self>, items: &[T]) -> Result<GpuBuffer> {
        let buffer = self.buffer(size_of_val(items))?;
        self.write(buffer.address, bytemuck::cast_slice(items)).map(|()| buffer)
    }

    /// A buffer that any stream may read, and that lives outside the arena.
    pub fn upload_shared(&self, bytes: &[u8]) -> Result<GpuBuffer> {
        let allocation = self.context.allocate(bytes.len())?;
        self.write(allocation.address, bytes)?;
        self.wait(&mut lock(&self.pinned_in_use))?;
        let address = allocation.address;
        Ok(GpuBuffer { address, bytes: bytes.len(), owner: Owner::Driver { _memory: allocation } })
    }

    fn write(&self, address: DeviceAddress, bytes: &[u8]) -> Result<()> {
        let mut in_use = lock(&self.pinned_in_use);
        for (to, piece) in (address..).step_by(PINNED_BYTES).zip(bytes.chunks(PINNED_BYTES)) {
            if *in_use + piece.len() > PINNED_BYTES {
                self.wait(&mut in_use)?;
            }
            // SAFETY: the piece fits in the pinned memory that no queued copy uses, and both
            // callers allocated enough at `address`.
            unsafe {
                let staged = self.pinned.add(*in_use);
                staged.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                sys::cuMemcpyHtoDAsync_v2(to, staged.cast(), piece.len(), self.handle).result()
            }
            .map_err(failed("copy to the GPU"))?;
            *in_use = (*in_use + piece.len()).next_multiple_of(8);
        }
        Ok(())
    }

    /// Finishes the queued work, and copies a number of bytes of each buffer to the host. `visit`
    /// gets a buffer's index and the next piece of it, aligned for any number.
    pub fn download(
        &self,
        buffers: &[(&GpuBuffer, usize)],
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let mut in_use = lock(&self.pinned_in_use);
        let pieces = buffers.iter().enumerate().flat_map(|(index, &(buffer, bytes))| {
            assert!(bytes <= buffer.bytes, "a download is out of bounds");
            let piece = move |at| (index, buffer.address + at as u64, PINNED_BYTES.min(bytes - at));
            (0..bytes).step_by(PINNED_BYTES).map(piece)
        });
        let mut pieces = pieces.peekable();
        while pieces.peek().is_some() {
            // The stream finishes its uploads first, so their pinned memory may be overwritten.
            let (mut queued, mut end) = (Vec::new(), 0);
            while let Some((index, from, bytes)) = pieces.next_if(|one| end + one.2 <= PINNED_BYTES)
            {
                // SAFETY: both ranges were checked above.
                unsafe {
                    let to = self.pinned.add(end);
                    queued.push((index, to, bytes));
                    sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, self.handle).result()
                }
                .map_err(failed("copy from the GPU"))?;
                end = (end + bytes).next_multiple_of(8);
            }
            self.wait(&mut in_use)?;
            for (index, start, bytes) in queued {
                // SAFETY: the copy to there is done, and the lock keeps others from writing.
                visit(index, unsafe { std::slice::from_raw_parts(start, bytes) });
            }
        }
        Ok(())
    }

    fn wait(&self, pinned_in_use: &mut usize) -> Result<()> {
        // SAFETY: the event and the stream are ours.
        unsafe {
            cuda::event::record(self.event, self.handle)
                .and_then(|()| cuda::event::synchronize(self.event))
        }
        .map_err(failed("finish its work"))?;
        *pinned_in_use = 0;
        Ok(())
    }

    /// Copies the first `bytes` bytes of `from` into `to`, at byte `offset`.
    pub fn copy(
        &self,
        to: &GpuBuffer,
        offset: usize,
        from: &GpuBuffer,
        bytes: usize,
    ) -> Result<()> {
        assert!(
            offset + bytes <= to.bytes && bytes <= from.bytes,
            "a device copy is out of bounds"
        );
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: both ranges were just checked.
        unsafe {
            cuda::memcpy_dtod_async(to.address + offset as u64, from.address, bytes, self.handle)
        }
        .map_err(failed("copy within the GPU"))
    }

    /// Queues `kernel` on a grid of `blocks` blocks.
    ///
    /// # Safety
    /// `arguments` must match the kernel's parameters, and the buffers must be as large as the
    /// kernel assumes.
    pub unsafe fn launch<const N: usize>(
        &self,
        kernel: CudaKernel,
        blocks: usize,
        mut arguments: [KernelArgument; N],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let grid = (i32::try_from(blocks).map_err(Error::internal)? as u32, 1, 1);
        let mut pointers = arguments.each_mut().map(|one| (&raw mut one.0).cast::<c_void>());
        let block = (BLOCK as u32, 1, 1);
        // SAFETY: the caller vouches for the arguments; the driver copies them before it returns.
        unsafe { cuda::launch_kernel(kernel.0, grid, block, 0, self.handle, &mut pointers) }
            .map_err(failed("launch a kernel"))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.context.bind().and_then(|()| self.wait(&mut 0)).is_ok() {
            // SAFETY: the queued work is done, and nothing else refers to these.
            unsafe {
                _ = cuda::free_host(self.pinned.cast());
                _ = cuda::event::destroy(self.event);
                _ = cuda::stream::destroy(self.handle);
            }
        }
    }
}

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

    /// This address, `bytes` further on.
    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u64)
    }
}

/// A range of GPU memory, which is released on drop.
pub struct GpuBuffer {
    pub address: DeviceAddress,
    pub bytes: usize,
    owner: Owner,
}

enum Owner {
    Arena(Arc<Stream>, Range<DeviceAddress>),
    Driver { _memory: Allocation },
}

impl GpuBuffer {
    pub fn argument(&self) -> KernelArgument {
        KernelArgument(self.address)
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        if let Owner::Arena(stream, range) = &self.owner {
            lock(&stream.arena).release(range.clone());
        }
    }
}
