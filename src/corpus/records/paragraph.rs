//! Cuts a record's text into the paragraphs that the annotator reads, and maps offsets in a
//! paragraph back to the record. The two differ where wrapped lines were joined.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::corpus::options::LineLayout;

/// How a record's text is made of lines.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum TextShape {
    /// A field, or one line of a file.
    Field(LineLayout),
    /// The lines of one paragraph in a wrapped file.
    WrappedLines,
    /// A sentence of CoNLL-U.
    Conllu,
}

/// Text that is still to be annotated.
#[derive(Default)]
pub struct Paragraph<'a> {
    pub text: Cow<'a, str>,
    /// Whether the input declares the text to be one sentence, which must not be split.
    pub is_one_sentence: bool,
    /// The paragraph's start in the record if each CRLF counts as one byte. Ids are hashed from it.
    pub(super) id_offset: usize,
    /// For each piece that was joined, the byte at which it starts in `text` and in the record.
    pieces: Vec<(usize, usize)>,
    /// If only some of its sentences are wanted, the bytes of the record in which they start.
    part: Option<Range<usize>>,
}

impl<'a> Paragraph<'a> {
    /// The paragraphs of a record's `text` that are not blank.
    pub fn all_in(text: &'a str, shape: TextShape) -> impl Iterator<Item = Self> {
        let without_ending = |line: &'a str| {
            line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line))
        };
        let mut lines = text.split_inclusive('\n').map(without_ending).peekable();
        let is_blank = |line: &str| line.trim().is_empty();
        let mut id_offset = 0;
        let paragraphs = std::iter::from_fn(move || {
            let is_one_sentence = shape == TextShape::Field(LineLayout::Sentences);
            let mut paragraph = Self { is_one_sentence, id_offset, ..Self::default() };
            let first = lines.next()?;
            if shape == TextShape::WrappedLines {
                for line in [first].into_iter().chain(lines.by_ref()) {
                    // After a hyphen, the same word goes on. The hyphen stays, for "well-known".
                    let stem = paragraph.text.strip_suffix('-');
                    let goes_on = stem.is_some_and(|stem| stem.ends_with(char::is_alphabetic));
                    paragraph.append(if goes_on { "" } else { " " }, line.trim(), text);
                }
            } else {
                paragraph.append("", first, text);
                let is_wrapped = shape == TextShape::Field(LineLayout::Wrapped) && !is_blank(first);
                while let Some(line) = lines.next_if(|line| is_wrapped && !is_blank(line)) {
                    paragraph.append(" ", line, text);
                }
            }
            id_offset += paragraph.text.len() + 1;
            Some(paragraph)
        });
        paragraphs.filter(move |paragraph| !is_blank(&paragraph.text))
    }

    /// All of `text` as one paragraph, with one space for each run of white space.
    pub fn tidied(text: &'a str) -> Self {
        let mut paragraph = Self::default();
        text.split_whitespace().for_each(|word| paragraph.append(" ", word, text));
        paragraph
    }

    /// The paragraph, if it reaches into these bytes of the record.
    pub(super) fn within(self, part: Range<usize>) -> Option<Self> {
        let own = self.in_record(0..self.text.len());
        (own.start < part.end && part.start < own.end).then_some(Self { part: Some(part), ..self })
    }

    /// Whether the sentence that starts at this byte of `text` is wanted.
    pub fn has_sentence_at(&self, byte: usize) -> bool {
        self.part.as_ref().is_none_or(|part| part.contains(&self.in_record(byte..byte + 1).start))
    }

    /// `piece` must be a slice of `record`.
    fn append(&mut self, separator: &str, piece: &'a str, record: &str) {
        if self.pieces.is_empty() {
            self.text = piece.into();
        } else {
            self.text.to_mut().extend([separator, piece]);
        }
        let in_record = piece.as_ptr().addr() - record.as_ptr().addr();
        self.pieces.push((self.text.len() - piece.len(), in_record));
    }

    /// The index of the joined piece that holds this byte of `text`.
    pub(super) fn piece_at(&self, byte: usize) -> usize {
        self.pieces.partition_point(|&(start, _)| start <= byte) - 1
    }

    /// The record's bytes for a `span` of `text` that neither starts nor ends in white space.
    pub fn in_record(&self, span: Range<usize>) -> Range<usize> {
        let place = |byte: usize| {
            let (start, in_record) = self.pieces[self.piece_at(byte)];
            in_record + byte - start
        };
        place(span.start)..place(span.end - 1) + 1
    }
}
