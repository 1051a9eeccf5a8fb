//! Cuts a sentence into tokens the way the English Web Treebank does, which the tagger and the
//! parser were trained on: clitics and most hyphens stand alone; numbers and addresses stay whole.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::text::{lookup_form, plain_punctuation};

const CLITICS: &[&str] = &["n't", "'s", "'m", "'d", "'re", "'ve", "'ll"];
const EMOTICONS: &[&str] = &[":-)", ":-(", ";-)", ":)", ":(", ";)", ":D", ":P", "=)"];

/// The byte ranges of the tokens of `text`.
pub fn tokenize(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut at = 0;
    while let Some(skipped) = text[at..].find(|c| !is_space(c)) {
        at += skipped;
        let end = text[at..].find(is_space).map_or(text.len(), |length| at + length);
        let is_last = text[end..].chars().all(is_space);
        // Looking for an address at every token of a long unspaced run would be quadratic.
        let may_be_address = end - at < 2048 && text[at..end].contains(['@', '.', '/']);
        while at < end {
            let rest = &text[at..end];
            let address = may_be_address.then(|| address_length(rest)).flatten();
            let length = address.unwrap_or_else(|| token_length(rest, is_last));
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

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || !c.is_ascii() && (is_combining_mark(c) || c == '\u{ad}')
}

fn run_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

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

/// The length of the token that starts `rest`, a stretch without spaces.
fn token_length(rest: &str, is_last: bool) -> usize {
    let Some(first) = rest.chars().next() else { return 0 };
    if is_word_char(first) {
        return word_length(rest, is_last);
    }
    if let Some(emoticon) = EMOTICONS.iter().find(|emoticon| rest == **emoticon) {
        return emoticon.len();
    }
    let after = first.len_utf8();
    let with_word = after + run_length(&rest[after..], is_word_char);
    match plain_punctuation(first) {
        '\'' if CLITICS.contains(&lookup_form(&rest[..with_word]).as_str()) => with_word,
        '.' | '!' | '?' => run_length(rest, |c| ".!?".contains(c)),
        '-' | '=' | '*' | '_' | '+' | '~' | '<' | '>' | '$' | '`' => {
            run_length(rest, |c| c == first)
        }
        _ => after,
    }
}

fn word_length(rest: &str, is_last: bool) -> usize {
    let mut end = run_length(rest, is_word_char);
    let mut part = &rest[..end];
    while let Some(link) = rest[end..].chars().next() {
        let after = &rest[end + link.len_utf8()..];
        let next = &after[..run_length(after, is_word_char)];
        if next.is_empty() || !joins(part, plain_punctuation(link), next) {
            break;
        }
        end += link.len_utf8() + next.len();
        part = next;
    }
    let word = &rest[..end];
    // The stop of an abbreviation is part of it, unless it also ends the sentence.
    if let Some(after) = rest[end..].strip_prefix('.')
        && !after.starts_with('.')
        && !(is_last && after.is_empty())
        && is_abbreviation(word)
    {
        return end + 1;
    }
    // "40mm" is a number and a unit, "40th" and "1940s" are words.
    let digits = run_length(word, |c| c.is_ascii_digit() || ".,:".contains(c));
    if digits > 0 && is_unit(&word[digits..]) { digits } else { end }
}

/// Whether `link` holds the runs of letters or digits on either side in one token.
fn joins(left: &str, link: char, right: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let numeric = left.ends_with(is_digit) && right.starts_with(is_digit);
    match link {
        '\'' | '_' => true,
        ',' => numeric && run_length(right, is_digit) == 3,
        ':' => numeric,
        '/' => numeric || left.len() == 1 && right.len() == 1,
        '&' => left.len() <= 2 && right.len() <= 2,
        // "U.S" and "example.com", but not a missing space between sentences.
        '.' => {
            numeric
                || left.len() <= 2 && right.len() <= 2
                || right.len() <= 4 && is_extension(right)
        }
        '-' if numeric => {
            left.len() == 3 && right.len() >= 3 || left.len() == 1 && right.len() == 4
        }
        '-' => is_bound_prefix(&lookup_form(left)),
        _ => false,
    }
}

/// The length of `word` without its clitic.
fn stem_length(word: &str) -> usize {
    if word.len() < 3 || word.len() > 40 {
        return word.len();
    }
    let plain = lookup_form(word);
    let clitic_chars = match plain.as_str() {
        "cannot" => 3,
        "gonna" | "wanna" | "gotta" | "outta" | "dont" | "didnt" | "doesnt" | "cant" | "wont"
        | "isnt" | "wasnt" | "arent" | "havent" | "wouldnt" | "couldnt" | "ive" => 2,
        "thats" | "whats" | "theres" => 1,
        plain => {
            let clitic = CLITICS
                .iter()
                .find(|clitic| plain.len() > clitic.len() && plain.ends_with(**clitic));
            let Some(clitic) = clitic else { return word.len() };
            clitic.len()
        }
    };
    let start = word.char_indices().nth_back(clitic_chars - 1).map(|(start, _)| start);
    start.filter(|&start| start > 0).unwrap_or(word.len())
}

#[rustfmt::skip]
fn is_abbreviation(word: &str) -> bool {
    let is_initial = word.len() == 1 && word != "I" && word.starts_with(char::is_uppercase);
    let is_dotted = word.contains('.') && word.split('.').all(|part| part.len() <= 2 && part.starts_with(char::is_alphabetic));
    is_initial || is_dotted || word == "No" || matches!(
        lookup_form(word).as_str(),
        "al" | "approx" | "apr" | "aug" | "ave" | "blvd" | "bros" | "c" | "ca" | "capt" | "cf"
        | "co" | "col" | "corp" | "dec" | "dept" | "dr" | "esp" | "est" | "etc" | "ext" | "feb"
        | "fig" | "ft" | "gen" | "gov" | "inc" | "jan" | "jr" | "lt" | "ltd" | "mr" | "mrs" | "ms"
        | "mt" | "nov" | "oct" | "pp" | "prof" | "rep" | "rev" | "sen" | "sep" | "sept" | "sgt"
        | "sr" | "st" | "v" | "vol" | "vs"
    )
}

#[rustfmt::skip]
fn is_bound_prefix(word: &str) -> bool {
    matches!(
        word,
        "anti" | "bi" | "co" | "counter" | "de" | "e" | "ex" | "inter" | "intra" | "macro"
        | "micro" | "mid" | "mis" | "multi" | "neo" | "non" | "post" | "pre" | "pro" | "pseudo"
        | "re" | "semi" | "sub" | "trans" | "tri" | "ultra" | "un" | "vice"
    )
}

#[rustfmt::skip]
fn is_unit(word: &str) -> bool {
    word.len() <= 5 && matches!(
        lookup_form(word).as_str(),
        "am" | "pm" | "k" | "m" | "mm" | "cm" | "km" | "kg" | "lb" | "lbs" | "ft" | "oz" | "mph"
        | "gb" | "mb" | "min" | "mins" | "hr" | "hrs" | "day" | "days" | "yrs" | "year" | "years"
    )
}

#[rustfmt::skip]
fn is_extension(word: &str) -> bool {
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
            prop_assert_eq!(joined, text.replace(is_space, ""));
        }
    }
}
