//! The words that decide where an English token ends: clitics, abbreviations, prefixes and units.
//! The tokenizer uses them to follow the English Web Treebank.

use crate::text::lookup_form;

/// The endings that are tokens of their own: "ca" + "n't", "she" + "'s".
pub const CLITICS: &[&str] = &["n't", "'s", "'m", "'d", "'re", "'ve", "'ll"];

/// The number of characters at the end of `word` that form a token of their own, if any do. The
/// word is in its lookup form.
#[inline]
pub fn clitic_length(word: &str) -> Option<usize> {
    match word {
        "cannot" => Some(3),
        "gonna" | "wanna" | "gotta" | "outta" | "dont" | "didnt" | "doesnt" | "cant" | "wont"
        | "isnt" | "wasnt" | "arent" | "havent" | "wouldnt" | "couldnt" | "ive" => Some(2),
        "thats" | "whats" | "theres" => Some(1),
        _ => CLITICS
            .iter()
            .find(|clitic| word.len() > clitic.len() && word.ends_with(**clitic))
            .map(|clitic| clitic.len()),
    }
}

/// Whether a full stop after `word` belongs to it, as in "J.", "U.S." and "Dr.".
#[rustfmt::skip]
pub fn is_abbreviation(word: &str) -> bool {
    let is_initial = word.len() == 1 && word != "I" && word.starts_with(char::is_uppercase);
    let is_dotted = word.contains('.')
        && word.split('.').all(|part| part.len() <= 2 && part.starts_with(char::is_alphabetic));
    is_initial || is_dotted || word == "No" || matches!(
        lookup_form(word).as_str(),
        "al" | "approx" | "apr" | "aug" | "ave" | "blvd" | "bros" | "c" | "ca" | "capt" | "cf"
        | "co" | "col" | "corp" | "dec" | "dept" | "dr" | "esp" | "est" | "etc" | "ext" | "feb"
        | "fig" | "ft" | "gen" | "gov" | "inc" | "jan" | "jr" | "lt" | "ltd" | "mr" | "mrs" | "ms"
        | "mt" | "nov" | "oct" | "pp" | "prof" | "rep" | "rev" | "sen" | "sep" | "sept" | "sgt"
        | "sr" | "st" | "v" | "vol" | "vs"
    )
}

/// Whether a hyphen after `word` stays inside the token, as in "e-mail" and "non-stop".
#[rustfmt::skip]
pub fn is_bound_prefix(word: &str) -> bool {
    matches!(
        word,
        "anti" | "bi" | "co" | "counter" | "de" | "e" | "ex" | "inter" | "intra" | "macro"
        | "micro" | "mid" | "mis" | "multi" | "neo" | "non" | "post" | "pre" | "pro" | "pseudo"
        | "re" | "semi" | "sub" | "trans" | "tri" | "ultra" | "un" | "vice"
    )
}

/// Whether `word` is a unit that is split from a number before it, as in "40mm".
#[rustfmt::skip]
pub fn is_unit(word: &str) -> bool {
    word.len() <= 5 && matches!(
        lookup_form(word).as_str(),
        "am" | "pm" | "k" | "m" | "mm" | "cm" | "km" | "kg" | "lb" | "lbs" | "ft" | "oz" | "mph"
        | "gb" | "mb" | "min" | "mins" | "hr" | "hrs" | "day" | "days" | "yrs" | "year" | "years"
    )
}
