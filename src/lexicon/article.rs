//! The choice between "a" and "an".

/// Spellings that start with a vowel sound though they start with a consonant, or the reverse.
/// The longest match decides.
const SILENT_H: &[&str] = &["heir", "honest", "honor", "honour", "hour"];
const CONSONANT_SOUND: &[&str] = &[
    "eu", "ewe", "once", "one", "ubiq", "unanim", "uni", "ura", "uri", "usa", "use", "usu", "ute",
    "uti", "uto",
];
const VOWEL_SOUND: &[&str] = &["onerous", "unid", "unim", "unin"];

pub fn indefinite_article(word: &str) -> &'static str {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    let vowel = starts(SILENT_H)
        || starts(VOWEL_SOUND)
        || word.starts_with(['a', 'e', 'i', 'o', 'u']) && !starts(CONSONANT_SOUND);
    if vowel { "an" } else { "a" }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_sound_decides() {
        for phrase in ["an honest", "a huge", "a unique", "an unimportant", "an able", "a useful"] {
            let (article, word) = phrase.split_once(' ').unwrap();
            assert_eq!(super::indefinite_article(word), article, "{word}");
        }
    }
}
