//! Compares the thesaurus's lists of two words.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Definition, ratio};
use crate::cache::Cache;
use crate::candidates::{Pool, Target};
use crate::store::WordId;
use crate::text::Pos;
use crate::thesaurus::{Context, Thesaurus};

const NEIGHBOUR_DEPTHS: [usize; 7] = [1, 5, 10, 20, 50, 100, 200];
pub const CONTEXT_DEPTHS: [usize; 7] = [1, 5, 10, 20, 50, 100, 1000];
const CACHED_PAIRS: usize = 1 << 17;

pub fn overlap_definitions() -> impl Iterator<Item = Definition> {
    [("neighbours", NEIGHBOUR_DEPTHS), ("contexts", CONTEXT_DEPTHS)].into_iter().flat_map(
        |(what, depths)| {
            depths.map(|depth| {
                let share = format!("The share of the top {depth} {what}");
                (
                    format!("dt_shared_{what}_{depth}"),
                    format!("{share} that the two have in common"),
                )
            })
        },
    )
}

/// What holds of a target and a candidate in any sentence.
pub struct Pair {
    /// The candidate's place among the target's neighbours, from 0.
    pub rank: Option<usize>,
    pub reverse_rank: Option<usize>,
    /// Of their contexts, each weighted by the log of its significance.
    pub cosine: Option<f32>,
    /// In the order of [`overlap_definitions`].
    pub overlaps: [Option<f32>; NEIGHBOUR_DEPTHS.len() + CONTEXT_DEPTHS.len()],
}

pub struct Comparer<'a> {
    pub thesaurus: &'a Thesaurus,
    pairs: Cache<[WordId; 2], Pair>,
    /// Of each word's vector of contexts.
    lengths: Cache<WordId, f32>,
}

fn entry(thesaurus: &Thesaurus, lemma: &str, pos: Pos) -> Option<WordId> {
    thesaurus.id(lemma, pos).filter(|&word| thesaurus.has_entry(word))
}

impl<'a> Comparer<'a> {
    pub fn new(thesaurus: &'a Thesaurus) -> Self {
        Self { thesaurus, pairs: Cache::new(CACHED_PAIRS), lengths: Cache::new(CACHED_PAIRS / 2) }
    }

    /// The ids of the target and its candidates, and each pair, as far as they have entries.
    pub fn compare(&self, target: &Target, pool: &Pool) -> Compared {
        let id = |lemma: &str| entry(self.thesaurus, lemma, target.pos);
        let own = TargetWord { comparer: self, id: id(&target.lemma), rankings: OnceCell::new() };
        let words: Vec<_> = pool.iter().map(|candidate| id(&candidate.lemma)).collect();
        Compared {
            own: own.id,
            pairs: words.iter().map(|&word| own.compare(word?)).collect(),
            words,
        }
    }
}

pub struct Compared {
    pub own: Option<WordId>,
    pub words: Vec<Option<WordId>>,
    pub pairs: Vec<Option<Arc<Pair>>>,
}

struct TargetWord<'a> {
    comparer: &'a Comparer<'a>,
    id: Option<WordId>,
    /// Of its neighbours and of its contexts.
    rankings: OnceCell<(Ranking, Ranking)>,
}

impl TargetWord<'_> {
    /// `None` if the target has no entry.
    fn compare(&self, other: WordId) -> Option<Arc<Pair>> {
        let (Comparer { thesaurus, pairs, lengths }, own) = (self.comparer, self.id?);
        Some(pairs.get([own, other], || {
            let neighbours =
                |word| thesaurus.neighbours(word).iter().map(|one| u64::from(one.word));
            let [ours, theirs] = [own, other].map(|word| thesaurus.contexts(word));
            let weight = |context: &Context| context.score.ln_1p();
            let length = |word, contexts: &[Context]| {
                *lengths.get(word, || {
                    contexts.iter().map(|one| weight(one).powi(2)).sum::<f32>().sqrt()
                })
            };
            let (own_neighbours, own_contexts) = self.rankings.get_or_init(|| {
                (Ranking::new(neighbours(own)), Ranking::new(ours.iter().map(Context::key)))
            });
            let mut product = 0.0;
            let overlaps = [
                own_neighbours.overlap(neighbours(other), NEIGHBOUR_DEPTHS, |_, _| {}),
                own_contexts.overlap(
                    theirs.iter().map(Context::key),
                    CONTEXT_DEPTHS,
                    |own_place, place| product += weight(&ours[own_place]) * weight(&theirs[place]),
                ),
            ];
            Pair {
                rank: own_neighbours.0.get(&other.into()).copied(),
                reverse_rank: neighbours(other).position(|word| word == u64::from(own)),
                cosine: ratio(product, length(own, ours) * length(other, theirs)),
                overlaps: std::array::from_fn(|at| overlaps.as_flattened()[at]),
            }
        }))
    }
}

/// The place of each item in one of the target's lists, from 0.
struct Ranking(FxHashMap<u64, usize>);

impl Ranking {
    fn new(items: impl Iterator<Item = u64>) -> Self {
        Self(items.zip(0..).collect())
    }

    /// At each depth, the items in both lists' tops over the length of the longer top. `visit` is
    /// given the two places of each shared item.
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
    use super::Ranking;

    #[test]
    fn overlap_counts_items_in_both_tops() {
        let own = Ranking::new([1, 2, 3, 4].into_iter());
        let overlap = own.overlap([2, 1, 9, 8, 4].into_iter(), [1, 2, 4, 10], |_, _| {});
        assert_eq!(overlap, [0.0, 1.0, 0.5, 0.6].map(Some));
    }
}
