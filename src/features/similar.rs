//! What the embedded table of similar words says.

use rustc_hash::FxHashMap;

use super::support::Likeness;
use super::{Batch, Features, Row, ratio};
use crate::candidates::{Pool, Target};
use crate::error::Result;
use crate::lexicon::{SimilarWords, WordVector};
use crate::text::{Pos, lookup_form};

/// Words this close to the target are nearby, and so are its head and its dependents.
const REACH: usize = 3;

#[rustfmt::skip]
pub const DEFINITIONS: [(&str, &str); 9] = [
    ("sim_cosine", "The cosine of the two words, if either is among the other's most similar"),
    ("sim_rank", "One over the candidate's rank among the target's most similar words; 0 if it is not there"),
    ("sim_reverse_rank", "The same for the target among the candidate's"),
    ("sim_shared", "The sum, over the words in both lists, of the product of their two cosines"),
    ("sim_vector", "The cosine of the two words' short vectors, which any two words of the table have"),
    ("sim_sentence", "The mean of that cosine with the other content words of the sentence"),
    ("sim_closest", "The greatest of those cosines"),
    ("sim_nearby", "Their mean over the target's head and dependents, and the words within three of it"),
    ("sim_crowding", "The log of the summed weights that the other candidates have in this one's `_alike` features"),
];

pub fn extract(batch: Batch, features: &mut [Features]) -> Result<()> {
    let tables = SimilarWords::embedded()?;
    let standing =
        batch.standing(|target, pool| compare_lists(&tables[target.pos as usize], target, pool));
    for (((target, _, features), lists), likeness) in
        batch.each(features).zip(standing).zip(batch.likeness()?)
    {
        features.rows.iter_mut().zip(&*lists).for_each(|(row, values)| row.extend(values));
        compare_vectors(tables, target, likeness, &mut features.rows);
    }
    Ok(())
}

fn compare_lists(table: &SimilarWords, target: &Target, pool: &Pool) -> Vec<[Option<f32>; 4]> {
    let reciprocal =
        |found: Option<(u32, f32)>| Some(found.map_or(0.0, |(rank, _)| (rank as f32).recip()));
    let ranked =
        |word| table.row(word).zip(1..).map(|((other, cosine), rank)| (other, (rank, cosine)));
    let own = table.id(&target.lemma);
    let own_row: FxHashMap<_, _> = own.into_iter().flat_map(ranked).collect();
    let compare = |(own, word): (u16, u16)| {
        let forward = own_row.get(&word).copied();
        let backward = ranked(word).find(|&(other, _)| other == own).map(|(_, found)| found);
        let shared =
            table.row(word).filter_map(|(other, cosine)| Some(cosine * own_row.get(&other)?.1));
        let cosine = forward.or(backward).map(|(_, cosine)| cosine);
        [
            cosine,
            reciprocal(forward),
            reciprocal(backward),
            Some(shared.fold(0.0, |sum, one| sum + one)),
        ]
    };
    pool.iter()
        .map(|candidate| own.zip(table.id(&candidate.lemma)).map_or([None; 4], compare))
        .collect()
}

fn compare_vectors(
    tables: &[SimilarWords],
    target: &Target,
    likeness: &Likeness,
    rows: &mut [Row],
) {
    let own = tables[target.pos as usize].vector(&target.lemma);
    let others = target.sentence.tokens.iter().enumerate().filter_map(|(at, token)| {
        let pos = Pos::from_upos(&token.upos).or((token.upos == "PROPN").then_some(Pos::Noun))?;
        let lemma = Some(lookup_form(&token.lemma))
            .filter(|lemma| at != target.index && *lemma != target.lemma)?;
        let is_linked =
            token.head_index() == Some(target.index) || target.token().head_index() == Some(at);
        Some((
            tables[pos as usize].vector(&lemma)?,
            is_linked || at.abs_diff(target.index) <= REACH,
        ))
    });
    let others: Vec<_> = others.collect();
    let nearby = others.iter().filter(|other| other.1).count() as f32;
    let compare = |at: usize, vector: &WordVector| {
        let (mut sum, mut nearby_sum, mut closest) = (0.0, 0.0, f32::MIN);
        for (other, is_nearby) in &others {
            let cosine = vector.cosine(other);
            sum += cosine;
            nearby_sum += cosine * f32::from(*is_nearby);
            closest = closest.max(cosine);
        }
        let mean = ratio(sum, others.len() as f32);
        [
            own.as_ref().map(|own| vector.cosine(own)),
            mean,
            mean.and(Some(closest)),
            ratio(nearby_sum, nearby),
            likeness.crowding(at),
        ]
    };
    for (at, (row, vector)) in rows.iter_mut().zip(&likeness.vectors).enumerate() {
        row.extend(vector.as_ref().map_or([None; 5], |vector| compare(at, vector)));
    }
}
