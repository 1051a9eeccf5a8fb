//! All the English in the code: word lists, inflection, lemma endings, articles and tag names.
//!
//! Everything here is a pure function of strings, with no file and no model behind it.
//! [`Inflection`] names a form of a word. [`inflect`] goes from a lemma to a form, and
//! [`possible_lemmas`] goes back. Both are given WordNet's irregular forms as [`ExceptionLists`].
//! The `Lexicon` owns those lists and knows which lemmas exist, so most callers use its methods of
//! the same purpose. [`guess_lemma`] is for words that WordNet lacks, and [`morphy`] only for the
//! SWORDS scores. [`penn`] has the Penn Treebank's tags.
//!
//! A call costs a few string comparisons and hash lookups.

mod article;
mod dialect;
mod exceptions;
mod function_words;
mod inflect;
mod inflection;
mod irregular;
mod lemmatize;
mod morphy;
mod offensive;
pub mod penn;
mod spelling;
mod tokens;
mod variants;

pub use article::changed_article;
pub use dialect::{Dialect, british_spellings, is_also_american, is_also_british, with_british_l};
pub use exceptions::ExceptionLists;
pub use function_words::{
    CONJUNCTIONS, PREPOSITIONS, frequency, is_article_or_preposition, is_function_word,
    is_minor_word, is_negation_stem, is_number, is_one_letter_word, is_particle,
    is_place_or_number, preposition_number, works_like_function_word,
};
pub use inflect::{can_inflect, inflect, inflection_of, split_phrasal_verb};
pub use inflection::Inflection;
pub use irregular::is_invariant_noun;
pub use lemmatize::{guess_lemma, possible_lemmas};
pub use morphy::morphy;
pub use offensive::{insults_people, is_about_people, is_offensive};
pub use spelling::{has_vowel, is_abstract, restore_capital};
pub use tokens::{CLITICS, clitic_length, is_abbreviation, is_bound_prefix, is_unit};
pub use variants::{is_prefixed, spelling_key, stem};

/// The ISO 639-1 code, by which the sentence splitter picks its rules.
pub const LANGUAGE_CODE: &str = "en";
