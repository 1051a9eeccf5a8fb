//! Chooses which targets each copy of a record replaces, and with what.
//!
//! The draws depend on the seed and the record's text alone, so a record is rewritten the same way
//! wherever it stands, and on any number of threads.

use rustc_hash::FxHashSet;

use super::proposal::EditProposal;
use super::settings::RewriteSettings;
use crate::text::{Word, stable_id};

/// A proposal's weight is its probability to this power, so that sure ones are drawn far more often.
const SHARPNESS: i32 = 6;
/// A proposal that an earlier copy has keeps this much of its weight, so that copies differ.
const REPEAT_WEIGHT: f32 = 0.001;

/// A target, and the substitutes that may take its place.
pub struct Replaceable {
    /// The index of its sentence in the record, and of its token in the sentence.
    pub place: (usize, usize),
    pub lemma: Word,
    pub proposals: Vec<EditProposal>,
}

/// For each copy of `text`, which has so many `words`, its proposals in the order of the text.
pub fn choose(
    text: &str,
    words: usize,
    targets: &[Replaceable],
    settings: &RewriteSettings,
) -> Vec<Vec<EditProposal>> {
    let mut random =
        fastrand::Rng::with_seed(stable_id(text.as_bytes(), [settings.seed, 0]) as u64);
    // As in EDA and nlpaug, even a short text gets one change.
    let wanted = ((settings.share() * words as f64).round() as usize).max(1);
    let mut used = FxHashSet::default();
    let mut copy = || {
        let all = targets.iter().enumerate();
        let all =
            all.flat_map(|(at, target)| (0..target.proposals.len()).map(move |own| (at, own)));
        // Sorting by an exponential draw over the weight samples without replacement.
        let key = |pick @ (at, own): (usize, usize)| {
            let weight = targets[at].proposals[own].probability.powi(SHARPNESS);
            let draw = if settings.simpler { 1.0 } else { -(1.0 - random.f32()).ln() };
            (draw / weight / if used.contains(&pick) { REPEAT_WEIGHT } else { 1.0 }, pick)
        };
        let mut order: Vec<_> = all.map(key).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut chosen, mut taken, mut brought) =
            (Vec::new(), FxHashSet::default(), rustc_hash::FxHashMap::default());
        for (_, (at, own)) in order {
            let (Replaceable { place: (sentence, token), lemma, proposals }, is_full) =
                (&targets[at], chosen.len() == wanted);
            // Each substitute was judged beside the old words, so two neighbours do not both change,
            // and two different words of a sentence do not become one.
            let reach = if proposals[own].edits.len() > 1 { 2 } else { 1 };
            let near = token.saturating_sub(reach)..=token + reach;
            if is_full
                || near.into_iter().any(|token| taken.contains(&(*sentence, token)))
                || *brought.entry((sentence, &proposals[own].lemma)).or_insert(lemma) != lemma
            {
                continue;
            }
            taken.extend(
                (token + 1 - reach.min(token + 1)..token + reach).map(|token| (*sentence, token)),
            );
            chosen.push((at, own));
        }
        chosen.sort();
        used.extend(chosen.iter().copied());
        chosen.into_iter().map(|(at, own)| targets[at].proposals[own].clone()).collect()
    };
    let original = settings.keep_original.then(Vec::new);
    original.into_iter().chain((0..settings.copies()).map(|_| copy())).collect()
}
