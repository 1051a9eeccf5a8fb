//! Reads Common Crawl's WET files, which are WARC files (ISO 28500) of extracted text. Each
//! `conversion` record is a document, named by its URI. A record's line is its number, from 1.
//!
//! The `warc` crate is not used: it takes a file that ends within a header for a whole one, and it
//! sets no limit on a header's size.

use std::io::{self, BufRead, Read};

use super::fields;
use crate::corpus::input_file::InputFile;
use crate::corpus::lines::{MAX_RECORD_BYTES, decode, too_long};
use crate::corpus::records::{FoundRecord, RecordSink, TextPlace};
use crate::error::{Error, Result};

const MAX_HEADER_BYTES: u64 = 1 << 20;
const CUT_SHORT: &str = "the WARC record is cut short";

struct WarcHeader {
    kind: String,
    uri: Option<String>,
    /// The size of the block that follows, in bytes.
    length: u64,
    /// The size of the header, with the blank lines before and after it.
    bytes: u64,
}

pub fn is_warc(start: &[u8]) -> bool {
    start.starts_with(b"WARC/1.") || start.starts_with(b"WARC/0.")
}

pub fn read(
    InputFile { path, reading: options, .. }: &InputFile,
    mut file: impl BufRead,
    out: &mut dyn RecordSink,
) -> Result<()> {
    let mut position = 0;
    for number in 1.. {
        let fail = |cause| Error::input(path, number, cause);
        let Some(WarcHeader { kind, uri, length, bytes }) = read_header(&mut file).map_err(fail)?
        else {
            break;
        };
        let block = read_block(&mut file, length).map_err(fail)?;
        let (start, place) = (position, TextPlace::Warc);
        position += bytes + length;
        match kind.as_str() {
            "conversion" => {
                let fallback = options.encoding()?;
                match block
                    .ok_or_else(|| too_long("the record"))
                    .and_then(|block| decode(block, fallback))
                {
                    Ok(text) => {
                        let shape = fields::shape_of(&text, options);
                        let plain = FoundRecord::new(number, start..position, &text, shape);
                        fields::push(FoundRecord { place, ..plain }, uri.as_deref(), out)?
                    }
                    Err(reason) => out.reject(number, &reason)?,
                }
            }
            "warcinfo" | "metadata" => {}
            _ => {
                let reason = format!(
                    "a WARC record of type {kind:?} holds no extracted text; give the WET file"
                );
                return Err(Error::input(path, number, reason));
            }
        }
    }
    Ok(())
}

/// Reads up to the blank line that ends the next header. `None` at the end of the file.
fn read_header(file: &mut impl BufRead) -> io::Result<Option<WarcHeader>> {
    let (mut file, mut lines) = (file.take(MAX_HEADER_BYTES), Vec::new());
    loop {
        let mut line = Vec::new();
        file.read_until(b'\n', &mut line)?;
        let is_blank = line.trim_ascii().is_empty();
        match line.last() {
            _ if file.limit() == 0 => return Err(io::Error::other("the WARC header is too long")),
            None if lines.is_empty() => return Ok(None),
            None => return Err(io::Error::other(CUT_SHORT)),
            Some(_) if is_blank && lines.is_empty() => {}
            Some(_) if is_blank => break,
            Some(_) if lines.is_empty() && !is_warc(&line) => {
                let reason =
                    "no WARC record starts here; the Content-Length of the one before may be wrong";
                return Err(io::Error::other(reason));
            }
            Some(_) => lines.push(String::from_utf8_lossy(&line).into_owned()),
        }
    }
    let field = |name: &str| {
        let mut fields = lines.iter().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    };
    let length = field("Content-Length").and_then(|length| length.parse().ok());
    Ok(Some(WarcHeader {
        kind: field("WARC-Type").unwrap_or_default().to_lowercase(),
        // WARC 1.0 allows angle brackets around a URI.
        uri: field("WARC-Target-URI")
            .map(|uri| uri.trim_matches(['<', '>']).into())
            .filter(|uri: &String| uri.len() <= fields::MAX_ID_BYTES),
        bytes: MAX_HEADER_BYTES - file.limit(),
        length: length.ok_or_else(|| io::Error::other("the WARC header has no Content-Length"))?,
    }))
}

/// Reads a block of `length` bytes. `None` if it is too long to keep.
fn read_block(file: &mut impl BufRead, length: u64) -> io::Result<Option<Vec<u8>>> {
    let (mut block, mut kept) = (file.take(length), Vec::new());
    block.by_ref().take(MAX_RECORD_BYTES as u64).read_to_end(&mut kept)?;
    let rest = io::copy(&mut block, &mut io::sink())?;
    if block.limit() > 0 {
        Err(io::Error::other(CUT_SHORT))
    } else {
        Ok((rest == 0).then_some(kept))
    }
}
