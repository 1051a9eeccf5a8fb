//! The words that British and American English spell differently: which of the two a text follows,
//! and how a substitute is then written.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::lang::en::Dialect;
use crate::text::{Pos, Word};

#[derive(Default, Serialize, Deserialize)]
pub struct Spellings {
    /// For each dialect and part of speech, its spelling of the other dialect's lemmas.
    pub(super) respelled: [[BTreeMap<Word, Word>; Pos::ALL.len()]; 2],
    /// The forms that only one dialect writes.
    pub(super) marks: IndexMap<Word, Dialect, FxBuildHasher>,
}

impl Spellings {
    /// How `dialect` spells `lemma`, if that differs.
    pub fn respelled(&self, lemma: &str, pos: Pos, dialect: Dialect) -> Option<&Word> {
        self.respelled[dialect as usize][pos as usize].get(lemma)
    }

    /// The dialect in which more of the words of `texts` are spelled. Words with a capital do not
    /// count, since a name such as "Labour Party" keeps its spelling everywhere.
    pub fn dialect_of<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Option<Dialect> {
        let words = texts.into_iter().flat_map(|text| text.split(|c: char| !c.is_alphabetic()));
        let marks = words.filter(|word| word.len() > 3).filter_map(|word| self.marks.get(word));
        let lead: i64 = marks.map(|&mark| if mark == Dialect::British { 1 } else { -1 }).sum();
        (lead != 0).then_some(if lead > 0 { Dialect::British } else { Dialect::American })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patterns::WordPatterns;

    #[test]
    fn a_text_shows_its_dialect_by_words_that_only_one_of_them_writes() {
        let dialect = |text| WordPatterns::embedded().spellings.dialect_of([text]);
        for text in ["The colours faded.", "We travelled far.", "They realised it.", "the centre"] {
            assert_eq!(dialect(text), Some(Dialect::British), "{text}");
        }
        assert_eq!(dialect("My favorite neighbor left."), Some(Dialect::American));
        for text in ["The Labour Party won.", "They advertise four tours.", "We organize programs."]
        {
            assert_eq!(dialect(text), None, "{text}");
        }
    }

    #[test]
    fn only_true_variants_are_respelled() {
        let spellings = &WordPatterns::embedded().spellings;
        let british =
            |lemma, pos| spellings.respelled(lemma, pos, Dialect::British).map(Word::as_str);
        assert_eq!(british("harbor", Pos::Noun), Some("harbour"));
        assert_eq!(british("analyze", Pos::Verb), Some("analyse"));
        assert_eq!(british("gray", Pos::Adjective), Some("grey"));
        for lemma in ["size", "prize", "timber", "error", "actor", "letter"] {
            assert_eq!(british(lemma, Pos::Noun), None, "{lemma}");
        }
    }
}
