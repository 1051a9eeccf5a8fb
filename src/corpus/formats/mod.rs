//! A reader for each input format, and the choice among them. [`split`] opens a file, settles its
//! format, and has that format's `read` push each record into a `Chunker`. `fields` is what the
//! formats with named fields share. `archive` sends each member through the same steps.

mod archive;
mod csv;
mod csv_row;
mod fields;
mod json_array;
mod jsonl;
mod labelled;
mod parquet;
mod text;
mod treebank;
mod wet;
mod wikiextractor;

use std::io::{BufRead, BufReader, Read};

use super::chunk::Chunk;
use super::chunker::Chunker;
use super::input_file::InputFile;
use super::lines::LineReader;
use super::open::{BombGuard, decode_stream, open_raw, peek};
use super::options::{InputFormat, ReadOptions};
use super::skipped::SkipReason;
use crate::error::{Error, IoContext, Result};

/// The magic bytes of formats that would be misread as prose, and what to call each in the error.
const UNSUPPORTED_MAGIC: [(&[u8], &str); 3] =
    [(b"%PDF-", "a PDF"), (b"<?xml", "XML"), (b"7z\xbc\xaf", "a 7z archive")];

/// Passes the chunks of `source` to `emit`, in order. Each holds about `target_bytes` of text.
pub(super) fn split(
    source: &InputFile,
    target_bytes: usize,
    emit: &mut dyn FnMut(Chunk) -> Result<()>,
) -> Result<()> {
    let (mut out, guard) = (Chunker::new(&source.name, target_bytes, emit), &BombGuard::default());
    let stored = guard.stored(open_raw(&source.path)?);
    InputStream { file: source, depth: 0, guard }.read(Box::new(stored), &mut out)?;
    out.finish(&source.path)
}

/// A file or a member of an archive, while it is being read.
struct InputStream<'a> {
    /// For a member, the name is its own and the path is the archive's.
    file: &'a InputFile,
    /// The number of archives around it.
    depth: usize,
    guard: &'a BombGuard,
}

impl InputStream<'_> {
    fn read(&self, content: Box<dyn Read + '_>, out: &mut Chunker) -> Result<()> {
        let InputFile { path, reading: options, .. } = self.file;
        let (start, content) = peek(self.guard.decompress(content).at(path)?, 1 << 10).at(path)?;
        let Self { file, depth, guard } = *self;
        let read_content = &|file: &InputFile, content: &mut dyn Read, out: &mut Chunker| {
            InputStream { file, depth: depth + 1, guard }.read(Box::new(content), out)
        };
        let as_archive = archive::OpenArchive { file, depth, guard, read_content };
        if start.starts_with(b"version https://git-lfs.github.com/spec/") {
            return Err(Error::invalid(path, "this only points to a file; run `git lfs pull`"));
        } else if archive::is_tar(&start) {
            return archive::read_tar(&as_archive, BufReader::new(content), out);
        }
        let is_parquet =
            options.format == Some(InputFormat::Parquet) || start.starts_with(b"PAR1\x15");
        if is_parquet || archive::is_zip(&start) {
            return match (self.depth, is_parquet) {
                (0, _) if archive::is_zip(&start) => archive::read_zip(&as_archive, out),
                (0, _) => parquet::read(self.file, out),
                (_, true) => Err(Error::invalid(
                    path,
                    "Parquet cannot be streamed; unpack the archive first",
                )),
                (_, false) => Err(Error::invalid(
                    path,
                    "a zip cannot be streamed; unpack the outer archive first",
                )),
            };
        }
        // UTF-16 must be decoded before lines can be found; other encodings are tried line by line.
        let whole_file = options.encoding()?.filter(|encoding| !encoding.is_ascii_compatible());
        let (start, text) = peek(decode_stream(content, whole_file), 1 << 16).at(path)?;
        let unsupported = UNSUPPORTED_MAGIC.iter().find(|(magic, _)| start.starts_with(magic));
        let is_binary =
            options.format.is_none() && start.iter().take(1 << 10).any(|&byte| byte == 0);
        if self.depth > 0 && (unsupported.is_some() || is_binary) {
            out.skip_member(SkipReason::NotText);
            return Ok(());
        } else if let Some((_, what)) = unsupported {
            return Err(Error::invalid(path, format!("this is {what}; give its text instead")));
        }
        self.read_text(&start, text, out)
    }

    fn read_text(&self, start: &[u8], text: impl BufRead, out: &mut Chunker) -> Result<()> {
        let InputFile { path, reading: options, .. } = self.file;
        let fallback = options.encoding()?.filter(|encoding| encoding.is_ascii_compatible());
        let is_array = match options.format {
            Some(format) => {
                format == InputFormat::Jsonl && start.trim_ascii_start().starts_with(b"[")
            }
            None => json_array::holds_objects(start),
        };
        if is_array {
            let elements = BufReader::new(json_array::ElementLines::new(text));
            return jsonl::read(
                &mut LineReader::new(path, elements, b'\n', fallback),
                options,
                out,
            );
        } else if options.format.is_none() && wet::is_warc(start) {
            return wet::read(self.file, text, out);
        }
        let terminator =
            if start.contains(&b'\r') && !start.contains(&b'\n') { b'\r' } else { b'\n' };
        let mut lines = LineReader::new(path, text, terminator, fallback);
        let layout = options.layout;
        match options.format.map_or_else(|| detect_format(&mut lines, options), Ok)? {
            InputFormat::Conllu => treebank::read(&mut lines, out),
            InputFormat::Jsonl => jsonl::read(&mut lines, options, out),
            InputFormat::Csv => csv::read(&mut lines, options, out),
            InputFormat::Leipzig => labelled::read(&mut lines, labelled::split_number, layout, out),
            InputFormat::Fasttext => {
                labelled::read(&mut lines, labelled::split_fasttext, layout, out)
            }
            InputFormat::Wikiextractor => wikiextractor::read(&mut lines, layout, out),
            InputFormat::Text | InputFormat::Parquet => text::read(&mut lines, layout, out),
        }
    }
}

/// Finds the format from the first lines, for a file whose name does not tell.
fn detect_format(lines: &mut LineReader, options: &ReadOptions) -> Result<InputFormat> {
    let start = lines.peek(20)?;
    let texts = start.iter().filter_map(|line| line.text.as_deref().ok()).map(str::trim);
    let texts: Vec<_> = texts.filter(|text| !text.is_empty() && !text.starts_with('#')).collect();
    let numbered: Vec<_> =
        texts.iter().filter(|text| labelled::split_number(text).is_ok()).collect();
    Ok(match texts.first().copied().unwrap_or_default() {
        text if text.starts_with(['{', '['])
            && text.trim_start_matches(['{', '[', ' ']).starts_with('"')
            && text.contains("\":") =>
        {
            InputFormat::Jsonl
        }
        text if wikiextractor::starts_article(text) => InputFormat::Wikiextractor,
        text if labelled::has_fasttext_label(text) => InputFormat::Fasttext,
        text if text.starts_with('1') && text.split('\t').count() == 10 => InputFormat::Conllu,
        text if options.header == Some(false) || csv::is_header(text, options) => InputFormat::Csv,
        // A book may number its contents in the same way, but not nine lines in ten.
        _ if !numbered.is_empty() && 10 * numbered.len() >= 9 * texts.len() => {
            if numbered[0].split('\t').count() == 2 {
                InputFormat::Leipzig
            } else {
                InputFormat::Csv
            }
        }
        _ => InputFormat::Text,
    })
}
