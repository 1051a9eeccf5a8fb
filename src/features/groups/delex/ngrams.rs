//! The n-gram features of Szarvas et al. (2013), section 4.3.3, and the summed counts by which
//! their baseline, that of Giuliano et al. (2007), ranks.

use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::ngram_counts::{
    SlotCounter, WindowCounts, WindowRatios, window_index, windows,
};
use crate::features::pool_features::FeatureVector;
use crate::features::row::{FeatureDefinition, FeatureRow, FeatureValue, feature_row, ratio};
use crate::lang::en;
use crate::ngrams::MAX_ORDER;

/// The windows with at most two other words, since "target and candidate" takes three of five.
const LIST_WINDOWS: usize = 6;

feature_row! {
    pub struct DelexNgramRow {
        windows: WindowRatios,
        lists: ListRatios,
    }
}

/// For each conjunction and window, the count of "target and candidate" over the target's count.
#[derive(Clone, Default)]
struct ListRatios([[FeatureValue; LIST_WINDOWS]; en::CONJUNCTIONS.len()]);

impl FeatureRow for ListRatios {
    fn definitions(_: &str, _: &str) -> Vec<FeatureDefinition> {
        let definitions = en::CONJUNCTIONS.into_iter().flat_map(|(name, word)| {
            windows().take(LIST_WINDOWS).map(move |(before, after)| {
                let count = format!("The count of the target, \"{word}\" and the candidate");
                let window = format!("{before} words before and {after} after");
                (
                    format!("ng_{name}_l{before}r{after}"),
                    format!("{count} with {window}, over the target's"),
                )
            })
        });
        definitions.collect()
    }

    fn append_to(&self, vector: &mut FeatureVector) {
        vector.extend_from_slice(self.0.as_flattened());
    }
}

pub struct DelexNgramGroup;

impl FeatureGroup for DelexNgramGroup {
    type Row = DelexNgramRow;
    const SUMMARY: &str = "Szarvas et al., section 4.3.3.";

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<DelexNgramRow>> {
        let Some(index) = batch.ngrams else { return Ok(batch.nulls()) };
        let counter = SlotCounter::new(index, batch);
        let links = counter.conjunctions();
        let lists = counter.phrases.iter().flat_map(|phrases| {
            phrases[1..].iter().flat_map(|other| links.map(|link| phrases[0].joined(link, other)))
        });
        let lists = counter.count::<LIST_WINDOWS>(&lists.collect::<Vec<_>>());
        let mut lists = lists.as_chunks().0.iter();
        let by_target = counter.count_candidates().into_iter().map(|pool| {
            let over_target = |counts: [f32; LIST_WINDOWS]| {
                std::array::from_fn(|window| ratio(counts[window], pool.own[window]))
            };
            let rows =
                pool.candidates.iter().zip(&mut lists).map(|(counts, lists)| DelexNgramRow {
                    windows: pool.ratios(counts),
                    lists: ListRatios(lists.map(over_target)),
                });
            rows.collect()
        });
        Ok(by_target.collect())
    }
}

/// For each order, the summed counts of the n-grams that cover the slot.
#[derive(Default)]
pub struct NgramSums([FeatureValue; MAX_ORDER]);

impl FeatureRow for NgramSums {
    fn definitions(_: &str, _: &str) -> Vec<FeatureDefinition> {
        let define = |order| {
            let description = format!("The summed counts of the {order}-grams that cover the slot");
            (format!("ng_sum_{order}"), description)
        };
        (1..=MAX_ORDER).map(define).collect()
    }

    fn append_to(&self, vector: &mut FeatureVector) {
        vector.extend(self.0);
    }
}

pub struct NgramSumGroup;

impl FeatureGroup for NgramSumGroup {
    type Row = NgramSums;
    const SUMMARY: &str = "The counts by which the baseline of Szarvas et al. ranks.";

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<NgramSums>> {
        let Some(index) = batch.ngrams else { return Ok(batch.nulls()) };
        let sums = |counts: &WindowCounts| {
            // An n-gram can cover the slot in n ways, and those windows are adjacent.
            NgramSums(std::array::from_fn(|others| {
                Some(counts[window_index(0, others)..][..=others].iter().sum())
            }))
        };
        let pools = SlotCounter::new(index, batch).count_candidates();
        Ok(pools.iter().map(|pool| pool.candidates.iter().map(sums).collect()).collect())
    }
}

#[cfg(test)]
mod tests {
    use crate::features::groups::GroupId;
    use crate::features::testing::ngram_features;
    use crate::features::testing::words_of;

    #[test]
    fn a_worked_example() {
        let corpus =
            ["a big dog", "a big and large dog", "a large dog", "large or big"].map(words_of);
        let row = |group| {
            ngram_features(group, &corpus, &words_of("a big dog barks"), 1, &["large"]).remove(0)
        };
        let (lists, sums) = (row(GroupId::DelexNgrams), row(GroupId::NgramSums));
        assert_eq!(lists["ng_and_l0r0"], Some(1.0 / 3.0));
        assert_eq!(lists["ng_and_l1r0"], Some(1.0 / 2.0));
        assert_eq!(lists["ng_and_l1r1"], Some(1.0));
        assert_eq!((lists["ng_or_l0r0"], lists["ng_and_l0r2"]), (Some(0.0), None));
        assert_eq!(sums.into_values().flatten().collect::<Vec<_>>(), [3.0, 3.0, 2.0, 1.0, 0.0]);
    }
}
