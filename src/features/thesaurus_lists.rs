//! Measures how similar two words are, by the overlap of their lists of neighbours and of contexts
//! in the thesaurus. The results do not depend on the sentence, and are cached. The thesaurus
//! feature groups share this code.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::pool_features::FeatureVector;
use super::row::{FeatureDefinition, FeatureRow, FeatureValue, ratio};
use crate::candidates::{Pool, Target};
use crate::store::index::WordId;
use crate::text::Pos;
use crate::thesaurus::{ScoredContext, Thesaurus};
use crate::util::cache::Cache;

const NEIGHBOUR_DEPTHS: [usize; 7] = [1, 5, 10, 20, 50, 100, 200];
pub const CONTEXT_DEPTHS: [usize; 7] = [1, 5, 10, 20, 50, 100, 1000];
const CACHED_PAIRS: usize = 1 << 17;

/// The share of their top neighbours, and of their top contexts, that two words have in common.
#[derive(Clone, Copy, Default)]
pub struct Overlaps {
    neighbours: [FeatureValue; NEIGHBOUR_DEPTHS.len()],
    contexts: [FeatureValue; CONTEXT_DEPTHS.len()],
}

impl FeatureRow for Overlaps {
    fn definitions(_: &str, _: &str) -> Vec<FeatureDefinition> {
        let define = |what: &str, depth: usize| {
            let share = format!("The share of the top {depth} {what}");
            (format!("dt_shared_{what}_{depth}"), format!("{share} that the two have in common"))
        };
        let neighbours = NEIGHBOUR_DEPTHS.map(|depth| define("neighbours", depth));
        [neighbours, CONTEXT_DEPTHS.map(|depth| define("contexts", depth))].concat()
    }

    fn append_to(&self, vector: &mut FeatureVector) {
        vector.extend(self.neighbours);
        vector.extend(self.contexts);
    }
}

/// The similarity of a target and a candidate.
pub struct PairSimilarity {
    /// The candidate's rank among the target's neighbours, from 0.
    pub rank: Option<usize>,
    pub reverse_rank: Option<usize>,
    /// The cosine of their contexts, each weighted by the log of its significance.
    pub cosine: Option<f32>,
    pub overlaps: Overlaps,
}

pub struct ThesaurusComparer<'a> {
    pub thesaurus: &'a Thesaurus,
    pairs: Cache<[WordId; 2], PairSimilarity>,
    /// The Euclidean length of each word's vector of contexts.
    lengths: Cache<WordId, f32>,
}

fn entry(thesaurus: &Thesaurus, lemma: &str, pos: Pos) -> Option<WordId> {
    thesaurus.id(lemma, pos).filter(|&word| thesaurus.has_entry(word))
}

impl<'a> ThesaurusComparer<'a> {
    pub fn new(thesaurus: &'a Thesaurus) -> Self {
        Self { thesaurus, pairs: Cache::new(CACHED_PAIRS), lengths: Cache::new(CACHED_PAIRS / 2) }
    }

    /// Compares the target with each candidate. A word with no entry in the thesaurus gives `None`.
    pub fn compare(&self, target: &Target, pool: &Pool) -> PoolComparison {
        let id = |lemma: &str| entry(self.thesaurus, lemma, target.pos);
        let own = TargetWord { comparer: self, id: id(&target.lemma), rankings: OnceCell::new() };
        let words: Vec<_> = pool.iter().map(|candidate| id(&candidate.lemma)).collect();
        PoolComparison {
            own: own.id,
            pairs: words.iter().map(|&word| own.compare(word?)).collect(),
            words,
        }
    }
}

pub struct PoolComparison {
    pub own: Option<WordId>,
    pub words: Vec<Option<WordId>>,
    pub pairs: Vec<Option<Arc<PairSimilarity>>>,
}

struct TargetWord<'a> {
    comparer: &'a ThesaurusComparer<'a>,
    id: Option<WordId>,
    /// The ranks of the target's neighbours and of its contexts, built when first needed.
    rankings: OnceCell<(RankIndex, RankIndex)>,
}

impl TargetWord<'_> {
    /// `None` if the target has no entry.
    fn compare(&self, other: WordId) -> Option<Arc<PairSimilarity>> {
        let (ThesaurusComparer { thesaurus, pairs, lengths }, own) = (self.comparer, self.id?);
        Some(pairs.get([own, other], || {
            let neighbours =
                |word| thesaurus.neighbours(word).iter().map(|one| u64::from(one.word));
            let [ours, theirs] = [own, other].map(|word| thesaurus.contexts(word));
            let weight = |context: &ScoredContext| context.score.ln_1p();
            let length = |word, contexts: &[ScoredContext]| {
                *lengths.get(word, || {
                    contexts.iter().map(|one| weight(one).powi(2)).sum::<f32>().sqrt()
                })
            };
            let (own_neighbours, own_contexts) = self.rankings.get_or_init(|| {
                (
                    RankIndex::new(neighbours(own)),
                    RankIndex::new(ours.iter().map(ScoredContext::key)),
                )
            });
            let mut product = 0.0;
            let overlaps = Overlaps {
                neighbours: own_neighbours.overlap(neighbours(other), NEIGHBOUR_DEPTHS, |_, _| {}),
                contexts: own_contexts.overlap(
                    theirs.iter().map(ScoredContext::key),
                    CONTEXT_DEPTHS,
                    |own_place, place| product += weight(&ours[own_place]) * weight(&theirs[place]),
                ),
            };
            PairSimilarity {
                rank: own_neighbours.0.get(&other.into()).copied(),
                reverse_rank: neighbours(other).position(|word| word == u64::from(own)),
                cosine: ratio(product, length(own, ours) * length(other, theirs)),
                overlaps,
            }
        }))
    }
}

/// The rank of each item in one of the target's lists, from 0.
struct RankIndex(FxHashMap<u64, usize>);

impl RankIndex {
    fn new(items: impl Iterator<Item = u64>) -> Self {
        Self(items.zip(0..).collect())
    }

    /// At each depth, the number of items in the tops of both lists, over the length of the longer
    /// top. `visit` is given the two ranks of each shared item.
    fn overlap<const N: usize>(
        &self,
        other: impl ExactSizeIterator<Item = u64>,
        depths: [usize; N],
        mut visit: impl FnMut(usize, usize),
    ) -> [Option<f32>; N] {
        let longer = other.len().max(self.0.len());
        let mut shared = [0; N];
        for (own, place) in other.zip(0..).filter_map(|(item, at)| Some((*self.0.get(&item)?, at)))
        {
            visit(own, place);
            for (shared, depth) in shared.iter_mut().zip(depths) {
                *shared += u32::from(own.max(place) < depth);
            }
        }
        std::array::from_fn(|at| ratio(shared[at] as f32, longer.min(depths[at]) as f32))
    }
}

#[cfg(test)]
mod tests {
    use super::RankIndex;

    #[test]
    fn overlap_counts_items_in_both_tops() {
        let own = RankIndex::new([1, 2, 3, 4].into_iter());
        let overlap = own.overlap([2, 1, 9, 8, 4].into_iter(), [1, 2, 4, 10], |_, _| {});
        assert_eq!(overlap, [0.0, 1.0, 0.5, 0.6].map(Some));
    }
}
