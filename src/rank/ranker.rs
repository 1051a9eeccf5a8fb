//! [`Ranker`], which orders a target's candidates by their features. It is the one entry point
//! through which the engine, reranking and evaluation use a trained model or a hand-written
//! formula.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lightgbm::LightGbmModel;
use super::maxent::MaxEnt;
use crate::error::{Error, Result};
use crate::features::PoolFeatures;
use crate::text::Pos;

/// A ranker that needs no training.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Formula {
    /// The sum of these features, each times its weight. A null counts as 0.
    Sum(BTreeMap<String, f32>),
    /// Orders by the first of these features, with ties broken by the next. The score is 1/rank.
    OrderBy(Vec<String>),
}

/// A ranker that is bound to the feature columns of one method.
pub enum Ranker {
    MaxEnt(MaxEnt),
    LightGbm(LightGbmModel),
    /// [`Formula::Sum`], as pairs of a column and its weight.
    Sum(Vec<(usize, f32)>),
    /// [`Formula::OrderBy`], as columns.
    OrderBy(Vec<usize>),
}

/// The ranker's result for one candidate.
#[derive(Clone, Copy)]
pub struct Scored {
    /// The candidate's index in its pool.
    pub at: usize,
    pub score: f32,
    /// The probability that the candidate is right. Only MaxEnt rankers are calibrated, so the others
    /// give `None`.
    pub probability: Option<f32>,
}

impl Ranker {
    /// Parses a MaxEnt ranker's JSON or a LightGBM text model, and binds it to the feature columns
    /// `names`.
    pub fn parse(bytes: &[u8], path: &Path, names: &[String]) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}');
        match text.trim_start() {
            json if json.starts_with('{') => MaxEnt::parse(text, path, names).map(Self::MaxEnt),
            trees if trees.starts_with("tree") => {
                LightGbmModel::parse(text, path, names).map(Self::LightGbm)
            }
            _ => Err(Error::invalid(path, "neither a lexsub ranker nor a LightGBM text model")),
        }
    }

    /// Binds a formula to the feature columns `names`.
    pub fn of_formula(formula: &Formula, names: &[String]) -> Result<Self> {
        let column_of = |name: &String| {
            names.iter().position(|other| other == name).ok_or_else(|| {
                Error::Usage(format!("the ranker uses the feature {name}, which the method lacks"))
            })
        };
        Ok(match formula {
            Formula::Sum(weights) => {
                let terms = weights.iter().map(|(name, &weight)| Ok((column_of(name)?, weight)));
                Self::Sum(terms.collect::<Result<_>>()?)
            }
            Formula::OrderBy(names) => {
                Self::OrderBy(names.iter().map(column_of).collect::<Result<_>>()?)
            }
        })
    }

    /// Scores the candidates of a pool and returns them best first. Ties keep the pool's order.
    pub fn rank(&self, pos: Pos, features: &PoolFeatures) -> Vec<Scored> {
        let rows = &features.rows;
        let uncalibrated =
            |scores: Vec<f32>| scores.into_iter().map(|score| (score, None)).collect();
        let scores: Vec<(f32, Option<f32>)> = match self {
            Self::MaxEnt(model) => model.scores(pos, features),
            Self::LightGbm(trees) => uncalibrated(trees.scores(pos, rows)),
            Self::Sum(terms) => {
                let sum = |row: &Vec<Option<f32>>| {
                    terms
                        .iter()
                        .fold(0.0, |sum, &(at, weight)| sum + weight * row[at].unwrap_or(0.0))
                };
                uncalibrated(rows.iter().map(sum).collect())
            }
            Self::OrderBy(columns) => {
                let key = |row: &Vec<Option<f32>>| columns.iter().map(|&at| row[at]).collect();
                let keys: Vec<Vec<_>> = rows.iter().map(key).collect();
                let rank = |key| 1 + keys.iter().filter(|&other| other > key).count();
                uncalibrated(keys.iter().map(|key| (rank(key) as f32).recip()).collect())
            }
        };
        let scored = |(at, (score, probability))| Scored { at, score, probability };
        let mut ranked: Vec<_> = scores.into_iter().enumerate().map(scored).collect();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        ranked
    }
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
