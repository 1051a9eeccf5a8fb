//! The feature group `ngrams`: how often the corpus has the candidate among the words around the
//! target, and how often it has the two words coordinated.

use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::ngram_counts::{PoolCounts, SlotCounter, WindowRatios, window_index, windows};
use crate::features::pool_features::FeatureVector;
use crate::features::row::{FeatureDefinition, FeatureRow, FeatureValue, feature_row, ratio};
use crate::lang::en;

feature_row! {
    pub struct NgramRow {
        /// The log of the candidate's form's count per million tokens
        ng_log_frequency: FeatureValue,
        /// How far the log of that count is from the target's, either way
        ng_frequency_gap: FeatureValue,
        /// The length of the longest window over the slot that is found with the candidate
        ng_longest: FeatureValue,
        /// The share of the windows found with any candidate that are found with this one
        ng_found: FeatureValue,
        /// The share of the candidate's occurrences that follow the word before the slot
        ng_left_affinity: FeatureValue,
        /// The share of the candidate's occurrences that precede the word after the slot
        ng_right_affinity: FeatureValue,
        /// The log of the count after the word before the slot over what chance would give, with
        /// one added to both
        ng_left_surplus: FeatureValue,
        /// The same for the word after the slot
        ng_right_surplus: FeatureValue,
        /// The same for both words together, over what the two pairs would give
        ng_both_surplus: FeatureValue,
        windows: WindowRatios,
        coordination: Coordination,
    }
}

/// For each conjunction, how often it joins the target and the candidate.
#[derive(Clone, Default)]
struct Coordination([FeatureValue; en::CONJUNCTIONS.len()]);

impl FeatureRow for Coordination {
    fn definitions(_: &str, _: &str) -> Vec<FeatureDefinition> {
        let definitions = en::CONJUNCTIONS.map(|(name, word)| {
            let count = format!("The count of the two words joined by \"{word}\", in either order");
            (format!("ng_{name}"), format!("{count}, over the target's"))
        });
        definitions.into()
    }

    fn append_to(&self, vector: &mut FeatureVector) {
        vector.extend(self.0);
    }
}

pub struct NgramGroup;

impl FeatureGroup for NgramGroup {
    type Row = NgramRow;
    const SUMMARY: &str =
        "How often the corpus has the candidate among the words around the target.";
    const SMOOTHED: &[&str] =
        &["ng_found", "ng_left_surplus", "ng_right_surplus", "ng_both_surplus"];

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<NgramRow>> {
        let Some(index) = batch.ngrams else { return Ok(batch.nulls()) };
        let counter = SlotCounter::new(index, batch);
        let neighbours = counter.count_neighbours();
        let coordinated = count_coordinated(&counter);
        let mut coordinated = coordinated.as_slice();
        let by_target = counter.count_candidates().into_iter().enumerate().map(|(target, pool)| {
            let coordinated = coordinated.split_off(..pool.candidates.len()).unwrap_or_default();
            rows_for(&pool, coordinated, counter.corpus_tokens(target), neighbours[target])
        });
        Ok(by_target.collect())
    }
}

/// For each candidate of the batch and each conjunction, the count of "target and candidate" plus
/// that of "candidate and target".
fn count_coordinated(counter: &SlotCounter) -> Vec<[f32; en::CONJUNCTIONS.len()]> {
    let links = counter.conjunctions();
    let phrases = counter.phrases.iter().flat_map(|phrases| {
        let own = &phrases[0];
        phrases[1..].iter().flat_map(move |other| {
            links.into_iter().flat_map(|link| [own.joined(link, other), other.joined(link, own)])
        })
    });
    let counts = counter.count::<1>(&phrases.collect::<Vec<_>>());
    let sums: Vec<f32> = counts.as_flattened().chunks(2).map(|pair| pair.iter().sum()).collect();
    sums.as_chunks().0.to_vec()
}

/// `tokens` is the size of the corpus. `left` and `right` count the words beside the slot.
fn rows_for(
    pool: &PoolCounts,
    coordinated: &[[f32; en::CONJUNCTIONS.len()]],
    tokens: f32,
    [left, right]: [f32; 2],
) -> Vec<NgramRow> {
    let found_with_any = pool.sums.iter().filter(|&&sum| sum > 0.0).count() as f32;
    let rows = pool.candidates.iter().zip(coordinated).map(|(counts, coordinated)| {
        let found = || windows().zip(counts).filter(|&(_, &count)| count > 0.0);
        let [alone, after_left, before_right, between] = [(0, 0), (1, 0), (0, 1), (1, 1)]
            .map(|(before, after)| counts[window_index(before, after)]);
        let if_seen = |value: f32| (alone > 0.0).then_some(value);
        let surplus = |seen: f32, expected: f32| if_seen(((seen + 1.0) / (expected + 1.0)).ln());
        NgramRow {
            ng_log_frequency: if_seen((alone * 1e6 / tokens).ln()),
            ng_frequency_gap: ratio(alone, pool.own[0]).and_then(|ratio| if_seen(ratio.ln().abs())),
            ng_longest: found().last().map(|((before, after), _)| (before + after + 1) as f32),
            ng_found: ratio(found().count() as f32, found_with_any),
            ng_left_affinity: ratio(after_left, alone),
            ng_right_affinity: ratio(before_right, alone),
            ng_left_surplus: surplus(after_left, alone * left / tokens),
            ng_right_surplus: surplus(before_right, alone * right / tokens),
            ng_both_surplus: surplus(between, after_left * before_right / alone),
            windows: pool.ratios(counts),
            coordination: Coordination(coordinated.map(|count| ratio(count, pool.own[0]))),
        }
    });
    rows.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::features::groups::GroupId;
    use crate::features::testing::ngram_features;
    use crate::features::testing::words_of;

    #[test]
    fn a_worked_example() {
        let corpus = "a big dog/a big cat/a large dog/large and big/a huge cat/a very fat dog";
        let corpus: Vec<_> = corpus.split('/').map(words_of).collect();
        let candidates = ["large", "huge", "very fat"];
        let rows =
            ngram_features(GroupId::Ngrams, &corpus, &words_of("a big dog barks"), 1, &candidates);
        assert_eq!(rows[0]["ng_l1r0_target"], Some(1.0 / 2.0));
        assert_eq!(rows[0]["ng_l1r0_pool"], Some(1.0 / 3.0));
        assert_eq!(rows[0]["ng_l0r2_target"], None);
        assert_eq!(rows[0]["ng_longest"], Some(4.0));
        assert_eq!(rows[0]["ng_and"], Some(1.0 / 3.0));
        assert_eq!(rows[2]["ng_l2r1_pool"], Some(1.0 / 2.0));
    }

    fn sentence() -> impl Strategy<Value = Vec<String>> {
        let word = prop::sample::select(vec!["x", "y", "z", "and", ","]).prop_map(String::from);
        prop::collection::vec(word, 1..9)
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(40))]

        #[test]
        fn being_in_the_corpus_changes_nothing(
            mut corpus in prop::collection::vec(sentence(), 0..25),
            words in sentence(),
            at in any::<prop::sample::Index>(),
            group in prop::sample::select(vec![GroupId::Ngrams, GroupId::DelexNgrams]),
        ) {
            corpus.retain(|other| *other != words);
            let (at, candidates) = (at.index(words.len()), ["x", "y", "z y", "unseen"]);
            let without = ngram_features(group, &corpus, &words, at, &candidates);
            corpus.push(words.clone());
            prop_assert_eq!(ngram_features(group, &corpus, &words, at, &candidates), without);
        }
    }
}
