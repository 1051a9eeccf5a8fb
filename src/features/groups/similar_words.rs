//! The feature group `similar-words`: how similar the candidate is to the target and to the rest of
//! the sentence, by the table of word vectors that is embedded in the binary. It runs no model.

use rustc_hash::FxHashMap;

use crate::candidates::{Pool, Target};
use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row, ratio};
use crate::features::smoothing::PoolSimilarity;
use crate::lexicon::{SimilarWords, WordVector};
use crate::text::{Pos, lookup_form};

/// A word counts as nearby if it is within this many tokens of the target, or is its head or
/// dependent.
const REACH: usize = 3;

feature_row! {
    pub struct ListComparison {
        /// The cosine of the two words, if either is among the other's most similar
        sim_cosine: FeatureValue,
        /// One over the candidate's rank among the target's most similar words; 0 if it is not
        /// there
        sim_rank: FeatureValue,
        /// The same for the target among the candidate's
        sim_reverse_rank: FeatureValue,
        /// The sum, over the words in both lists, of the product of their two cosines
        sim_shared: FeatureValue,
    }
}

feature_row! {
    pub struct SimilarWordsRow {
        lists: ListComparison,
        /// The cosine of the two words' short vectors, which any two words of the table have
        sim_vector: FeatureValue,
        /// The mean of that cosine with the other content words of the sentence
        sim_sentence: FeatureValue,
        /// The greatest of those cosines
        sim_closest: FeatureValue,
        /// Their mean over the target's head and dependents, and the words within three of it
        sim_nearby: FeatureValue,
        /// The log of the summed weights that the other candidates have in this one's `_alike`
        /// features
        sim_crowding: FeatureValue,
    }
}

pub struct SimilarWordsGroup;

impl FeatureGroup for SimilarWordsGroup {
    type Row = SimilarWordsRow;
    const SUMMARY: &str = "What the embedded table of similar words says. It needs no model.";
    const SMOOTHED: &[&str] = &["sim_vector", "sim_sentence", "sim_nearby"];

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<SimilarWordsRow>> {
        let tables = SimilarWords::embedded()?;
        let lists = batch
            .per_word(|target, pool| compare_lists(&tables[target.pos as usize], target, pool));
        let by_target = batch.targets.iter().zip(lists).zip(batch.similarities()?);
        Ok(by_target
            .map(|((target, lists), pool)| rows_for(tables, target, pool, &lists))
            .collect())
    }
}

/// Compares the target's list of most similar words with each candidate's.
fn compare_lists(table: &SimilarWords, target: &Target, pool: &Pool) -> Vec<ListComparison> {
    let reciprocal =
        |found: Option<(u32, f32)>| Some(found.map_or(0.0, |(rank, _)| (rank as f32).recip()));
    let ranked =
        |word| table.row(word).zip(1..).map(|((other, cosine), rank)| (other, (rank, cosine)));
    let own = table.id(&target.lemma);
    let own_row: FxHashMap<_, _> = own.into_iter().flat_map(ranked).collect();
    let compare = |(own, word): (u16, u16)| {
        let forward = own_row.get(&word).copied();
        let backward = ranked(word).find(|&(other, _)| other == own).map(|(_, found)| found);
        let shared =
            table.row(word).filter_map(|(other, cosine)| Some(cosine * own_row.get(&other)?.1));
        ListComparison {
            sim_cosine: forward.or(backward).map(|(_, cosine)| cosine),
            sim_rank: reciprocal(forward),
            sim_reverse_rank: reciprocal(backward),
            sim_shared: Some(shared.fold(0.0, |sum, one| sum + one)),
        }
    };
    let ids = pool.iter().map(|candidate| own.zip(table.id(&candidate.lemma)));
    ids.map(|ids| ids.map(compare).unwrap_or_default()).collect()
}

/// Completes each candidate's row, by comparing its vector with the target's and the sentence's.
fn rows_for(
    tables: &[SimilarWords],
    target: &Target,
    pool: &PoolSimilarity,
    lists: &[ListComparison],
) -> Vec<SimilarWordsRow> {
    let own = tables[target.pos as usize].vector(&target.lemma);
    let others = context_vectors(tables, target);
    let nearby = others.iter().filter(|(_, is_nearby)| *is_nearby).count() as f32;
    let rows = pool.vectors.iter().zip(lists).enumerate().map(|(at, (vector, lists))| {
        let lists = lists.clone();
        let Some(vector) = vector else { return SimilarWordsRow { lists, ..<_>::default() } };
        let (mut sum, mut nearby_sum, mut closest) = (0.0, 0.0, f32::MIN);
        for (other, is_nearby) in &others {
            let cosine = vector.cosine(other);
            sum += cosine;
            nearby_sum += cosine * f32::from(*is_nearby);
            closest = closest.max(cosine);
        }
        let mean = ratio(sum, others.len() as f32);
        SimilarWordsRow {
            lists,
            sim_vector: own.as_ref().map(|own| vector.cosine(own)),
            sim_sentence: mean,
            sim_closest: mean.and(Some(closest)),
            sim_nearby: ratio(nearby_sum, nearby),
            sim_crowding: pool.crowding(at),
        }
    });
    rows.collect()
}

/// The vectors of the sentence's other content words, each with whether it is near the target.
fn context_vectors(tables: &[SimilarWords], target: &Target) -> Vec<(WordVector, bool)> {
    let others = target.sentence.tokens.iter().enumerate().filter_map(|(at, token)| {
        let pos = Pos::from_upos(&token.upos).or((token.upos == "PROPN").then_some(Pos::Noun))?;
        let lemma = Some(lookup_form(&token.lemma))
            .filter(|lemma| at != target.index && *lemma != target.lemma)?;
        let is_linked =
            token.head_index() == Some(target.index) || target.token().head_index() == Some(at);
        let is_nearby = is_linked || at.abs_diff(target.index) <= REACH;
        Some((tables[pos as usize].vector(&lemma)?, is_nearby))
    });
    others.collect()
}
