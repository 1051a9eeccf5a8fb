//! How alike the thesaurus finds the two words, and how well the candidate suits this sentence.

use super::registry::define;
use super::thesaurus_lists::{Comparer, Fit, SENTENCE_FIT, Setting, overlap_definitions};
use super::{Batch, Definition, Features, ratio};

#[rustfmt::skip]
const FIXED: [(&str, &str); 6] = [
    ("dt_neighbour", "One over the candidate's rank among the target's neighbours; 0 if it is not there"),
    ("dt_reverse_neighbour", "The same for the target among the candidate's neighbours"),
    ("dt_cosine", "The cosine of the two words' salient contexts, weighted by the log of their significance"),
    ("dt_dependency_share", "The share of the target's dependencies here that are salient contexts of the candidate"),
    ("dt_dependency_fit", "The significance of those contexts, as a share of the sum over all candidates"),
    SENTENCE_FIT,
];

pub fn definitions() -> Vec<Definition> {
    define(&FIXED).into_iter().chain(overlap_definitions()).collect()
}

pub fn extract(comparer: &Comparer, batch: Batch, features: &mut [Features]) {
    let reciprocal = |rank: Option<usize>| rank.map_or(0.0, |rank| (rank as f32 + 1.0).recip());
    for (target, pool, features) in batch.each(features) {
        let (setting, own) = (Setting::new(comparer.thesaurus, target), comparer.word(target));
        let candidates = setting.fits(pool);
        let total =
            |part: fn(&Fit) -> f32| candidates.iter().flatten().map(|one| part(&one.1)).sum();
        let (by_dependency, by_word) = (total(|fit| fit.by_dependency), total(|fit| fit.by_word));
        for (candidate, row) in candidates.iter().zip(&mut features.rows) {
            let Some((word, fit)) = candidate else { continue };
            let pair = own.compare(*word);
            let pair = pair.as_deref();
            let values: [_; FIXED.len()] = [
                pair.map(|pair| reciprocal(pair.rank)),
                pair.map(|pair| reciprocal(pair.reverse_rank)),
                pair.and_then(|pair| pair.cosine),
                ratio(fit.dependencies as f32, setting.dependency_count as f32),
                ratio(fit.by_dependency, by_dependency),
                ratio(fit.by_word, by_word),
            ];
            row.extend(values);
            row.extend(pair.map(|pair| pair.overlaps).unwrap_or_default());
        }
    }
}
