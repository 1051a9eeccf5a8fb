//! Cuts a file into chunks at record boundaries, and reads a chunk's records.
//!
//! The cuts depend on the file's bytes alone, and a chunk carries what it needs from the text
//! before it, so chunks can be read in any order and on any machine.

use std::io::{self, BufRead};

use memchr::{memchr, memchr2};
use serde::{Deserialize, Serialize};

use super::conllu::{self, Fault};
use super::source::{self, InputFormat, Source};
use crate::error::{Error, Result};
use crate::text::{Sentence, stable_id};

/// The longest line of text, or sentence of CoNLL-U.
const MAX_RECORD_BYTES: usize = 16 << 20;

/// Where a chunk stands in its source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub source: String,
    pub format: InputFormat,
    pub first_line: u64,
    /// The line on which the document that is open at `first_line` began.
    pub document_line: u64,
}

pub struct Chunk {
    pub origin: Origin,
    /// Whole lines, each ending in a line feed.
    pub bytes: Vec<u8>,
}

pub enum Record<'a> {
    /// A line of plain text, still to be annotated.
    Paragraph {
        line: u64,
        document_id: i64,
        text: &'a str,
    },
    Annotated(Sentence),
    Rejected(Fault),
}

/// Passes the chunks of `source` to `emit`, in order.
pub fn split(
    source: &Source,
    chunk_bytes: usize,
    mut emit: impl FnMut(Chunk) -> Result<()>,
) -> Result<()> {
    let mut reader = source::open(&source.path)?;
    let origin = |first_line, document_line| Origin {
        source: source.name.clone(),
        format: source.format,
        first_line,
        document_line,
    };
    let mut chunk = Chunk { origin: origin(1, 1), bytes: Vec::new() };
    let (mut document_line, mut block_line) = (1, 1);
    for line in 1.. {
        let start = chunk.bytes.len();
        let fail = |reason: &dyn std::fmt::Display| Error::input(&source.path, line, reason);
        read_line(&mut reader, &mut chunk.bytes).map_err(|cause| fail(&cause))?;
        if chunk.bytes.len() == start {
            break;
        }
        if chunk.bytes.len() > start.min(chunk_bytes) + MAX_RECORD_BYTES {
            return Err(fail(&format!("a record is longer than {} MiB", MAX_RECORD_BYTES >> 20)));
        }
        if chunk.bytes.last() != Some(&b'\n') {
            chunk.bytes.push(b'\n');
        }
        let content = &chunk.bytes[start..];
        let blank = content.trim_ascii().is_empty();
        if blank {
            block_line = line + 1;
        }
        let (new_document, record_ends) = match source.format {
            InputFormat::Text => (blank, true),
            InputFormat::Conllu => (conllu::starts_document(content), blank),
        };
        if new_document {
            document_line = block_line;
        }
        if record_ends && chunk.bytes.len() >= chunk_bytes {
            let next = Chunk { origin: origin(line + 1, document_line), bytes: Vec::new() };
            emit(std::mem::replace(&mut chunk, next))?;
        }
    }
    if chunk.bytes.is_empty() { Ok(()) } else { emit(chunk) }
}

/// Appends a line to `bytes`, or stops once it is too long.
fn read_line(reader: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<()> {
    let limit = bytes.len() + MAX_RECORD_BYTES;
    loop {
        let buffer = reader.fill_buf()?;
        let end = memchr(b'\n', buffer);
        let length = end.map_or(buffer.len(), |at| at + 1);
        bytes.extend_from_slice(&buffer[..length]);
        reader.consume(length);
        if end.is_some() || length == 0 || bytes.len() > limit {
            return Ok(());
        }
    }
}

/// Passes the chunks of `sources` to `emit`, `size` at a time, for as many threads to work on.
pub fn split_in_groups(
    sources: &[Source],
    size: usize,
    mut emit: impl FnMut(Vec<Chunk>) -> Result<()>,
) -> Result<()> {
    let mut waiting = Vec::new();
    for source in sources {
        split(source, source.format.chunk_bytes(), |chunk| {
            waiting.push(chunk);
            if waiting.len() < size { Ok(()) } else { emit(std::mem::take(&mut waiting)) }
        })?;
    }
    emit(waiting)
}

impl Origin {
    pub fn sentence_id(&self, line: u64, byte_in_line: usize) -> i64 {
        stable_id(self.source.as_bytes(), [line, byte_in_line as u64])
    }

    pub fn document_id(&self, line: u64) -> i64 {
        stable_id(self.source.as_bytes(), [line, u64::MAX])
    }
}

impl Chunk {
    pub fn records<'a>(&'a self) -> impl Iterator<Item = Record<'a>> {
        let origin = &self.origin;
        let mut rest = self.bytes.as_slice();
        let lines = std::iter::from_fn(move || rest.split_off(..=memchr(b'\n', rest)?));
        // Checking a clean chunk at once is much quicker than checking each of its lines.
        let clean =
            str::from_utf8(&self.bytes).ok().filter(|_| memchr2(0, b'\r', &self.bytes).is_none());
        let decode = move |line, bytes: &'a [u8]| match clean {
            Some(text) => {
                Ok(&text[bytes.as_ptr().addr() - text.as_ptr().addr()..][..bytes.len() - 1])
            }
            None => decode(line, bytes),
        };
        let mut lines = (origin.first_line..).zip(lines).peekable();
        let is_blank = |(_, bytes): &(u64, &[u8])| bytes.trim_ascii().is_empty();
        let (mut document_line, mut block) = (origin.document_line, Vec::new());
        std::iter::from_fn(move || {
            loop {
                let first @ (line, bytes) = lines.next()?;
                let record = match origin.format {
                    InputFormat::Text if is_blank(&first) => {
                        document_line = line + 1;
                        continue;
                    }
                    InputFormat::Text => {
                        let document_id = origin.document_id(document_line);
                        decode(line, bytes)
                            .map(|text| Some(Record::Paragraph { line, document_id, text }))
                    }
                    InputFormat::Conllu if is_blank(&first) => continue,
                    InputFormat::Conllu => {
                        block.clear();
                        block.push(first);
                        block.extend(std::iter::from_fn(|| lines.next_if(|next| !is_blank(next))));
                        if block.iter().any(|(_, bytes)| conllu::starts_document(bytes)) {
                            document_line = line;
                        }
                        let (id, document_id) =
                            (origin.sentence_id(line, 0), origin.document_id(document_line));
                        let decoded: Result<Vec<_>, _> = block
                            .iter()
                            .map(|&(line, bytes)| Ok((line, decode(line, bytes)?)))
                            .collect();
                        let parsed = decoded.and_then(|lines| {
                            let mut doubtful = lines.iter().take_while(|_| clean.is_none());
                            doubtful
                                .try_for_each(|&(line, text)| refuse_carriage_return(line, text))?;
                            conllu::parse_block(&lines)
                        });
                        parsed.map(|sentence| {
                            Some(Record::Annotated(Sentence { id, document_id, ..sentence? }))
                        })
                    }
                };
                if let Some(record) = record.unwrap_or_else(|fault| Some(Record::Rejected(fault))) {
                    return Some(record);
                }
            }
        })
    }
}

/// In prose a stray carriage return is a space, but where a line is a record it would hide the next.
pub fn refuse_carriage_return(line: u64, text: &str) -> Result<(), Fault> {
    let reason = "holds a bare carriage return; lines must end in LF or CRLF";
    if text.contains('\r') { Err(Fault { line, reason: reason.into() }) } else { Ok(()) }
}

fn decode(line: u64, bytes: &[u8]) -> Result<&str, Fault> {
    let reason = match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => return Ok(text.trim_end_matches(['\n', '\r'])),
        Ok(_) => "holds a NUL byte: binary data, or UTF-16 without a byte-order mark".to_owned(),
        Err(error) => format!(
            "byte {} (0x{:02X}) is not UTF-8; convert the file, for instance with \
             `iconv -f windows-1252 -t utf-8`",
            error.valid_up_to() + 1,
            bytes[error.valid_up_to()]
        ),
    };
    Err(Fault { line, reason })
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    fn read(name: &str, content: &[u8], chunk_bytes: usize) -> Result<Vec<(u64, i64, String)>> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        let mut seen = Vec::new();
        split(&Source::new(name.into(), path)?, chunk_bytes, |chunk| {
            seen.extend(chunk.records().map(|record| match record {
                Record::Paragraph { line, document_id, text } => (line, document_id, text.into()),
                Record::Annotated(sentence) => (sentence.line, sentence.document_id, sentence.text),
                Record::Rejected(fault) => (fault.line, -1, fault.reason),
            }));
            Ok(())
        })?;
        Ok(seen)
    }

    #[test]
    fn records_do_not_depend_on_the_cuts() {
        let word = |form| format!("1\t{form}\t_\tX\tX\t_\t0\troot\t_\t_\n");
        let [a, b, c, d] = ["a", "b", "c", "d"].map(word);
        let treebank = format!("{a}\n{b}\n\n# note\n# newdoc\n{c}\n{d}");
        for (name, content) in [("x.txt", "a\nb\n\n \nc\r\nd"), ("x.conllu", &treebank)] {
            let whole = read(name, content.as_bytes(), 1 << 20).unwrap();
            let texts: Vec<_> = whole.iter().map(|record| record.2.as_str()).collect();
            assert_eq!(texts, ["a", "b", "c", "d"]);
            let same_document: Vec<_> =
                whole.windows(2).map(|pair| pair[0].1 == pair[1].1).collect();
            assert_eq!(same_document, [true, false, true]);
            for size in 1..content.len() {
                assert_eq!(read(name, content.as_bytes(), size).unwrap(), whole, "size {size}");
            }
        }
    }

    #[test]
    fn a_bad_line_is_set_aside_alone() {
        let records = read("x.txt", b"one\ncaf\xe9\nthree\n", 1 << 20).unwrap();
        assert!(records[1].2.starts_with("byte 4 (0xE9) is not UTF-8"));
        assert_eq!((records[1].0, records[2].2.as_str()), (2, "three"));
    }

    #[test]
    fn a_treebank_with_bare_carriage_returns_is_not_one_long_comment() {
        let records =
            read("x.conllu", b"# text = a\r1\ta\t_\tX\tX\t_\t0\troot\t_\t_\r", 1 << 20).unwrap();
        assert!(records[0].2.starts_with("holds a bare carriage return"));
    }

    #[test]
    fn a_truncated_archive_is_an_error() {
        let text = "Some words on a line.\n".repeat(50);
        let mut gzip = Vec::new();
        flate2::read::GzEncoder::new(text.as_bytes(), <_>::default())
            .read_to_end(&mut gzip)
            .unwrap();
        for archive in [gzip, zstd::encode_all(text.as_bytes(), 1).unwrap()] {
            assert_eq!(read("x", &archive, 1 << 20).unwrap().len(), 50);
            assert!(read("x", &archive[..archive.len() - 3], 1 << 20).is_err());
        }
    }
}
