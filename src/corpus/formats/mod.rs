//! A reader for each input format, and the choice among them. [`split`] opens a file, settles its
//! format, and has that format's `read` push each record into a `Chunker`. `fields` is what the
//! formats with named fields share.

mod csv;
mod fields;
mod jsonl;
mod parquet;
mod text;
mod treebank;

use super::chunk::{Chunk, Chunker};
use super::input_file::InputFile;
use super::lines::LineReader;
use super::open::{open, peek};
use super::options::{InputFormat, ReadOptions};
use crate::error::{Error, IoContext, Result};

/// The magic bytes of formats that would be misread as prose, and what to call each in the error.
const UNSUPPORTED_MAGIC: [(&[u8], &str); 4] = [
    (b"PK\x03\x04", "a zip archive or an Office file"),
    (b"%PDF-", "a PDF"),
    (b"<?xml", "XML"),
    (b"7z\xbc\xaf", "a 7z archive"),
];

/// Passes the chunks of `source` to `emit`, in order. Each holds about `target_bytes` of text.
pub(super) fn split(
    source: &InputFile,
    target_bytes: usize,
    emit: &mut dyn FnMut(Chunk) -> Result<()>,
) -> Result<()> {
    let InputFile { name, path, reading: options, .. } = source;
    let out = &mut Chunker {
        chunk: Chunk { source: name.clone(), ..Chunk::default() },
        target_bytes,
        emit,
    };
    let encoding = options.encoding()?;
    // UTF-16 must be decoded before lines can be found; other encodings are tried line by line.
    let whole_file = encoding.filter(|encoding| !encoding.is_ascii_compatible());
    let (start, reader) = peek(open(path, whole_file)?, 1 << 16).at(path)?;
    if let Some((_, what)) = UNSUPPORTED_MAGIC.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(Error::invalid(path, format!("this is {what}; give its text instead")));
    }
    if options.format == Some(InputFormat::Parquet) || start.starts_with(b"PAR1\x15") {
        parquet::read(source, out)?;
    } else {
        let fallback = encoding.filter(|encoding| encoding.is_ascii_compatible());
        let terminator =
            if start.contains(&b'\r') && !start.contains(&b'\n') { b'\r' } else { b'\n' };
        read_lines(&mut LineReader::new(path, reader, terminator, fallback), options, out)?;
    }
    out.flush()
}

fn read_lines(lines: &mut LineReader, options: &ReadOptions, out: &mut Chunker) -> Result<()> {
    match options.format.map_or_else(|| detect_format(lines, options), Ok)? {
        InputFormat::Conllu => treebank::read(lines, out),
        InputFormat::Jsonl => jsonl::read(lines, options, out),
        InputFormat::Csv => csv::read(lines, options, out),
        InputFormat::Text | InputFormat::Parquet => text::read(lines, options.layout, out),
    }
}

/// Guesses the format from the first lines, for a file whose name does not tell.
fn detect_format(lines: &mut LineReader, options: &ReadOptions) -> Result<InputFormat> {
    let start = lines.peek(20)?;
    let texts = start.iter().filter_map(|line| line.text.as_deref().ok());
    let first = texts.map(str::trim).find(|text| !text.is_empty() && !text.starts_with('#'));
    Ok(match first.unwrap_or_default() {
        text if text.starts_with(['{', '['])
            && text.trim_start_matches(['{', '[', ' ']).starts_with('"')
            && text.contains("\":") =>
        {
            InputFormat::Jsonl
        }
        text if csv::is_header(text, options) => InputFormat::Csv,
        text if text.starts_with('1') && text.split('\t').count() == 10 => InputFormat::Conllu,
        _ => InputFormat::Text,
    })
}
