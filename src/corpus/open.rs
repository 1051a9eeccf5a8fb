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
/// The largest window of zstd, which `zstd --long=31` uses. It is held in memory, up to 2 GiB.
const ZSTD_WINDOW_LOG: u32 = 31;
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
    let guard = BombGuard::default();
    let decompressed = guard.decompress(Box::new(guard.stored(open_raw(path)?))).at(path)?;
    Ok(decode_stream(decompressed, encoding))
}

/// Converts text to UTF-8 as [`open`] does.
pub fn decode_stream<R: Read>(
    bytes: R,
    encoding: Option<&'static Encoding>,
) -> impl BufRead + use<R> {
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    BufReader::with_capacity(1 << 16, decoded)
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

/// Holds what all the decoders of one file put out against the size of that file. One guard serves
/// all the members of an archive, so that many small bombs count as one large one.
#[derive(Default)]
pub struct BombGuard {
    stored: Rc<Cell<u64>>,
    unpacked: Rc<Cell<u64>>,
}

impl BombGuard {
    /// Counts what is read from the file itself.
    pub fn stored<R: Read>(&self, inner: R) -> impl Read + use<R> {
        let stored = self.stored.clone();
        let on_read = move |bytes| {
            stored.set(stored.get() + bytes);
            Ok(())
        };
        CountingReader { inner, on_read }
    }

    /// Sets how much has been read of a file that is not read from start to end.
    pub fn count_stored(&self, bytes: u64) {
        self.stored.set(bytes);
    }

    /// Counts what is read from a decoder, and fails once that is too much.
    pub fn unpacked<R: Read>(&self, inner: R) -> impl Read + use<R> {
        let (stored, unpacked) = (self.stored.clone(), self.unpacked.clone());
        let on_read = move |bytes| {
            unpacked.set(unpacked.get() + bytes);
            refuse_bomb(stored.get(), unpacked.get())
        };
        CountingReader { inner, on_read }
    }

    /// Counts only a tenth of `bytes` of a tar's headers and padding, which shrink far more than
    /// text.
    pub fn discount(&self, bytes: u64) {
        self.unpacked.set(self.unpacked.get().saturating_sub(bytes / 10 * 9));
    }

    /// Wraps `content` in the decoder that its magic bytes call for, if any.
    pub fn decompress<'a>(&self, content: Box<dyn Read + 'a>) -> io::Result<Box<dyn Read + 'a>> {
        let (start, content) = peek(content, 10)?;
        let content = BufReader::new(content);
        let decoder: Box<dyn Read> = match start[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(content)),
            // The second pattern is the skippable frame with which parallel zstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::with_buffer(content)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                Box::new(bzip2::bufread::MultiBzDecoder::new(content))
            }
            [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                Box::new(lzma_rust2::XzReader::new_mem_limit(content, true, XZ_MEMORY_KB))
            }
            _ => return Ok(Box::new(content)),
        };
        Ok(Box::new(self.unpacked(decoder)))
    }
}

/// A reader that reports the size of each read to `on_read`, which may fail it.
pub struct CountingReader<R, F> {
    pub inner: R,
    pub on_read: F,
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
