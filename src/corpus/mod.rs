//! Readers for the input formats: text, JSON Lines, CSV, Parquet and CoNLL-U, as they are or compressed.

mod chunk;
mod conllu;
mod find;
mod formats;
mod lines;
mod local;
mod open;
mod reading;
mod source;
#[cfg(test)]
mod tests;

use std::io::{BufRead, Read};
use std::path::Path;

use chunk::CHUNK_BYTES;
pub use chunk::{Chunk, ChunkInfo, Paragraph, Record};
pub use conllu::write_sentence;
pub use lines::{BadRecord, refuse_carriage_return};
pub use local::LocalFile;
use open::open;
pub use reading::{InputFormat, LineLayout, ReadOptions, RejectBudget};
pub use source::InputFile;

use crate::error::{Error, IoContext, Result};
use crate::store::io::{Scratch, remote};
use crate::text::Sentence;

/// Passes the chunks of `sources` to `emit`, `size` at a time, for as many threads to work on.
pub fn split_in_groups(
    sources: &[InputFile],
    size: usize,
    mut emit: impl FnMut(Vec<Chunk>) -> Result<()>,
) -> Result<()> {
    let mut waiting = Vec::new();
    for source in sources {
        let mut split = |source: &InputFile| {
            formats::split(source, CHUNK_BYTES, &mut |chunk| {
                waiting.push(chunk);
                if waiting.len() < size { Ok(()) } else { emit(std::mem::take(&mut waiting)) }
            })
        };
        match remote::is_remote(&source.path) {
            true => LocalFile::of(source, Scratch::on_this_machine(None)?.path())?.read(split)?,
            false => split(source)?,
        }
    }
    emit(waiting)
}

/// Reads a whole treebank. Training on part of one would go unnoticed, so any fault is an error.
pub fn read_treebank(path: &Path) -> Result<Vec<Sentence>> {
    let reading = ReadOptions { format: Some(InputFormat::Conllu), ..ReadOptions::default() };
    let (source, mut sentences) = (
        InputFile { name: String::new(), path: path.to_owned(), reading, stamp: None },
        Vec::new(),
    );
    formats::split(&source, CHUNK_BYTES, &mut |chunk| {
        for record in chunk.records() {
            match record {
                Record::Annotated(sentence) => sentences.push(sentence),
                Record::Rejected(fault) => {
                    return Err(Error::input(path, fault.line, fault.reason));
                }
                Record::Paragraph(_) => {}
            }
        }
        Ok(())
    })?;
    if sentences.is_empty() {
        return Err(Error::invalid(path, "holds no sentences"));
    }
    Ok(sentences)
}

/// A whole small file. Bytes that are not UTF-8 are read as U+FFFD.
pub fn read_to_string(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    open(path, None)?.read_to_end(&mut bytes).at(path)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Calls `visit` with each line of a small data file, and turns its complaint into an error that
/// names the line. Bytes that are not UTF-8 are read as U+FFFD: old benchmarks have a few.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
    for (number, line) in (1..).zip(open(path, None)?.split(b'\n')) {
        let line = line.map_err(|cause| Error::input(path, number, cause))?;
        let line = String::from_utf8_lossy(&line);
        if !line.trim().is_empty() {
            refuse_carriage_return(number, line.trim_end())
                .map_err(|fault| Error::input(path, number, fault.reason))?;
            visit(line.trim_end()).map_err(|reason| Error::input(path, number, reason))?;
        }
    }
    Ok(())
}

/// Reads the start of a local file, which is enough to show a wrong format or text field.
pub fn check_start(file: &InputFile) -> Result<()> {
    let mut has_chunk = false;
    let outcome = formats::split(file, CHUNK_BYTES, &mut |_| {
        has_chunk = true;
        // Failing is the one way to make a reader stop.
        Err(Error::internal("enough was read"))
    });
    if has_chunk { Ok(()) } else { outcome }
}
