//! Rankers: from a pool's features to its order.

mod calibrate;
mod derive;
mod explain;
mod lbfgs;
mod lightgbm;
mod loss;
mod maxent;
mod network;
mod train;

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use derive::{column_names, columns};
pub use explain::Effect;
use lightgbm::Trees;
pub use maxent::MaxEnt;
pub use train::{Example, TrainingSettings, train};

use crate::error::{Error, Result};
use crate::features::PoolFeatures;
use crate::text::Pos;

/// A ranker that needs no training.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Formula {
    /// The sum of these features, each times its weight. A null counts as 0.
    Sum(BTreeMap<String, f32>),
    /// By the first of these features, with ties broken by the next. The score is one over the rank.
    OrderBy(Vec<String>),
}

pub enum Ranker {
    MaxEnt(MaxEnt),
    Trees(Trees),
    Sum(Vec<(usize, f32)>),
    OrderBy(Vec<usize>),
}

/// A candidate's place in the pool, and what the ranker makes of it.
#[derive(Clone, Copy)]
pub struct Scored {
    pub at: usize,
    pub score: f32,
    /// That a person would give it as a substitute. Only our own rankers are calibrated.
    pub probability: Option<f32>,
}

impl Ranker {
    /// Our own JSON or a LightGBM text model, for rows of the features `names`.
    pub fn parse(bytes: &[u8], path: &Path, names: &[String]) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}');
        match text.trim_start() {
            json if json.starts_with('{') => MaxEnt::parse(text, path, names).map(Self::MaxEnt),
            trees if trees.starts_with("tree") => Trees::parse(text, path, names).map(Self::Trees),
            _ => Err(Error::invalid(path, "neither a lexsub ranker nor a LightGBM text model")),
        }
    }

    pub fn of_formula(formula: &Formula, names: &[String]) -> Result<Self> {
        let place = |name: &String| {
            names.iter().position(|other| other == name).ok_or_else(|| {
                Error::Usage(format!("the ranker uses the feature {name}, which the method lacks"))
            })
        };
        Ok(match formula {
            Formula::Sum(weights) => {
                let terms = weights.iter().map(|(name, &weight)| Ok((place(name)?, weight)));
                Self::Sum(terms.collect::<Result<_>>()?)
            }
            Formula::OrderBy(names) => {
                Self::OrderBy(names.iter().map(place).collect::<Result<_>>()?)
            }
        })
    }

    /// The best first. Ties keep the pool's order.
    pub fn rank(&self, pos: Pos, features: &PoolFeatures) -> Vec<Scored> {
        let rows = &features.rows;
        let plain = |scores: Vec<f32>| scores.into_iter().map(|score| (score, None)).collect();
        let scores: Vec<(f32, Option<f32>)> = match self {
            Self::MaxEnt(model) => model.scores(pos, features),
            Self::Trees(trees) => plain(trees.scores(pos, rows)),
            Self::Sum(terms) => {
                let sum = |row: &Vec<Option<f32>>| {
                    terms
                        .iter()
                        .fold(0.0, |sum, &(at, weight)| sum + weight * row[at].unwrap_or(0.0))
                };
                plain(rows.iter().map(sum).collect())
            }
            Self::OrderBy(places) => {
                let key = |row: &Vec<Option<f32>>| places.iter().map(|&at| row[at]).collect();
                let keys: Vec<Vec<_>> = rows.iter().map(key).collect();
                let rank = |key| 1 + keys.iter().filter(|&other| other > key).count();
                plain(keys.iter().map(|key| (rank(key) as f32).recip()).collect())
            }
        };
        let scored = |(at, (score, probability))| Scored { at, score, probability };
        let mut ranked: Vec<_> = scores.into_iter().enumerate().map(scored).collect();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        ranked
    }
}

fn sigmoid(score: f64) -> f64 {
    (1.0 + (-score).exp()).recip()
}

fn log_sum_exp(scores: &[f64]) -> f64 {
    let most = scores.iter().copied().fold(f64::MIN, f64::max);
    most + scores.iter().map(|score| (score - most).exp()).sum::<f64>().ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_sum_or_back_off() {
        let rows =
            [[Some(0.0), Some(9.0)], [Some(1.0), None], [Some(0.0), Some(10.0)], [None, None]];
        let features = PoolFeatures { rows: rows.map(Vec::from).into(), ..PoolFeatures::default() };
        let order = |formula: &str| {
            let ranker = Ranker::of_formula(&toml::from_str(formula)?, &["a".into(), "b".into()])?;
            let order = ranker.rank(Pos::Noun, &features).into_iter().map(|one| one.at);
            Ok::<Vec<_>, Box<dyn std::error::Error>>(order.collect())
        };
        assert_eq!(order("order_by = ['a', 'b']").unwrap(), [1, 2, 0, 3]);
        assert_eq!(order("sum = { a = 9.5, b = 1 }").unwrap(), [2, 1, 0, 3]);
        assert!(order("sum = { c = 1 }").unwrap_err().to_string().contains("the feature c"));
    }
}
