//! How alike the thesaurus finds the two words, and how well the candidate suits this sentence.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Definition, Row, define, ratio};
use crate::candidates::{Pool, Target};
use crate::store::WordId;
use crate::thesaurus::{Context, Thesaurus, for_each_dependency, inverse, word_key};

const NEIGHBOUR_DEPTHS: [usize; 7] = [1, 5, 10, 20, 50, 100, 200];
const CONTEXT_DEPTHS: [usize; 7] = [1, 5, 10, 20, 50, 100, 1000];

const FIXED: [(&str, &str); 5] = [
    (
        "dt_neighbour",
        "One over the candidate's rank among the target's neighbours; 0 if it is not there",
    ),
    ("dt_reverse_neighbour", "The same for the target among the candidate's neighbours"),
    (
        "dt_dependency_share",
        "The share of the target's dependencies here that are salient contexts of the candidate",
    ),
    (
        "dt_dependency_fit",
        "The significance of those contexts, as a share of the sum over all candidates",
    ),
    (
        "dt_sentence_fit",
        "The same for the candidate's contexts that name any other word of the sentence",
    ),
];
const WIDTH: usize = FIXED.len() + NEIGHBOUR_DEPTHS.len() + CONTEXT_DEPTHS.len();

pub fn definitions() -> Vec<Definition> {
    let shared = |what: &str, depth| {
        (
            format!("dt_shared_{what}_{depth}"),
            format!("The share of the top {depth} {what} that the two words have in common"),
        )
    };
    let mut all = define(&FIXED);
    all.extend(NEIGHBOUR_DEPTHS.map(|depth| shared("neighbours", depth)));
    all.extend(CONTEXT_DEPTHS.map(|depth| shared("contexts", depth)));
    all
}

pub fn extract(thesaurus: Option<&Thesaurus>, target: &Target, pool: &Pool, rows: &mut [Row]) {
    let Some(thesaurus) = thesaurus else {
        return rows.iter_mut().for_each(|row| row.extend([None; WIDTH]));
    };
    let entry =
        |lemma: &str| thesaurus.id(lemma, target.pos).filter(|&word| thesaurus.has_entry(word));
    let neighbours =
        |word| thesaurus.neighbours(word).iter().map(|neighbour| u64::from(neighbour.word));
    let contexts = |word| thesaurus.contexts(word).iter().map(context_key);
    let own = entry(&target.lemma);
    let own_neighbours = Ranking::new(own.into_iter().flat_map(neighbours));
    let own_contexts = Ranking::new(own.into_iter().flat_map(contexts));

    let setting = Setting::new(thesaurus, target);
    let words: Vec<_> = pool.candidates.iter().map(|candidate| entry(&candidate.lemma)).collect();
    let fits: Vec<_> =
        words.iter().map(|word| word.map(|word| setting.fit(thesaurus.contexts(word)))).collect();
    let total = |part: fn(&Fit) -> f32| fits.iter().flatten().map(part).sum();
    let (dependency_total, sentence_total) =
        (total(|fit| fit.by_dependency), total(|fit| fit.by_word));

    let reciprocal = |rank: Option<usize>| rank.map_or(0.0, |rank| (rank as f32 + 1.0).recip());
    for ((word, fit), row) in words.into_iter().zip(&fits).zip(rows) {
        let both = own.zip(word);
        let values: [_; FIXED.len()] = [
            both.map(|(_, word)| reciprocal(own_neighbours.0.get(&word.into()).copied())),
            both.map(|(own, word)| {
                reciprocal(neighbours(word).position(|other| other == u64::from(own)))
            }),
            fit.and_then(|fit| ratio(fit.dependencies as f32, setting.dependency_count as f32)),
            fit.and_then(|fit| ratio(fit.by_dependency, dependency_total)),
            fit.and_then(|fit| ratio(fit.by_word, sentence_total)),
        ];
        row.extend(values);
        row.extend(both.map_or([None; 7], |(_, word)| {
            own_neighbours.overlap(neighbours(word), NEIGHBOUR_DEPTHS)
        }));
        row.extend(
            both.map_or([None; 7], |(_, word)| {
                own_contexts.overlap(contexts(word), CONTEXT_DEPTHS)
            }),
        );
    }
}

fn context_key(context: &Context) -> u64 {
    crate::store::pack_ids(context.relation, context.word)
}

/// The place of each item in one of the target's lists, from 0.
struct Ranking(FxHashMap<u64, usize>);

impl Ranking {
    fn new(items: impl Iterator<Item = u64>) -> Self {
        Self(items.zip(0..).collect())
    }

    /// At each depth, the items in both lists' tops over the length of the longer top.
    fn overlap<const N: usize>(
        &self,
        other: impl ExactSizeIterator<Item = u64>,
        depths: [usize; N],
    ) -> [Option<f32>; N] {
        let longer = other.len().max(self.0.len());
        let mut shared = [0; N];
        for deeper in
            other.enumerate().filter_map(|(place, item)| Some(place.max(*self.0.get(&item)?)))
        {
            shared
                .iter_mut()
                .zip(depths)
                .for_each(|(shared, depth)| *shared += u32::from(deeper < depth));
        }
        std::array::from_fn(|at| ratio(shared[at] as f32, longer.min(depths[at]) as f32))
    }
}

/// The target's surroundings, in the thesaurus's ids.
struct Setting {
    words: FxHashSet<WordId>,
    dependencies: Vec<u64>,
    /// Includes those that the thesaurus has never seen.
    dependency_count: usize,
}

#[derive(Clone, Copy, Default)]
struct Fit {
    dependencies: usize,
    by_dependency: f32,
    by_word: f32,
}

impl Setting {
    fn new(thesaurus: &Thesaurus, target: &Target) -> Self {
        let tokens = &target.sentence.tokens;
        let ids: Vec<_> =
            tokens.iter().map(|token| thesaurus.words().id(&word_key(token))).collect();
        let others =
            ids.iter().enumerate().filter_map(|(at, id)| id.filter(|_| at != target.index));
        let mut setting =
            Self { words: others.collect(), dependencies: Vec::new(), dependency_count: 0 };
        for_each_dependency(tokens, |head, relation, dependent| {
            let (relation, other) = match target.index {
                index if index == head => (relation.into(), dependent),
                index if index == dependent => (inverse(relation), head),
                _ => return,
            };
            let known = thesaurus.relations().id(&relation).zip(ids[other]);
            setting.dependencies.extend(
                known.map(|(relation, word)| context_key(&Context { word, relation, score: 0.0 })),
            );
            setting.dependency_count += 1;
        });
        setting
    }

    fn fit(&self, contexts: &[Context]) -> Fit {
        let mut fit = Fit::default();
        for context in contexts.iter().filter(|context| self.words.contains(&context.word)) {
            fit.by_word += context.score;
            if self.dependencies.contains(&context_key(context)) {
                fit.dependencies += 1;
                fit.by_dependency += context.score;
            }
        }
        fit
    }
}

#[cfg(test)]
mod tests {
    use super::Ranking;

    #[test]
    fn overlap_counts_items_in_both_tops() {
        let own = Ranking::new([1, 2, 3, 4].into_iter());
        let overlap = own.overlap([2, 1, 9, 8, 4].into_iter(), [1, 2, 4, 10]);
        assert_eq!(overlap, [0.0, 1.0, 0.5, 0.6].map(Some));
    }
}
