//! Splits a paragraph into sentences, and each sentence into tokens. The annotator and the n-gram
//! counter both start here, so they agree on tokens. The `sentencex` crate finds the sentence ends.

use std::ops::Range;

use super::tokenize::tokenize;
use crate::corpus::Paragraph;
use crate::lang::en;

/// Text that runs on without a full stop is cut into sentences of at most this many tokens.
const MAX_SENTENCE_TOKENS: usize = 400;

/// Visits the token spans of each sentence. A sentence starts where the one before it ended, so no
/// text is lost.
pub fn segment(paragraph: &str, visit: impl FnMut(&[Range<usize>])) {
    let boundaries = sentencex::get_sentence_boundaries(en::LANGUAGE_CODE, paragraph);
    split_at(boundaries.iter().map(|boundary| boundary.end_byte), paragraph, visit);
}

/// Like [`segment`], but does not split a paragraph that the input declares to be one sentence.
pub fn segment_paragraph(paragraph: &Paragraph, mut visit: impl FnMut(&[Range<usize>])) {
    let visit = |spans: &[Range<usize>]| {
        if paragraph.has_sentence_at(spans[0].start) {
            visit(spans);
        }
    };
    match paragraph.is_one_sentence {
        true => split_at(std::iter::empty(), &paragraph.text, visit),
        false => segment(&paragraph.text, visit),
    }
}

/// Visits the token spans of the sentences that end at the bytes `ends`, and of the rest.
fn split_at(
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
