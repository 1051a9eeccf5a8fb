//! Packs the records that a format's reader finds into chunks, and notes which member of an archive
//! each came from.

use std::path::Path;

use super::chunk::{CHUNK_BYTES, Chunk, Paragraph, StoredRecord, in_member};
use super::skipped::{SkipReason, SkippedFiles};
use crate::error::{Error, Result};

/// About how many times as large CoNLL-U is as the text that it describes.
const CONLLU_BYTES_PER_TEXT_BYTE: usize = 8;
/// A member's name is stored with each of its sentences, so a longer one is cut.
const MAX_NAME_CHARS: usize = 1 << 10;

/// Collects the records that a format's reader finds, and passes on each chunk when it is full.
pub(super) struct Chunker<'a> {
    /// The chunk that is being filled.
    chunk: Chunk,
    /// The amount of text at which a chunk is full.
    target_bytes: usize,
    emit: &'a mut dyn FnMut(Chunk) -> Result<()>,
    /// The number of an archive's members so far, and the name of the one that is being read.
    members: u64,
    member_name: Option<String>,
    skipped: SkippedFiles,
    /// A full chunk waits for the next record, so that the last one can list what was skipped.
    is_full: bool,
}

impl<'a> Chunker<'a> {
    pub fn new(
        source: &str,
        target_bytes: usize,
        emit: &'a mut dyn FnMut(Chunk) -> Result<()>,
    ) -> Self {
        Self {
            chunk: Chunk { source: source.into(), ..Chunk::default() },
            target_bytes,
            emit,
            members: 0,
            member_name: None,
            skipped: SkippedFiles::default(),
            is_full: false,
        }
    }

    /// The id of the document that starts on `line`.
    pub fn document_id(&self, line: u64) -> i64 {
        self.chunk.document_id(self.members, line)
    }

    /// Marks the records that `read` pushes as those of an archive's next member.
    pub fn within_member(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (inner, outer) = (self.full_name(name), self.member_name.take());
        (self.members, self.member_name) = (self.members + 1, Some(inner));
        read(self).map(|()| self.member_name = outer)
    }

    /// A member's name, after that of any inner archive that holds it.
    fn full_name(&self, name: &str) -> String {
        let name = format!("{:.MAX_NAME_CHARS$}", name.trim_start_matches("./"));
        self.member_name.iter().fold(name, |name, outer| format!("{outer}/{name}"))
    }

    pub fn skip(&mut self, name: &str, reason: SkipReason) {
        self.skipped.add(format!("{}/{}", self.chunk.source, self.full_name(name)), reason);
    }

    /// Skips the member that is being read.
    pub fn skip_member(&mut self, reason: SkipReason) {
        let name = self.member_name.as_deref().unwrap_or_default();
        self.skipped.add(format!("{}/{name}", self.chunk.source), reason);
    }

    pub fn push_paragraph(&mut self, paragraph: Paragraph) -> Result<()> {
        let name = self.member_name.clone();
        let (member, record) = (self.members, paragraph.record.or(name.as_deref()));
        self.push(&StoredRecord::Paragraph(Paragraph { member, record, ..paragraph }))
    }

    pub fn push_conllu(&mut self, line: u64, document_line: u64, block: &str) -> Result<()> {
        let (name, document_id) = (self.member_name.clone(), self.document_id(document_line));
        let (member, name) = (self.members, name.as_deref());
        self.push(&StoredRecord::Conllu { member, name, line, document_id, block })
    }

    pub fn reject(&mut self, line: u64, reason: &str) -> Result<()> {
        let reason = &in_member(self.member_name.as_deref(), reason);
        self.push(&StoredRecord::Rejected { line, reason })
    }

    fn push(&mut self, record: &StoredRecord) -> Result<()> {
        if self.is_full {
            self.flush()?;
        }
        let Chunk { bytes, info, .. } = &mut self.chunk;
        *bytes = postcard::to_extend(record, std::mem::take(bytes)).map_err(Error::internal)?;
        info.records += 1;
        info.is_annotated |= matches!(record, StoredRecord::Conllu { .. });
        info.prose_bytes += match record {
            StoredRecord::Paragraph(paragraph) => paragraph.text.len() + 1,
            StoredRecord::Conllu { block, .. } => block.len() / CONLLU_BYTES_PER_TEXT_BYTE,
            StoredRecord::Rejected { .. } => 0,
        } as u64;
        self.is_full = info.prose_bytes as usize >= self.target_bytes
            // Rejected records add no prose, so the stored size has a limit of its own.
            || bytes.len() >= CONLLU_BYTES_PER_TEXT_BYTE * CHUNK_BYTES;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let next = Chunk { source: self.chunk.source.clone(), ..Chunk::default() };
        (self.emit)(std::mem::replace(&mut self.chunk, next))
    }

    /// Passes on the last chunk. An archive of which every member was skipped is an error.
    pub fn finish(mut self, path: &Path) -> Result<()> {
        if self.chunk.bytes.is_empty() {
            let refuse = |name| {
                let reason =
                    format!("holds no text that lexsub reads, only files such as {name:?}");
                Err(Error::invalid(path, reason))
            };
            return self.skipped.names.first().map_or(Ok(()), |file| refuse(&file.name));
        }
        self.chunk.skipped = std::mem::take(&mut self.skipped);
        self.flush()
    }
}
