//! Function words and number words, which are neither worth replacing nor worth offering. Target
//! selection and the candidate filter ask about them, with words in their lookup form.

use crate::text::is_listed;

/// The words that join a list of alternatives, each after its name in the names of features.
pub const CONJUNCTIONS: [(&str, &str); 3] = [("and", "and"), ("or", "or"), ("comma", ",")];

const ARTICLES_AND_PREPOSITIONS: &str = "a an the at by for from in into of on to with";

const FUNCTION_WORDS: &str = "am and are as been being can could did does had has he her him his \
    how i if is it its itself may me might must my no nor not one or our shall she should than \
    that their them themselves there these they this those us was we were what when where \
    wherever which who whom whose why will would you your";

const NEGATION_STEMS: &str =
    "ain aren couldn didn doesn don hadn hasn isn shouldn wasn weren wouldn";

const FUNCTION_LIKE_LEMMAS: &str = "ago also as back be do down else even ever few first former have here \
    how last latter least less many more most much next no not off on only other out over own same \
    second so such then there third too up well when whenever where wherever why yet";

/// Inflected forms that have become prepositions, or words of their own.
const FUNCTION_LIKE_FORMS: &str =
    "according concerning depending earlier following further including later latest regarding";

/// Whether `word` is an article or one of the commonest prepositions.
pub fn is_article_or_preposition(word: &str) -> bool {
    is_listed(ARTICLES_AND_PREPOSITIONS, word)
}

/// Whether `word` is a pronoun, a determiner, a modal or the like.
pub fn is_function_word(word: &str) -> bool {
    is_listed(FUNCTION_WORDS, word)
}

/// Whether `word` is a negation without its "'t". The models' tokenizers cut "didn't" there, so the
/// models propose "didn".
pub fn is_negation_stem(word: &str) -> bool {
    is_listed(NEGATION_STEMS, word)
}

/// Whether `word` is a single letter that may be a word of a phrase, as in "once in a while".
pub fn is_one_letter_word(word: &str) -> bool {
    word == "a"
}

/// Whether a word that is tagged as a content word works like a function word, and so has no real
/// substitutes.
pub fn works_like_function_word(lemma: &str, form: &str) -> bool {
    is_listed(FUNCTION_LIKE_LEMMAS, lemma) || is_listed(FUNCTION_LIKE_FORMS, form)
}

/// Whether `lemma` is a number word that taggers take for a noun or an adjective: "fifth", "dozen".
#[rustfmt::skip]
pub fn is_number(lemma: &str) -> bool {
    let ordinal = lemma.strip_suffix("th").is_some_and(|stem| {
        stem.ends_with("teen") || stem.ends_with("tie")
            || matches!(stem, "four" | "fif" | "six" | "seven" | "eigh" | "nin" | "ten" | "eleven" | "twelf")
    });
    ordinal || matches!(lemma, "one" | "dozen" | "hundred" | "thousand" | "million" | "billion" | "percent")
}
