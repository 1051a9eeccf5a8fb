//! The feature group `wordnet`: how WordNet relates the candidate to the target, and how common the
//! linking senses are. It does not look at the sentence.

use std::rc::Rc;

use crate::candidates::{CachedWordnet, Candidate, Pool, Target};
use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row, ratio};
use crate::lexicon::{Entry, RelativeKind};
use crate::text::Pos;

feature_row! {
    pub struct SenseCounts {
        /// The target's number of senses
        pub wn_target_senses: FeatureValue,
        /// The candidate's number of senses
        pub wn_senses: FeatureValue,
    }
}

feature_row! {
    pub struct WordnetRow {
        sense_counts: SenseCounts,
        /// The candidate's count in WordNet's sense-tagged texts
        wn_count: FeatureValue,
        /// The share of that count, over all parts of speech, that is in the target's
        wn_pos_share: FeatureValue,
        /// The candidate's length
        wn_letters: FeatureValue,
        /// The number of words in the candidate
        wn_words: FeatureValue,
        /// The share of the shorter lemma with which both start
        wn_shared_start: FeatureValue,
        /// The share of the target's uses in which the candidate is a synonym
        wn_synonym: FeatureValue,
        /// Likewise, linked by similar-to or in a verb group
        wn_similar: FeatureValue,
        /// Likewise, linked by also-see or entailment
        wn_associated: FeatureValue,
        /// Likewise, a hypernym
        wn_hypernym: FeatureValue,
        /// Likewise, a hyponym
        wn_hyponym: FeatureValue,
        /// Likewise, under the same hypernym or head adjective
        wn_sibling: FeatureValue,
        /// The log of the sum over all links, weighted by kind and by how usual both senses are
        wn_log_strength: FeatureValue,
        /// The target's sense number in the strongest link
        wn_target_sense: FeatureValue,
        /// The candidate's sense number in the strongest link
        wn_sense: FeatureValue,
        /// The share of the candidate's uses that this sense takes
        wn_sense_share: FeatureValue,
        /// The summed strength of the target's relatives of which the candidate is an antonym
        wn_opposed: FeatureValue,
    }
}

pub struct WordnetGroup;

impl FeatureGroup for WordnetGroup {
    type Row = WordnetRow;
    const SUMMARY: &str = "How WordNet relates the two words.";
    const SMOOTHED: &[&str] = &["wn_log_strength"];

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<WordnetRow>> {
        let rows = batch.per_word(|target, pool| rows_for(batch.wordnet, target, pool));
        Ok(rows.into_iter().map(Rc::unwrap_or_clone).collect())
    }
}

fn rows_for(wordnet: &CachedWordnet, target: &Target, pool: &Pool) -> Vec<WordnetRow> {
    let (lexicon, relatives) = (wordnet.lexicon, wordnet.relatives(target));
    let senses = |entry: &Entry| entry.senses.len() as f32;
    let target_senses = lexicon.entry(&target.lemma, target.pos).map(senses);
    let row = |candidate: &Candidate| {
        let lemma = candidate.lemma.as_str();
        let (entry, relative) = (lexicon.entry(lemma, target.pos), relatives.get(lemma));
        let smoothed = |entry: &Entry| entry.count() as f32 + 1.0;
        let in_any_pos: f32 =
            Pos::ALL.iter().filter_map(|&pos| lexicon.entry(lemma, pos)).map(smoothed).sum();
        let shared_start =
            lemma.bytes().zip(target.lemma.bytes()).take_while(|(a, b)| a == b).count();
        let share = |kind: RelativeKind| {
            target_senses.map(|_| relative.map_or(0.0, |relative| relative.shares[kind as usize]))
        };
        let link = relative.filter(|relative| relative.strength > 0.0);
        WordnetRow {
            sense_counts: SenseCounts {
                wn_target_senses: target_senses,
                wn_senses: entry.map(senses),
            },
            wn_count: entry.map(|entry| entry.count() as f32),
            wn_pos_share: entry.map(|entry| smoothed(entry) / in_any_pos),
            wn_letters: Some(lemma.chars().count() as f32),
            wn_words: Some(lemma.split(' ').count() as f32),
            wn_shared_start: ratio(shared_start as f32, lemma.len().min(target.lemma.len()) as f32),
            wn_synonym: share(RelativeKind::Synonym),
            wn_similar: share(RelativeKind::Similar),
            wn_associated: share(RelativeKind::Associated),
            wn_hypernym: share(RelativeKind::Hypernym),
            wn_hyponym: share(RelativeKind::Hyponym),
            wn_sibling: share(RelativeKind::Sibling),
            wn_log_strength: link.map(|link| link.strength.ln()),
            wn_target_sense: link.map(|link| link.word_sense as f32),
            wn_sense: link.map(|link| link.own_sense as f32),
            wn_sense_share: link.map(|link| link.own_share),
            wn_opposed: entry.map(|entry| lexicon.opposition(entry, &relatives)),
        }
    };
    pool.iter().map(row).collect()
}
