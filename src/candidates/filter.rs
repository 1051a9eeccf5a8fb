//! What is never offered, whichever source proposed it.

use std::sync::Arc;

use rust_stemmers::{Algorithm, Stemmer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pool::SourceSet;
use super::raw_candidate::RawCandidate;
use super::sources::SourceId;
use super::target::Target;
use super::wordnet::CachedWordnet;
use crate::lexicon::{Entry, Inflection, Lexicon, RelativeKind, Relatives};
use crate::text::{Pos, Word, has_vowel, is_listed, lookup_form};

/// A reason to drop a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Rule", rename_all = "kebab-case")]
pub enum FilterRule {
    /// It has the target's lemma.
    Target,
    /// It has the target's stem.
    Stem,
    /// It contains the target.
    Contains,
    /// It is a spelling or a form of the target, the target with a prefix such as "un", a phrase with the target in it, or a part of the target.
    Variant,
    /// It is the word just before or just after the target.
    Neighbour,
    /// Its lemma, or the last word of a phrase, already stands within two words of the target.
    Repeat,
    /// It is an article or a common preposition.
    Preposition,
    /// It is a pronoun, a determiner, a modal or the like.
    Grammar,
    /// It is one character long.
    OneLetter,
    /// It starts or ends with a hyphen or punctuation.
    Punctuation,
    /// It is an abbreviation, or holds more than letters, hyphens and spaces.
    Abbreviation,
    /// It is several words.
    Multiword,
    /// WordNet has it as an opposite of the target.
    Antonym,
    /// WordNet has it only as a name, or first as a slur or an obscenity.
    Offensive,
    /// English lacks the form that the place needs, such as the plural of "information".
    Uninflectable,
    /// WordNet does not have it in the target's part of speech.
    Unknown,
    /// Likewise, unless the thesaurus proposed it or both models did. That keeps out fragments.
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

const PREPOSITIONS: &str = "a an the at by for from in into of on to with";
const GRAMMAR_WORDS: &str = "am and are as been being can could did does had has he her him his how \
    i if is it its itself may me might must my no nor not one or our shall she should than that their \
    them themselves there these they this those us was we were what when where wherever which who whom \
    whose why will would you your";
/// Tokenizers cut "didn't" after the n, and both models then propose what is left.
const CUT_NEGATIONS: &str =
    "ain aren couldn didn doesn don hadn hasn isn shouldn wasn weren wouldn";
const LONGEST_PHRASE: usize = 3;

/// Applies the rules that do not depend on the sentence.
pub struct CandidateFilter<'t, 'a> {
    target: &'t Target<'t>,
    form: Word,
    lexicon: &'a Lexicon,
    relatives: Arc<Relatives<'a>>,
}

impl<'t, 'a> CandidateFilter<'t, 'a> {
    pub fn new(target: &'t Target, wordnet: &CachedWordnet<'a>) -> Self {
        let (form, relatives) = (lookup_form(&target.token().form), wordnet.relatives(target));
        Self { target, form, lexicon: wordnet.lexicon, relatives }
    }

    pub fn breaks(&self, rule: FilterRule, RawCandidate { lemma, form }: &RawCandidate) -> bool {
        let (Self { target, lexicon, .. }, written) = (self, lookup_form(form));
        let entry = || lexicon.entry(lemma, target.pos);
        match rule {
            FilterRule::Target => *lemma == target.lemma,
            FilterRule::Stem => {
                let stemmer = Stemmer::create(Algorithm::English);
                stemmer.stem(&written) == stemmer.stem(&self.form)
            }
            FilterRule::Contains => written.contains(self.form.as_str()),
            FilterRule::Variant => {
                is_same_word(lemma, target, lexicon)
                    || is_part(&target.lemma, lemma)
                    || is_part(lemma, &target.lemma)
            }
            FilterRule::Preposition => is_listed(PREPOSITIONS, &written),
            FilterRule::Grammar => {
                is_listed(GRAMMAR_WORDS, lemma) || is_listed(CUT_NEGATIONS, lemma)
            }
            FilterRule::OneLetter => form.chars().nth(1).is_none(),
            FilterRule::Punctuation => form.trim_matches(|c: char| !c.is_alphanumeric()) != form,
            FilterRule::Abbreviation => {
                let is_word = |part: &str| {
                    (part.len() > 1 || lemma.contains(' ') && part == "a")
                        && part.chars().all(char::is_alphabetic)
                };
                !lemma.split([' ', '-']).all(is_word)
                    || !has_vowel(lemma)
                    || entry().map_or(lemma.len() < 3, |entry| is_clipping(entry, target))
            }
            FilterRule::Multiword => lemma.contains(' '),
            FilterRule::Antonym => self.relatives.get(lemma.as_str()).is_some_and(|relative| {
                let share = |kinship: RelativeKind| relative.shares[kinship as usize];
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
                    || lemma.split(' ').count() > LONGEST_PHRASE
            }
            FilterRule::Unknown => entry().is_none(),
            FilterRule::Neighbour | FilterRule::Repeat | FilterRule::Unconfirmed => false,
        }
    }
}

/// Applies the rules that depend on the sentence, or on all the sources together.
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
        // "A big and large house" says nothing new, and "look at at" is no English.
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

/// Abbreviations such as "yr" and "diam". Those that are words in their own right, such as "lab",
/// turn up in WordNet's tagged texts.
fn is_clipping(entry: &Entry, target: &Target) -> bool {
    let (short, mut long) = (&entry.lemma, target.lemma.chars());
    (entry.count() == 0 || short.len() == 2)
        && short.len() <= 4
        && short.chars().next() == target.lemma.chars().next()
        && short.chars().all(|letter| long.any(|other| other == letter))
}

fn is_part(word: &str, phrase: &str) -> bool {
    phrase.split([' ', '-']).any(|part| part == word)
}

fn is_same_word(lemma: &str, target: &Target, lexicon: &Lexicon) -> bool {
    let form = lookup_form(&target.token().form);
    // These prefixes change the meaning, and a model is fond of them: "unused", "misused", "reused".
    let is_derived = |long: &str, short: &str| {
        long.strip_suffix(short)
            .is_some_and(|prefix| is_listed("anti dis il im in ir mis non re un", prefix))
    };
    [&target.lemma, &form].into_iter().any(|own| spelling_key(own) == spelling_key(lemma))
        || lexicon.bases(lemma, target.pos).any(|base| base.lemma == target.lemma)
        || lexicon.inflect(lemma, target.pos, target.inflection) == form
        || lexicon.inflect(&target.lemma, Pos::Verb, Inflection::Gerund) == lemma
        || is_derived(lemma, &target.lemma)
        || is_derived(&target.lemma, lemma)
}

/// Equal for the spellings of a word, such as the British and the American.
pub fn spelling_key(lemma: &str) -> Word {
    #[rustfmt::skip]
    const VARIANTS: [(&str, &str); 14] = [
        ("-", ""), ("ical", "ic"), ("our", "or"), ("ise", "ize"), ("isa", "iza"),
        ("yse", "yze"), ("tre", "ter"), ("ence", "ense"), ("ogue", "og"), ("mme", "m"),
        ("ae", "e"), ("ll", "l"), ("grey", "gray"), ("dgem", "dgm"),
    ];
    let mut key = Word::new(lemma);
    // Short words that differ so are different words: "four", "for".
    for (british, american) in
        VARIANTS.into_iter().filter(|(british, _)| lemma.len() > 4 || *british == "grey")
    {
        if key.contains(british) {
            key = key.replace(british, american).into();
        }
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepted(rules: &[FilterRule], text: &str, index: usize, lemmas: &str) -> String {
        let wordnet = CachedWordnet::new(crate::lexicon::for_tests());
        let sentence = crate::annotate::for_tests(text);
        let target = Target::at(&sentence, index, wordnet.lexicon).unwrap();
        let judge = CandidateFilter::new(&target, &wordnet);
        let kept = lemmas.split(' ').filter(|word| {
            let offer = RawCandidate { lemma: word.replace('_', " ").into(), form: (*word).into() };
            !rules.iter().any(|&rule| {
                judge.breaks(rule, &offer)
                    || breaks_here(rule, &offer, SourceSet::default(), &target, &wordnet)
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
