//! Opens an input as a stream of bytes for the line readers. It recognises and undoes gzip, zstd,
//! bzip2 and xz, stops at a decompression bomb, and has `encoding_rs_io` convert UTF-16 to UTF-8.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::rc::Rc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{IoContext, Result};

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";
/// A file that expands by more than this is taken for a decompression bomb. Text seldom shrinks by
/// more than 10 times, and CoNLL-U or JSON by more than 50.
const MAX_COMPRESSION_RATIO: u64 = 250;
/// Up to this decompressed size, any ratio is allowed.
const ALWAYS_ALLOWED_BYTES: u64 = 32 << 20;
/// The memory limit of the xz decoder. A file from `xz -9` needs a quarter of it.
const XZ_MEMORY_KB: u32 = 256 << 10;

/// Opens a file or standard input, with its bytes as they are stored.
pub fn open_raw(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new(STANDARD_INPUT) {
        Ok(Box::new(io::stdin()))
    } else {
        Ok(Box::new(File::open(path).at(path)?))
    }
}

/// Opens and decompresses a file. Its text is converted to UTF-8 from the encoding that a
/// byte-order mark names, or else from `encoding`. With neither, the bytes pass unchecked.
pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<impl BufRead + use<>> {
    let decompressed = decompress(open_raw(path)?).at(path)?;
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(decompressed);
    Ok(BufReader::with_capacity(1 << 16, decoded))
}

type PeekedReader<R> = io::Chain<Cursor<Vec<u8>>, R>;

/// Returns up to `count` bytes from the start, and a reader that still yields them.
pub fn peek<R: Read>(mut reader: R, count: u64) -> io::Result<(Vec<u8>, PeekedReader<R>)> {
    let mut start = Vec::new();
    reader.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(reader)))
}

/// Fails if the two sizes are those of a decompression bomb.
pub fn refuse_bomb(compressed: u64, decompressed: u64) -> io::Result<()> {
    if decompressed <= ALWAYS_ALLOWED_BYTES.max(compressed.saturating_mul(MAX_COMPRESSION_RATIO)) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it unpacks to over {MAX_COMPRESSION_RATIO} times its size, which no real text does; if it is meant, unpack it first"
    )))
}

/// Wraps `file` in the decoder that its magic bytes call for, if any.
fn decompress(file: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    let (start, file) = peek(file, 10)?;
    let compressed = Rc::new(Cell::new(0));
    let counter = compressed.clone();
    let file = BufReader::new(CountingReader {
        inner: file,
        on_read: move |bytes| {
            counter.set(counter.get() + bytes);
            Ok(())
        },
    });
    let decoder: Box<dyn Read> = match start[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        // The second pattern is the skippable frame with which parallel zstd starts.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(file)?)
        }
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, XZ_MEMORY_KB))
        }
        _ => return Ok(Box::new(file)),
    };
    let mut decompressed = 0;
    Ok(Box::new(CountingReader {
        inner: decoder,
        on_read: move |bytes| {
            decompressed += bytes;
            refuse_bomb(compressed.get(), decompressed)
        },
    }))
}

/// A reader that reports the size of each read to `on_read`, which may fail it.
struct CountingReader<R, F> {
    inner: R,
    on_read: F,
}

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for CountingReader<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("the archive is cut short"),
            _ => cause,
        })?;
        (self.on_read)(read as u64).map(|()| read)
    }
}
