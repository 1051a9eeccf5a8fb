//! A record as a chunk yields it, and the ids and keys of the record and its sentences.
//!
//! An id is a hash of a place in a file, so it is unique, but changes when a line is inserted above.
//! A key is a hash of the record's own id and of text, so it follows the record wherever it moves.

use rustc_hash::FxHashMap;

use super::paragraph::{Paragraph, TextShape};
use crate::text::{Sentence, Word, stable_id};

#[derive(Clone, Copy)]
pub struct TextRecord<'a> {
    /// The name of the input file.
    pub source: &'a str,
    /// The number of the archive's member that holds the record, from 1; otherwise 0.
    pub member: u64,
    /// The line of the input file or the member on which the record starts, from 1.
    pub line: u64,
    pub document_id: i64,
    /// The record's id or label, or else the member's name.
    pub name: Option<&'a str>,
    /// Whether `name` is an id that no other record should have.
    pub is_id: bool,
    /// As it was given.
    pub text: &'a str,
    pub shape: TextShape,
    /// The bytes of `text` in which this chunk's sentences start. A long record is in several chunks,
    /// so that none has more sentences in memory than usual.
    pub part: [usize; 2],
}

/// The id of what starts at `byte` of the record on `line`.
pub(super) fn id_at(source: &str, member: u64, line: u64, byte: u64) -> i64 {
    // Members count from the top bit down, so a file that is no archive hashes its line alone.
    stable_id(source.as_bytes(), [member.reverse_bits() | line, byte])
}

/// The id of the document that starts on `line`.
pub(super) fn document_id_at(source: &str, member: u64, line: u64) -> i64 {
    id_at(source, member, line, u64::MAX)
}

impl<'a> TextRecord<'a> {
    /// A text that comes from no file.
    pub fn of(text: &'a str, shape: TextShape) -> Self {
        let (source, name, is_id) = ("", None, false);
        Self {
            source,
            member: 0,
            line: 1,
            document_id: 0,
            name,
            is_id,
            text,
            shape,
            part: [0, text.len()],
        }
    }

    pub fn id(&self) -> i64 {
        id_at(self.source, self.member, self.line, u64::MAX - 1)
    }

    /// A hash of the record's own id. A record without one is known by its file and its text.
    pub fn key(&self) -> i64 {
        let hash = |text: &str| stable_id(text.as_bytes(), [0, 0]);
        match self.name {
            Some(id) if self.is_id => hash(id),
            name => {
                let within = [self.source, name.unwrap_or_default()];
                stable_id(self.text.as_bytes(), within.map(|name| hash(name) as u64))
            }
        }
    }

    pub fn paragraphs(&self) -> impl Iterator<Item = Paragraph<'a>> + use<'a> {
        let [start, end] = self.part;
        Paragraph::all_in(self.text, self.shape).filter_map(move |one| one.within(start..end))
    }

    /// Whether this is the chunk for what is done once for the whole record.
    pub fn is_first_part(&self) -> bool {
        self.part[0] == 0
    }

    /// Returns a function that gives each of the record's sentences, in their order, its ids and
    /// its origin. It takes the paragraph and the byte of it at which the sentence starts, if the
    /// record has several sentences.
    pub fn identifier(self) -> impl FnMut(Sentence, Option<(&Paragraph, usize)>) -> Sentence {
        let (key, mut repeats) = (self.key() as u64, FxHashMap::<i64, u64>::default());
        move |sentence, start| {
            let byte = start.map_or(0, |(paragraph, byte)| paragraph.id_offset + byte);
            let wrapped = start.filter(|_| self.shape == TextShape::WrappedLines);
            let lines_before = wrapped.map_or(0, |(paragraph, byte)| paragraph.piece_at(byte));
            let text = sentence.text.as_bytes();
            let repeat = repeats.entry(stable_id(text, [0, 0])).or_default();
            *repeat += 1;
            Sentence {
                id: id_at(self.source, self.member, self.line, byte as u64),
                key: stable_id(text, [key, (self.part[0] as u64) << 32 | *repeat]),
                document_id: self.document_id,
                source: self.source.into(),
                record_id: self.id(),
                record: self.name.map(Word::from),
                line: self.line + lines_before as u64,
                ..sentence
            }
        }
    }
}
