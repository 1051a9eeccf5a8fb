//! An on-disk list of variable-length rows (compressed sparse row layout), in which the thesaurus
//! keeps its per-word lists. Rows are written in order, and read through a memory map in constant
//! time.

use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;

use super::container::{Container, ContainerWriter, MappedSlice};
use crate::error::Result;
use crate::store::io::Format;

pub struct RaggedArrayWriter<T> {
    file: ContainerWriter,
    starts: Vec<u64>,
    item_count: u64,
    item: PhantomData<T>,
}

impl<T: Pod> RaggedArrayWriter<T> {
    pub fn create(path: &Path, format: Format) -> Result<Self> {
        let file = ContainerWriter::create(path, format)?;
        Ok(Self { file, starts: Vec::new(), item_count: 0, item: PhantomData })
    }

    /// Appends `items` to `row`. Rows must come in ascending order, and skipped rows are empty.
    pub fn extend(&mut self, row: usize, items: &[T]) -> Result<()> {
        debug_assert!(row + 1 >= self.starts.len());
        self.starts.resize(row + 1, self.item_count);
        self.item_count += items.len() as u64;
        self.file.extend(items)
    }

    pub fn finish(mut self) -> Result<()> {
        self.starts.push(self.item_count);
        self.file.end_section()?;
        self.file.array(&self.starts)?;
        self.file.finish()
    }
}

pub struct RaggedArray<T> {
    items: MappedSlice<T>,
    /// The index in `items` at which each row starts, followed by the number of items.
    starts: MappedSlice<u64>,
}

impl<T: Pod> RaggedArray<T> {
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        let file = Container::open(path, format)?;
        Ok(Self { items: file.array(0)?, starts: file.array(1)? })
    }

    /// Opens the file of this name in each of the folders.
    pub fn open_all(folders: &[&Path], name: &str, format: Format) -> Result<Vec<Self>> {
        folders.iter().map(|folder| Self::open(&folder.join(name), format)).collect()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// The indices of a row's items among the items of all rows.
    #[inline]
    pub fn range(&self, row: usize) -> Range<usize> {
        match self.starts.get(row..row + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    /// A row's items. A row past the last is empty.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        self.items.get(self.range(row)).unwrap_or_default()
    }
}
