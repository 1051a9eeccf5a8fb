//! The rules by which a candidate is dropped, whichever source proposed it. A method lists the
//! [`FilterRule`]s that it wants, and the candidate generator applies them.
//!
//! [`CandidateFilter`] applies the rules that depend on the target word alone, so its results can
//! be cached. [`breaks_here`] applies the rest for each occurrence.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pool::SourceSet;
use super::raw_candidate::RawCandidate;
use super::sources::SourceId;
use super::target::Target;
use super::wordnet::CachedWordnet;
use crate::lang::en::{self, Inflection};
use crate::lexicon::{Entry, Lexicon, RelativeKind, Relatives};
use crate::text::{Pos, Word, lookup_form};

/// A reason to drop a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Rule", rename_all = "kebab-case")]
pub enum FilterRule {
    /// The candidate has the target's lemma.
    Target,
    /// The candidate has the target's stem.
    Stem,
    /// The candidate contains the target.
    Contains,
    /// The candidate is a spelling or a form of the target, the target with a prefix such as "un",
    /// a phrase with the target in it, or a part of the target.
    Variant,
    /// The candidate is the word just before or just after the target.
    Neighbour,
    /// The candidate's lemma, or a phrase's last word, is already within two words of the target.
    Repeat,
    /// The candidate is an article or a common preposition.
    Preposition,
    /// The candidate is a pronoun, a determiner, a modal or the like.
    Grammar,
    /// The candidate is one character long.
    OneLetter,
    /// The candidate starts or ends with a hyphen or punctuation.
    Punctuation,
    /// The candidate is an abbreviation, or holds more than letters, hyphens and spaces.
    Abbreviation,
    /// The candidate is several words.
    Multiword,
    /// WordNet has the candidate as an opposite of the target.
    Antonym,
    /// WordNet has the candidate only as a name, or first as a slur or an obscenity.
    Offensive,
    /// The candidate lacks the form that the target has, as "information" lacks a plural.
    Uninflectable,
    /// WordNet does not have the candidate in the target's part of speech.
    Unknown,
    /// Like `unknown`, unless the thesaurus or both models proposed it. This keeps out fragments.
    Unconfirmed,
}

impl FilterRule {
    #[rustfmt::skip]
    pub fn defaults() -> Vec<Self> {
        use FilterRule::*;
        vec![
            Target, Preposition, Grammar, Abbreviation, Antonym, Offensive, Uninflectable, Variant,
            Repeat, Unconfirmed,
        ]
    }
}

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

    /// Whether a candidate breaks `rule`. A rule that [`breaks_here`] applies is never broken here.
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
                    || entry().map_or(lemma.len() < 3, |entry| is_clipping(entry, target))
            }
            FilterRule::Multiword => lemma.contains(' '),
            FilterRule::Antonym => self.relatives.get(lemma.as_str()).is_some_and(|relative| {
                let share = |kind: RelativeKind| relative.shares[kind as usize];
                share(RelativeKind::Antonym) > share(RelativeKind::Synonym)
            }),
            FilterRule::Offensive => match entry() {
                Some(entry) => !entry.is_proposable(),
                None => Pos::ALL
                    .iter()
                    .filter_map(|&pos| lexicon.entry(lemma, pos))
                    .any(|entry| !entry.is_proposable()),
            },
            FilterRule::Uninflectable => {
                !lexicon.can_inflect(lemma, target.pos, target.inflection)
                    || lemma.split(' ').count() > MAX_PHRASE_WORDS
            }
            FilterRule::Unknown => entry().is_none(),
            FilterRule::Neighbour | FilterRule::Repeat | FilterRule::Unconfirmed => false,
        }
    }
}

/// Whether a candidate breaks a rule that depends on the sentence, or on which `sources` proposed
/// the candidate.
pub fn breaks_here(
    rule: FilterRule,
    RawCandidate { lemma, form }: &RawCandidate,
    sources: SourceSet,
    target: &Target,
    wordnet: &CachedWordnet,
) -> bool {
    let tokens = &target.sentence.tokens;
    let near = |reach: usize| {
        &tokens[target.index.saturating_sub(reach)..tokens.len().min(target.index + reach + 1)]
    };
    match rule {
        FilterRule::Neighbour => near(1).iter().any(|token| token.form.eq_ignore_ascii_case(form)),
        // "A big and large house" says nothing new, and "look at at" is ungrammatical.
        FilterRule::Repeat => {
            let last =
                lemma.rsplit_once(' ').map(|(_, last)| last).zip(tokens.get(target.index + 1));
            near(2).iter().any(|token| token.lemma.eq_ignore_ascii_case(lemma))
                || last.is_some_and(|(last, next)| next.form.eq_ignore_ascii_case(last))
        }
        FilterRule::Unconfirmed => {
            let both_models =
                sources.contains(SourceId::Paraphraser) && sources.contains(SourceId::Masked);
            !(sources.contains(SourceId::Wordnet)
                || sources.contains(SourceId::Thesaurus)
                || both_models
                || wordnet.lexicon.entry(lemma, target.pos).is_some())
        }
        _ => false,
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

/// Whether `word` is one of the words of a phrase or of a hyphenated compound.
fn is_part(word: &str, phrase: &str) -> bool {
    phrase.split([' ', '-']).any(|part| part == word)
}

/// Whether `lemma` is just another spelling or form of the target, or differs by a prefix.
fn is_same_word(lemma: &str, target: &Target, lexicon: &Lexicon) -> bool {
    let form = lookup_form(&target.token().form);

    [&target.lemma, &form].into_iter().any(|own| en::spelling_key(own) == en::spelling_key(lemma))
        || lexicon.bases(lemma, target.pos).any(|base| base.lemma == target.lemma)
        || lexicon.inflect(lemma, target.pos, target.inflection) == form
        || lexicon.inflect(&target.lemma, Pos::Verb, Inflection::Gerund) == lemma
        || en::is_prefixed(lemma, &target.lemma)
        || en::is_prefixed(&target.lemma, lemma)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepted(rules: &[FilterRule], text: &str, index: usize, lemmas: &str) -> String {
        let wordnet = CachedWordnet::new(crate::lexicon::for_tests());
        let sentence = crate::annotate::for_tests(text);
        let target = Target::at(&sentence, index, wordnet.lexicon).unwrap();
        let filter = CandidateFilter::new(&target, &wordnet);
        let kept = lemmas.split(' ').filter(|word| {
            let candidate =
                RawCandidate { lemma: word.replace('_', " ").into(), form: (*word).into() };
            !rules.iter().any(|&rule| {
                filter.breaks(rule, &candidate)
                    || breaks_here(rule, &candidate, SourceSet::default(), &target, &wordnet)
            })
        });
        kept.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn variants_opposites_fragments_and_repeats_are_refused() {
        let accepted = |text, index, lemmas| accepted(&FilterRule::defaults(), text, index, lemmas);
        assert_eq!(accepted("I like the colors.", 3, "colour colors hue paris a pigm"), "hue");
        assert_eq!(accepted("He is happy and glad.", 2, "unhappy glad cheerful"), "cheerful");
        assert_eq!(accepted("It took a year.", 3, "yr period leap_year"), "period");
        assert_eq!(accepted("We need more facts.", 3, "information detail"), "detail");
        assert_eq!(accepted("It is an older model.", 3, "other better ancient"), "ancient");
        assert_eq!(
            accepted("It is a strange order.", 4, "ordering disorder words command"),
            "command"
        );
        assert_eq!(accepted("The water is hot.", 3, "cold icy warm"), "warm");
        assert_eq!(accepted("They stared at us.", 1, "look_at look"), "look");
    }

    #[test]
    fn the_rules_of_parals() {
        use FilterRule::*;
        let rules = [Target, Stem, Contains, Neighbour, Preposition, OneLetter, Punctuation];
        let words = "adapt adaptation readapted were into of x well- made well-made";
        assert_eq!(accepted(&rules, "Books were adapted into films.", 2, words), "made well-made");
    }
}
