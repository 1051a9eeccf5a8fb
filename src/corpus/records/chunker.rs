//! Packs the records that a format's reader finds into chunks, and notes which member of an archive
//! each came from.

use std::path::Path;

use super::chunk::{CHUNK_BYTES, Chunk, StoredRecord, in_member};
use super::paragraph::TextShape;
use super::record::document_id_at;
use super::sink::{FoundRecord, RecordName, RecordSink};
use crate::corpus::skipped::{SkipReason, SkippedFiles};
use crate::error::{Error, Result};
use crate::text::stable_id;

/// A record with more text is stored once for each part of this size, and a chunk holds two parts.
const PART_BYTES: usize = CHUNK_BYTES / 2;
/// A member's name is stored with each of its sentences, so a longer one is cut.
const MAX_NAME_CHARS: usize = 1 << 10;

/// Collects the records that a format's reader finds, and passes on each chunk when it is full.
pub struct Chunker<'a> {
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

    fn store(&mut self, record: &StoredRecord) -> Result<()> {
        if self.is_full {
            self.flush()?;
        }
        if self.chunk.bytes.is_empty() {
            self.chunk.store(&StoredRecord::File(&self.chunk.source.clone()))?;
        }
        self.chunk.store(record)?;
        self.is_full = self.chunk.is_full(self.target_bytes);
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

impl RecordSink for Chunker<'_> {
    fn push(&mut self, record: FoundRecord) -> Result<()> {
        let FoundRecord { line, document_line, name, text, shape, kept, .. } = record;
        let (member, member_name) = (self.members, self.member_name.clone());
        let starting_on = |line| document_id_at(&self.chunk.source, member, line);
        let document_id = match name {
            // Records of one file that share an id are one document.
            Some(RecordName::Id(id) | RecordName::Article(id)) => {
                stable_id(id.as_bytes(), [starting_on(0) as u64, 0])
            }
            _ => starting_on(document_line),
        };
        let is_id = matches!(name, Some(RecordName::Id(_) | RecordName::Number(_)));
        let name = name.map(RecordName::text).or(member_name.as_deref());
        let part_bytes = if shape == TextShape::Conllu { usize::MAX } else { PART_BYTES };
        for start in (0..text.len().max(1)).step_by(part_bytes) {
            let part = [start, text.len().min(start.saturating_add(part_bytes))];
            self.store(&StoredRecord::Text {
                member,
                line,
                document_id,
                name,
                is_id,
                text,
                shape,
                part,
            })?;
            self.chunk.kept.push(&kept)?;
        }
        Ok(())
    }

    fn reject(&mut self, line: u64, reason: &str) -> Result<()> {
        let reason = &in_member(self.member_name.as_deref(), reason);
        self.store(&StoredRecord::Rejected { line, reason })
    }
}
