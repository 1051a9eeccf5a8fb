//! What a format's reader reports about each record, and the interface through which it does so.

use std::ops::Range;

use super::field_value::FieldValue;
use super::paragraph::TextShape;
use crate::error::Result;

/// Receives the records of a file, in order.
pub trait RecordSink {
    fn push(&mut self, record: FoundRecord) -> Result<()>;
    fn reject(&mut self, line: u64, reason: &str) -> Result<()>;
}

pub struct FoundRecord<'a> {
    /// The line on which the record starts, from 1.
    pub line: u64,
    /// The line on which its document starts. An id names the document instead.
    pub document_line: u64,
    pub name: Option<RecordName<'a>>,
    pub text: &'a str,
    pub shape: TextShape,
    /// A value for each of `--keep-fields`. A format without fields gives none.
    pub kept: Vec<FieldValue>,
    /// The record's bytes in the file, after decompression and any conversion from UTF-16.
    pub bytes: Range<u64>,
    pub place: TextPlace<'a>,
}

impl<'a> FoundRecord<'a> {
    /// A record that is a document of its own, and holds nothing but its text.
    pub fn new(line: u64, bytes: Range<u64>, text: &'a str, shape: TextShape) -> Self {
        let (name, kept, place) = (None, Vec::new(), TextPlace::Plain);
        Self { line, document_line: line, name, text, shape, kept, bytes, place }
    }
}

/// What goes into the column `record`.
#[derive(Clone, Copy)]
pub enum RecordName<'a> {
    /// An id that no other record should have.
    Id(&'a str),
    /// The same for a numbered line, whose document is always that line alone.
    Number(&'a str),
    /// The id of the article of which the record is one paragraph.
    Article(&'a str),
    /// A class that many records share.
    Label(&'a str),
}

impl<'a> RecordName<'a> {
    pub fn text(self) -> &'a str {
        let (Self::Id(text) | Self::Number(text) | Self::Article(text) | Self::Label(text)) = self;
        text
    }
}

/// How a record's bytes hold its text, which `lexsub rewrite` needs in order to change it in place.
#[derive(Clone, Copy)]
pub enum TextPlace<'a> {
    /// As it is.
    Plain,
    /// Between fastText's labels.
    AmongLabels,
    /// With WikiExtractor's entities and tags.
    InMarkup,
    /// In the field of this name.
    Json { field: &'a str, is_in_array: bool },
    /// In the column with this index. `names` are those of all columns.
    Csv { column: usize, delimiter: Option<char>, names: &'a [&'a str] },
    /// After a WARC header.
    Warc,
}
