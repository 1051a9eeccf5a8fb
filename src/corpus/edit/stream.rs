//! Edits the records of a file of text. The format's reader runs as usual, while a copy of the bytes
//! that it consumes is kept. What lies between records, such as a header, is written out from that
//! copy as it is.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, BufReader, Read, Write};
use std::ops::Range;
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::editor::{BATCH_BYTES, EditableText, TextEditor};
use super::span_labels::span_fields;
use super::stored_text::StoredText;
use crate::corpus::formats::{TextStream, read_text};
use crate::corpus::input_file::InputFile;
use crate::corpus::records::{FoundRecord, RecordSink, TextPlace, TextShape};
use crate::error::{IoContext, Result};

/// Where an edited file goes.
pub struct EditedOutput<'a> {
    pub bytes: &'a mut (dyn Write + Send),
    /// For errors.
    pub path: &'a Path,
}

/// `source` is what the list of changes calls the file.
pub fn edit_text(
    (file, source): (&InputFile, &str),
    TextStream { text, start, encoding, has_bom }: TextStream,
    editor: &mut dyn TextEditor,
    out: EditedOutput,
) -> Result<()> {
    let consumed = RefCell::new(VecDeque::new());
    let mut sink = EditingSink {
        source,
        consumed: &consumed,
        position: 0,
        fallback: file.reading.encoding()?.filter(|encoding| encoding.is_ascii_compatible()),
        encoding,
        line_ending: b"\n",
        batch: Vec::new(),
        texts: Vec::new(),
        batch_bytes: 0,
        editor,
        out,
    };
    sink.write(if has_bom { "\u{feff}".as_bytes() } else { b"" })?;
    let mut reader = BufReader::new(CopyingReader { inner: text, copy: &consumed });
    read_text(file, &start, &mut reader, &mut sink)?;
    io::copy(&mut reader, &mut io::sink()).at(&file.path)?;
    sink.flush()?;
    sink.write(&Vec::from(consumed.take()))
}

struct CopyingReader<'a, R> {
    inner: R,
    copy: &'a RefCell<VecDeque<u8>>,
}

impl<R: Read> Read for CopyingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.copy.borrow_mut().extend(&buffer[..length]);
        Ok(length)
    }
}

/// A record that waits for the editor.
struct PendingRecord {
    /// The bytes since the last record, and then this one's.
    bytes: Vec<u8>,
    own: Range<usize>,
    /// What goes between two copies.
    separator: Vec<u8>,
    stored: StoredText,
}

struct EditingSink<'a, 'o> {
    source: &'a str,
    /// The bytes of the file from `position` on that the reader has consumed.
    consumed: &'a RefCell<VecDeque<u8>>,
    position: u64,
    fallback: Option<&'static Encoding>,
    /// The encoding from which the whole file was converted, if it was.
    encoding: Option<&'static Encoding>,
    /// The latest line ending, for a last line that has none.
    line_ending: &'static [u8],
    batch: Vec<PendingRecord>,
    texts: Vec<EditableText>,
    batch_bytes: usize,
    editor: &'a mut dyn TextEditor,
    out: EditedOutput<'o>,
}

impl EditingSink<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let in_utf16 = |order: fn(u16) -> [u8; 2]| -> Vec<u8> {
            String::from_utf8_lossy(bytes).encode_utf16().flat_map(order).collect()
        };
        let written = match self.encoding {
            Some(encoding) if encoding == UTF_16LE => &in_utf16(u16::to_le_bytes),
            Some(encoding) if encoding == UTF_16BE => &in_utf16(u16::to_be_bytes),
            _ => bytes,
        };
        self.out.bytes.write_all(written).at(self.out.path)
    }

    fn flush(&mut self) -> Result<()> {
        let (batch, texts) = (std::mem::take(&mut self.batch), std::mem::take(&mut self.texts));
        self.batch_bytes = 0;
        for ((record, text), copies) in batch.iter().zip(&texts).zip(self.editor.edit(&texts)?) {
            let PendingRecord { bytes, own, separator, stored } = record;
            let copies = copies.iter().map(|replacements| match replacements.is_empty() {
                true => bytes[own.clone()].to_vec(),
                false => stored.with(text, replacements),
            });
            let copies = copies.collect::<Vec<_>>().join(&separator[..]);
            self.write(&[&bytes[..own.start], &copies, &bytes[own.end..]].concat())?;
        }
        Ok(())
    }

    /// The part of a record's `bytes` that each copy repeats, and what goes between two copies.
    fn layout(&mut self, found: &FoundRecord, bytes: &[u8]) -> (Range<usize>, Vec<u8>) {
        let ending = [&b"\r\n"[..], b"\n", b"\r"].into_iter().find(|end| bytes.ends_with(end));
        self.line_ending = ending.unwrap_or(self.line_ending);
        let line = 0..bytes.len() - ending.map_or(0, <[u8]>::len);
        match (found.place, found.shape) {
            (TextPlace::Json { is_in_array: true, .. }, _) => {
                let start = memchr::memchr(b'{', bytes).unwrap_or(0);
                (start..memchr::memrchr(b'}', bytes).map_or(start, |end| end + 1), b",\n".into())
            }
            (TextPlace::Warc, _) => {
                (bytes.len() - bytes.trim_ascii_start().len()..bytes.len(), b"\r\n\r\n".into())
            }
            (_, TextShape::Field(_)) => (line, self.line_ending.into()),
            (_, TextShape::WrappedLines | TextShape::Conllu) => (line, self.line_ending.repeat(2)),
        }
    }
}

impl RecordSink for EditingSink<'_, '_> {
    fn push(&mut self, found: FoundRecord) -> Result<()> {
        let [start, end] = [found.bytes.start, found.bytes.end].map(|at| at - self.position);
        let (start, end) = (start as usize, end as usize);
        let bytes: Vec<_> = self.consumed.borrow().range(..end).copied().collect();
        let (own, separator) = self.layout(&found, &bytes[start..]);
        let own = start + own.start..start + own.end;
        let mut text = EditableText::new(self.source, found.line, found.text, found.shape);
        text.name = found.name.map(|name| name.text().into());
        let fields = span_fields(self.editor.span_fields());
        let record = (&found, &bytes[own.clone()]);
        let stored = match StoredText::locate(record, self.fallback, &fields, &mut text) {
            Ok(stored) => stored,
            Err(reason) => return self.reject(found.line, &reason),
        };
        self.consumed.borrow_mut().drain(..end);
        self.position = found.bytes.end;
        self.batch_bytes += end;
        self.batch.push(PendingRecord { bytes, own, separator, stored });
        self.texts.push(text);
        if self.batch_bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    /// The record's bytes go out with those that lie between two records.
    fn reject(&mut self, line: u64, reason: &str) -> Result<()> {
        self.editor.pass(self.source, line, reason)
    }
}
