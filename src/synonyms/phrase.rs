//! The spelling under which a run of tokens is listed and counted as a term.

use std::ops::Range;

use crate::text::{Sentence, Word, is_capitalized, lookup_form};

/// The most tokens of a term, with its hyphens.
pub const MAX_TOKENS: usize = 8;

/// The `tokens` of `sentence` as they are written, in lowercase, and with a plural noun at the end in
/// the singular.
pub fn term_of(sentence: &Sentence, tokens: Range<usize>) -> Word {
    let (first, last) = (&sentence.tokens[tokens.start], &sentence.tokens[tokens.end - 1]);
    let before = sentence.text.get(first.span.start..last.span.start).unwrap_or_default();
    // The tagger takes many a rare word in -s, such as "shingles" or "herpes", for a plural.
    let is_plural = last.xpos == "NNS"
        && !is_capitalized(&last.form)
        && crate::patterns::WordPatterns::embedded().per_million(&lookup_form(&last.lemma)) >= 1.0;
    let term = lookup_form(&[before, if is_plural { &last.lemma } else { &last.form }].concat());
    Vec::from_iter(term.split_whitespace()).join(" ").into()
}
