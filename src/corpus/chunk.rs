//! Chunks: runs of consecutive records of one input file, in a form that is the same for every
//! input format. A chunk is what one task annotates or counts.
//!
//! The cuts depend on the file's bytes alone, and each record carries its line and its document, so
//! chunks can be read in any order and on any machine.

use serde::{Deserialize, Serialize};

use super::conllu;
use super::lines::{BadRecord, refuse_carriage_return};
use crate::error::{Error, Result};
use crate::text::{Sentence, stable_id};

/// A chunk ends with the record that takes it past this much text, which is about 400,000 tokens.
pub(super) const CHUNK_BYTES: usize = 2 << 20;
/// About how many times as large CoNLL-U is as the text that it describes.
const CONLLU_BYTES_PER_TEXT_BYTE: usize = 8;

#[derive(Clone, Default)]
pub struct Chunk {
    /// The name of the input file.
    pub source: String,
    /// The chunk's [`StoredRecord`]s, serialised with postcard one after another.
    pub bytes: Vec<u8>,
    pub info: ChunkInfo,
}

/// What planning needs to know about a chunk without reading it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ChunkInfo {
    pub records: u64,
    /// The size of the chunk's text. For CoNLL-U, an estimate of the text that it describes.
    pub prose_bytes: u64,
    /// Whether the chunk holds CoNLL-U.
    pub is_annotated: bool,
}

/// Text that is still to be annotated.
#[derive(Serialize, Deserialize)]
pub struct Paragraph<'a> {
    /// The line of the input file on which the paragraph starts, from 1.
    pub line: u64,
    /// The byte at which the paragraph starts in the text of its JSON, CSV or Parquet row, which may
    /// hold several paragraphs.
    pub offset: usize,
    pub document_id: i64,
    /// The value of that row's id field.
    pub record: Option<&'a str>,
    pub text: &'a str,
    /// The bytes of `text` at which a new line of the input file starts.
    pub breaks: Vec<usize>,
    /// Whether the input declares the text to be one sentence, which must not be split.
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

    /// The line of the input file that holds this byte of `text`.
    pub fn line_at(&self, byte: usize) -> u64 {
        self.line + self.breaks.partition_point(|&at| at <= byte) as u64
    }
}

/// A record as a chunk stores it. CoNLL-U stays text here, so that it is parsed by the tasks that
/// read the chunks, which run in parallel.
#[derive(Serialize, Deserialize)]
pub(super) enum StoredRecord<'a> {
    Paragraph(#[serde(borrow)] Paragraph<'a>),
    Conllu { line: u64, document_id: i64, block: &'a str },
    Rejected { line: u64, reason: &'a str },
}

/// A record as a chunk yields it.
pub enum Record<'a> {
    Paragraph(Paragraph<'a>),
    Annotated(Sentence),
    Rejected(BadRecord),
}

impl Chunk {
    /// The id of the sentence that starts at this place in the input file.
    pub fn sentence_id(&self, line: u64, byte_in_line: usize) -> i64 {
        stable_id(self.source.as_bytes(), [line, byte_in_line as u64])
    }

    /// The id of the document that starts on `line`.
    pub fn document_id(&self, line: u64) -> i64 {
        stable_id(self.source.as_bytes(), [line, u64::MAX])
    }

    pub fn records<'a>(&'a self) -> impl Iterator<Item = Record<'a>> {
        // A stored chunk is checked against its hash when it is read, so decoding fails only at the
        // end of the bytes.
        let mut rest = self.bytes.as_slice();
        let stored = std::iter::from_fn(move || {
            let record;
            (record, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(record)
        });
        stored.filter_map(|record| match record {
            StoredRecord::Paragraph(paragraph) => Some(Record::Paragraph(paragraph)),
            StoredRecord::Rejected { line, reason } => {
                Some(Record::Rejected(BadRecord { line, reason: reason.into() }))
            }
            StoredRecord::Conllu { line, document_id, block } => {
                let lines: Vec<_> = (line..).zip(block.split_terminator('\n')).collect();
                let with_ids =
                    |sentence| Sentence { id: self.sentence_id(line, 0), document_id, ..sentence };
                match refuse_carriage_return(line, block).and_then(|()| conllu::parse_block(&lines))
                {
                    // A block of comments alone has no sentence.
                    Ok(sentence) => sentence.map(with_ids).map(Record::Annotated),
                    Err(reject) => Some(Record::Rejected(reject)),
                }
            }
        })
    }
}

/// Collects the records that a format's reader finds, and passes on each chunk when it is full.
pub(super) struct Chunker<'a> {
    /// The chunk that is being filled.
    pub chunk: Chunk,
    /// The amount of text at which a chunk is full.
    pub target_bytes: usize,
    pub emit: &'a mut dyn FnMut(Chunk) -> Result<()>,
}

impl Chunker<'_> {
    pub fn push(&mut self, record: &StoredRecord) -> Result<()> {
        let Chunk { bytes, info, .. } = &mut self.chunk;
        *bytes = postcard::to_extend(record, std::mem::take(bytes)).map_err(Error::internal)?;
        info.records += 1;
        info.is_annotated |= matches!(record, StoredRecord::Conllu { .. });
        info.prose_bytes += match record {
            StoredRecord::Paragraph(paragraph) => paragraph.text.len() + 1,
            StoredRecord::Conllu { block, .. } => block.len() / CONLLU_BYTES_PER_TEXT_BYTE,
            StoredRecord::Rejected { .. } => 0,
        } as u64;
        // Rejected records add no prose, so the stored size has a limit of its own.
        let is_full = info.prose_bytes as usize >= self.target_bytes
            || bytes.len() >= CONLLU_BYTES_PER_TEXT_BYTE * CHUNK_BYTES;
        if is_full { self.flush() } else { Ok(()) }
    }

    pub fn reject(&mut self, line: u64, reason: &str) -> Result<()> {
        self.push(&StoredRecord::Rejected { line, reason })
    }

    pub fn flush(&mut self) -> Result<()> {
        let next = Chunk { source: self.chunk.source.clone(), ..Chunk::default() };
        let full = std::mem::replace(&mut self.chunk, next);
        if full.bytes.is_empty() { Ok(()) } else { (self.emit)(full) }
    }
}
