//! The choice between "a" and "an", which a substitute can change: "a big" but "an enormous".

use std::ops::Range;

use super::spelling::is_vowel;
use crate::text::{is_capitalized, lookup_form, match_case};

/// Word beginnings that sound like a vowel, though the spelling suggests a consonant.
#[rustfmt::skip]
const VOWEL_SOUND: &[&str] = &[
    "heir", "honest", "honor", "honour", "hors d", "hour", "nth", "oneir", "onerous", "uber",
    "udon", "umami", "unide", "unidio", "unign", "unill", "unima", "unimm", "unimp", "unin", "unir",
    "uniss", "up", "ytt",
];
/// Word beginnings that sound like a consonant, though the spelling suggests a vowel.
const CONSONANT_SOUND: &[&str] = &["eu", "ew", "once", "one", "oui", "ukr", "unanim", "unary"];
/// The letters whose names start with a vowel sound, as in "an x-ray".
const LETTERS_WITH_VOWEL_SOUND: &str = "aefhilmnorsx";
/// The pairs of consonants, starting with such a letter other than "s", that a word can start with.
const ONSETS: [[u8; 2]; 6] = [*b"fj", *b"fl", *b"fr", *b"ll", *b"mn", *b"rh"];
/// What may stand between an article and its word.
const OPENERS: &str = "\"'`“‘„«‹([{*_";

/// If the text `before` ends in an "a" or "an" that does not suit `word`, returns that article's
/// bytes and the article to put in its place. Opening quotes and brackets may follow the article.
pub fn changed_article(before: &str, word: &str) -> Option<(Range<usize>, String)> {
    let spaced = before.trim_end_matches(|c| OPENERS.contains(c));
    let phrase = spaced.strip_suffix(char::is_whitespace)?;
    let phrase = phrase.trim_end_matches(|c: char| c.is_whitespace() || "“‘«([".contains(c));
    let start = phrase.trim_end_matches(char::is_alphanumeric).len();
    let (earlier, old) = phrase.split_at(start);
    let is_article = match old {
        "a" | "an" | "An" | "AN" => !earlier.ends_with(['-', '/', '&']),
        // Within a sentence a lone capital is a letter, "vitamin A intake", except in a headline.
        "A" => match earlier.split_whitespace().next_back() {
            Some(last) if last.ends_with(char::is_alphanumeric) => {
                is_capitalized(last) && is_capitalized(word)
            }
            last => !last.is_some_and(|last| last.ends_with([',', '-', '/', '&'])),
        },
        _ => false,
    };
    let article = is_article.then(|| indefinite_article(&lookup_form(word)))?;
    let is_in_capitals = old != "a" && word.len() > 1 && !word.contains(char::is_lowercase);
    let new = if is_in_capitals { article.to_uppercase() } else { match_case(article, old) };
    (!new.eq_ignore_ascii_case(old)).then_some((start..phrase.len(), new))
}

fn indefinite_article(word: &str) -> &'static str {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    let first = word.split([' ', '-', '.']).next().unwrap_or_default();
    let is_spelled_out = match first.as_bytes() {
        _ if first.len() == 1 || !first.contains(['a', 'e', 'i', 'o', 'u', 'y']) => true,
        // No English word starts as "FBI" or "MRI" does.
        [one @ (b'f' | b'h' | b'l' | b'm' | b'n' | b'r'), two, ..] if two.is_ascii_alphabetic() => {
            !is_vowel(*two) && *two != b'y' && !ONSETS.contains(&[*one, *two])
        }
        _ => false,
    };
    let is_vowel_sound = match word.as_bytes() {
        [b'0'..=b'9', ..] => {
            word.starts_with('8') || matches!(first, "11" | "18" | "11th" | "18th")
        }
        _ if starts(VOWEL_SOUND) => true,
        _ if starts(CONSONANT_SOUND) => false,
        _ if is_spelled_out => word.starts_with(|c| LETTERS_WITH_VOWEL_SOUND.contains(c)),
        // A "u" before one consonant and a vowel is long, as in "usual", unless it is the prefix.
        [b'u', b'n', next, ..] => *next != b'i',
        [b'u', _, next, ..] => !is_vowel(*next),
        _ => word.starts_with(|c| "aeiouàâäåéèêíîóôöœæ".contains(c)),
    };
    if is_vowel_sound { "an" } else { "a" }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mended(before: &str, word: &str) -> String {
        let mut text = format!("{before}{word}");
        if let Some((span, article)) = changed_article(before, word) {
            text.replace_range(span, &article);
        }
        text
    }

    #[test]
    fn only_an_article_is_changed() {
        assert_eq!(mended("He was a ", "able"), "He was an able");
        assert_eq!(mended("An ", "useful"), "A useful");
        assert_eq!(mended("He said: A ", "old"), "He said: An old");
        assert_eq!(mended("It Is A ", "Old"), "It Is An Old");
        assert_eq!(mended("IT IS A ", "OLD"), "IT IS AN OLD");
        for before in ["The sea ", "It was an ", "Low vitamin A ", "Vitamin A ", "type-a ", "a, "] {
            assert_eq!(changed_article(before, "uptake"), None, "{before}");
        }
    }

    #[test]
    fn quotes_and_brackets_do_not_hide_the_article() {
        for opener in ["\"", "“", "'", "(", "(“", "*", "« "] {
            let before = format!("It was a {opener}");
            assert_eq!(mended(&before, "odd"), format!("It was an {opener}odd"));
        }
    }

    /// The first sounds are those of the CMU Pronouncing Dictionary.
    #[test]
    fn the_sound_decides() {
        let phrases = "an honest, a huge, a unique, an unimportant, an able, a useful, an umbrella, \
            a unidirectional, an unidentified, an unusual, a unanimous, a ukulele, an usher, \
            a utopian, an upended, a one-way, an onerous, a european, an x-ray, a u-turn, an heir, \
            an nth, a tv, an 8-hour, a 7-hour, an élite, a urine, an urgent, a ewe, an mri, an fbi, \
            a mnemonic, a rhyme, a myth, a fjord, a llama, a résumé";
        for (article, word) in phrases.split(", ").filter_map(|phrase| phrase.split_once(' ')) {
            assert_eq!(indefinite_article(word), article, "{word}");
        }
    }
}
