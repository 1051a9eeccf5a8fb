//! A reader for each input format, and the choice among them. [`InputStream::identify`] undoes
//! any compression and tells archives, Parquet and text apart. [`read_text`] settles a text's format
//! and has that format's `read` push each record into a sink. `fields` is what the formats with
//! named fields share. [`split`] does all that for a run, and for each member of an archive.

pub(super) mod archive;
mod csv;
pub(super) mod csv_row;
pub(super) mod fields;
mod json_array;
mod jsonl;
pub(super) mod labelled;
pub(super) mod parquet;
mod text;
mod treebank;
mod wet;
pub(super) mod wikiextractor;

use std::io::{BufRead, BufReader, Read};

use archive::{ArchiveMember, MemberKind};
use encoding_rs::Encoding;
use labelled::LineLabel;

use super::input_file::InputFile;
use super::lines::LineReader;
use super::open::{BombGuard, decode_stream, open_raw, peek};
use super::options::{InputFormat, ReadOptions};
use super::records::{Chunk, Chunker, RecordSink};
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
#[derive(Clone, Copy)]
pub(super) struct InputStream<'a> {
    /// For a member, the name is its own and the path is the archive's.
    pub file: &'a InputFile,
    /// The number of archives around it.
    pub depth: usize,
    pub guard: &'a BombGuard,
}

/// What a file holds once it is decompressed.
pub(super) enum FileContent<'a> {
    Tar(Box<dyn BufRead + 'a>),
    /// Zip and Parquet are read from the file itself.
    Zip,
    Parquet,
    /// A member of an archive, such as an image.
    NotText,
    Text(TextStream<'a>),
}

pub(super) struct TextStream<'a> {
    /// The text as UTF-8, or in an encoding that is tried line by line.
    pub text: Box<dyn BufRead + 'a>,
    /// A copy of its first bytes.
    pub start: Vec<u8>,
    /// The encoding from which it was converted, if any.
    pub encoding: Option<&'static Encoding>,
    pub has_bom: bool,
}

impl InputStream<'_> {
    pub fn identify<'c>(self, content: Box<dyn Read + 'c>) -> Result<FileContent<'c>> {
        let InputFile { path, reading: options, .. } = self.file;
        let refuse = |reason: &str| Err(Error::invalid(path, reason));
        let (start, content) = peek(self.guard.decompress(content).at(path)?, 1 << 10).at(path)?;
        if start.starts_with(b"version https://git-lfs.github.com/spec/") {
            return refuse("this only points to a file; run `git lfs pull`");
        } else if archive::is_tar(&start) {
            return Ok(FileContent::Tar(Box::new(BufReader::new(content))));
        }
        let is_parquet =
            options.format == Some(InputFormat::Parquet) || start.starts_with(b"PAR1\x15");
        if is_parquet || archive::is_zip(&start) {
            return match (self.depth, is_parquet) {
                (0, _) if archive::is_zip(&start) => Ok(FileContent::Zip),
                (0, _) => Ok(FileContent::Parquet),
                (_, true) => refuse("Parquet cannot be streamed; unpack the archive first"),
                (_, false) => refuse("a zip cannot be streamed; unpack the outer archive first"),
            };
        }
        // UTF-16 must be decoded before lines can be found; other encodings are tried line by line.
        let whole_file = options.encoding()?.filter(|encoding| !encoding.is_ascii_compatible());
        let marked = Encoding::for_bom(&start).map(|(encoding, _)| encoding);
        let (start, text) = peek(decode_stream(content, whole_file), 1 << 16).at(path)?;
        let unsupported = UNSUPPORTED_MAGIC.iter().find(|(magic, _)| start.starts_with(magic));
        let is_binary =
            options.format.is_none() && start.iter().take(1 << 10).any(|&byte| byte == 0);
        if self.depth > 0 && (unsupported.is_some() || is_binary) {
            return Ok(FileContent::NotText);
        } else if let Some((_, what)) = unsupported {
            return refuse(&format!("this is {what}; give its text instead"));
        }
        let (encoding, has_bom) = (marked.or(whole_file), marked.is_some());
        Ok(FileContent::Text(TextStream { text: Box::new(text), start, encoding, has_bom }))
    }

    /// The members' records join the archive's chunks, so that 100,000 small members do not make
    /// as many tasks.
    fn read(self, content: Box<dyn Read + '_>, out: &mut Chunker) -> Result<()> {
        let Self { file, depth, guard } = self;
        match self.identify(content)? {
            FileContent::Tar(content) => {
                let visit = &mut |member: ArchiveMember| self.read_member(member, out);
                archive::walk_tar(&file.path, content, depth, guard, visit)
            }
            FileContent::Zip => {
                archive::walk_zip(&file.path, guard, &mut |member| self.read_member(member, out))
            }
            FileContent::Parquet => parquet::read(file, out),
            FileContent::NotText => {
                out.skip_member(SkipReason::NotText);
                Ok(())
            }
            FileContent::Text(TextStream { text, start, .. }) => read_text(file, &start, text, out),
        }
    }

    fn read_member(self, member: ArchiveMember, out: &mut Chunker) -> Result<()> {
        match member.as_input(self.file) {
            _ if member.kind == MemberKind::Structure => {}
            Err((name, reason)) => out.skip(&name, reason),
            Ok(file) => {
                let (inner, content) =
                    (InputStream { file: &file, depth: self.depth + 1, ..self }, member.content?);
                out.within_member(&file.name, |out| inner.read(Box::new(content), out))
                    .map_err(|error| archive::naming_member(error, &file.path, &file.name))?
            }
        }
        Ok(())
    }
}

/// Reads the records of `text`, of which `start` is the first bytes.
pub(super) fn read_text(
    file: &InputFile,
    start: &[u8],
    text: impl BufRead,
    out: &mut dyn RecordSink,
) -> Result<()> {
    let InputFile { path, reading: options, .. } = file;
    let fallback = options.encoding()?.filter(|encoding| encoding.is_ascii_compatible());
    let is_array = match options.format {
        Some(format) => format == InputFormat::Jsonl && start.trim_ascii_start().starts_with(b"["),
        None => json_array::holds_objects(start),
    };
    if is_array {
        let elements = BufReader::new(json_array::ElementLines::new(text));
        return jsonl::read(
            &mut LineReader::new(path, elements, b'\n', fallback),
            true,
            options,
            out,
        );
    } else if options.format.is_none() && wet::is_warc(start) {
        return wet::read(file, text, out);
    }
    let terminator = if start.contains(&b'\r') && !start.contains(&b'\n') { b'\r' } else { b'\n' };
    let mut lines = LineReader::new(path, text, terminator, fallback);
    let layout = options.layout;
    match options.format.map_or_else(|| detect_format(&mut lines, options), Ok)? {
        InputFormat::Conllu => treebank::read(&mut lines, out),
        InputFormat::Jsonl => jsonl::read(&mut lines, false, options, out),
        InputFormat::Csv => csv::read(&mut lines, options, out),
        InputFormat::Leipzig => labelled::read(&mut lines, LineLabel::Number, layout, out),
        InputFormat::Fasttext => labelled::read(&mut lines, LineLabel::Fasttext, layout, out),
        InputFormat::Wikiextractor => wikiextractor::read(&mut lines, layout, out),
        InputFormat::Text | InputFormat::Parquet => text::read(&mut lines, layout, out),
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
