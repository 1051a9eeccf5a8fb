//! Cuts a paragraph into sentences of tokens.

use std::ops::Range;

use super::tokenize::tokenize;
use crate::corpus::Paragraph;

/// Text that runs on without a full stop is cut into sentences of at most this many tokens.
const MAX_SENTENCE_TOKENS: usize = 400;

/// Visits the token spans of each sentence. A sentence starts where the last ended, so no text is lost.
pub fn segment(paragraph: &str, visit: impl FnMut(&[Range<usize>])) {
    let boundaries = sentencex::get_sentence_boundaries("en", paragraph);
    cut_at(boundaries.iter().map(|boundary| boundary.end_byte), paragraph, visit);
}

pub fn segment_paragraph(paragraph: &Paragraph, visit: impl FnMut(&[Range<usize>])) {
    match paragraph.is_one_sentence {
        true => cut_at(std::iter::empty(), paragraph.text, visit),
        false => segment(paragraph.text, visit),
    }
}

fn cut_at(
    ends: impl Iterator<Item = usize>,
    paragraph: &str,
    mut visit: impl FnMut(&[Range<usize>]),
) {
    let mut start = 0;
    for end in ends.chain([paragraph.len()]) {
        let Some(text) = paragraph.get(start..end) else { continue };
        let mut spans = tokenize(text);
        spans.iter_mut().for_each(|span| *span = start + span.start..start + span.end);
        spans.chunks(MAX_SENTENCE_TOKENS).for_each(&mut visit);
        start = end;
    }
}
