//! The result of `lexsub eval`: each measure with its confidence interval, statistics of the pools,
//! the calibration of probabilities, and paired tests against other systems. It prints as a table,
//! and serialises as the JSON of `--report`.

use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::answers::Answers;
use super::dataset::Dataset;
use super::featurize::EvalContext;
use super::metrics::{
    HEADLINE_MEASURES, ScoresByMeasure, is_first_guess_gold, is_multiword, percent, score_items,
};
use super::statistics::{self, CalibrationScores, Difference};
use crate::text::Pos;

#[derive(Serialize)]
pub struct EvalReport {
    dataset: String,
    items: usize,
    measures: IndexMap<&'static str, MeasureSummary>,
    /// Statistics of the `generated` pools and of the `given` ones.
    pools: IndexMap<&'static str, PoolStatistics>,
    /// The calibration of the first substitute's probability.
    calibration: Option<CalibrationScores>,
    /// The paired tests, by the other system's name and then by measure.
    comparisons: IndexMap<String, IndexMap<&'static str, Comparison>>,
    #[serde(skip)]
    scores: ScoresByMeasure,
}

/// One measure over the whole dataset, in percent.
#[derive(Serialize)]
struct MeasureSummary {
    value: f64,
    interval: [f64; 2],
    /// The number of items that count towards the measure.
    items: usize,
    by_pos: IndexMap<&'static str, f64>,
}

#[derive(Serialize)]
struct Comparison {
    /// The other system's value of the measure.
    other: f64,
    #[serde(flatten)]
    difference: Difference,
}

/// The statistics of candidate pools in table 1 of Szarvas et al. (2013).
#[derive(Serialize)]
struct PoolStatistics {
    /// The numbers of target words, and of items, that have any candidate.
    words: usize,
    items: usize,
    mean_size: f64,
    /// The number of items none of whose candidates has a vote.
    without_gold: usize,
    /// The numbers of candidates with 0, 1, 2, 3, 4, and 5 or more votes.
    by_votes: [usize; 6],
}

impl PoolStatistics {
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

impl EvalReport {
    pub fn new(dataset: &Dataset, answers: &Answers, context: &EvalContext) -> Self {
        let items = &dataset.items;
        let scores = score_items(dataset, answers, context.keep_multiwords, context.lexicon);
        let measures = scores.iter().filter_map(|(&name, scores)| {
            let of_pos = |pos: Pos| {
                let own = scores.iter().zip(items).filter(|(_, item)| item.pos == pos);
                Some((pos.letter(), percent(own.map(|(score, _)| score))?))
            };
            let measure = MeasureSummary {
                value: percent(scores)?,
                interval: statistics::interval(scores),
                items: scores.iter().filter(|score| score.denominator > 0.0).count(),
                by_pos: Pos::ALL.into_iter().filter_map(of_pos).collect(),
            };
            Some((name, measure))
        });
        let generated = answers.pools.iter().map(|pools| {
            ("generated", PoolStatistics::new(dataset, pools.iter().map(|pool| pool.iter())))
        });
        let given = answers.ranked.iter().map(|rankings| {
            let pools = rankings.iter().map(|ranking| {
                ranking
                    .iter()
                    .map(|(word, _)| word)
                    .filter(|word| context.keep_multiwords || !is_multiword(word))
            });
            ("given", PoolStatistics::new(dataset, pools))
        });
        let first_guesses =
            items.iter().zip(answers.best.iter().flatten()).zip(&answers.probabilities);
        let predictions = first_guesses.filter_map(|((item, guesses), &probability)| {
            Some((probability?, is_first_guess_gold(item, guesses)))
        });
        Self {
            dataset: dataset.name.clone(),
            items: items.len(),
            measures: measures.collect(),
            pools: generated.chain(given).collect(),
            calibration: statistics::calibration(&predictions.collect::<Vec<_>>()),
            comparisons: IndexMap::new(),
            scores,
        }
    }

    /// Adds a paired test against the system `name`, for each main measure that both systems have.
    pub fn compare(
        &mut self,
        name: String,
        dataset: &Dataset,
        other: &Answers,
        context: &EvalContext,
    ) {
        let theirs = score_items(dataset, other, context.keep_multiwords, context.lexicon);
        let compared = HEADLINE_MEASURES
            .into_iter()
            .chain(["pool_gap", "given_p_at_1"])
            .filter_map(|measure| {
                let (ours, theirs) = (self.scores.get(measure)?, theirs.get(measure)?);
                Some((
                    measure,
                    Comparison {
                        other: percent(theirs)?,
                        difference: statistics::compare(ours, theirs)?,
                    },
                ))
            });
        self.comparisons.insert(name, compared.collect());
    }

    /// The measures that papers report.
    pub fn headline(&self) -> IndexMap<&'static str, f64> {
        HEADLINE_MEASURES
            .into_iter()
            .filter_map(|name| Some((name, self.measures.get(name)?.value)))
            .collect()
    }
}

impl fmt::Display for EvalReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let between = |[low, high]: [f64; 2]| format!("{low:.1} to {high:.1}");
        writeln!(f, "{}: {} items with gold\n", self.dataset, self.items)?;
        write!(f, "{:<20}{:>7}{:>16}{:>7}", "measure", "%", "95% interval", "items")?;
        ["noun", "verb", "adj", "adv"].iter().try_for_each(|pos| write!(f, "{pos:>7}"))?;
        for (name, MeasureSummary { value, interval, items, by_pos }) in &self.measures {
            // Precision equals recall, and is not shown, unless some items were left unanswered.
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
        for (kind, PoolStatistics { words, items, mean_size, without_gold, by_votes }) in
            &self.pools
        {
            writeln!(
                f,
                "The {kind} pools: {items} items of {words} words, {mean_size:.1} candidates each, {without_gold} with no gold; by votes from 0 to 5 and more {by_votes:?}"
            )?;
        }
        if let Some(CalibrationScores { error, brier, constant_brier }) = &self.calibration {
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
                Comparison { other, difference: Difference { difference, interval, p } },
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
