//! Memory for tables that are read at random.

use std::alloc::{Layout, handle_alloc_error};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

/// A zeroed slice, on huge pages where the system has them. With small pages nearly every lookup in
/// a table of megabytes would also miss the TLB.
pub struct Table<T> {
    map: MmapMut,
    item: PhantomData<T>,
}

impl<T: Pod> Table<T> {
    /// Like any allocation, it aborts if there is no memory.
    pub fn zeroed(len: usize) -> Self {
        let map = MmapMut::map_anon(len * size_of::<T>())
            .unwrap_or_else(|_| handle_alloc_error(Layout::new::<T>()));
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Self { map, item: PhantomData }
    }
}

impl<T: Pod> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map)
    }
}

impl<T: Pod> DerefMut for Table<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map)
    }
}
