//! Generalised average precision, or GAP (Kishida, 2005): the measure of how well a pool of
//! candidates is ranked, in which each candidate weighs as much as its gold votes.

use std::collections::BTreeSet;

use super::score::ItemScore;

/// Whether `word` is one of the multiword or hyphenated entries that papers leave out of GAP.
pub fn is_multiword(word: &str) -> bool {
    word.contains([' ', '-'])
}

/// Computes GAP from the votes of the candidate at each rank, and the votes of all gold
/// substitutes. Returns `None` if there is no gold.
pub fn average_precision(ranked: &[u32], gold: &[u32]) -> Option<f64> {
    let sum = |votes: &[u32]| {
        let mut so_far = 0.0;
        let terms = votes.iter().zip(1u32..).map(|(&votes, rank)| {
            so_far += f64::from(votes);
            if votes > 0 { so_far / f64::from(rank) } else { 0.0 }
        });
        terms.sum::<f64>()
    };
    let mut ideal = gold.to_vec();
    ideal.sort_unstable_by(|a, b| b.cmp(a));
    Some(sum(&ideal)).filter(|&ideal| ideal > 0.0).map(|ideal| sum(ranked) / ideal)
}

/// The GAP of `ranking`, which has the best word first. A repeated word counts once.
pub fn of_ranking(
    gold: &[(String, u32)],
    ranking: &[(String, f64)],
    keep_multiwords: bool,
) -> ItemScore {
    let is_kept = |word: &String| keep_multiwords || !is_multiword(word);
    let gold: Vec<_> = gold.iter().filter(|(word, _)| is_kept(word)).collect();
    let mut seen = BTreeSet::new();
    let words =
        ranking.iter().map(|(word, _)| word).filter(|&word| is_kept(word) && seen.insert(word));
    let votes = words
        .map(|word| gold.iter().find(|(other, _)| other == word).map_or(0, |(_, votes)| *votes));
    let all: Vec<_> = gold.iter().map(|(_, votes)| *votes).collect();
    average_precision(&votes.collect::<Vec<_>>(), &all).map_or(ItemScore::ZERO, ItemScore::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example() {
        let gold = [("a", 3), ("b c", 2), ("d", 1)].map(|(word, votes)| (word.to_owned(), votes));
        let ranking = ["d", "x", "b c", "d", "a"].map(|word| (word.to_owned(), 0.0));
        assert_eq!(
            of_ranking(&gold, &ranking, false),
            ItemScore::new((1.0 + 4.0 / 3.0) / (3.0 + 4.0 / 2.0))
        );
        assert_eq!(
            of_ranking(&gold, &ranking, true),
            ItemScore::new((1.0 + 1.0 + 1.5) / (3.0 + 2.5 + 2.0))
        );
        assert_eq!(of_ranking(&gold[1..2], &ranking, false), ItemScore::ZERO);
    }
}
