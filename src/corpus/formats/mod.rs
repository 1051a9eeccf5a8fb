//! A reader for each input format, and the choice among them.

mod csv;
mod fields;
mod jsonl;
mod parquet;
mod text;
mod treebank;

use super::chunk::{Chunk, Chunker};
use super::lines::Lines;
use super::open::{open, peek};
use super::reading::{InputFormat, ReadOptions};
use super::source::InputFile;
use crate::error::{Error, IoContext, Result};

/// What would be misread as prose, by the bytes with which it starts.
const FOREIGN: [(&[u8], &str); 4] = [
    (b"PK\x03\x04", "a zip archive or an Office file"),
    (b"%PDF-", "a PDF"),
    (b"<?xml", "XML"),
    (b"7z\xbc\xaf", "a 7z archive"),
];

/// Passes the chunks of `source` to `emit`, in order. Each holds about `prose_bytes`.
pub(super) fn split(
    source: &InputFile,
    prose_bytes: usize,
    emit: &mut dyn FnMut(Chunk) -> Result<()>,
) -> Result<()> {
    let InputFile { name, path, reading, .. } = source;
    let out = &mut Chunker {
        chunk: Chunk { source: name.clone(), ..Chunk::default() },
        prose_bytes,
        emit,
    };
    let encoding = reading.encoding()?;
    let wide = encoding.filter(|encoding| !encoding.is_ascii_compatible());
    let (start, reader) = peek(open(path, wide)?, 1 << 16).at(path)?;
    if let Some((_, what)) = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(Error::invalid(path, format!("this is {what}; give its text instead")));
    }
    if reading.format == Some(InputFormat::Parquet) || start.starts_with(b"PAR1\x15") {
        parquet::read(source, out)?;
    } else {
        let fallback = encoding.filter(|encoding| encoding.is_ascii_compatible());
        let end = if start.contains(&b'\r') && !start.contains(&b'\n') { b'\r' } else { b'\n' };
        read_lines(&mut Lines::new(path, reader, end, fallback), reading, out)?;
    }
    out.flush()
}

fn read_lines(lines: &mut Lines, reading: &ReadOptions, out: &mut Chunker) -> Result<()> {
    match reading.format.map_or_else(|| recognise(lines, reading), Ok)? {
        InputFormat::Conllu => treebank::read(lines, out),
        InputFormat::Jsonl => jsonl::read(lines, reading, out),
        InputFormat::Csv => csv::read(lines, reading, out),
        InputFormat::Text | InputFormat::Parquet => text::read(lines, reading.layout, out),
    }
}

/// The format of a file whose name does not tell.
fn recognise(lines: &mut Lines, reading: &ReadOptions) -> Result<InputFormat> {
    let start = lines.peek(20)?;
    let texts = start.iter().filter_map(|line| line.1.as_deref().ok());
    let first = texts.map(str::trim).find(|text| !text.is_empty() && !text.starts_with('#'));
    Ok(match first.unwrap_or_default() {
        text if text.starts_with(['{', '['])
            && text.trim_start_matches(['{', '[', ' ']).starts_with('"')
            && text.contains("\":") =>
        {
            InputFormat::Jsonl
        }
        text if csv::is_header(text, reading) => InputFormat::Csv,
        text if text.starts_with('1') && text.split('\t').count() == 10 => InputFormat::Conllu,
        _ => InputFormat::Text,
    })
}
