//! Facts about English spelling, which inflection, lemmatisation and the candidate filters share.

use compact_str::format_compact;

use crate::text::Word;

/// Whether a word has a vowel letter. A word without one is an abbreviation, such as "kg".
pub fn has_vowel(word: &str) -> bool {
    word.contains(['a', 'e', 'i', 'o', 'u', 'y'])
}

/// Whether a noun has an ending of qualities and activities, which seldom have a plural.
pub fn is_abstract(noun: &str) -> bool {
    ["ance", "ence", "hood", "ing", "ism", "ity", "ness", "ry"]
        .iter()
        .any(|end| noun.ends_with(end))
}

/// Restores the capital of a word that has one wherever it stands, which in English is only "I".
pub fn restore_capital(word: &str) -> &str {
    if word == "i" { "I" } else { word }
}

/// Adds the regular ending of a plural or a third person: "days", "cities", "boxes".
pub(super) fn add_s(lemma: &str) -> Word {
    // A "ch" that sounds like "k" takes a plain "s": "monarchs".
    let hard_ch = ["arch", "epoch", "stomach", "tech"].iter().any(|end| lemma.ends_with(end))
        && !["arch", "march", "starch"].contains(&lemma)
        && !lemma.ends_with("search");
    if ["quiz", "whiz", "fez"].contains(&lemma) {
        format_compact!("{lemma}zes")
    } else if ends_in_consonant_y(lemma) && !["by", "standby", "flyby"].contains(&lemma) {
        format_compact!("{}ies", &lemma[..lemma.len() - 1])
    } else if ["s", "x", "z", "ch", "sh"].iter().any(|end| lemma.ends_with(end)) && !hard_ch {
        format_compact!("{lemma}es")
    } else {
        format_compact!("{lemma}s")
    }
}

pub(super) fn is_vowel(letter: u8) -> bool {
    b"aeiou".contains(&letter)
}

pub(super) fn ends_in_consonant_y(word: &str) -> bool {
    matches!(word.as_bytes(), [.., before, b'y'] if !is_vowel(*before))
}

/// Whether the word is one syllable that ends in one vowel and one consonant, as "stop" does. That
/// consonant doubles before a suffix.
pub(super) fn ends_in_short_syllable(word: &str) -> bool {
    let [onset @ .., vowel, last] = word.as_bytes() else { return false };
    !onset.is_empty()
        && !onset.iter().any(|&letter| is_vowel(letter) || letter == b'y')
        && is_vowel(*vowel)
        && b"bdgklmnprtv".contains(last)
}

/// Estimates the number of syllables by counting runs of vowels, without a silent final "e".
pub(super) fn syllables(word: &str) -> usize {
    let sounded = word.strip_suffix('e').filter(|stem| !stem.ends_with('l') || stem.len() < 5);
    let letters = sounded.unwrap_or(word).as_bytes();
    let is_sounded = |letter: &u8| is_vowel(*letter) || *letter == b'y';
    letters.split(|letter| !is_sounded(letter)).filter(|vowels| !vowels.is_empty()).count().max(1)
}
