//! A stretch of a source in one form, whatever the source's format.
//!
//! The cuts depend on the file's bytes alone, and each record carries its place and its document, so
//! chunks can be read in any order and on any machine.

use serde::{Deserialize, Serialize};

use super::conllu;
use super::lines::{BadRecord, refuse_carriage_return};
use crate::error::{Error, Result};
use crate::text::{Sentence, stable_id};

/// A chunk ends with the record that passes this much prose, which is about 400,000 tokens.
pub(super) const CHUNK_BYTES: usize = 2 << 20;
/// CoNLL-U takes so many times the bytes of its text.
const CONLLU_BLOAT: usize = 8;

#[derive(Clone, Default)]
pub struct Chunk {
    /// The name of the source.
    pub source: String,
    /// Its entries, one after another.
    pub bytes: Vec<u8>,
    pub facts: ChunkInfo,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ChunkInfo {
    pub records: u64,
    /// The bytes of its text, or about those of the text that its CoNLL-U describes.
    pub prose_bytes: u64,
    /// Whether it holds CoNLL-U.
    pub is_annotated: bool,
}

/// Text that is still to be annotated.
#[derive(Serialize, Deserialize)]
pub struct Paragraph<'a> {
    pub line: u64,
    /// Where it starts in the text of a record that has several.
    pub offset: usize,
    pub document_id: i64,
    /// What the record's id field says.
    pub record: Option<&'a str>,
    pub text: &'a str,
    /// Where in `text` the source goes on to its next line.
    pub breaks: Vec<usize>,
    pub is_one_sentence: bool,
}

impl<'a> Paragraph<'a> {
    pub(super) fn new(line: u64, document_id: i64, text: &'a str) -> Self {
        Self {
            line,
            offset: 0,
            document_id,
            record: None,
            text,
            breaks: Vec::new(),
            is_one_sentence: false,
        }
    }

    pub fn line_at(&self, byte: usize) -> u64 {
        self.line + self.breaks.partition_point(|&at| at <= byte) as u64
    }
}

/// A record as it is stored. CoNLL-U is parsed by the tasks that read it, which run side by side.
#[derive(Serialize, Deserialize)]
pub(super) enum Entry<'a> {
    Paragraph(#[serde(borrow)] Paragraph<'a>),
    Conllu { line: u64, document_id: i64, block: &'a str },
    Rejected { line: u64, reason: &'a str },
}

pub enum Record<'a> {
    Paragraph(Paragraph<'a>),
    Annotated(Sentence),
    Rejected(BadRecord),
}

impl Chunk {
    pub fn sentence_id(&self, line: u64, byte_in_line: usize) -> i64 {
        stable_id(self.source.as_bytes(), [line, byte_in_line as u64])
    }

    /// Of the document that starts on `line`.
    pub fn document_id(&self, line: u64) -> i64 {
        stable_id(self.source.as_bytes(), [line, u64::MAX])
    }

    pub fn records<'a>(&'a self) -> impl Iterator<Item = Record<'a>> {
        let mut rest = self.bytes.as_slice();
        let entries = std::iter::from_fn(move || {
            let entry;
            (entry, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(entry)
        });
        entries.filter_map(|entry| match entry {
            Entry::Paragraph(paragraph) => Some(Record::Paragraph(paragraph)),
            Entry::Rejected { line, reason } => {
                Some(Record::Rejected(BadRecord { line, reason: reason.into() }))
            }
            Entry::Conllu { line, document_id, block } => {
                let lines: Vec<_> = (line..).zip(block.split_terminator('\n')).collect();
                let placed =
                    |sentence| Sentence { id: self.sentence_id(line, 0), document_id, ..sentence };
                match refuse_carriage_return(line, block).and_then(|()| conllu::parse_block(&lines))
                {
                    Ok(sentence) => sentence.map(placed).map(Record::Annotated),
                    Err(fault) => Some(Record::Rejected(fault)),
                }
            }
        })
    }
}

/// Takes a source's records, and passes on each chunk when it is full.
pub(super) struct Chunker<'a> {
    pub chunk: Chunk,
    pub prose_bytes: usize,
    pub emit: &'a mut dyn FnMut(Chunk) -> Result<()>,
}

impl Chunker<'_> {
    pub fn push(&mut self, entry: &Entry) -> Result<()> {
        let Chunk { bytes, facts, .. } = &mut self.chunk;
        *bytes = postcard::to_extend(entry, std::mem::take(bytes)).map_err(Error::internal)?;
        facts.records += 1;
        facts.is_annotated |= matches!(entry, Entry::Conllu { .. });
        facts.prose_bytes += match entry {
            Entry::Paragraph(paragraph) => paragraph.text.len() + 1,
            Entry::Conllu { block, .. } => block.len() / CONLLU_BLOAT,
            Entry::Rejected { .. } => 0,
        } as u64;
        let is_full = facts.prose_bytes as usize >= self.prose_bytes
            || bytes.len() >= CONLLU_BLOAT * CHUNK_BYTES;
        if is_full { self.flush() } else { Ok(()) }
    }

    pub fn reject(&mut self, line: u64, reason: &str) -> Result<()> {
        self.push(&Entry::Rejected { line, reason })
    }

    pub fn flush(&mut self) -> Result<()> {
        let next = Chunk { source: self.chunk.source.clone(), ..Chunk::default() };
        let full = std::mem::replace(&mut self.chunk, next);
        if full.bytes.is_empty() { Ok(()) } else { (self.emit)(full) }
    }
}
