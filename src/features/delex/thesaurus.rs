//! Section 4.3.2.

use crate::features::registry::define;
use crate::features::thesaurus_fit::{SENTENCE_FIT, Setting};
use crate::features::thesaurus_lists::{CONTEXT_DEPTHS, Compared, Comparer, overlap_definitions};
use crate::features::{Batch, Definition, Features, ratio};

const SIMILAR_DEPTH: usize = 100;
const FIXED: [(&str, &str); 2] = [
    SENTENCE_FIT,
    ("dt_is_similar", "1 if the candidate is among the target's top 100 neighbours"),
];

pub fn definitions() -> Vec<Definition> {
    let in_sentence = CONTEXT_DEPTHS.map(|depth| {
        let shared = format!("The top {depth} contexts that the two have in common");
        let description =
            format!("{shared} and that name a word of the sentence, over its other words");
        (format!("dt_shared_here_{depth}"), description)
    });
    define(&FIXED).into_iter().chain(overlap_definitions()).chain(in_sentence).collect()
}

pub fn extract(comparer: &Comparer, batch: Batch, features: &mut [Features]) {
    let thesaurus = comparer.thesaurus;
    for (target, pool, features) in batch.each(features) {
        let (setting, Compared { own, words, pairs }) =
            (Setting::new(thesaurus, target), comparer.compare(target, pool));
        let other_words = target.sentence.tokens.len() as f32 - 1.0;
        let own_here: Vec<_> = own.iter().flat_map(|&own| setting.contexts_here(own)).collect();
        let candidates = words.iter().map(|&word| word.map(|word| (word, setting.fit(word))));
        let candidates: Vec<_> = candidates.collect();
        let total = candidates.iter().flatten().map(|(_, fit)| fit.by_word).sum();
        for ((candidate, pair), row) in candidates.into_iter().zip(pairs).zip(&mut features.rows) {
            let Some((word, fit)) = candidate else { continue };
            let is_similar = |rank: Option<usize>| rank.is_some_and(|rank| rank < SIMILAR_DEPTH);
            row.push(ratio(fit.by_word, total));
            row.push(pair.as_ref().map(|pair| is_similar(pair.rank).into()));
            row.extend(pair.as_ref().map(|pair| pair.overlaps).unwrap_or_default());
            let deeper = setting.contexts_here(word).filter_map(|(place, context)| {
                let mut same = own_here.iter().filter(|(_, own)| own.key() == context.key());
                Some(place.max(same.next()?.0))
            });
            let deeper: Vec<_> = deeper.collect();
            row.extend(CONTEXT_DEPTHS.map(|depth| {
                let shared = deeper.iter().filter(|&&place| place < depth).count();
                pair.as_ref().and(ratio(shared as f32, other_words))
            }));
        }
    }
}
