//! The delexicalized WordNet features of Szarvas et al. (2013), section 4.3.1: sense counts, the
//! sense that the two words share, and its hypernyms.

use std::collections::BTreeSet;

use compact_str::format_compact;

use crate::candidates::{Candidate, Pool, Target};
use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{Categories, FeatureGroup, GroupRows};
use crate::features::groups::wordnet::SenseCounts;
use crate::features::row::{FeatureValue, feature_row};
use crate::lexicon::{Lexicon, Relation, SynsetId};
use crate::text::Word;

feature_row! {
    pub struct DelexWordnetRow {
        sense_counts: SenseCounts,
        /// The number of the target's first sense that the candidate shares
        wn_shared_target_sense: FeatureValue,
        /// The number of that sense among the candidate's
        wn_shared_sense: FeatureValue,
    }
}

pub struct DelexWordnetGroup;

impl FeatureGroup for DelexWordnetGroup {
    type Row = DelexWordnetRow;
    const SUMMARY: &str = "Szarvas et al., section 4.3.1. Its categories are the hypernyms of each synset that \
        holds both words, as `hypernym=animal.n.1`.";
    const CATEGORIES: &[&str] = &["hypernym"];

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<DelexWordnetRow>> {
        let lexicon = batch.wordnet.lexicon;
        Ok(batch.map_candidates(|target, candidate| {
            let senses =
                |lemma| lexicon.entry(lemma, target.pos).map(|entry| entry.senses.len() as f32);
            let first = shared_senses(lexicon, target, candidate).next();
            DelexWordnetRow {
                sense_counts: SenseCounts {
                    wn_target_senses: senses(&target.lemma),
                    wn_senses: senses(&candidate.lemma),
                },
                wn_shared_target_sense: first.as_ref().map(|shared| shared.of_target as f32),
                wn_shared_sense: first.as_ref().map(|shared| shared.of_candidate as f32),
            }
        }))
    }

    fn categories(batch: &FeatureBatch, target: &Target, pool: &Pool) -> Categories {
        let lexicon = batch.wordnet.lexicon;
        let by_candidate = pool.iter().map(|candidate| {
            let synsets = shared_senses(lexicon, target, candidate).map(|shared| shared.synset);
            hypernyms(synsets.collect(), lexicon)
        });
        Categories { of_target: Vec::new(), by_candidate: by_candidate.collect() }
    }
}

/// A synset that holds both words, with its sense number for each, from 1.
struct SharedSense {
    synset: SynsetId,
    of_target: usize,
    of_candidate: usize,
}

fn shared_senses<'a>(
    lexicon: &'a Lexicon,
    target: &Target,
    candidate: &Candidate,
) -> impl Iterator<Item = SharedSense> + use<'a> {
    let senses = |lemma| lexicon.entry(lemma, target.pos).map_or(&[][..], |entry| &entry.senses);
    let (own, other) = (senses(&target.lemma), senses(&candidate.lemma));
    (1..).zip(own).filter_map(move |(of_target, sense)| {
        let of_candidate = 1 + other.iter().position(|other| other.synset == sense.synset)?;
        Some(SharedSense { synset: sense.synset, of_target, of_candidate })
    })
}

/// Every hypernym of `synsets` up to the root, each named by its alphabetically first word and that
/// word's sense number.
fn hypernyms(mut synsets: Vec<SynsetId>, lexicon: &Lexicon) -> Vec<Word> {
    let mut above = BTreeSet::new();
    while let Some(synset) = synsets.pop() {
        for &(relation, other) in lexicon.links(synset) {
            if relation == Relation::Hypernym && above.insert(other) {
                synsets.push(other);
            }
        }
    }
    let name = |synset| {
        let (entry, sense) = lexicon.members(synset).next()?;
        Some(format_compact!("hypernym={}.{}.{}", entry.lemma, entry.pos.letter(), sense + 1))
    };
    above.into_iter().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::groups::GroupId;
    use crate::features::testing::named_features;

    /// In WordNet 3.0, "smart" shares the third sense of "bright", and "intelligent" shares none.
    #[test]
    fn senses_and_hypernyms() {
        let lexicon = crate::lexicon::for_tests();
        let sentence = crate::annotate::for_tests("He was bright.");
        let target = Target::at(&sentence, 2, lexicon).unwrap();
        let rows = named_features(
            GroupId::DelexWordnet,
            &crate::features::CorpusResources::default(),
            target,
            &["intelligent", "smart"],
        );
        assert_eq!((rows[0]["wn_target_senses"], rows[0]["wn_senses"]), (Some(10.0), Some(4.0)));
        assert_eq!(
            (rows[0]["wn_shared_sense"], rows[1]["wn_shared_target_sense"]),
            (None, Some(3.0))
        );
        let dog = lexicon.entry("dog", crate::text::Pos::Noun).unwrap().senses[0].synset;
        let above = super::hypernyms(vec![dog], lexicon);
        assert!(
            ["animal.n.1", "entity.n.1"]
                .iter()
                .all(|name| above.contains(&format!("hypernym={name}").into()))
        );
    }
}
