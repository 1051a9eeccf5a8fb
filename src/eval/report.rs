//! The figures of one evaluation.

use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::answers::Answers;
use super::cases::EvalContext;
use super::dataset::Dataset;
use super::metrics::{HEADLINE, Tallies, is_first_right, is_multiword, percent, tally};
use super::statistics::{self, Calibration, Difference};
use crate::text::Pos;

#[derive(Serialize)]
pub struct Report {
    dataset: String,
    items: usize,
    measures: IndexMap<&'static str, Measure>,
    /// Of generated and of given pools.
    pools: IndexMap<&'static str, PoolFacts>,
    /// Of the first substitute's probability.
    calibration: Option<Calibration>,
    /// By the other system's name, then by measure.
    comparisons: IndexMap<String, IndexMap<&'static str, Comparison>>,
    #[serde(skip)]
    tallies: Tallies,
}

/// In percent.
#[derive(Serialize)]
struct Measure {
    value: f64,
    interval: [f64; 2],
    /// The items that count.
    items: usize,
    by_pos: IndexMap<&'static str, f64>,
}

#[derive(Serialize)]
struct Comparison {
    /// The other system's figure.
    other: f64,
    #[serde(flatten)]
    ours_less_other: Difference,
}

/// What table 1 of Szarvas et al. gives.
#[derive(Serialize)]
struct PoolFacts {
    /// The lemmas and the items that have any candidate.
    words: usize,
    items: usize,
    mean_size: f64,
    /// Those items whose candidates all lack votes.
    without_gold: usize,
    /// The candidates with 0 to 4 votes, and with more.
    by_votes: [usize; 6],
}

impl PoolFacts {
    fn new<'a, P: Iterator<Item = &'a String>>(
        dataset: &Dataset,
        pools: impl Iterator<Item = P>,
    ) -> Self {
        let (mut words, mut items, mut without_gold, mut by_votes) =
            (BTreeSet::new(), 0, 0, [0; 6]);
        for (item, pool) in dataset.items.iter().zip(pools) {
            let votes: Vec<_> =
                pool.map(|word| item.votes_for(&crate::text::lookup_form(word.trim()))).collect();
            if !votes.is_empty() {
                words.insert(item.pool_name());
                items += 1;
                without_gold += usize::from(votes.iter().all(|&votes| votes == 0));
            }
            votes.into_iter().for_each(|votes| by_votes[votes.min(5) as usize] += 1);
        }
        let mean_size = by_votes.iter().sum::<usize>() as f64 / items.max(1) as f64;
        Self { words: words.len(), items, mean_size, without_gold, by_votes }
    }
}

impl Report {
    pub fn new(dataset: &Dataset, answers: &Answers, lab: &EvalContext) -> Self {
        let (items, tallies) =
            (&dataset.items, tally(dataset, answers, lab.keep_multiwords, lab.lexicon));
        let measures = tallies.iter().filter_map(|(&name, tallies)| {
            let of_pos = |pos: Pos| {
                let own = tallies.iter().zip(items).filter(|(_, item)| item.pos == pos);
                Some((pos.letter(), percent(own.map(|(tally, _)| tally))?))
            };
            let measure = Measure {
                value: percent(tallies)?,
                interval: statistics::interval(tallies),
                items: tallies.iter().filter(|tally| tally[1] > 0.0).count(),
                by_pos: Pos::ALL.into_iter().filter_map(of_pos).collect(),
            };
            Some((name, measure))
        });
        let generated = answers.pools.iter().map(|pools| {
            ("generated", PoolFacts::new(dataset, pools.iter().map(|pool| pool.iter())))
        });
        let given = answers.ranked.iter().map(|rankings| {
            let pools = rankings.iter().map(|ranking| {
                ranking
                    .iter()
                    .map(|one| &one.0)
                    .filter(|word| lab.keep_multiwords || !is_multiword(word))
            });
            ("given", PoolFacts::new(dataset, pools))
        });
        let firsts = items.iter().zip(answers.best.iter().flatten()).zip(&answers.probabilities);
        let forecasts = firsts.filter_map(|((item, guesses), &forecast)| {
            Some((forecast?, is_first_right(item, guesses)))
        });
        Self {
            dataset: dataset.name.clone(),
            items: items.len(),
            measures: measures.collect(),
            pools: generated.chain(given).collect(),
            calibration: statistics::calibration(&forecasts.collect::<Vec<_>>()),
            comparisons: IndexMap::new(),
            tallies,
        }
    }

    /// Adds a paired test of each measure that both have.
    pub fn compare(&mut self, name: String, dataset: &Dataset, other: &Answers, lab: &EvalContext) {
        let theirs = tally(dataset, other, lab.keep_multiwords, lab.lexicon);
        let compared =
            HEADLINE.into_iter().chain(["pool_gap", "given_p_at_1"]).filter_map(|measure| {
                let (ours, theirs) = (self.tallies.get(measure)?, theirs.get(measure)?);
                Some((
                    measure,
                    Comparison {
                        other: percent(theirs)?,
                        ours_less_other: statistics::compare(ours, theirs)?,
                    },
                ))
            });
        self.comparisons.insert(name, compared.collect());
    }

    /// The measures that papers report.
    pub fn headline(&self) -> IndexMap<&'static str, f64> {
        HEADLINE
            .into_iter()
            .filter_map(|name| Some((name, self.measures.get(name)?.value)))
            .collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let between = |[low, high]: [f64; 2]| format!("{low:.1} to {high:.1}");
        writeln!(f, "{}: {} items with gold\n", self.dataset, self.items)?;
        write!(f, "{:<20}{:>7}{:>16}{:>7}", "measure", "%", "95% interval", "items")?;
        ["noun", "verb", "adj", "adv"].iter().try_for_each(|pos| write!(f, "{pos:>7}"))?;
        for (name, Measure { value, interval, items, by_pos }) in &self.measures {
            // Precision is recall unless some items were left unanswered.
            let recall = name.strip_suffix("_precision").and_then(|name| self.measures.get(name));
            if recall.is_some_and(|recall| recall.items == *items) {
                continue;
            }
            write!(f, "\n{name:<20}{value:>7.2}{:>16}{items:>7}", between(*interval))?;
            for pos in Pos::ALL {
                write!(
                    f,
                    "{:>7}",
                    by_pos.get(pos.letter()).map_or("-".into(), |value| format!("{value:.1}"))
                )?;
            }
        }
        writeln!(f, "\n")?;
        for (kind, PoolFacts { words, items, mean_size, without_gold, by_votes }) in &self.pools {
            writeln!(
                f,
                "The {kind} pools: {items} items of {words} words, {mean_size:.1} candidates each, {without_gold} with no gold; by votes from 0 to 5 and more {by_votes:?}"
            )?;
        }
        if let Some(Calibration { error, brier, constant_brier }) = &self.calibration {
            writeln!(
                f,
                "The first substitute's probability: calibration error {error:.3}, Brier score {brier:.3} against a constant's {constant_brier:.3}"
            )?;
        }
        for (name, measures) in &self.comparisons {
            writeln!(
                f,
                "\n{name:<28}{:>7}{:>10}{:>16}{:>8}",
                "%", "our lead", "95% interval", "p"
            )?;
            for (
                measure,
                Comparison { other, ours_less_other: Difference { difference, interval, p } },
            ) in measures
            {
                writeln!(
                    f,
                    "  {measure:<26}{other:>7.2}{difference:>+10.2}{:>16}{p:>8.4}",
                    between(*interval)
                )?;
            }
        }
        Ok(())
    }
}
