//! Writes a candidate as the text around its target would have it: with the target's capitals, and
//! in the text's dialect.

use super::pool::Candidate;
use super::target::Target;
use crate::annotate::Casing;
use crate::lang::en::{self, Dialect};
use crate::lexicon::Lexicon;
use crate::patterns::WordPatterns;
use crate::text::{Pos, Word, match_case};

/// Which letters of a substitute are capitals.
#[derive(Clone, Copy, PartialEq)]
pub enum Capitals {
    None,
    First,
    EachWord,
    All,
}

impl Capitals {
    pub fn of(target: &Target, lexicon: &Lexicon) -> Self {
        let (tokens, form) = (&target.sentence.tokens, &target.token().form);
        let leading = form.chars().take_while(|c| c.is_uppercase()).count();
        // An acronym has its capitals wherever it stands. Another word has them for emphasis.
        let is_acronym = || {
            let entry = lexicon.entry(&target.lemma, target.pos);
            form.contains(char::is_lowercase)
                || target.pos == Pos::Noun
                    && entry
                        .is_none_or(|entry| entry.senses.first().is_none_or(|sense| sense.is_name))
                || !en::has_vowel(&target.lemma)
        };
        match Casing::of(tokens) {
            _ if leading == 0 => Self::None,
            Casing::Upper => Self::All,
            _ if leading > 1 && !is_acronym() => Self::All,
            Casing::Title => Self::EachWord,
            _ if leading == 1
                || tokens[..target.index].iter().all(|token| token.upos == "PUNCT") =>
            {
                Self::First
            }
            _ => Self::None,
        }
    }

    pub fn applied_to(self, form: &str) -> Word {
        match self {
            Self::None => form.into(),
            Self::First => match_case(form, "Aa").into(),
            Self::All => form.to_uppercase().into(),
            Self::EachWord => {
                let words = form.split(' ').enumerate().map(|(at, word)| {
                    if at > 0 && en::is_minor_word(word) {
                        word.into()
                    } else {
                        match_case(word, "Aa")
                    }
                });
                words.collect::<Vec<_>>().join(" ").into()
            }
        }
    }
}

/// Respells a candidate in `dialect`. Its form is in lowercase afterwards if it changed.
pub fn respell(candidate: &mut Candidate, dialect: Dialect, target: &Target, lexicon: &Lexicon) {
    let spellings = &WordPatterns::embedded().spellings;
    let respelled = spellings.respelled(&candidate.lemma, target.pos, dialect);
    if respelled.is_none() && !candidate.lemma.ends_with('l') {
        return;
    }
    let lemma = respelled.unwrap_or(&candidate.lemma).clone();
    let form = lexicon.inflect(&lemma, target.pos, target.inflection);
    let doubled = en::with_british_l(&lemma, &form).filter(|_| dialect == Dialect::British);
    (candidate.form, candidate.lemma) = (doubled.unwrap_or(form), lemma);
}
