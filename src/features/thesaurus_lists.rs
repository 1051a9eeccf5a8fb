//! Compares the thesaurus's lists of two words with each other, and a word's with a sentence.

use std::cell::OnceCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Definition, ratio};
use crate::cache::Cache;
use crate::candidates::{Pool, Target};
use crate::store::WordId;
use crate::text::Pos;
use crate::thesaurus::{Context, Thesaurus, for_each_dependency, inverse, word_key};

const NEIGHBOUR_DEPTHS: [usize; 7] = [1, 5, 10, 20, 50, 100, 200];
pub const CONTEXT_DEPTHS: [usize; 7] = [1, 5, 10, 20, 50, 100, 1000];
const CACHED_PAIRS: usize = 1 << 18;

pub const SENTENCE_FIT: (&str, &str) = (
    "dt_sentence_fit",
    "The significance of the candidate's contexts that name another word of the sentence, as a share of the sum over all candidates",
);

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
        Self { thesaurus, pairs: Cache::new(CACHED_PAIRS), lengths: Cache::new(CACHED_PAIRS / 4) }
    }

    pub fn word(&self, target: &Target) -> TargetWord<'_> {
        let id = entry(self.thesaurus, &target.lemma, target.pos);
        TargetWord { comparer: self, id, rankings: OnceCell::new() }
    }
}

pub struct TargetWord<'a> {
    comparer: &'a Comparer<'a>,
    pub id: Option<WordId>,
    /// Of its neighbours and of its contexts.
    rankings: OnceCell<(Ranking, Ranking)>,
}

impl TargetWord<'_> {
    /// `None` if the target has no entry.
    pub fn compare(&self, other: WordId) -> Option<Arc<Pair>> {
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

/// The target's surroundings, in the thesaurus's ids.
pub struct Setting<'a> {
    thesaurus: &'a Thesaurus,
    pos: Pos,
    words: Vec<WordId>,
    /// By the low bits of an id. It rules out nearly all of a word's contexts in one step each.
    may_be_here: [bool; 1 << 12],
    dependencies: Vec<u64>,
    /// Includes those that the thesaurus has never seen.
    pub dependency_count: usize,
}

/// A word's salient contexts that the sentence bears out, and the sums of their significance.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    pub dependencies: usize,
    pub by_dependency: f32,
    pub by_word: f32,
}

impl<'a> Setting<'a> {
    pub fn new(thesaurus: &'a Thesaurus, target: &Target) -> Self {
        let tokens = &target.sentence.tokens;
        let mut ids: Vec<_> =
            tokens.iter().map(|token| thesaurus.words().id(&word_key(token))).collect();
        ids[target.index] = None;
        let (mut dependencies, mut dependency_count) = (Vec::new(), 0);
        for_each_dependency(tokens, |head, relation, dependent| {
            let (relation, other) = match target.index {
                index if index == head => (relation.into(), dependent),
                index if index == dependent => (inverse(relation), head),
                _ => return,
            };
            let known = thesaurus.relations().id(&relation).zip(ids[other]);
            dependencies
                .extend(known.map(|(relation, word)| Context { word, relation, score: 0.0 }.key()));
            dependency_count += 1;
        });
        let (words, mut may_be_here): (Vec<_>, _) =
            (ids.into_iter().flatten().collect(), [false; 1 << 12]);
        words.iter().for_each(|&word| may_be_here[word as usize % (1 << 12)] = true);
        Self { thesaurus, pos: target.pos, words, may_be_here, dependencies, dependency_count }
    }

    /// The contexts of `word` that name another word of the sentence, with their places.
    pub fn contexts_here(&self, word: WordId) -> impl Iterator<Item = (usize, &Context)> {
        self.thesaurus.contexts(word).iter().enumerate().filter(|(_, context)| {
            self.may_be_here[context.word as usize % self.may_be_here.len()]
                && self.words.contains(&context.word)
        })
    }

    /// For each candidate that has an entry, its id and how it fits.
    pub fn fits(&self, pool: &Pool) -> Vec<Option<(WordId, Fit)>> {
        let fit = |word| {
            let mut fit = Fit::default();
            for (_, context) in self.contexts_here(word) {
                fit.by_word += context.score;
                if self.dependencies.contains(&context.key()) {
                    fit.dependencies += 1;
                    fit.by_dependency += context.score;
                }
            }
            (word, fit)
        };
        pool.iter()
            .map(|candidate| entry(self.thesaurus, &candidate.lemma, self.pos).map(fit))
            .collect()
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
