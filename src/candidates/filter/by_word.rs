//! Applies the rules that depend on the target word alone.

use std::sync::Arc;

use super::rule::FilterRule;
use crate::candidates::raw_candidate::RawCandidate;
use crate::candidates::target::Target;
use crate::candidates::wordnet::CachedWordnet;
use crate::lang::en::{self, Dialect, Inflection};
use crate::lexicon::{Entry, Lexicon, RelativeKind, Relatives};
use crate::patterns::{WordPatterns, is_form_in_use};
use crate::text::{Pos, Word, lookup_form};

const MAX_PHRASE_WORDS: usize = 3;

/// Applies the rules that do not depend on the sentence, for one target.
pub struct CandidateFilter<'t, 'a> {
    target: &'t Target<'t>,
    /// The target's lookup form.
    form: Word,
    lexicon: &'a Lexicon,
    relatives: Arc<Relatives<'a>>,
}

impl<'t, 'a> CandidateFilter<'t, 'a> {
    pub fn new(target: &'t Target, wordnet: &CachedWordnet<'a>) -> Self {
        let form = lookup_form(&target.token().form);
        let relatives = wordnet.relatives(target);
        Self { target, form, lexicon: wordnet.lexicon, relatives }
    }

    /// Whether a candidate breaks `rule`. A rule of [`OccurrenceFilter`] is never broken here.
    pub fn breaks(&self, rule: FilterRule, RawCandidate { lemma, form }: &RawCandidate) -> bool {
        let Self { target, lexicon, .. } = self;
        let written = lookup_form(form);
        let entry = || lexicon.entry(lemma, target.pos);
        match rule {
            FilterRule::Target => *lemma == target.lemma,
            FilterRule::Stem => en::have_same_stem(&written, &self.form),
            FilterRule::Contains => written.contains(self.form.as_str()),
            FilterRule::Variant => {
                is_same_word(lemma, target, lexicon)
                    || is_part(&target.lemma, lemma)
                    || is_part(lemma, &target.lemma)
            }
            FilterRule::Preposition => en::is_article_or_preposition(&written),
            FilterRule::Grammar => en::is_function_word(lemma) || en::is_negation_stem(lemma),
            FilterRule::OneLetter => form.chars().nth(1).is_none(),
            FilterRule::Punctuation => form.trim_matches(|c: char| !c.is_alphanumeric()) != form,
            FilterRule::Abbreviation => {
                let is_word = |part: &str| {
                    (part.len() > 1 || lemma.contains(' ') && en::is_one_letter_word(part))
                        && part.chars().all(char::is_alphabetic)
                };
                !lemma.split([' ', '-']).all(is_word)
                    || !en::has_vowel(lemma)
                    || target.pos == Pos::Noun && ends_in_symbol(lemma)
                    || entry().map_or(lemma.len() < 3, |entry| is_clipping(entry, target))
            }
            FilterRule::Multiword => lemma.contains(' '),
            // WordNet has some comparatives, such as "later", as words of their own.
            FilterRule::Antonym => {
                self.is_antonym(lemma)
                    || matches!(target.pos, Pos::Adjective | Pos::Adverb)
                        && lexicon.bases(lemma, target.pos).any(|base| self.is_antonym(&base.lemma))
            }
            FilterRule::Offensive if en::is_offensive(lemma) || en::is_offensive(&written) => true,
            FilterRule::Offensive => match entry() {
                Some(entry) => !entry.is_proposable() || lexicon.is_slur_for(entry, &target.lemma),
                None => Pos::ALL
                    .iter()
                    .filter_map(|&pos| lexicon.entry(lemma, pos))
                    .any(|entry| !entry.is_proposable()),
            },
            FilterRule::Uninflectable => {
                !lexicon.can_inflect(lemma, target.pos, target.inflection)
                    || lemma.split(' ').count() > MAX_PHRASE_WORDS
                    || !is_form_in_use(lemma, &written, target.pos, target.inflection, lexicon)
            }
            FilterRule::Unknown => entry().is_none(),
            FilterRule::Neighbour
            | FilterRule::Repeat
            | FilterRule::Unconfirmed
            | FilterRule::Contrast
            | FilterRule::Frame
            | FilterRule::Expression => false,
        }
    }

    fn is_antonym(&self, lemma: &str) -> bool {
        self.relatives.get(lemma).is_some_and(|relative| {
            let share = |kind: RelativeKind| relative.shares[kind as usize];
            share(RelativeKind::Antonym) > share(RelativeKind::Synonym)
        })
    }
}

/// Whether `entry` is a shortening of the target, such as "yr" or "diam". A shortening that is a
/// word in its own right, such as "lab", occurs in WordNet's tagged texts and so passes.
fn is_clipping(entry: &Entry, target: &Target) -> bool {
    let (short, mut long) = (&entry.lemma, target.lemma.chars());
    (entry.count() == 0 || short.len() == 2)
        && short.len() <= 4
        && short.chars().next() == target.lemma.chars().next()
        && short.chars().all(|letter| long.any(|other| other == letter))
}

/// Whether the last word of a noun phrase is too short to be more than a symbol: "stat mi".
fn ends_in_symbol(phrase: &str) -> bool {
    phrase.rsplit_once(' ').is_some_and(|(_, last)| last.len() < 3)
}

/// Whether `word` is one of the words of a phrase or of a hyphenated compound.
fn is_part(word: &str, phrase: &str) -> bool {
    phrase.split([' ', '-']).any(|part| part == word)
}

/// A key that is equal for the spellings of one word.
pub fn variant_key(lemma: &str, pos: Pos) -> Word {
    let american = WordPatterns::embedded().spellings.respelled(lemma, pos, Dialect::American);
    en::spelling_key(american.map_or(lemma, Word::as_str))
}

/// Whether `lemma` is just another spelling or form of the target, or differs by a prefix.
fn is_same_word(lemma: &str, target: &Target, lexicon: &Lexicon) -> bool {
    let form = lookup_form(&target.token().form);

    let key = |word| variant_key(word, target.pos);
    [&target.lemma, &form].into_iter().any(|own| key(own) == key(lemma))
        || lexicon.bases(lemma, target.pos).any(|base| base.lemma == target.lemma)
        || lexicon.inflect(lemma, target.pos, target.inflection) == form
        || lexicon.inflect(&target.lemma, Pos::Verb, Inflection::Gerund) == lemma
        || en::is_prefixed(lemma, &target.lemma)
        || en::is_prefixed(&target.lemma, lemma)
}
