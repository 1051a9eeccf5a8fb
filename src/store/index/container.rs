//! The file format under every index: numbered sections, written once and read through a memory
//! map.
//!
//! A file holds the format's header, the sections (each aligned to 8 bytes), a table with the start
//! and end offset of each section, and the number of sections. Opening reads only the header and
//! the table.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::{Mmap, MmapMut, MmapOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, ParseContext, Result};
use crate::store::io::{Format, HEADER_BYTES};

/// Writes the sections in order. Bytes written through [`Write`] go to the current section.
pub struct ContainerWriter {
    path: PathBuf,
    file: BufWriter<File>,
    position: u64,
    section_start: u64,
    sections: Vec<[u64; 2]>,
}

impl ContainerWriter {
    pub fn create(path: &Path, format: Format) -> Result<Self> {
        let file = File::options().read(true).write(true).create_new(true).open(path).at(path)?;
        let mut file = BufWriter::with_capacity(1 << 18, file);
        file.write_all(&format.header()).at(path)?;
        let position = HEADER_BYTES as u64;
        Ok(Self {
            path: path.to_owned(),
            file,
            position,
            section_start: position,
            sections: Vec::new(),
        })
    }

    /// Appends `items` to the current section.
    pub fn extend<T: Pod>(&mut self, items: &[T]) -> Result<()> {
        self.write_all(bytemuck::cast_slice(items)).at(&self.path)
    }

    pub fn end_section(&mut self) -> Result<()> {
        self.sections.push([self.section_start, self.position]);
        let padding = self.position.next_multiple_of(8) - self.position;
        self.extend(&[0u8; 8][..padding as usize])?;
        self.section_start = self.position;
        Ok(())
    }

    /// Appends `items` and ends the section.
    pub fn array<T: Pod>(&mut self, items: &[T]) -> Result<()> {
        self.extend(items)?;
        self.end_section()
    }

    /// Writes a section that holds one serialised value.
    pub fn value(&mut self, value: &impl Serialize) -> Result<()> {
        self.array(&postcard::to_stdvec(value).map_err(Error::internal)?)
    }

    /// Writes a section of `length` zeroed items and maps it, so that it can be filled in any order
    /// without heap memory.
    pub fn reserve<T: Pod>(&mut self, length: usize) -> Result<ReservedSection<T>> {
        let (start, bytes) = (self.position, length * size_of::<T>());
        // Real zeros are written, not a sparse hole, so that a full disk is an error here and not a
        // SIGBUS later.
        io::copy(&mut io::repeat(0).take(bytes as u64), self).at(&self.path)?;
        self.end_section()?;
        self.flush().at(&self.path)?;
        // SAFETY: we created the file, and this range of it is written through the map alone.
        let map =
            unsafe { MmapOptions::new().offset(start).len(bytes).map_mut(self.file.get_ref()) };
        Ok(ReservedSection { map: map.at(&self.path)?, item: PhantomData })
    }

    pub fn finish(mut self) -> Result<()> {
        let sections = std::mem::take(&mut self.sections);
        self.extend(&sections)?;
        self.extend(&[sections.len() as u64])?;
        self.flush().at(&self.path)
    }
}

impl Write for ContainerWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.position += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A writable memory map of a section; see [`ContainerWriter::reserve`].
pub struct ReservedSection<T> {
    map: MmapMut,
    item: PhantomData<T>,
}

impl<T: Pod> ReservedSection<T> {
    pub fn items(&mut self) -> &mut [T] {
        bytemuck::try_cast_slice_mut(&mut self.map).unwrap_or_default()
    }
}

/// An open, memory-mapped container file.
pub struct Container {
    path: PathBuf,
    map: Arc<Mmap>,
    sections: Vec<Range<usize>>,
}

impl Container {
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        let file = File::open(path).at(path)?;
        // SAFETY: a committed file is never changed, only unlinked, which leaves the map valid.
        let map = unsafe { Mmap::map(&file) }.at(path)?;
        format.check_header(&map, path)?;
        let sections =
            section_table(&map).ok_or_else(|| Error::invalid(path, "cut short or damaged"))?;
        Ok(Self { path: path.to_owned(), map: Arc::new(map), sections })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Views a section as a slice, without copying it.
    pub fn array<T: Pod>(&self, section: usize) -> Result<MappedSlice<T>> {
        let holds_items = |range: &&Range<usize>| {
            range.start.is_multiple_of(8) && range.len().is_multiple_of(size_of::<T>())
        };
        let range = self.sections.get(section).filter(holds_items).cloned();
        let range = range
            .ok_or_else(|| Error::invalid(&self.path, format!("section {section} is damaged")))?;
        Ok(MappedSlice { map: self.map.clone(), range, item: PhantomData })
    }

    /// Deserialises a section that [`ContainerWriter::value`] wrote.
    pub fn value<T: DeserializeOwned>(&self, section: usize) -> Result<T> {
        postcard::from_bytes(&self.array::<u8>(section)?).or_invalid(&self.path)
    }
}

/// Parses the table at the end of the file. Returns `None` if it is damaged or points outside the
/// file.
fn section_table(file: &[u8]) -> Option<Vec<Range<usize>>> {
    let words: &[u64] = bytemuck::try_cast_slice(file).ok()?;
    let (&count, words) = words.split_last()?;
    let table_words = usize::try_from(count).ok()?.checked_mul(2)?;
    let table = &words[words.len().checked_sub(table_words)?..];
    let mut ranges = Vec::new();
    for &[start, end] in table.as_chunks().0 {
        let range = start as usize..end as usize;
        file.get(range.clone())?;
        ranges.push(range);
    }
    (ranges.first()?.start == HEADER_BYTES).then_some(ranges)
}

/// A section, as a slice that keeps its file mapped.
pub struct MappedSlice<T> {
    map: Arc<Mmap>,
    range: Range<usize>,
    item: PhantomData<T>,
}

impl<T: Pod> Deref for MappedSlice<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.range.clone()])
    }
}

impl AsRef<[u8]> for MappedSlice<u8> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_come_back_and_every_truncation_is_refused() {
        let format = Format { tag: b"sample", name: "sample", version: 1 };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x");
        let mut writer = ContainerWriter::create(&path, format).unwrap();
        writer.array(b"odd").unwrap();
        let mut reserved = writer.reserve::<u64>(2).unwrap();
        writer.value(&"last").unwrap();
        reserved.items()[1] = 9;
        writer.finish().unwrap();
        drop(reserved);

        let container = Container::open(&path, format).unwrap();
        assert_eq!(&*container.array::<u8>(0).unwrap(), b"odd");
        assert_eq!(*container.array::<u64>(1).unwrap(), [0, 9]);
        assert_eq!(container.value::<String>(2).unwrap(), "last");
        drop(container);
        let bytes = std::fs::read(&path).unwrap();
        for length in 0..bytes.len() {
            std::fs::write(&path, &bytes[..length]).unwrap();
            assert!(Container::open(&path, format).is_err(), "{length} bytes");
        }
    }
}
