//! The entry points for reading a corpus: as a stream of chunks for the pipeline, whole for
//! training the annotator, or only its start as a check.

use std::path::Path;

use super::formats;
use super::input_file::InputFile;
use super::local_file::LocalFile;
use super::options::{InputFormat, ReadOptions};
use super::records::{CHUNK_BYTES, Chunk, Record};
use crate::error::{Error, Result};
use crate::store::io::{Scratch, remote};
use crate::text::Sentence;

/// Passes the chunks of `sources` to `emit` in order, `group_size` at a time, so that as many
/// threads can work on them. The last group is smaller, and may be empty.
pub fn split_in_groups(
    sources: &[InputFile],
    group_size: usize,
    mut emit: impl FnMut(Vec<Chunk>) -> Result<()>,
) -> Result<()> {
    let mut group = Vec::new();
    for source in sources {
        let mut split = |source: &InputFile| {
            formats::split(source, CHUNK_BYTES, &mut |chunk| {
                group.push(chunk);
                if group.len() < group_size { Ok(()) } else { emit(std::mem::take(&mut group)) }
            })
        };
        match remote::is_remote(&source.path) {
            true => LocalFile::of(source, Scratch::on_this_machine(None)?.path())?.read(split)?,
            false => split(source)?,
        }
    }
    emit(group)
}

/// Reads a whole CoNLL-U treebank. Training on part of one would go unnoticed, so any bad record is
/// an error.
pub fn read_treebank(path: &Path) -> Result<Vec<Sentence>> {
    let reading = ReadOptions { format: Some(InputFormat::Conllu), ..ReadOptions::default() };
    let source =
        InputFile { name: String::new(), path: path.to_owned(), reading, stamp: None, fault: None };
    let mut sentences = Vec::new();
    formats::split(&source, CHUNK_BYTES, &mut |chunk| {
        for record in chunk.records() {
            match record {
                Record::Annotated(sentence) => sentences.push(sentence),
                Record::Rejected(reject) => {
                    return Err(Error::input(path, reject.line, reject.reason));
                }
                Record::Text(_) => {}
            }
        }
        Ok(())
    })?;
    if sentences.is_empty() {
        return Err(Error::invalid(path, "holds no sentences"));
    }
    Ok(sentences)
}

/// Reads the start of a local file, which is enough to show a wrong format or text field.
pub fn check_start(file: &InputFile) -> Result<()> {
    first_chunk(file, CHUNK_BYTES).map(drop)
}

/// The start of a local file, as a chunk of about `bytes` of text. `None` if the file is empty.
pub fn first_chunk(file: &InputFile, bytes: usize) -> Result<Option<Chunk>> {
    let mut first = None;
    let outcome = formats::split(file, bytes, &mut |chunk| {
        first = Some(chunk);
        // Failing is the one way to make a reader stop.
        Err(Error::internal("enough was read"))
    });
    if first.is_some() { Ok(first) } else { outcome.map(|()| None) }
}
