//! The numbered lines of a file, each either text or the reason why it is not.

use std::io::{BufRead, Read};
use std::path::Path;

use encoding_rs::Encoding;

use crate::error::{Error, Result};

/// The longest line, field or sentence of CoNLL-U. A longer one is set aside.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// A line may go on for so many times that before the file is given up.
const MOST_SKIPS: usize = 15;

/// Why a record cannot be used, and on which line of the source.
#[derive(Clone, Debug, PartialEq)]
pub struct BadRecord {
    pub line: u64,
    pub reason: String,
}

pub fn too_long(what: &str) -> String {
    format!("{what} is longer than {} MiB", MAX_RECORD_BYTES >> 20)
}

/// Its number from 1, and its text without the line's end.
pub type Line = (u64, Result<String, String>);

pub struct Lines<'a> {
    pub path: &'a Path,
    reader: Box<dyn BufRead + 'a>,
    /// A line feed, or a carriage return in a file that has none.
    end: u8,
    /// For a line that is not UTF-8.
    fallback: Option<&'static Encoding>,
    number: u64,
    /// Lines to be read again, the next one last.
    returned: Vec<Line>,
}

impl<'a> Lines<'a> {
    pub fn new(
        path: &'a Path,
        reader: impl BufRead + 'a,
        end: u8,
        fallback: Option<&'static Encoding>,
    ) -> Self {
        Self { path, reader: Box::new(reader), end, fallback, number: 0, returned: Vec::new() }
    }

    pub fn read(&mut self) -> Result<Option<Line>> {
        if let Some(line) = self.returned.pop() {
            return Ok(Some(line));
        }
        self.number += 1;
        let (path, number) = (self.path, self.number);
        for skips in 0..=MOST_SKIPS {
            let (mut bytes, mut part) =
                (Vec::new(), self.reader.by_ref().take(MAX_RECORD_BYTES as u64));
            part.read_until(self.end, &mut bytes)
                .map_err(|cause| Error::input(path, number, cause))?;
            let is_over = bytes.len() < MAX_RECORD_BYTES || bytes.ends_with(&[self.end]);
            match skips {
                0 if bytes.is_empty() => return Ok(None),
                0 if is_over => return Ok(Some((number, decode(bytes, self.fallback)))),
                _ if is_over => return Ok(Some((number, Err(too_long("the line"))))),
                _ => {}
            }
        }
        let size = ((MOST_SKIPS + 1) * MAX_RECORD_BYTES) >> 20;
        Err(Error::input(path, number, format!("the line does not end within {size} MiB")))
    }

    /// Has `lines`, which are in their order, read again.
    pub fn put_back(&mut self, lines: impl DoubleEndedIterator<Item = Line>) {
        self.returned.extend(lines.rev());
    }

    /// The first `count` lines, or fewer if they are long, which stay unread.
    pub fn peek(&mut self, count: usize) -> Result<Vec<Line>> {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while lines.len() < count
            && bytes < MAX_RECORD_BYTES
            && let Some(line) = self.read()?
        {
            bytes += line.1.as_ref().map_or(0, String::len);
            lines.push(line);
        }
        self.put_back(lines.iter().cloned());
        Ok(lines)
    }
}

pub fn decode(bytes: Vec<u8>, fallback: Option<&'static Encoding>) -> Result<String, String> {
    if memchr::memchr(0, &bytes).is_some() {
        return Err("holds a NUL byte: binary data, or UTF-16 without a byte-order mark, which --encoding utf-16le reads".into());
    }
    let mut text = String::from_utf8(bytes).or_else(|error| {
        let (bytes, at) = (error.as_bytes(), error.utf8_error().valid_up_to());
        let decoded = fallback
            .and_then(|other| other.decode_without_bom_handling_and_without_replacement(bytes));
        decoded.map(String::from).ok_or_else(|| {
            let advice = "name the file's encoding, as in --encoding windows-1252";
            format!("byte {} (0x{:02X}) is not UTF-8; {advice}", at + 1, bytes[at])
        })
    })?;
    text.truncate(text.trim_end_matches(['\n', '\r']).len());
    // Files that were joined each bring their own mark.
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

/// In prose a stray carriage return is a space, but where a line is a record it would hide the next.
pub fn refuse_carriage_return(line: u64, text: &str) -> Result<(), BadRecord> {
    let reason = "holds a bare carriage return; lines must end in LF or CRLF";
    if text.contains('\r') { Err(BadRecord { line, reason: reason.into() }) } else { Ok(()) }
}
