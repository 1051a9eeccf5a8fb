//! Walks the members of zip and tar archives. Each is streamed: nothing is unpacked to disk, and a
//! member's name is only ever a label.
//!
//! Zip is read with `rawzip`, because the `zip` crate holds the list of all members in memory.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rawzip::{CompressionMethod, ZipArchive};

use crate::corpus::input_file::InputFile;
use crate::corpus::open::{BombGuard, CountingReader, refuse_bomb};
use crate::corpus::skipped::SkipReason;
use crate::error::{Error, IoContext, ParseContext, Result};

/// How many archives may lie inside one another. OpenWebText is a tar of tars.
const MAX_DEPTH: usize = 2;
/// The `tar` crate holds a member's long name and attributes in memory, so they are limited.
const MAX_HEADER_BYTES: u64 = 16 << 20;
/// The most that is taken for a member's usual headers and padding.
const USUAL_HEADER_BYTES: u64 = 2048;

pub struct ArchiveMember<'a> {
    pub name: String,
    pub kind: MemberKind,
    /// The error says why the member cannot be unpacked, which matters only if it is wanted.
    pub content: Result<&'a mut dyn Read>,
    /// In a tar, the member's header and the target of a link.
    pub tar_header: Option<(tar::Header, Option<PathBuf>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MemberKind {
    File,
    /// A folder, or attributes of the whole archive.
    Structure,
    /// A link, a device or the like.
    Special,
}

pub type MemberVisitor<'a> = &'a mut dyn FnMut(ArchiveMember) -> Result<()>;

impl ArchiveMember<'_> {
    /// The member as an input file. If a folder on disk would not be read with it, the error has
    /// its name, or that of a folder above it, and the reason.
    pub fn as_input(&self, archive: &InputFile) -> Result<InputFile, (String, SkipReason)> {
        let parts: Vec<_> = self.name.split('/').collect();
        let by_name =
            |(at, part): (usize, &&str)| Some((parts[..=at].join("/"), SkipReason::of_name(part)?));
        parts.iter().enumerate().find_map(by_name).map_or(Ok(()), Err)?;
        if self.kind != MemberKind::File {
            return Err((self.name.clone(), SkipReason::NotAFile));
        }
        // No pattern can leave out a member, so one that is not text must not fail the run.
        InputFile::new(self.name.clone(), archive.path.clone(), &archive.reading)
            .map_err(|_| (self.name.clone(), SkipReason::NotText))
    }
}

pub fn is_zip(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06")
}

pub fn is_tar(start: &[u8]) -> bool {
    start
        .get(257..263)
        .is_some_and(|magic| magic == b"ustar\0" || magic == b"ustar " && start.contains(&0))
}

pub fn walk_zip(path: &Path, guard: &BombGuard, visit: MemberVisitor) -> Result<()> {
    let Some(file) = File::open(path).ok().filter(|_| path.is_file()) else {
        return Err(Error::invalid(path, "a zip is read from its end, so it must be a file here"));
    };
    let damaged = |cause| Error::invalid(path, format!("the zip is damaged or cut short: {cause}"));
    let size = file.metadata().at(path)?.len();
    let mut buffer = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
    let zip = ZipArchive::from_file(file, &mut buffer).map_err(damaged)?;
    let (mut entries, mut declared) = (zip.entries(&mut buffer), 0u64);
    while let Some(entry) = entries.next_entry().map_err(damaged)? {
        declared = declared.saturating_add(entry.uncompressed_size_hint());
    }
    refuse_bomb(size, declared).at(path)?;

    let (mut entries, mut stored) = (zip.entries(&mut buffer), 0u64);
    while let Some(entry) = entries.next_entry().map_err(damaged)? {
        let name = String::from_utf8_lossy(entry.file_path().as_bytes()).replace('\\', "/");
        let kind = match (entry.is_dir(), entry.mode().is_symlink()) {
            (true, _) => MemberKind::Structure,
            (_, true) => MemberKind::Special,
            _ => MemberKind::File,
        };
        let refuse = |why| Error::invalid(path, format!("{name:?} is {why}; unpack the zip first"));
        // Members can share their bytes, so their sum may be more than the file's size.
        stored = stored.saturating_add(entry.compressed_size_hint()).min(size);
        guard.count_stored(stored);
        let member = zip.get_entry(entry.wayfinder()).map_err(damaged)?;
        let decoder: Result<Box<dyn Read>> = match entry.compression_method() {
            _ if entry.flags().is_encrypted() => Err(refuse("encrypted".into())),
            CompressionMethod::STORE => Ok(Box::new(member.reader())),
            CompressionMethod::DEFLATE => {
                Ok(Box::new(flate2::read::DeflateDecoder::new(member.reader())))
            }
            CompressionMethod::BZIP2 => Ok(Box::new(bzip2::read::BzDecoder::new(member.reader()))),
            CompressionMethod::ZSTD => Ok(Box::new(zstd::Decoder::new(member.reader()).at(path)?)),
            method => {
                Err(refuse(format!("packed with {}", method.name().unwrap_or("an unknown method"))))
            }
        };
        let mut unpacked = None;
        let content = decoder.map(|decoder| {
            unpacked.insert(guard.unpacked(member.verifying_reader(decoder))) as &mut dyn Read
        });
        visit(ArchiveMember { name, kind, content, tar_header: None })?;
    }
    Ok(())
}

/// `depth` is the number of archives around this one.
pub fn walk_tar(
    path: &Path,
    content: impl Read,
    depth: usize,
    guard: &BombGuard,
    visit: MemberVisitor,
) -> Result<()> {
    if depth == MAX_DEPTH {
        return Err(Error::invalid(path, format!("archives are nested over {MAX_DEPTH} deep")));
    }
    // `None` while a member's content is being read.
    let header_bytes = Cell::new(Some(0));
    let mut tar = tar::Archive::new(CountingReader {
        inner: content,
        on_read: |bytes| {
            header_bytes.set(header_bytes.get().map(|sum| sum + bytes));
            match header_bytes.get() > Some(MAX_HEADER_BYTES) {
                true => Err(io::Error::other("a member's header is too long")),
                false => Ok(()),
            }
        },
    });
    // Going on to the end reads tars that were joined with `cat`, and checks a gzip's checksum.
    tar.set_ignore_zeros(true);
    for entry in tar.entries().at(path)? {
        let mut entry = entry.map_err(|cause| damaged_tar(path, cause))?;
        let usual_bytes = if entry.size() > 0 { USUAL_HEADER_BYTES } else { 0 };
        guard.discount(header_bytes.take().unwrap_or(0).min(usual_bytes));
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let kind = entry.header().entry_type();
        if kind.is_gnu_sparse() {
            return Err(Error::invalid(path, format!("{name:?} is sparse; unpack the tar first")));
        }
        let kind = match kind {
            _ if kind.is_dir() || kind.is_pax_global_extensions() => MemberKind::Structure,
            _ if kind.is_file() => MemberKind::File,
            _ => MemberKind::Special,
        };
        let link = entry.link_name().ok().flatten().map(|link| link.into_owned());
        let tar_header = Some((entry.header().clone(), link));
        visit(ArchiveMember { name, kind, content: Ok(&mut entry), tar_header })?;
        io::copy(&mut entry, &mut io::sink()).or_invalid(path)?;
        header_bytes.set(Some(0));
    }
    Ok(())
}

fn damaged_tar(path: &Path, cause: io::Error) -> Error {
    let cause = format!("{:.200}", cause.to_string());
    Error::invalid(path, format!("cannot read the tar: {}", cause.escape_debug()))
}

/// Makes an error about the archive at `path` name the member in which it arose.
pub fn naming_member(error: Error, path: &Path, name: &str) -> Error {
    let prefixed = |reason: &dyn std::fmt::Display| format!("in {name:?}: {reason}");
    match error {
        Error::Input { path: at, line, reason } if at == *path => {
            Error::invalid(path, format!("in {name:?}, line {line}: {reason}"))
        }
        Error::Invalid { path: at, reason, .. } if at == *path => {
            Error::invalid(path, prefixed(&reason))
        }
        Error::Io { path: at, source } if at == *path => Error::invalid(path, prefixed(&source)),
        Error::Usage(reason) => Error::Usage(format!("{reason} (in {name:?})")),
        error => error,
    }
}
