//! Chunks: runs of consecutive records, in a form that is the same for every input format. A chunk
//! is what one task annotates or counts. It holds a part of one file, or several small files.
//!
//! The cuts depend on the files' bytes alone, and each record carries its line and its document, so
//! chunks can be read in any order and on any machine.

use serde::{Deserialize, Serialize};

use super::field_value::KeptFields;
use super::paragraph::TextShape;
use super::record::TextRecord;
use crate::corpus::conllu;
use crate::corpus::lines::BadRecord;
use crate::corpus::skipped::SkippedFiles;
use crate::error::{Error, Result};
use crate::text::Sentence;

/// A chunk ends with the record that takes it past this much text, which is about 400,000 tokens.
pub const CHUNK_BYTES: usize = 2 << 20;
/// A sentence takes memory however short it is, so a chunk of one-word lines ends early.
const MAX_RECORDS: u64 = 1 << 15;
/// About how many times as large CoNLL-U is as the text that it describes.
const CONLLU_BYTES_PER_TEXT_BYTE: usize = 8;

#[derive(Clone, Default)]
pub struct Chunk {
    /// The name of the first input file.
    pub source: String,
    /// The chunk's [`StoredRecord`]s, serialised with postcard one after another.
    pub bytes: Vec<u8>,
    pub info: ChunkInfo,
    /// The members of an archive that were left out. Only its last chunk has them.
    pub skipped: SkippedFiles,
    /// These lie outside `bytes`, so that a changed label does not have the text ranked again.
    pub kept: KeptFields,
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

/// A record as a chunk stores it. CoNLL-U stays text here, so that it is parsed by the tasks that
/// read the chunks, which run in parallel.
#[derive(Serialize, Deserialize)]
pub(super) enum StoredRecord<'a> {
    /// Names the input file of the records that follow.
    File(&'a str),
    /// The fields are those of [`TextRecord`].
    Text {
        member: u64,
        line: u64,
        document_id: i64,
        name: Option<&'a str>,
        is_id: bool,
        text: &'a str,
        shape: TextShape,
        part: [usize; 2],
    },
    Rejected {
        line: u64,
        reason: &'a str,
    },
}

/// A record as a chunk yields it.
pub enum Record<'a> {
    Text(TextRecord<'a>),
    Annotated(Sentence),
    Rejected(RejectedRecord),
}

/// A row of the table `rejects`.
pub struct RejectedRecord {
    pub source: String,
    pub line: u64,
    pub reason: String,
}

impl RejectedRecord {
    pub fn new(source: &str, BadRecord { line, reason }: BadRecord) -> Self {
        Self { source: source.into(), line, reason }
    }
}

impl std::fmt::Display for RejectedRecord {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}: {}", self.source, self.line, self.reason)
    }
}

impl ChunkInfo {
    pub(super) fn count(&mut self, record: &StoredRecord) {
        self.records += u64::from(!matches!(record, StoredRecord::File(_)));
        if let StoredRecord::Text { shape, part: [start, end], .. } = record {
            let is_conllu = *shape == TextShape::Conllu;
            self.is_annotated |= is_conllu;
            self.prose_bytes +=
                if is_conllu { end / CONLLU_BYTES_PER_TEXT_BYTE } else { end - start + 1 } as u64;
        }
    }
}

impl Chunk {
    pub(super) fn store(&mut self, record: &StoredRecord) -> Result<()> {
        self.info.count(record);
        let bytes = postcard::to_extend(record, std::mem::take(&mut self.bytes));
        bytes.map(|bytes| self.bytes = bytes).map_err(Error::internal)
    }

    /// Whether the chunk holds `prose_bytes` of text, or is at one of the other limits.
    pub(super) fn is_full(&self, prose_bytes: usize) -> bool {
        self.info.prose_bytes as usize >= prose_bytes
            || self.info.records >= MAX_RECORDS
            // Rejected records and kept fields add no prose, so they have a limit of their own.
            || self.bytes.len().max(self.kept.bytes.len()) >= CONLLU_BYTES_PER_TEXT_BYTE * CHUNK_BYTES
    }

    pub fn has_room_for(&self, other: &Self) -> bool {
        !self.is_full(CHUNK_BYTES.saturating_sub(other.info.prose_bytes as usize))
    }

    /// Adds the records of another file.
    pub fn append(&mut self, other: Self) {
        if self.bytes.is_empty() {
            self.source = other.source;
        }
        self.bytes.extend(other.bytes);
        self.info.records += other.info.records;
        self.info.prose_bytes += other.info.prose_bytes;
        self.info.is_annotated |= other.info.is_annotated;
        self.skipped.extend(&other.skipped);
        self.kept.bytes.extend(other.kept.bytes);
        self.kept.types.merge(&other.kept.types);
    }

    /// A chunk of the records of the file `source`.
    pub fn only(&self, source: &str) -> Result<Self> {
        let mut own = Self { source: source.into(), ..Self::default() };
        let (mut kept, mut is_own) = (self.kept.rows().into_iter(), false);
        for record in self.stored() {
            is_own = if let StoredRecord::File(name) = record { name == source } else { is_own };
            let is_text = matches!(record, StoredRecord::Text { .. });
            let values = is_text.then(|| kept.next().unwrap_or_default());
            if is_own {
                own.store(&record)?;
                values.map_or(Ok(()), |values| own.kept.push(&values))?;
            }
        }
        Ok(own)
    }

    fn stored(&self) -> impl Iterator<Item = StoredRecord<'_>> {
        // A stored chunk is checked against its hash when it is read, so decoding fails only at the
        // end of the bytes.
        let mut rest = self.bytes.as_slice();
        std::iter::from_fn(move || {
            let record;
            (record, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(record)
        })
    }

    pub fn records<'a>(&'a self) -> impl Iterator<Item = Record<'a>> {
        self.numbered_records().map(|(_, record)| record)
    }

    /// The number of records that the file's reader refused.
    pub fn rejects(&self) -> u64 {
        self.stored().filter(|record| matches!(record, StoredRecord::Rejected { .. })).count()
            as u64
    }

    /// The records, each with the index of its values in `kept`.
    pub fn numbered_records<'a>(&'a self) -> impl Iterator<Item = (usize, Record<'a>)> {
        let (mut source, mut numbers) = ("", 0..);
        self.stored().filter_map(move |record| match record {
            StoredRecord::File(name) => {
                source = name;
                None
            }
            StoredRecord::Rejected { line, reason } => {
                let fault = BadRecord { line, reason: reason.into() };
                Some((0, Record::Rejected(RejectedRecord::new(source, fault))))
            }
            StoredRecord::Text { member, line, document_id, name, is_id, text, shape, part } => {
                let record = TextRecord {
                    source,
                    member,
                    line,
                    document_id,
                    name,
                    is_id,
                    text,
                    shape,
                    part,
                };
                let number = numbers.next()?;
                let is_conllu = shape == TextShape::Conllu;
                Some((number, if is_conllu { parse(record)? } else { Record::Text(record) }))
            }
        })
    }
}

/// Parses a record of CoNLL-U. A block of comments alone has no sentence.
fn parse(block: TextRecord) -> Option<Record> {
    Some(match conllu::parse_text(block.line, block.text) {
        Ok(sentence) => {
            let sentence = sentence?;
            let text = &sentence.text.clone();
            Record::Annotated(TextRecord { text, ..block }.identifier()(sentence, None))
        }
        Err(BadRecord { line, reason }) => {
            let fault = BadRecord { line, reason: in_member(block.name, &reason) };
            Record::Rejected(RejectedRecord::new(block.source, fault))
        }
    })
}

/// Adds the name of an archive's member to the reason for rejecting one of its records.
pub(super) fn in_member(name: Option<&str>, reason: &str) -> String {
    name.map_or(reason.into(), |name| format!("in {name:?}: {reason}"))
}
