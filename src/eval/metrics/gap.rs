//! Generalised average precision (Kishida, 2005).

use std::collections::BTreeSet;

use super::Tally;

pub fn is_multiword(word: &str) -> bool {
    word.contains([' ', '-'])
}

/// From the votes at each rank, and those of all the gold. `None` if there is no gold.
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

/// `ranking` is the best first. A word that it repeats counts once.
pub fn of_given(gold: &[(String, u32)], ranking: &[(String, f64)], keep_multiwords: bool) -> Tally {
    let is_kept = |word: &String| keep_multiwords || !is_multiword(word);
    let gold: Vec<_> = gold.iter().filter(|(word, _)| is_kept(word)).collect();
    let mut seen = BTreeSet::new();
    let words =
        ranking.iter().map(|(word, _)| word).filter(|&word| is_kept(word) && seen.insert(word));
    let votes =
        words.map(|word| gold.iter().find(|entry| entry.0 == *word).map_or(0, |entry| entry.1));
    let all: Vec<_> = gold.iter().map(|entry| entry.1).collect();
    average_precision(&votes.collect::<Vec<_>>(), &all).map_or([0.0; 2], |gap| [gap, 1.0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example() {
        let gold = [("a", 3), ("b c", 2), ("d", 1)].map(|(word, votes)| (word.to_owned(), votes));
        let ranking = ["d", "x", "b c", "d", "a"].map(|word| (word.to_owned(), 0.0));
        assert_eq!(of_given(&gold, &ranking, false), [(1.0 + 4.0 / 3.0) / (3.0 + 4.0 / 2.0), 1.0]);
        assert_eq!(of_given(&gold, &ranking, true), [(1.0 + 1.0 + 1.5) / (3.0 + 2.5 + 2.0), 1.0]);
        assert_eq!(of_given(&gold[1..2], &ranking, false), [0.0, 0.0]);
    }
}
