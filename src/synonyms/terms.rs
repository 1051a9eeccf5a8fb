//! Collects the pairs of terms that substitutes cannot give, in two passes over a run's sentences.
//! The first finds the pairs that the text defines. The second counts their terms and WordNet's
//! phrases, since a pair is of use only if the corpus has it.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::abbreviations::abbreviated_terms;
use super::definitions::defined_terms;
use super::pair::{Evidence, SynonymPair};
use super::phrase::{MAX_TOKENS, term_of};
use crate::error::Result;
use crate::lang::en;
use crate::lexicon::{Entry, Lexicon};
use crate::store::publish::Manifest;
use crate::store::tables::read_annotation_files;
use crate::text::{Pos, Sentence, Word, is_capitalized, lookup_form};
use crate::util::progress::Meter;

/// How sure each kind of pair is, on the scale of a substitute's probability. They were chosen on
/// other articles than those that `benches/jobs/synonyms.py` reports on.
const ABBREVIATION_SCORE: f32 = 0.68;
/// Two letters often stand for something else too, which the corpus need not have defined.
const TWO_LETTER_SCORE: f32 = 0.56;
const DEFINITION_SCORE: f32 = 0.64;
const WORDNET_SCORE: f32 = 0.64;
/// The share of a word's uses that its WordNet sense must have, for a pair to hold in any sentence.
const LEAST_SENSE_SHARE: f32 = 0.85;
/// Beyond this many defined pairs, those that were defined least often are forgotten.
const MAX_PAIRS: usize = 1 << 19;

type DefinedPairs = BTreeMap<(Evidence, [Word; 2]), u64>;

#[derive(Clone, Copy, Default)]
struct TermCount {
    all: u64,
    /// The occurrences whose last word has no capital. A name has none.
    lowercase: u64,
}

/// The pairs, and the number of tokens in the corpus. A term needs `min_support` occurrences.
pub fn pairs_of_terms(
    manifest: &Manifest,
    lexicon: &Lexicon,
    min_support: u64,
    meter: &dyn Meter,
) -> Result<(Vec<SynonymPair>, u64)> {
    let (mut defined, mut tokens) = (DefinedPairs::new(), 0);
    for_each_sentence(manifest, meter, |sentence| {
        tokens += sentence.tokens.len() as u64;
        let definitions =
            defined_terms(sentence).into_iter().map(|pair| (Evidence::Definition, pair));
        for pair in definitions
            .chain(abbreviated_terms(sentence).map(|pair| (Evidence::Abbreviation, pair)))
        {
            *defined.entry(pair).or_default() += 1;
        }
        for least in 2.. {
            if defined.len() <= MAX_PAIRS {
                break;
            }
            defined.retain(|_, count| *count >= least);
        }
    })?;
    let mut meanings = FxHashMap::<&Word, u64>::default();
    for ((_, [_, short]), count) in
        defined.iter().filter(|((kind, _), _)| *kind == Evidence::Abbreviation)
    {
        *meanings.entry(short).or_default() += count;
    }
    let mut pairs = wordnet_pairs(lexicon);
    for ((evidence, [term, other]), &count) in &defined {
        let is_abbreviation = *evidence == Evidence::Abbreviation;
        let score = match is_abbreviation {
            true if other.len() == 2 => TWO_LETTER_SCORE,
            true => ABBREVIATION_SCORE,
            false => DEFINITION_SCORE,
        };
        let pair = SynonymPair::of_terms([term, other], *evidence, score);
        let lower = lookup_form(other);
        // A search engine ignores case, and so would take "WHO" and "SAD" for ordinary words.
        let is_word = en::is_function_word(&lower)
            || en::is_minor_word(&lower)
            || Pos::ALL.iter().any(|&pos| {
                lexicon
                    .entry(&lower, pos)
                    .is_some_and(|entry| entry.is_common() && entry.count() > 0)
            });
        if !is_abbreviation {
            // "The serve, also known as …" may define one sense of a word that has many.
            let is_clear = |term: &Word| {
                lexicon.entry(term, Pos::Noun).is_none_or(|entry| entry.senses.len() <= 2)
            };
            pairs.extend((is_clear(term) && is_clear(other)).then_some(pair));
        } else if !is_word {
            // An abbreviation that also stands for something else cannot be expanded.
            pairs.push(SynonymPair { mutual: 4 * count >= 3 * meanings[other], ..pair });
        }
    }

    let terms = pairs.iter().flat_map(|pair| [&pair.term, &pair.synonym]);
    let counts = count_terms(terms.map(|term| lookup_form(term)), manifest, meter)?;
    let counted = pairs.into_iter().filter_map(|pair| {
        let [mut term, mut other] =
            [&pair.term, &pair.synonym].map(|term| (counts[&lookup_form(term)], term.clone()));
        let is_wanted = match pair.evidence {
            Evidence::Abbreviation => term.0.all + other.0.all >= min_support,
            Evidence::Wordnet => term.0.lowercase.min(other.0.lowercase) >= min_support.div_ceil(2),
            _ => {
                term.0.all + other.0.all >= min_support
                    && term.0.lowercase > 0
                    && other.0.lowercase > 0
            }
        };
        let support = term.0.all.min(other.0.all);
        if pair.evidence == Evidence::Wordnet && other.0.all > term.0.all {
            std::mem::swap(&mut term, &mut other);
        }
        is_wanted.then_some(SynonymPair {
            support,
            occurrences: term.0.all,
            term: term.1,
            synonym: other.1,
            ..pair
        })
    });
    Ok((counted.collect(), tokens))
}

fn for_each_sentence(
    manifest: &Manifest,
    meter: &dyn Meter,
    mut visit: impl FnMut(&Sentence),
) -> Result<()> {
    for (sentences, tokens) in manifest.table("sentences")?.iter().zip(manifest.table("tokens")?) {
        read_annotation_files(sentences.fetch()?, tokens.fetch()?)?.iter().for_each(&mut visit);
        meter.advance(1);
    }
    Ok(())
}

/// Each phrase among WordNet's nouns, with the other words that seldom mean anything else.
fn wordnet_pairs(lexicon: &Lexicon) -> Vec<SynonymPair> {
    let is_clear = |entry: &Entry, sense: usize| {
        let own = &entry.senses[sense];
        // "Deciding" and "immovable" are mostly no nouns.
        let is_other_word = Pos::ALL[1..].iter().any(|&pos| {
            lexicon.entry(&entry.lemma, pos).is_some()
                || lexicon.bases(&entry.lemma, pos).next().is_some()
        });
        !is_other_word
            && entry.lemma.len() > 3
            && !own.is_name
            && !own.is_offensive
            && entry.sense_shares().nth(sense) >= Some(LEAST_SENSE_SHARE)
    };
    let phrases =
        lexicon.entries().filter(|entry| entry.pos == Pos::Noun && entry.lemma.contains(' '));
    let mut pairs = Vec::new();
    for phrase in phrases.filter(|entry| !entry.senses.is_empty() && is_clear(entry, 0)) {
        // "Lymph node" already finds "node", and "node" is often something else.
        let is_part = |other: &Entry| phrase.lemma.split(' ').any(|word| word == other.lemma);
        let others = lexicon.members(phrase.senses[0].synset);
        let others = others.filter(|&(other, sense)| {
            other.lemma != phrase.lemma && is_clear(other, sense) && !is_part(other)
        });
        pairs.extend(others.map(|(other, _)| {
            SynonymPair::of_terms([&phrase.lemma, &other.lemma], Evidence::Wordnet, WORDNET_SCORE)
        }));
    }
    pairs
}

fn count_terms(
    terms: impl Iterator<Item = Word>,
    manifest: &Manifest,
    meter: &dyn Meter,
) -> Result<FxHashMap<Word, TermCount>> {
    let mut counts: FxHashMap<_, _> = terms.map(|term| (term, TermCount::default())).collect();
    // Each start of a term that ends at a word's end, so that most tokens are given up at once.
    let mut starts = FxHashSet::<Word>::default();
    for term in counts.keys() {
        let ends = term.match_indices(|c: char| !c.is_alphanumeric());
        starts.extend(
            ends.flat_map(|(at, mark)| [&term[..at], &term[..at + mark.len()]].map(Word::new)),
        );
    }
    for_each_sentence(manifest, meter, |sentence @ Sentence { text, tokens, .. }| {
        for start in 0..tokens.len() {
            for end in start + 1..=tokens.len().min(start + MAX_TOKENS) {
                let last = &tokens[end - 1];
                if let Some(count) = counts.get_mut(&term_of(sentence, start..end)) {
                    count.all += 1;
                    count.lowercase += u64::from(!is_capitalized(&last.form));
                }
                let written = text.get(tokens[start].span.start..last.span.end).unwrap_or_default();
                if !starts.contains(&lookup_form(written)) {
                    break;
                }
            }
        }
    })?;
    Ok(counts)
}
