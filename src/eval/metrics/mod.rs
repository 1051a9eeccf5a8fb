//! Scores answers with the measures of the public scorers: SemEval's best and oot, GAP, and the F
//! scores of SWORDS. [`score_items`] gives an [`ItemScore`] for each measure and item, and
//! [`percent`] sums those into the measure's value.

mod gap;
mod score;
mod semeval;
mod swords;

use indexmap::IndexMap;

pub use gap::is_multiword;
pub use score::{ItemScore, percent};

use super::answers::Answers;
use super::dataset::{Dataset, Item};
use crate::lexicon::Lexicon;

/// For each measure, by its name, the score of every item.
pub type ScoresByMeasure = IndexMap<&'static str, Vec<ItemScore>>;

/// The measures that papers report.
#[rustfmt::skip]
pub const HEADLINE_MEASURES: [&str; 10] = [
    "best", "best_mode", "oot", "oot_mode", "p_at_1", "gap", "lenient_fa", "lenient_fc", "strict_fa",
    "strict_fc",
];

pub fn is_first_guess_gold(item: &Item, guesses: &[String]) -> bool {
    guesses.first().is_some_and(|first| item.gold.iter().any(|(word, _)| word == first))
}

/// Scores every item under all the measures that apply to `answers`. The headline measures come
/// first.
pub fn score_items(
    dataset: &Dataset,
    answers: &Answers,
    keep_multiwords: bool,
    lexicon: &Lexicon,
) -> ScoresByMeasure {
    let mut scores = ScoresByMeasure::new();
    let mut add = |names: &[&'static str], values: &[ItemScore]| {
        for (name, &value) in names.iter().zip(values) {
            scores.entry(name).or_default().push(value);
        }
    };
    for (at, item) in dataset.items.iter().enumerate() {
        let gold = semeval::SemevalGold::new(&item.gold);
        if let Some(guesses) = answers.best.as_ref().map(|all| &all[at]) {
            let names = ["best", "best_mode", "best_precision", "best_mode_precision"];
            add(&names, &gold.best(guesses));
            add(&["p_at_1"], &[ItemScore::hit(is_first_guess_gold(item, guesses))]);
        }
        if let Some(guesses) = answers.oot.as_ref().map(|all| &all[at]) {
            add(
                &["oot", "oot_mode", "oot_precision", "oot_mode_precision"],
                &gold.out_of_ten(guesses),
            );
        }
        if let Some(ranking) = answers.ranked.as_ref().map(|all| &all[at]) {
            let gap = gap::of_ranking(&item.gold, ranking, keep_multiwords);
            let first = ranking
                .iter()
                .map(|(word, _)| word)
                .find(|word| keep_multiwords || !is_multiword(word));
            let is_right =
                first.is_some_and(|word| is_first_guess_gold(item, std::slice::from_ref(word)));
            add(&["gap", "given_p_at_1"], &[gap, ItemScore { numerator: is_right.into(), ..gap }]);
        }
        if let Some(scored) = answers.scored.as_ref().map(|all| &all[at]) {
            add(
                &["lenient_fa", "lenient_fc", "strict_fa", "strict_fc"],
                &swords::f_scores(item, scored, lexicon),
            );
        }
        if let Some(pool) = answers.pools.as_ref().map(|all| &all[at]) {
            // The share of the gold votes that the pool holds, whether it holds any, and how well
            // the pool is ranked.
            let votes: Vec<_> = pool.iter().map(|word| item.votes_for(word)).collect();
            let in_pool: f64 = votes.iter().copied().map(f64::from).sum();
            let all: f64 = item.gold.iter().map(|(_, votes)| f64::from(*votes)).sum();
            let share = if all > 0.0 { ItemScore::new(in_pool / all) } else { ItemScore::ZERO };
            let gap_in_pool = gap::average_precision(&votes, &votes).unwrap_or(0.0);
            add(
                &["pool_votes", "pool_any", "pool_gap"],
                &[share, ItemScore::hit(in_pool > 0.0), ItemScore::new(gap_in_pool)],
            );
        }
    }
    scores.sort_by_key(|name, _| {
        HEADLINE_MEASURES.iter().position(|other| other == name).unwrap_or(usize::MAX)
    });
    scores
}
