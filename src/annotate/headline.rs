//! Recognises headlines, whose capitals say nothing about names. The tagger has learned that a
//! capital marks a name, so it reads a headline in sentence case.

use crate::lang::en::{self, Inflection};
use crate::lexicon::Lexicon;
use crate::text::{Pos, Token, Word, is_capitalized, lookup_form, match_case};

/// Fewer capitalised words than this are more likely a name than a title.
const MIN_TITLE_WORDS: usize = 3;

/// How a sentence uses capitals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Casing {
    Sentence,
    /// Every word starts with a capital, except perhaps for minor ones such as "of".
    Title,
    Upper,
}

impl Casing {
    /// Links, handles and hashtags are left out of account, since they keep their own case.
    pub fn of(tokens: &[Token]) -> Self {
        let (mut capitalized, mut has_lowercase) = (0, false);
        for (at, Token { form, span, .. }) in tokens.iter().enumerate() {
            // This is also true of the second part of "Long-term".
            let is_attached = at > 0
                && tokens[at - 1].span.end == span.start
                && tokens[at - 1].form.ends_with(['@', '#', '-', '&']);
            if is_attached || !form.chars().all(char::is_alphabetic) {
                continue;
            } else if is_capitalized(form) {
                capitalized += 1;
            } else if !en::is_minor_word(form) {
                return Self::Sentence;
            }
            has_lowercase |= form.contains(char::is_lowercase);
        }
        match has_lowercase {
            false if capitalized > 1 => Self::Upper,
            true if capitalized >= MIN_TITLE_WORDS => Self::Title,
            _ => Self::Sentence,
        }
    }
}

/// The words of a headline, with capitals only on the first and on those that seem to be names.
pub fn in_sentence_case(tokens: &[Token], lexicon: &Lexicon) -> Vec<Word> {
    let words: Vec<_> = tokens.iter().map(|token| lookup_form(&token.form)).collect();
    let mut is_name: Vec<_> = words.iter().map(|word| !is_ordinary(word, lexicon)).collect();
    for length in [2, 3] {
        for (start, phrase) in words.windows(length).enumerate() {
            if lexicon.entry(&phrase.join(" "), Pos::Noun).is_some_and(|entry| !entry.is_common()) {
                is_name[start..][..length].fill(true);
            }
        }
    }
    let first = words.iter().position(|word| word.starts_with(char::is_alphabetic));
    let recased = words.into_iter().zip(tokens).enumerate().map(|(at, (word, token))| {
        // In capitals, a short word that the lexicon lacks is most likely an acronym.
        let is_acronym = || word.len() <= 3 && !is_ordinary(&word, lexicon);
        if is_name[at] && (token.form.contains(char::is_lowercase) || is_acronym()) {
            token.form.clone()
        } else if is_name[at] || Some(at) == first {
            match_case(&word, "Aa").into()
        } else {
            en::restore_capital(&word).into()
        }
    });
    recased.collect()
}

/// Whether `word` is a function word, or a form of a word whose first sense is not a name.
fn is_ordinary(word: &str, lexicon: &Lexicon) -> bool {
    let is_ordinary_as = |pos| {
        let own = lexicon.entry_of_form(word, pos, Inflection::Base).into_iter();
        own.chain(lexicon.bases(word, pos))
            .any(|entry| entry.senses.first().is_some_and(|sense| !sense.is_name))
    };
    en::is_minor_word(word)
        || en::is_function_word(word)
        || en::CLITICS.contains(&word)
        || Pos::ALL.into_iter().any(is_ordinary_as)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::annotate::for_tests;

    #[test]
    fn titles_and_capitals_are_told_from_sentences_with_names() {
        for (text, casing) in [
            ("Storm Closes Roads in the North", Casing::Title),
            ("Long-term Plans Fail Again http://a.example/b #news", Casing::Title),
            ("STORM CLOSES ROADS", Casing::Upper),
            ("Mary Smith visited New York.", Casing::Sentence),
            ("Mary Smith", Casing::Sentence),
        ] {
            assert_eq!(Casing::of(&for_tests(text).tokens), casing, "{text}");
        }
    }

    #[test]
    fn names_keep_their_capitals() {
        let tokens = for_tests("STORM CLOSES ROADS IN NEW YORK AND LONDON").tokens;
        let words = in_sentence_case(&tokens, crate::lexicon::for_tests());
        assert_eq!(words.join(" "), "Storm closes roads in New York and London");
    }
}
