//! The interface between the formats, which know where a record's text lies, and the code that
//! decides how it changes.

use std::ops::Range;

use crate::corpus::records::TextShape;
use crate::error::Result;
use crate::text::{Sentence, Word};

/// The editor gets records once they take this many bytes, which is enough to fill a model's batches.
pub(super) const BATCH_BYTES: usize = 256 << 10;

pub struct EditableText {
    /// The input file, and after a slash the member of an archive.
    pub source: String,
    pub line: u64,
    pub name: Option<String>,
    pub text: String,
    pub shape: TextShape,
    /// For CoNLL-U, the sentence as the file annotates it.
    pub annotation: Option<Sentence>,
    /// The bytes of the text that span labels point at. They must not change.
    pub labelled: Vec<Range<usize>>,
    /// The bytes of the text before which the file has markup. No change may reach across one.
    pub markup: Vec<usize>,
    /// A field that seems to hold offsets or tokens, and that a change will not update.
    pub stale_field: Option<String>,
}

impl EditableText {
    pub fn new(source: &str, line: u64, text: &str, shape: TextShape) -> Self {
        let (name, annotation, labelled, markup, stale_field) = Default::default();
        let (source, text) = (source.into(), text.into());
        Self { source, line, name, text, shape, annotation, labelled, markup, stale_field }
    }

    /// Whether the bytes `span` of the text may be replaced.
    pub fn is_free(&self, span: &Range<usize>) -> bool {
        !self.labelled.iter().any(|label| span.start < label.end && label.start < span.end)
            && !self.markup.iter().any(|&at| span.start < at && at < span.end)
    }
}

/// New text for some bytes of a record's text. It has only ASCII letters, spaces, hyphens and
/// apostrophes, so it needs no escape in any format, and fits any encoding.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub span: Range<usize>,
    pub text: String,
    pub lemma: Word,
}

pub trait TextEditor {
    /// The fields with span labels that the user named.
    fn span_fields(&self) -> &[String];

    /// For each text, the copies that take its place. A copy is its replacements, in order.
    fn edit(&mut self, texts: &[EditableText]) -> Result<Vec<Vec<Vec<Replacement>>>>;

    /// Hears of a record that is passed on once and unchanged, since it cannot be read.
    fn pass(&mut self, source: &str, line: u64, reason: &str) -> Result<()>;
}

/// Where the character at `offset` of `text` is after the `replacements`.
pub fn shifted(offset: usize, text: &str, replacements: &[Replacement]) -> usize {
    let byte = text.char_indices().nth(offset).map_or(text.len(), |(byte, _)| byte);
    let earlier = replacements.iter().take_while(|one| one.span.end <= byte);
    earlier.fold(offset, |at, one| at + one.text.len() - text[one.span.clone()].chars().count())
}

/// `text` with new text for each of some ranges, which must not overlap.
pub(super) fn spliced(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let (mut new, mut copied) = (String::new(), 0);
    for (span, replacement) in &edits {
        new.extend([&text[copied..span.start], replacement]);
        copied = span.end;
    }
    new + &text[copied..]
}

impl Replacement {
    /// `text` with all the `replacements` made.
    pub fn apply_all(text: &str, replacements: &[Self]) -> String {
        spliced(text, replacements.iter().map(|one| (one.span.clone(), one.text.clone())).collect())
    }
}
