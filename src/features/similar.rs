//! What the embedded table of similar words says.

use rustc_hash::FxHashMap;

use super::{Batch, Features};
use crate::error::Result;
use crate::lexicon::SimilarWords;

#[rustfmt::skip]
pub const DEFINITIONS: [(&str, &str); 4] = [
    ("sim_cosine", "The cosine of the two words, if either is among the other's most similar"),
    ("sim_rank", "One over the candidate's rank among the target's most similar words; 0 if it is not there"),
    ("sim_reverse_rank", "The same for the target among the candidate's"),
    ("sim_shared", "The sum, over the words in both lists, of the product of their two cosines"),
];

pub fn extract(batch: Batch, features: &mut [Features]) -> Result<()> {
    let reciprocal =
        |found: Option<(u32, f32)>| found.map_or(0.0, |(rank, _)| (rank as f32).recip());
    for (target, pool, features) in batch.each(features) {
        let table = SimilarWords::embedded(target.pos)?;
        let Some(own) = table.id(&target.lemma) else { continue };
        let ranked =
            |word| table.row(word).zip(1..).map(|((other, cosine), rank)| (other, (rank, cosine)));
        let own_row: FxHashMap<_, _> = ranked(own).collect();
        for (candidate, row) in pool.iter().zip(&mut features.rows) {
            let Some(word) = table.id(&candidate.lemma) else { continue };
            let forward = own_row.get(&word).copied();
            let backward = ranked(word).find(|&(other, _)| other == own).map(|(_, found)| found);
            let shared =
                table.row(word).filter_map(|(other, cosine)| Some(cosine * own_row.get(&other)?.1));
            row.push(forward.or(backward).map(|(_, cosine)| cosine));
            row.extend(
                [reciprocal(forward), reciprocal(backward), shared.fold(0.0, |sum, one| sum + one)]
                    .map(Some),
            );
        }
    }
    Ok(())
}
