//! The choice between "a" and "an", which a substitute can change: "a big" but "an enormous".

use crate::text::{lookup_form, match_case};

/// Word beginnings with a consonant letter but a vowel sound.
const SILENT_H: &[&str] = &["heir", "honest", "honor", "honour", "hour"];
/// Word beginnings with a vowel letter but a consonant sound.
const CONSONANT_SOUND: &[&str] = &[
    "eu", "ewe", "once", "one", "ubiq", "unanim", "uni", "ura", "uri", "usa", "use", "usu", "ute",
    "uti", "uto",
];
/// Exceptions to [`CONSONANT_SOUND`].
const VOWEL_SOUND: &[&str] = &["onerous", "unid", "unim", "unin"];

/// If the text `before` ends in an "a" or "an" that does not suit `word`, returns the byte at which
/// that article starts and the article to put in its place.
pub fn changed_article(before: &str, word: &str) -> Option<(usize, String)> {
    let phrase = before.strip_suffix([' ', '\u{a0}'])?;
    let start = phrase.trim_end_matches(char::is_alphanumeric).len();
    // Within a sentence a lone capital is a letter: "vitamin A intake".
    let is_first = !phrase[..start].contains(char::is_lowercase);
    let old = Some(&phrase[start..])
        .filter(|&old| matches!(old, "a" | "an" | "An" | "AN") || old == "A" && is_first)?;
    let new = match_case(indefinite_article(&lookup_form(word)), old);
    (new != old).then_some((start, new))
}

fn indefinite_article(word: &str) -> &'static str {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    let vowel = starts(SILENT_H)
        || starts(VOWEL_SOUND)
        || word.starts_with(['a', 'e', 'i', 'o', 'u']) && !starts(CONSONANT_SOUND);
    if vowel { "an" } else { "a" }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_article_is_changed() {
        let changed = super::changed_article;
        assert_eq!(changed("He was a ", "able"), Some((7, "an".into())));
        assert_eq!(changed("An ", "useful"), Some((0, "A".into())));
        for before in ["The sea ", "It was an ", "Low vitamin A "] {
            assert_eq!(changed(before, "uptake"), None);
        }
    }

    #[test]
    fn the_sound_decides() {
        for phrase in ["an honest", "a huge", "a unique", "an unimportant", "an able", "a useful"] {
            let (article, word) = phrase.split_once(' ').unwrap();
            assert_eq!(super::indefinite_article(word), article, "{word}");
        }
    }
}
