//! Function words and number words, which are neither worth replacing nor worth offering. Target
//! selection and the candidate filter ask about them, with words in their lookup form.

use crate::text::is_listed;

/// The words that join a list of alternatives, each after its name in the names of features.
pub const CONJUNCTIONS: [(&str, &str); 3] = [("and", "and"), ("or", "or"), ("comma", ",")];

/// The prepositions that a verb, noun or adjective can call for. `assets/patterns.bin` stores their
/// positions, so a new one goes at the end.
#[rustfmt::skip]
pub const PREPOSITIONS: [&str; 22] = [
    "about", "across", "after", "against", "among", "as", "at", "between", "by", "for", "from", "in",
    "into", "like", "of", "on", "over", "through", "to", "towards", "under", "with",
];

const PARTICLES: &str = "along apart around aside away back down forth off out over up";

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

/// The position of `word` in [`PREPOSITIONS`].
pub fn preposition_number(word: &str) -> Option<u8> {
    let word = match word {
        "upon" | "onto" => "on",
        "toward" => "towards",
        "amongst" => "among",
        _ => word,
    };
    PREPOSITIONS.iter().position(|&other| other == word).map(|at| at as u8)
}

/// Whether `word` is the second part of phrasal verbs, such as "give up" and "take over".
pub fn is_particle(word: &str) -> bool {
    is_listed(PARTICLES, word)
}

/// Whether `word` may stay in lowercase in a title whose other words have capitals.
pub fn is_minor_word(word: &str) -> bool {
    is_listed("a an and but is n't nor off or out per the than up v via vs 's", word)
        || preposition_number(word).is_some()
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

/// Whether `lemma` names a place in an order, or a number that [`is_number`].
pub fn is_place_or_number(lemma: &str) -> bool {
    is_number(lemma) || is_listed("first second third last", lemma)
}

/// How often an adverb says that something happens, from 0 for "never" to 4 for "always".
pub fn frequency(adverb: &str) -> Option<usize> {
    let steps = [
        "never",
        "hardly infrequently rarely scarcely seldom",
        "occasionally periodically sometimes sporadically",
        "commonly frequently generally normally often regularly routinely typically usually",
        "always constantly continually invariably",
    ];
    steps.iter().position(|step| is_listed(step, adverb))
}
