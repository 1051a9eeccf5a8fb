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
pub use chunk::{Chunk, ChunkFacts, Paragraph, Record};
pub use conllu::write_sentence;
pub use lines::{Fault, refuse_carriage_return};
pub use local::LocalSource;
use open::open;
pub use reading::{InputFormat, Layout, Reading, RejectBudget};
pub use source::Source;

use crate::error::{At, Error, Result};
use crate::store::{Scratch, remote};
use crate::text::Sentence;

/// Passes the chunks of `sources` to `emit`, `size` at a time, for as many threads to work on.
pub fn split_in_groups(
    sources: &[Source],
    size: usize,
    mut emit: impl FnMut(Vec<Chunk>) -> Result<()>,
) -> Result<()> {
    let mut waiting = Vec::new();
    for source in sources {
        let mut split = |source: &Source| {
            formats::split(source, CHUNK_BYTES, &mut |chunk| {
                waiting.push(chunk);
                if waiting.len() < size { Ok(()) } else { emit(std::mem::take(&mut waiting)) }
            })
        };
        match remote::is_remote(&source.path) {
            true => LocalSource::of(source, Scratch::on_this_machine(None)?.path())?.read(split)?,
            false => split(source)?,
        }
    }
    emit(waiting)
}

/// Reads a whole treebank. Training on part of one would go unnoticed, so any fault is an error.
pub fn read_treebank(path: &Path) -> Result<Vec<Sentence>> {
    let reading = Reading { format: Some(InputFormat::Conllu), ..Reading::default() };
    let (source, mut sentences) =
        (Source { name: String::new(), path: path.to_owned(), reading, stamp: None }, Vec::new());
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
