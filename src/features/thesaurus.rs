//! How alike the thesaurus finds the two words, and how well the candidate suits this sentence.

use super::registry::define;
use super::thesaurus_fit::{Fit, SENTENCE_FIT, Setting};
use super::thesaurus_lists::{Comparer, overlap_definitions};
use super::{Batch, Definition, Features, ratio};

#[rustfmt::skip]
const FIXED: [(&str, &str); 8] = [
    ("dt_neighbour", "One over the candidate's rank among the target's neighbours; 0 if it is not there"),
    ("dt_reverse_neighbour", "The same for the target among the candidate's neighbours"),
    ("dt_cosine", "The cosine of the two words' salient contexts, weighted by the log of their significance"),
    ("dt_dependency_share", "The share of the target's dependencies here that are salient contexts of the candidate"),
    ("dt_dependency_fit", "The significance of those contexts, as a share of the sum over all candidates"),
    SENTENCE_FIT,
    ("dt_like_fit", "The candidate's salient contexts that are a dependency here, or one with a neighbour of the other word, over the root of the number of all"),
    ("dt_like_share", "The same count as a share of the sum over all candidates"),
];

pub fn definitions() -> Vec<Definition> {
    define(&FIXED).into_iter().chain(overlap_definitions()).collect()
}

pub fn extract(comparer: &Comparer, batch: Batch, features: &mut [Features]) {
    let reciprocal = |rank: Option<usize>| rank.map_or(0.0, |rank| (rank as f32 + 1.0).recip());
    let standing = batch.standing(|target, pool| comparer.compare(target, pool));
    for ((target, _, features), compared) in batch.each(features).zip(standing) {
        let setting = Setting::new(comparer.thesaurus, target);
        let fits: Vec<_> =
            compared.words.iter().map(|&word| word.map(|word| (word, setting.fit(word)))).collect();
        let total = |part: fn(&Fit) -> f32| fits.iter().flatten().map(|one| part(&one.1)).sum();
        let (by_dependency, by_word) = (total(|fit| fit.by_dependency), total(|fit| fit.by_word));
        let by_likeness = total(|fit| fit.by_likeness);
        for ((candidate, pair), row) in fits.iter().zip(&compared.pairs).zip(&mut features.rows) {
            let Some((word, fit)) = candidate else { continue };
            let pair = pair.as_deref();
            let values: [_; FIXED.len()] = [
                pair.map(|pair| reciprocal(pair.rank)),
                pair.map(|pair| reciprocal(pair.reverse_rank)),
                pair.and_then(|pair| pair.cosine),
                ratio(fit.dependencies as f32, setting.dependency_count as f32),
                ratio(fit.by_dependency, by_dependency),
                ratio(fit.by_word, by_word),
                ratio(fit.by_likeness, (comparer.thesaurus.contexts(*word).len() as f32).sqrt()),
                ratio(fit.by_likeness, by_likeness),
            ];
            row.extend(values);
            row.extend(pair.map(|pair| pair.overlaps).unwrap_or_default());
        }
    }
}
