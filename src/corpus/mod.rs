//! Readers for the input formats: plain text and CoNLL-U, as they are or compressed.

mod chunk;
mod conllu;
mod source;

use std::io::{BufRead, Read};
use std::path::Path;

use chunk::split;
pub use chunk::{Chunk, Origin, Record, refuse_carriage_return, split_in_groups};
pub use conllu::{Fault, write_sentence};
use source::open;
pub use source::{InputFormat, Source};

use crate::error::{At, Error, Result};
use crate::text::Sentence;

/// Reads a whole treebank. Training on part of one would go unnoticed, so any fault is an error.
pub fn read_treebank(path: &Path) -> Result<Vec<Sentence>> {
    let format = InputFormat::Conllu;
    let source = Source { name: String::new(), path: path.to_owned(), format };
    let mut sentences = Vec::new();
    split(&source, format.chunk_bytes(), |chunk| {
        for record in chunk.records() {
            match record {
                Record::Annotated(sentence) => sentences.push(sentence),
                Record::Rejected(fault) => {
                    return Err(Error::input(path, fault.line, fault.reason));
                }
                Record::Paragraph { .. } => {}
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
    open(path)?.read_to_end(&mut bytes).at(path)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Calls `visit` with each line of a small data file, and turns its complaint into an error that
/// names the line. Bytes that are not UTF-8 are read as U+FFFD: old benchmarks have a few.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
    for (number, line) in (1..).zip(open(path)?.split(b'\n')) {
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
