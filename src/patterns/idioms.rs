//! Looks a word's neighbours up in `assets/expressions.txt`, a list of the fixed expressions that
//! each frequent word is part of. Most are too informal or too rare for counts in Wikipedia to find
//! them. `scripts/expressions/GUIDE.md` describes the notation.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::text::{Token, is_listed, lookup_form};

pub(super) static EMBEDDED: &str = include_str!("../../assets/expressions.txt");
/// The most words that a `*` stands for.
const MAX_GAP: usize = 3;
/// After a verb, these more often begin a phrase of their own ("go on a trip") than end an idiom.
const PLAIN_PREPOSITIONS: &str = "at by for from in into of on to with";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fixedness {
    /// A conventional pair of an adjective and its noun, whose synonyms at times do: "heavy rain".
    Collocation,
    /// The meaning is plain, but other words are not used for it: "have fun".
    Conventional,
    /// The word does not have its usual meaning: "kick the bucket".
    Opaque,
}

/// The opaque and the conventional expressions of `word`.
fn listed(word: &str) -> impl Iterator<Item = (&'static str, Fixedness)> + use<> {
    static LISTS: LazyLock<FxHashMap<&str, &str>> =
        LazyLock::new(|| EMBEDDED.lines().filter_map(|line| line.split_once(": ")).collect());
    let kinds = LISTS.get(word).copied().unwrap_or_default().split('|');
    kinds.zip([Fixedness::Opaque, Fixedness::Conventional]).flat_map(|(list, kind)| {
        list.split(',').map(move |expression| (expression.trim_ascii(), kind))
    })
}

/// Whether `phrase` is listed under `word` as having a meaning of its own.
pub(super) fn is_opaque(word: &str, phrase: &str) -> bool {
    listed(word).any(|entry| entry == (phrase, Fixedness::Opaque))
}

/// How fixed the token at `index` is, if it is in a listed expression.
pub(super) fn fixedness(tokens: &[Token], index: usize) -> Option<Fixedness> {
    let token = &tokens[index];
    let (lemma, form) = (lookup_form(&token.lemma), lookup_form(&token.form));
    let expressions = listed(&lemma).chain(listed(if form == lemma { "" } else { &form }));
    let is_read = |token: &&Token| token.form != "-";
    let before = tokens[..index].iter().rev().filter(is_read);
    let after = tokens[index + 1..].iter().filter(is_read);
    let mut found = None;
    for (expression, kind) in expressions {
        let (mut start, words) = (0, expression.split(' '));
        for word in words {
            let (left, right) =
                (&expression[..start.min(expression.len())], &expression[start + word.len()..]);
            start += word.len() + 1;
            if (word == lemma || word == form)
                && are_next(left.split_ascii_whitespace().rev(), before.clone())
                && are_next(right.split_ascii_whitespace(), after.clone())
            {
                let is_ambiguous = left.is_empty()
                    && is_listed(PLAIN_PREPOSITIONS, right.trim_ascii())
                    && after
                        .clone()
                        .next()
                        .is_some_and(|next| matches!(&*next.deprel, "case" | "mark" | "prep"));
                if kind == Fixedness::Opaque && !is_ambiguous {
                    return Some(kind);
                }
                let pair = index.saturating_sub(right.is_empty().into())..;
                let is_collocation = expression.matches(' ').count() == 1
                    && matches!(&tokens[pair], [first, second, ..] if first.upos == "ADJ" && second.upos == "NOUN");
                found = found.max(Some(if is_collocation {
                    Fixedness::Collocation
                } else {
                    Fixedness::Conventional
                }));
            }
        }
    }
    found
}

/// Whether `tokens` begin with `words`. Both may run backwards.
fn are_next<'a>(
    mut words: impl Iterator<Item = &'a str> + Clone,
    mut tokens: impl Iterator<Item = &'a Token> + Clone,
) -> bool {
    let Some(word) = words.next() else { return true };
    let is_possessive = |token: &Token| matches!(&*token.xpos, "PRP$" | "POS");
    let mut has_possessive = false;
    for _ in 0..if matches!(word, "*" | "one's") { MAX_GAP } else { 1 } {
        let Some(token) = tokens.next() else { return false };
        has_possessive |= is_possessive(token);
        let is_match = match word {
            "*" if token.upos == "PUNCT" => return false,
            "*" => true,
            "one's" => has_possessive,
            "oneself" => token.form.ends_with("self") || token.form.ends_with("selves"),
            _ => token.form.eq_ignore_ascii_case(word) || token.lemma.eq_ignore_ascii_case(word),
        };
        if is_match && are_next(words.clone(), tokens.clone()) {
            return true;
        }
        // Only a noun's possessive has several tokens: "the king 's".
        if word == "one's" && !matches!(&*token.upos, "DET" | "NOUN" | "PROPN" | "PART") {
            return false;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::Fixedness::*;

    #[test]
    fn an_expression_is_found_inflected_and_across_its_gaps() {
        for (text, index, expected) in [
            ("He kicked the bucket.", 1, Some(Opaque)),
            ("He kicked the bucket.", 3, Some(Opaque)),
            ("He kicked the ball.", 1, None),
            ("She has a plan up her sleeve.", 6, Some(Opaque)),
            ("It was up the king's sleeve.", 6, Some(Opaque)),
            ("It ran up the sleeve.", 4, None),
            ("They took the threat seriously.", 4, Some(Conventional)),
            ("We had heavy rain.", 2, Some(Collocation)),
            ("Take it, seriously.", 3, None),
        ] {
            let sentence = crate::annotate::for_tests(text);
            assert_eq!(super::fixedness(&sentence.tokens, index), expected, "{text}");
        }
    }
}
