//! Chunks: runs of consecutive records of one input file, in a form that is the same for every
//! input format. A chunk is what one task annotates or counts.
//!
//! The cuts depend on the file's bytes alone, and each record carries its line and its document, so
//! chunks can be read in any order and on any machine.

use serde::{Deserialize, Serialize};

use super::conllu;
use super::lines::{BadRecord, refuse_carriage_return};
use super::skipped::SkippedFiles;
use crate::text::{Sentence, Word, stable_id};

/// A chunk ends with the record that takes it past this much text, which is about 400,000 tokens.
pub(super) const CHUNK_BYTES: usize = 2 << 20;

#[derive(Clone, Default)]
pub struct Chunk {
    /// The name of the input file.
    pub source: String,
    /// The chunk's [`StoredRecord`]s, serialised with postcard one after another.
    pub bytes: Vec<u8>,
    pub info: ChunkInfo,
    /// The members of an archive that were left out. Only its last chunk has them.
    pub skipped: SkippedFiles,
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
    /// The number of the archive's member that holds the paragraph, from 1; otherwise 0.
    pub member: u64,
    /// The line of the input file or the member on which the paragraph starts, from 1.
    pub line: u64,
    /// The byte at which the paragraph starts in the text of its JSON, CSV or Parquet row, which may
    /// hold several paragraphs.
    pub offset: usize,
    pub document_id: i64,
    /// The value of that row's id field, or else the member's name.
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
            member: 0,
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
    Conllu { member: u64, name: Option<&'a str>, line: u64, document_id: i64, block: &'a str },
    Rejected { line: u64, reason: &'a str },
}

/// A record as a chunk yields it.
pub enum Record<'a> {
    Paragraph(Paragraph<'a>),
    Annotated(Sentence),
    Rejected(BadRecord),
}

impl Chunk {
    /// The id of the sentence that starts at this byte of `paragraph`.
    pub fn sentence_id(&self, paragraph: &Paragraph, byte: usize) -> i64 {
        self.id_at(paragraph.member, paragraph.line, (paragraph.offset + byte) as u64)
    }

    /// The id of the document that starts on `line` of the file, or of an archive's `member`.
    pub fn document_id(&self, member: u64, line: u64) -> i64 {
        self.id_at(member, line, u64::MAX)
    }

    fn id_at(&self, member: u64, line: u64, byte: u64) -> i64 {
        // Members count from the top bit down, so a file that is no archive hashes its line alone.
        stable_id(self.source.as_bytes(), [member.reverse_bits() | line, byte])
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
            StoredRecord::Conllu { member, name, line, document_id, block } => {
                let lines: Vec<_> = (line..).zip(block.split_terminator('\n')).collect();
                let (id, record) = (self.id_at(member, line, 0), name.map(Word::from));
                let with_ids = |sentence| Sentence { id, document_id, record, ..sentence };
                match refuse_carriage_return(line, block).and_then(|()| conllu::parse_block(&lines))
                {
                    // A block of comments alone has no sentence.
                    Ok(sentence) => sentence.map(with_ids).map(Record::Annotated),
                    Err(BadRecord { line, reason }) => {
                        Some(Record::Rejected(BadRecord { line, reason: in_member(name, &reason) }))
                    }
                }
            }
        })
    }
}

/// Adds the name of an archive's member to the reason for rejecting one of its records.
pub(super) fn in_member(name: Option<&str>, reason: &str) -> String {
    name.map_or(reason.into(), |name| format!("in {name:?}: {reason}"))
}
