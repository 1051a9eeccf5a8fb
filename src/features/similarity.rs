//! How close a sentence encoder finds the candidate to the target.

use super::{Batch, Features};
use crate::decode::Consultation;
use crate::error::Result;
use crate::vector::{direction, dot, sum_of};

#[rustfmt::skip]
pub const ALONE: [(&str, &str); 5] = [
    ("enc_lemma", "The cosine of the two lemmas, each encoded alone"),
    ("enc_lemma_to_text", "The cosine of the candidate's lemma alone with the text around the target"),
    ("enc_lemma_to_target", "The same with the target's own tokens in that text"),
    ("enc_lemma_to_rest", "The same with the other tokens of that text"),
    ("enc_lemma_to_pool", "The same with the mean of the other candidates"),
];

#[rustfmt::skip]
pub const IN_PLACE: [(&str, &str); 3] = [
    ("enc_text_change", "The log of one less the cosine of the changed text with the original"),
    ("enc_word_change", "The same for the tokens in the target's place"),
    ("enc_rest_change", "The same for the other tokens"),
];

/// Below this, a difference between two cosines is rounding.
const LEAST_CHANGE: f32 = 1e-5;

pub fn extract_alone(
    consultation: &mut Consultation,
    batch: Batch,
    features: &mut [Features],
) -> Result<()> {
    let lemmas = batch.targets.iter().zip(batch.pools).map(|(target, pool)| {
        let candidates = pool.iter().map(|candidate| candidate.lemma.as_str());
        [target.lemma.as_str()].into_iter().chain(candidates).collect()
    });
    let vectors = consultation.models.similarity()?.alone(&lemmas.collect::<Vec<_>>())?;
    for ((vectors, original), features) in
        vectors.iter().zip(consultation.originals()?).zip(features)
    {
        let (own, candidates) = (&*vectors[0], &vectors[1..]);
        let sum = sum_of(candidates.iter().map(|vector| vector.as_slice()), own.len());
        for (vector, row) in candidates.iter().zip(&mut features.rows) {
            let rest: Vec<_> = sum.iter().zip(vector.iter()).map(|(sum, own)| sum - own).collect();
            let rest = direction([rest.as_slice()].into_iter(), own.len());
            let others = [own].into_iter().chain(original).chain([&rest]);
            row.extend(others.map(|other| Some(dot(vector, other))));
        }
    }
    Ok(())
}

pub fn extract_in_place(
    consultation: &mut Consultation,
    batch: Batch,
    features: &mut [Features],
) -> Result<()> {
    for (cosines, features) in consultation.similarities(&batch.forms(false))?.iter().zip(features)
    {
        for (cosines, row) in cosines.iter().zip(&mut features.rows) {
            row.extend(cosines.map(|cosine| Some((1.0 - cosine).max(LEAST_CHANGE).ln())));
        }
    }
    Ok(())
}
