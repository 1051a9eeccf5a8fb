//! Opens a file as UTF-8 bytes, undoing its compression and honouring a byte-order mark.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::rc::Rc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{IoContext, Result};

/// The name of standard input.
pub const STANDARD_INPUT: &str = "-";
/// Text seldom shrinks by more than 10 times, and CoNLL-U or JSON by more than 50.
const GREATEST_RATIO: u64 = 250;
/// A small file may be as repetitive as it likes.
const UNSUSPICIOUS_BYTES: u64 = 32 << 20;
/// `xz -9` takes a quarter of this.
const XZ_MEMORY_KB: u32 = 256 << 10;

/// The bytes as they are stored.
pub fn open_raw(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new(STANDARD_INPUT) {
        Ok(Box::new(io::stdin()))
    } else {
        Ok(Box::new(File::open(path).at(path)?))
    }
}

/// With `wide`, a file without a byte-order mark is in that encoding.
pub fn open(path: &Path, wide: Option<&'static Encoding>) -> Result<impl BufRead + use<>> {
    let decompressed = decompress(open_raw(path)?).at(path)?;
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(wide)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(decompressed);
    Ok(BufReader::with_capacity(1 << 16, decoded))
}

type Peeked<R> = io::Chain<Cursor<Vec<u8>>, R>;

/// Up to `count` bytes from the start, and a reader that still has them.
pub fn peek<R: Read>(mut reader: R, count: u64) -> io::Result<(Vec<u8>, Peeked<R>)> {
    let mut start = Vec::new();
    reader.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(reader)))
}

pub fn refuse_bomb(packed: u64, unpacked: u64) -> io::Result<()> {
    if unpacked <= UNSUSPICIOUS_BYTES.max(packed.saturating_mul(GREATEST_RATIO)) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it unpacks to over {GREATEST_RATIO} times its size, which no real text does; if it is meant, unpack it first"
    )))
}

fn decompress(file: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    let (start, file) = peek(file, 10)?;
    let packed = Rc::new(Cell::new(0));
    let counter = packed.clone();
    let file = BufReader::new(Watched(file, move |bytes| {
        counter.set(counter.get() + bytes);
        Ok(())
    }));
    let unpacker: Box<dyn Read> = match start[..] {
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
    let mut unpacked = 0;
    Ok(Box::new(Watched(unpacker, move |bytes| {
        unpacked += bytes;
        refuse_bomb(packed.get(), unpacked)
    })))
}

/// Tells a function the size of each read.
struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("the archive is cut short"),
            _ => cause,
        })?;
        self.1(read as u64).map(|()| read)
    }
}
