//! Reads zip and tar archives. Each member is streamed through the reader of its own format, and
//! its records join the archive's chunks, so that 100,000 small members do not make as many tasks.
//! Nothing is unpacked to disk, and a member's name is only ever a label.
//!
//! Zip is read with `rawzip`, because the `zip` crate holds the list of all members in memory.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rawzip::{CompressionMethod, ZipArchive};

use crate::corpus::chunker::Chunker;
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

/// Reads the content of a member, in whatever format it has.
type MemberReader<'a> = &'a dyn Fn(&InputFile, &mut dyn Read, &mut Chunker) -> Result<()>;

pub struct OpenArchive<'a> {
    pub file: &'a InputFile,
    /// The number of archives around this one.
    pub depth: usize,
    pub guard: &'a BombGuard,
    pub read_content: MemberReader<'a>,
}

pub fn is_zip(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06")
}

pub fn is_tar(start: &[u8]) -> bool {
    start
        .get(257..263)
        .is_some_and(|magic| magic == b"ustar\0" || magic == b"ustar " && start.contains(&0))
}

pub fn read_zip(archive: &OpenArchive, out: &mut Chunker) -> Result<()> {
    let path = &archive.file.path;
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
        if entry.is_dir() || skips(&name, !entry.mode().is_symlink(), out) {
            continue;
        }
        let refuse = |why| Error::invalid(path, format!("{name:?} is {why}; unpack the zip first"));
        // Members can share their bytes, so their sum may be more than the file's size.
        stored = stored.saturating_add(entry.compressed_size_hint()).min(size);
        archive.guard.count_stored(stored);
        let member = zip.get_entry(entry.wayfinder()).map_err(damaged)?;
        let content: Box<dyn Read> = match entry.compression_method() {
            _ if entry.flags().is_encrypted() => return Err(refuse("encrypted".into())),
            CompressionMethod::STORE => Box::new(member.reader()),
            CompressionMethod::DEFLATE => {
                Box::new(flate2::read::DeflateDecoder::new(member.reader()))
            }
            CompressionMethod::BZIP2 => Box::new(bzip2::read::BzDecoder::new(member.reader())),
            CompressionMethod::ZSTD => Box::new(zstd::Decoder::new(member.reader()).at(path)?),
            method => {
                return Err(refuse(format!(
                    "packed with {}",
                    method.name().unwrap_or("an unknown method")
                )));
            }
        };
        read_member(
            archive,
            name,
            &mut archive.guard.unpacked(member.verifying_reader(content)),
            out,
        )?;
    }
    Ok(())
}

pub fn read_tar(archive: &OpenArchive, content: impl Read, out: &mut Chunker) -> Result<()> {
    let path = &archive.file.path;
    if archive.depth == MAX_DEPTH {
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
        archive.guard.discount(header_bytes.take().unwrap_or(0).min(usual_bytes));
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let kind = entry.header().entry_type();
        if kind.is_gnu_sparse() {
            return Err(Error::invalid(path, format!("{name:?} is sparse; unpack the tar first")));
        }
        if !kind.is_dir() && !kind.is_pax_global_extensions() && !skips(&name, kind.is_file(), out)
        {
            read_member(archive, name, &mut entry, out)?;
        }
        io::copy(&mut entry, &mut io::sink()).or_invalid(path)?;
        header_bytes.set(Some(0));
    }
    Ok(())
}

fn damaged_tar(path: &Path, cause: io::Error) -> Error {
    let cause = format!("{:.200}", cause.to_string());
    Error::invalid(path, format!("cannot read the tar: {}", cause.escape_debug()))
}

/// Skips the member, or a folder above it, if a folder on disk would not be read with it either.
fn skips(name: &str, is_file: bool, out: &mut Chunker) -> bool {
    let parts: Vec<_> = name.split('/').collect();
    let by_name =
        |(at, part): (usize, &&str)| Some((parts[..=at].join("/"), SkipReason::of_name(part)?));
    let skipped = parts.iter().enumerate().find_map(by_name);
    let skipped = skipped.or_else(|| (!is_file).then(|| (name.into(), SkipReason::NotAFile)));
    skipped.map(|(name, reason)| out.skip(&name, reason)).is_some()
}

fn read_member(
    archive: &OpenArchive,
    name: String,
    content: &mut dyn Read,
    out: &mut Chunker,
) -> Result<()> {
    let path = &archive.file.path;
    // No pattern can leave out a member, so one that is not text must not fail the run.
    let Ok(file) = InputFile::new(name.clone(), path.clone(), &archive.file.reading) else {
        out.skip(&name, SkipReason::NotText);
        return Ok(());
    };
    let prefixed = |reason: &dyn std::fmt::Display| format!("in {name:?}: {reason}");
    let read = out.within_member(&name, |out| (archive.read_content)(&file, content, out));
    read.map_err(|error| match error {
        Error::Input { path: at, line, reason } if at == *path => {
            Error::invalid(path, format!("in {name:?}, line {line}: {reason}"))
        }
        Error::Invalid { path: at, reason, .. } if at == *path => {
            Error::invalid(path, prefixed(&reason))
        }
        Error::Io { path: at, source } if at == *path => Error::invalid(path, prefixed(&source)),
        Error::Usage(reason) => Error::Usage(format!("{reason} (in {name:?})")),
        error => error,
    })
}
