//! Reads a file as numbered lines of UTF-8, for the readers of all formats but Parquet. A line that
//! is not text, or is too long, comes back with the reason, so that it can be rejected alone.
//!
//! Lines are decoded here because `encoding_rs_io` can neither reject one line nor apply
//! `--encoding` to only the lines that are not UTF-8.

use std::io::{BufRead, Read};
use std::path::Path;

use encoding_rs::Encoding;

use crate::error::{Error, Result};

/// The size of the longest line, field or CoNLL-U sentence. A longer one is rejected.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// How many more times [`MAX_RECORD_BYTES`] are skipped in search of a long line's end, before the
/// whole file fails.
const MAX_SKIPS: usize = 15;

/// A rejected record: its line in the input file, and why it cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub struct BadRecord {
    pub line: u64,
    pub reason: String,
}

/// The reason for rejecting something over [`MAX_RECORD_BYTES`].
pub fn too_long(what: &str) -> String {
    format!("{what} is longer than {} MiB", MAX_RECORD_BYTES >> 20)
}

#[derive(Clone)]
pub struct NumberedLine {
    /// The line's number, from 1.
    pub number: u64,
    /// The text without the line ending, or the reason why the line is not text.
    pub text: Result<String, String>,
    /// The byte of the file at which the line starts.
    pub start: u64,
    /// The ending of the line before this one.
    pub break_before: &'static str,
}

/// A reader of lines that can look ahead and push lines back.
pub struct LineReader<'a> {
    pub path: &'a Path,
    reader: Box<dyn BufRead + 'a>,
    /// The byte that ends a line: a line feed, or a carriage return in a file that has no line
    /// feed.
    terminator: u8,
    /// The encoding to try on a line that is not UTF-8.
    fallback: Option<&'static Encoding>,
    /// The number of the last line taken from `reader`.
    number: u64,
    /// The byte after that line, and its ending.
    end: (u64, &'static str),
    /// Lines to be read again, the next one last.
    pushed_back: Vec<NumberedLine>,
}

impl<'a> LineReader<'a> {
    pub fn new(
        path: &'a Path,
        reader: impl BufRead + 'a,
        terminator: u8,
        fallback: Option<&'static Encoding>,
    ) -> Self {
        Self {
            path,
            reader: Box::new(reader),
            terminator,
            fallback,
            number: 0,
            end: (0, ""),
            pushed_back: Vec::new(),
        }
    }

    /// The next line, or `None` at the end of the file.
    pub fn read(&mut self) -> Result<Option<NumberedLine>> {
        if let Some(line) = self.pushed_back.pop() {
            return Ok(Some(line));
        }
        self.number += 1;
        let (path, number, (start, break_before)) = (self.path, self.number, self.end);
        let line = |text| Ok(Some(NumberedLine { number, text, start, break_before }));
        for skips in 0..=MAX_SKIPS {
            let mut bytes = Vec::new();
            let mut part = self.reader.by_ref().take(MAX_RECORD_BYTES as u64);
            part.read_until(self.terminator, &mut bytes)
                .map_err(|cause| Error::input(path, number, cause))?;
            let is_complete = bytes.len() < MAX_RECORD_BYTES || bytes.ends_with(&[self.terminator]);
            let ending =
                ["\r\n", "\n", "\r"].into_iter().find(|end| bytes.ends_with(end.as_bytes()));
            self.end = (self.end.0 + bytes.len() as u64, ending.unwrap_or_default());
            match skips {
                0 if bytes.is_empty() => return Ok(None),
                0 if is_complete => return line(decode(bytes, self.fallback)),
                _ if is_complete => return line(Err(too_long("the line"))),
                _ => {}
            }
        }
        let size = ((MAX_SKIPS + 1) * MAX_RECORD_BYTES) >> 20;
        Err(Error::input(path, number, format!("the line does not end within {size} MiB")))
    }

    /// The byte of the file at which the next line starts.
    pub fn position(&self) -> u64 {
        self.pushed_back.last().map_or(self.end.0, |line| line.start)
    }

    /// Pushes back `lines`, given in the order of the file, so that they are read next.
    pub fn put_back(&mut self, lines: impl DoubleEndedIterator<Item = NumberedLine>) {
        self.pushed_back.extend(lines.rev());
    }

    /// The next `count` lines, or fewer if they are long, without consuming them.
    pub fn peek(&mut self, count: usize) -> Result<Vec<NumberedLine>> {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while lines.len() < count
            && bytes < MAX_RECORD_BYTES
            && let Some(line) = self.read()?
        {
            bytes += line.text.as_ref().map_or(0, String::len);
            lines.push(line);
        }
        self.put_back(lines.iter().cloned());
        Ok(lines)
    }
}

/// Decodes a line or a field as UTF-8, or else in the `fallback` encoding, and trims its line
/// ending. The error is the reason for rejecting it.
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
    // Files that were concatenated each bring their own byte-order mark.
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

/// Rejects text with a carriage return in it. In prose a stray one is just a space, but where a
/// line is a record it would hide the next record.
pub fn refuse_carriage_return(line: u64, text: &str) -> Result<(), BadRecord> {
    let reason = "holds a bare carriage return; lines must end in LF or CRLF";
    if text.contains('\r') { Err(BadRecord { line, reason: reason.into() }) } else { Ok(()) }
}
