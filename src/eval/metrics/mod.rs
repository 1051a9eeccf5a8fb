//! The measures of the public scorers. Each is a ratio of two sums over the items, so one bootstrap
//! and one paired test serve them all.

mod gap;
mod semeval;
mod swords;

use indexmap::IndexMap;

pub use gap::is_multiword;

use super::answers::Answers;
use super::dataset::{Dataset, Item};
use crate::lexicon::Lexicon;

/// What an item adds to a measure's numerator and to its denominator.
pub type Tally = [f64; 2];
/// By the measure's name, a tally for each item.
pub type Tallies = IndexMap<&'static str, Vec<Tally>>;

/// The measures that papers report.
#[rustfmt::skip]
pub const HEADLINE: [&str; 10] = [
    "best", "best_mode", "oot", "oot_mode", "p_at_1", "gap", "lenient_fa", "lenient_fc", "strict_fa",
    "strict_fc",
];

pub fn percent<'a>(tallies: impl IntoIterator<Item = &'a Tally>) -> Option<f64> {
    let [above, below] =
        tallies.into_iter().fold([0.0; 2], |sum, one| [sum[0] + one[0], sum[1] + one[1]]);
    (below > 0.0).then(|| 100.0 * above / below)
}

pub fn is_first_right(item: &Item, guesses: &[String]) -> bool {
    guesses.first().is_some_and(|first| item.gold.iter().any(|(word, _)| word == first))
}

/// All the measures that apply to `answers`.
pub fn tally(
    dataset: &Dataset,
    answers: &Answers,
    keep_multiwords: bool,
    lexicon: &Lexicon,
) -> Tallies {
    let mut tallies = Tallies::new();
    let mut add = |names: &[&'static str], values: &[Tally]| {
        names
            .iter()
            .zip(values)
            .for_each(|(name, &value)| tallies.entry(name).or_default().push(value))
    };
    for (at, item) in dataset.items.iter().enumerate() {
        let gold = semeval::Gold::new(&item.gold);
        if let Some(guesses) = answers.best.as_ref().map(|all| &all[at]) {
            let names = ["best", "best_mode", "best_precision", "best_mode_precision"];
            add(&names, &gold.best(guesses));
            add(&["p_at_1"], &[[is_first_right(item, guesses).into(), 1.0]]);
        }
        if let Some(guesses) = answers.oot.as_ref().map(|all| &all[at]) {
            add(
                &["oot", "oot_mode", "oot_precision", "oot_mode_precision"],
                &gold.out_of_ten(guesses),
            );
        }
        if let Some(ranking) = answers.ranked.as_ref().map(|all| &all[at]) {
            let gap = gap::of_given(&item.gold, ranking, keep_multiwords);
            let first = ranking
                .iter()
                .map(|one| &one.0)
                .find(|word| keep_multiwords || !is_multiword(word));
            let is_right =
                first.is_some_and(|word| is_first_right(item, std::slice::from_ref(word)));
            add(&["gap", "given_p_at_1"], &[gap, [is_right.into(), gap[1]]]);
        }
        if let Some(scored) = answers.scored.as_ref().map(|all| &all[at]) {
            add(
                &["lenient_fa", "lenient_fc", "strict_fa", "strict_fc"],
                &swords::f_scores(item, scored, lexicon),
            );
        }
        if let Some(pool) = answers.pools.as_ref().map(|all| &all[at]) {
            let votes: Vec<_> = pool.iter().map(|word| item.votes_for(word)).collect();
            let held: f64 = votes.iter().copied().map(f64::from).sum();
            let all: f64 = item.gold.iter().map(|(_, votes)| f64::from(*votes)).sum();
            let share = if all > 0.0 { [held / all, 1.0] } else { [0.0; 2] };
            let within = gap::average_precision(&votes, &votes).unwrap_or(0.0);
            add(
                &["pool_votes", "pool_any", "pool_gap"],
                &[share, [(held > 0.0).into(), 1.0], [within, 1.0]],
            );
        }
    }
    tallies.sort_by_key(|name, _| {
        HEADLINE.iter().position(|other| other == name).unwrap_or(usize::MAX)
    });
    tallies
}
