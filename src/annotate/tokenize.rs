//! Splits a sentence into tokens as the English Web Treebank does, since the tagger and the parser
//! were trained on it: clitics and most hyphens stand alone; numbers, URLs and e-mail addresses
//! stay whole. The English word lists that this needs are in `lang::en`.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::lang::en;
use crate::text::{is_invisible, lookup_form, plain_punctuation};

const EMOTICONS: &[&str] = &[":-)", ":-(", ";-)", ":)", ":(", ";)", ":D", ":P", "=)"];

/// The byte ranges of the tokens of `text`.
pub fn tokenize(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut at = 0;
    while let Some(skipped) = text[at..].find(|c| !is_space(c)) {
        at += skipped;
        let end = at + unspaced_length(&text[at..]);
        let ends_sentence = text[end..].chars().all(is_space);
        // Looking for an address at every token of a long unspaced run would be quadratic.
        let may_be_address = end - at < 2048 && text[at..end].contains(['@', '.', '/']);
        while at < end {
            let rest = &text[at..end];
            let address = may_be_address.then(|| address_length(rest)).flatten();
            let length = address.unwrap_or_else(|| token_length(rest, ends_sentence));
            let stem = if address.is_some() { length } else { stem_length(&rest[..length]) };
            spans.push(at..at + stem);
            if stem < length {
                spans.push(at + stem..at + length);
            }
            at += length;
        }
    }
    spans
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}')
}

/// The length of `text` up to its first space. A space of no width between two letters only marks
/// where a line may break, so it does not count.
fn unspaced_length(text: &str) -> usize {
    let is_cased = |c: char| c.is_lowercase() || c.is_uppercase();
    let is_inside_word = |at: usize, space: &str| {
        space.starts_with(is_invisible)
            && text[..at].ends_with(is_cased)
            && text[at + space.len()..].starts_with(is_cased)
    };
    let mut spaces = text.match_indices(is_space);
    spaces.find(|&(at, space)| !is_inside_word(at, space)).map_or(text.len(), |(at, _)| at)
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || !c.is_ascii() && (is_combining_mark(c) || is_invisible(c))
}

/// The length in bytes of the longest prefix of `text` whose characters all pass `belongs`.
fn run_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

/// The length of the URL or e-mail address that starts `rest`, if one does.
fn address_length(rest: &str) -> Option<usize> {
    let is_url =
        ["http://", "https://", "ftp://", "www."].iter().any(|start| rest.starts_with(start));
    let length = if is_url {
        run_length(rest, |c| !"<>\"[]".contains(c))
    } else {
        let length = run_length(rest, |c| c.is_alphanumeric() || "@._-+".contains(c));
        rest[..length].find('@').filter(|_| rest.starts_with(char::is_alphanumeric))?;
        length
    };
    Some(rest[..length].trim_end_matches(|c: char| !c.is_alphanumeric() && c != '/').len())
}

/// The length of the token that starts `rest`, which has no spaces. `ends_sentence` says that
/// nothing follows `rest`.
fn token_length(rest: &str, ends_sentence: bool) -> usize {
    let Some(first) = rest.chars().next() else { return 0 };
    if is_word_char(first) {
        return word_length(rest, ends_sentence);
    }
    if let Some(emoticon) = EMOTICONS.iter().find(|emoticon| rest == **emoticon) {
        return emoticon.len();
    }
    let after = first.len_utf8();
    let with_word = after + run_length(&rest[after..], is_word_char);
    match plain_punctuation(first) {
        '\'' if en::CLITICS.contains(&lookup_form(&rest[..with_word]).as_str()) => with_word,
        '.' | '!' | '?' => run_length(rest, |c| ".!?".contains(c)),
        '-' | '=' | '*' | '_' | '+' | '~' | '<' | '>' | '$' | '`' => {
            run_length(rest, |c| c == first)
        }
        _ => after,
    }
}

/// Like [`token_length`], for a token that starts with a letter or digit.
fn word_length(rest: &str, ends_sentence: bool) -> usize {
    let mut end = run_length(rest, is_word_char);
    let mut part = &rest[..end];
    while let Some(separator) = rest[end..].chars().next() {
        let after = &rest[end + separator.len_utf8()..];
        let next = &after[..run_length(after, is_word_char)];
        if next.is_empty() || !joins(part, plain_punctuation(separator), next) {
            break;
        }
        end += separator.len_utf8() + next.len();
        part = next;
    }
    let word = &rest[..end];
    // The full stop of an abbreviation is part of it, unless it also ends the sentence.
    if let Some(after) = rest[end..].strip_prefix('.')
        && !after.starts_with('.')
        && !(ends_sentence && after.is_empty())
        && en::is_abbreviation(word)
    {
        return end + 1;
    }
    // "40mm" is a number and a unit, "40th" and "1940s" are words.
    let digits = run_length(word, |c| c.is_ascii_digit() || ".,:".contains(c));
    if digits > 0 && en::is_unit(&word[digits..]) { digits } else { end }
}

/// Whether `separator` keeps the runs of letters or digits on either side of it in one token.
fn joins(left: &str, separator: char, right: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let numeric = left.ends_with(is_digit) && right.starts_with(is_digit);
    match separator {
        '\'' | '_' => true,
        ',' => numeric && run_length(right, is_digit) == 3,
        ':' => numeric,
        '/' => numeric || left.len() == 1 && right.len() == 1,
        '&' => left.len() <= 2 && right.len() <= 2,
        // "U.S" and "example.com", but not a missing space between sentences.
        '.' => {
            numeric
                || left.len() <= 2 && right.len() <= 2
                || right.len() <= 4 && is_domain_or_extension(right)
        }
        // Telephone numbers stay whole, and ranges do not.
        '-' if numeric => {
            left.len() == 3 && right.len() >= 3 || left.len() == 1 && right.len() == 4
        }
        '-' => en::is_bound_prefix(&lookup_form(left)),
        _ => false,
    }
}

/// The length of `word` without its clitic.
fn stem_length(word: &str) -> usize {
    if word.len() < 3 || word.len() > 40 {
        return word.len();
    }
    let Some(clitic_chars) = en::clitic_length(&lookup_form(word)) else { return word.len() };
    let start = word.char_indices().nth_back(clitic_chars - 1).map(|(start, _)| start);
    start.filter(|&start| start > 0).unwrap_or(word.len())
}

/// Whether `word` commonly ends a host name or a file name.
#[rustfmt::skip]
fn is_domain_or_extension(word: &str) -> bool {
    matches!(
        word,
        "com" | "org" | "net" | "edu" | "gov" | "co" | "uk" | "doc" | "xls" | "pdf" | "jpg" | "gif"
        | "htm" | "html" | "txt" | "js"
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn follows_the_treebank() {
        for (text, expected) in [
            ("I can't, and she’s gone.", "I ca n't , and she ’s gone ."),
            (
                "Dr. J. Doe paid $1,200.50 (in the U.S.).",
                "Dr. J. Doe paid $ 1,200.50 ( in the U.S. ) .",
            ),
            ("I don´t \u{200b}gov\u{200b}ern\u{200b}.", "I do n´t gov\u{200b}ern ."),
            ("A well-known e-mail... really?!", "A well - known e-mail ... really ?!"),
            (
                "See http://a.example/b?c=1, or me@a.example.",
                "See http://a.example/b?c=1 , or me@a.example .",
            ),
            ("The 40th 40mm cafe\u{301}\u{a0}dogs' bowl", "The 40th 40 mm cafe\u{301} dogs ' bowl"),
        ] {
            let tokens: Vec<_> = tokenize(text).into_iter().map(|span| &text[span]).collect();
            assert_eq!(tokens.join(" "), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(2000))]

        #[test]
        fn tokens_cover_everything_but_spaces(text in "([a-cnstwİé1’'.,@/:& \u{301}-]|www\\.|n't|\\PC){0,24}") {
            let spans = tokenize(&text);
            prop_assert!(spans.iter().all(|span| !span.is_empty()));
            let joined: String = spans.into_iter().map(|span| &text[span]).collect();
            prop_assert_eq!(joined.replace(['\u{200b}', '\u{feff}'], ""), text.replace(is_space, ""));
        }
    }
}
