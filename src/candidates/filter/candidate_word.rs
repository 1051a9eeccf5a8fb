//! What the filter works out about a candidate without knowing the target word. Models propose the
//! same few thousand words for every target, so this is cached.

use super::rule::FilterRule;
use crate::candidates::raw_candidate::RawCandidate;
use crate::lang::en::{self, Dialect, Inflection};
use crate::lexicon::{Entry, Lexicon};
use crate::patterns::{WordPatterns, is_form_in_use};
use crate::text::{Pos, Word, lookup_form};

const MAX_PHRASE_WORDS: usize = 3;

/// A candidate for a place that calls for one part of speech and inflection.
#[derive(Clone)]
pub struct CandidateWord<'a> {
    pub raw: RawCandidate,
    /// Whether it breaks a rule whatever the target is.
    pub is_unfit: bool,
    /// A key that is equal for the spellings of its lemma.
    pub variant_key: Word,
    /// The lookup form of `raw.form`.
    pub(super) written: Word,
    /// The stem of `written`; empty unless a rule needs it.
    pub(super) stem: Word,
    /// The lemma in the place's inflection.
    pub(super) inflected: Word,
    pub(super) entry: Option<&'a Entry>,
    /// The entries of which the lemma may itself be an inflection.
    pub(super) bases: Vec<&'a Entry>,
}

impl<'a> CandidateWord<'a> {
    /// An empty `form` is filled in by inflecting the lemma.
    pub fn new(
        RawCandidate { lemma, form }: RawCandidate,
        (pos, inflection): (Pos, Inflection),
        rules: &[FilterRule],
        lexicon: &'a Lexicon,
    ) -> Self {
        let inflected = lexicon.inflect(&lemma, pos, inflection);
        let form = if form.is_empty() { inflected.clone() } else { form };
        let written = lookup_form(&form);
        let mut word = Self {
            is_unfit: false,
            variant_key: variant_key(&lemma, pos),
            stem: if rules.contains(&FilterRule::Stem) {
                en::stem(&written)
            } else {
                Word::default()
            },
            written,
            inflected,
            entry: lexicon.entry(&lemma, pos),
            bases: lexicon.bases(&lemma, pos).collect(),
            raw: RawCandidate { lemma, form },
        };
        word.is_unfit = rules.iter().any(|&rule| word.breaks(rule, pos, inflection, lexicon));
        word
    }

    fn breaks(
        &self,
        rule: FilterRule,
        pos: Pos,
        inflection: Inflection,
        lexicon: &Lexicon,
    ) -> bool {
        let Self { raw: RawCandidate { lemma, form }, written, entry, .. } = self;
        match rule {
            FilterRule::Preposition => en::is_article_or_preposition(written),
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
                    || pos == Pos::Noun && ends_in_symbol(lemma)
                    || entry.is_none() && lemma.len() < 3
            }
            FilterRule::Multiword => lemma.contains(' '),
            FilterRule::Offensive if en::is_offensive(lemma) || en::is_offensive(written) => true,
            FilterRule::Offensive => match entry {
                Some(entry) => !entry.is_proposable(),
                None => Pos::ALL
                    .iter()
                    .filter_map(|&pos| lexicon.entry(lemma, pos))
                    .any(|entry| !entry.is_proposable()),
            },
            FilterRule::Uninflectable => {
                !lexicon.can_inflect(lemma, pos, inflection)
                    || lemma.split(' ').count() > MAX_PHRASE_WORDS
                    || !is_form_in_use(lemma, written, pos, inflection, lexicon)
            }
            FilterRule::Unknown => entry.is_none(),
            FilterRule::Target
            | FilterRule::Stem
            | FilterRule::Contains
            | FilterRule::Variant
            | FilterRule::Antonym
            | FilterRule::Neighbour
            | FilterRule::Repeat
            | FilterRule::Unconfirmed
            | FilterRule::Contrast
            | FilterRule::Frame
            | FilterRule::Expression => false,
        }
    }
}

/// Whether the last word of a noun phrase is too short to be more than a symbol: "stat mi".
fn ends_in_symbol(phrase: &str) -> bool {
    phrase.rsplit_once(' ').is_some_and(|(_, last)| last.len() < 3)
}

/// A key that is equal for the spellings of one word.
pub(super) fn variant_key(lemma: &str, pos: Pos) -> Word {
    let american = WordPatterns::embedded().spellings.respelled(lemma, pos, Dialect::American);
    en::spelling_key(american.map_or(lemma, Word::as_str))
}
