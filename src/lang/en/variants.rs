//! Recognises a word as a variant of another: another spelling, the same stem, or a prefixed form.
//! The candidate filter drops such variants of the target.

use rust_stemmers::{Algorithm, Stemmer};

use crate::text::{Word, is_listed};

/// The word's stem by the Snowball stemmer.
pub fn stem(word: &str) -> Word {
    Stemmer::create(Algorithm::English).stem(word).into()
}

/// Whether `word` is `base` with a prefix that changes its meaning: "unused", "misused", "reused".
/// Language models often propose such words.
pub fn is_prefixed(word: &str, base: &str) -> bool {
    word.strip_suffix(base)
        .is_some_and(|prefix| is_listed("anti dis il im in ir mis non re un", prefix))
}

/// A key that is equal for most spellings of one word, such as those with and without a hyphen.
pub fn spelling_key(lemma: &str) -> Word {
    #[rustfmt::skip]
    const VARIANTS: [(&str, &str); 14] = [
        ("-", ""), ("ical", "ic"), ("our", "or"), ("ise", "ize"), ("isa", "iza"),
        ("yse", "yze"), ("tre", "ter"), ("ence", "ense"), ("ogue", "og"), ("mme", "m"),
        ("ae", "e"), ("ll", "l"), ("grey", "gray"), ("dgem", "dgm"),
    ];
    // Sets of letters rule out most variants without a search.
    let letters = |text: &str| text.bytes().fold(0u32, |set, byte| set | 1 << (byte % 32));
    let (mut key, mut present) = (Word::new(lemma), letters(lemma));
    // Short words that differ in these ways are different words: "four", "for".
    for (british, american) in
        VARIANTS.into_iter().filter(|(british, _)| lemma.len() > 4 || *british == "grey")
    {
        if letters(british) & !present == 0 && key.contains(british) {
            key = key.replace(british, american).into();
            present |= letters(american);
        }
    }
    key
}
