//! What all the models of a process share on one GPU: its context, kernels and cuBLASLt handle, and
//! a stream for each thread.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, Weak};

use super::blas::Blas;
use super::driver::GpuContext;
use super::kernels::Kernels;
use super::stream::Stream;
use crate::error::Result;
use crate::util::threads::lock;

static OPENED: Mutex<BTreeMap<u8, &'static SharedGpu>> = Mutex::new(BTreeMap::new());
static TAKEN_NUMBERS: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

thread_local! {
    static THREAD_NUMBER: ThreadNumber = ThreadNumber::lowest_free();
}

pub struct GpuSummary {
    pub name: String,
    /// The memory that was free when this process opened the GPU.
    pub free_bytes: usize,
}

/// An opened GPU, which stays open until the process ends.
pub struct SharedGpu {
    pub summary: GpuSummary,
    pub kernels: Kernels,
    pub blas: Blas,
    context: GpuContext,
    /// The streams and their memory go when the last model does.
    streams: Mutex<Weak<Streams>>,
}

impl SharedGpu {
    /// The error says why the GPU cannot be used.
    pub fn open(ordinal: u8) -> Result<&'static Self> {
        let mut opened = lock(&OPENED);
        if let Some(gpu) = opened.get(&ordinal) {
            return Ok(gpu);
        }
        let (context, name) = GpuContext::open(ordinal)?;
        let (blas, kernels) = (Blas::new(context, &name)?, Kernels::load(context)?);
        let summary = GpuSummary { name, free_bytes: context.free_bytes()? };
        let gpu = Self { summary, kernels, blas, context, streams: Mutex::default() };
        Ok(opened.entry(ordinal).or_insert(Box::leak(Box::new(gpu))))
    }

    /// `arena_bytes` is the memory that a stream takes at first, unless the streams exist already.
    pub fn streams(&self, arena_bytes: usize) -> Arc<Streams> {
        let mut current = lock(&self.streams);
        current.upgrade().unwrap_or_else(|| {
            let new =
                Arc::new(Streams { context: self.context, arena_bytes, all: Mutex::default() });
            *current = Arc::downgrade(&new);
            new
        })
    }
}

pub struct Streams {
    context: GpuContext,
    arena_bytes: usize,
    /// By [`ThreadNumber`].
    all: Mutex<BTreeMap<usize, Arc<Stream>>>,
}

impl Streams {
    /// Binds the GPU's context to the calling thread, and returns that thread's stream.
    pub fn own(&self) -> Result<Arc<Stream>> {
        self.context.bind()?;
        let number = THREAD_NUMBER.with(|number| number.0);
        if let Some(stream) = lock(&self.all).get(&number) {
            return Ok(stream.clone());
        }
        let stream = Arc::new(Stream::new(self.context, self.arena_bytes)?);
        lock(&self.all).insert(number, stream.clone());
        Ok(stream)
    }

    /// Gives back to the driver the memory that no batch is using.
    pub fn shrink(&self) {
        lock(&self.all).values().for_each(|stream| lock(&stream.arena).shrink());
    }
}

/// A number that no other living thread has. A new thread takes over the number of one that has
/// ended, and with it that thread's streams.
struct ThreadNumber(usize);

impl ThreadNumber {
    fn lowest_free() -> Self {
        let mut taken = lock(&TAKEN_NUMBERS);
        let number = taken.iter().enumerate().take_while(|&(at, &number)| at == number).count();
        taken.insert(number);
        Self(number)
    }
}

impl Drop for ThreadNumber {
    fn drop(&mut self) {
        lock(&TAKEN_NUMBERS).remove(&self.0);
    }
}
