//! Applies the rules that compare a candidate with the target word.

use super::candidate_word::{CandidateWord, variant_key};
use super::rule::FilterRule;
use crate::candidates::target::Target;
use crate::candidates::wordnet::CachedWordnet;
use crate::lang::en::{self, Inflection};
use crate::lexicon::{Entry, Lexicon, RelativeKind};
use crate::text::{Pos, Word, lookup_form};

/// Applies the rules that do not depend on the sentence, for one target word.
pub struct CandidateFilter<'a> {
    lemma: Word,
    pos: Pos,
    /// The target's lookup form.
    form: Word,
    stem: Word,
    gerund: Word,
    /// Those of the lemma and of the form.
    variant_keys: [Word; 2],
    antonyms: Vec<Word>,
    lexicon: &'a Lexicon,
}

impl<'a> CandidateFilter<'a> {
    pub fn new(target: &Target, wordnet: &CachedWordnet<'a>) -> Self {
        let (form, lexicon) = (lookup_form(&target.token().form), wordnet.lexicon);
        let relatives = wordnet.relatives(target);
        let antonyms = relatives.iter().filter(|(_, relative)| {
            let share = |kind: RelativeKind| relative.shares[kind as usize];
            share(RelativeKind::Antonym) > share(RelativeKind::Synonym)
        });
        Self {
            lemma: target.lemma.clone(),
            pos: target.pos,
            stem: en::stem(&form),
            gerund: lexicon.inflect(&target.lemma, Pos::Verb, Inflection::Gerund),
            variant_keys: [&target.lemma, &form].map(|word| variant_key(word, target.pos)),
            antonyms: antonyms.map(|(lemma, _)| Word::new(lemma)).collect(),
            form,
            lexicon,
        }
    }

    /// Whether a candidate breaks any of the `rules` with which it was made. A rule of
    /// [`super::OccurrenceFilter`] is never broken here.
    pub fn refuses(&self, rules: &[FilterRule], word: &CandidateWord) -> bool {
        word.is_unfit || rules.iter().any(|&rule| self.breaks(rule, word))
    }

    fn breaks(&self, rule: FilterRule, word: &CandidateWord) -> bool {
        let lemma = &word.raw.lemma;
        match rule {
            FilterRule::Target => *lemma == self.lemma,
            FilterRule::Stem => word.stem == self.stem,
            FilterRule::Contains => word.written.contains(self.form.as_str()),
            FilterRule::Variant => {
                self.is_same_word(word)
                    || is_part(&self.lemma, lemma)
                    || is_part(lemma, &self.lemma)
            }
            FilterRule::Abbreviation => word.entry.is_some_and(|entry| self.is_clipping(entry)),
            // WordNet has some comparatives, such as "later", as words of their own.
            FilterRule::Antonym => {
                self.antonyms.contains(lemma)
                    || matches!(self.pos, Pos::Adjective | Pos::Adverb)
                        && word.bases.iter().any(|base| self.antonyms.contains(&base.lemma))
            }
            FilterRule::Offensive => {
                word.entry.is_some_and(|entry| self.lexicon.is_slur_for(entry, &self.lemma))
            }
            _ => false,
        }
    }

    /// Whether `word` is just another spelling or form of the target, or differs by a prefix.
    fn is_same_word(&self, word: &CandidateWord) -> bool {
        let lemma = &word.raw.lemma;
        self.variant_keys.contains(&word.variant_key)
            || word.bases.iter().any(|base| base.lemma == self.lemma)
            || word.inflected == self.form
            || self.gerund == *lemma
            || en::is_prefixed(lemma, &self.lemma)
            || en::is_prefixed(&self.lemma, lemma)
    }

    /// Whether `entry` is a shortening of the target, such as "yr" or "diam". A shortening that is a
    /// word in its own right, such as "lab", occurs in WordNet's tagged texts and so passes.
    fn is_clipping(&self, entry: &Entry) -> bool {
        let (short, mut long) = (&entry.lemma, self.lemma.chars());
        short.len() <= 4
            && short.chars().next() == self.lemma.chars().next()
            && (entry.count() == 0 || short.len() == 2)
            && short.chars().all(|letter| long.any(|other| other == letter))
    }
}

/// Whether `word` is one of the words of a phrase or of a hyphenated compound.
fn is_part(word: &str, phrase: &str) -> bool {
    phrase.as_bytes().split(|byte| b" -".contains(byte)).any(|part| part == word.as_bytes())
}
