//! The MaxEnt ranker, with the networks that it may be averaged with, and its file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::calibrate::Calibration;
use super::derive::{Scale, Transform, derive};
use super::network::Network;
use super::sigmoid;
use crate::error::{Error, ParseContext, Result};
use crate::features::PoolFeatures;
use crate::store::io::check_version;
use crate::text::{Pos, Word};
use crate::util::vector::{dot, sum_of};

pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub version: u32,
    pub copies: Vec<Transform>,
    pub bias: f32,
    pub calibration: Option<Calibration>,
    pub features: Vec<FeatureWeights>,
    pub categories: BTreeMap<Word, f32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub networks: Vec<Network>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FeatureWeights {
    pub name: String,
    pub scale: Scale,
    /// One for each copy.
    pub all: Vec<f32>,
    /// Added to `all` for a noun, a verb, an adjective and an adverb.
    pub by_pos: [Vec<f32>; 4],
}

pub struct MaxEnt {
    pub(super) stored: Stored,
    scales: Vec<Scale>,
    /// By part of speech, in the order of a derived row.
    weights: [Vec<f32>; 4],
}

impl MaxEnt {
    pub(super) fn new(stored: Stored) -> Self {
        let weights = std::array::from_fn(|pos| {
            let pairs = stored.features.iter().flat_map(|one| one.all.iter().zip(&one.by_pos[pos]));
            pairs.map(|(all, own)| all + own).collect()
        });
        Self { scales: stored.features.iter().map(|one| one.scale).collect(), weights, stored }
    }

    /// Refuses a ranker that was trained on other features than `names`.
    pub(super) fn parse(json: &str, path: &Path, names: &[String]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_str(json).or_invalid(path)?;
        check_version(path, "ranker", version, VERSION)?;
        let mut stored: Stored = serde_json::from_str(json).or_invalid(path)?;
        let refuse = |reason: String| Err(Error::invalid(path, reason));
        let place = |name: &String| names.iter().position(|other| other == name);
        for FeatureWeights { name, all, by_pos, .. } in &stored.features {
            if place(name).is_none() {
                return refuse(format!(
                    "the ranker needs the feature {name}, which the method lacks"
                ));
            } else if by_pos.iter().chain([all]).any(|weights| weights.len() != stored.copies.len())
            {
                return refuse(format!(
                    "the feature {name} does not have one weight for each copy"
                ));
            }
        }
        let times = |name: &String| stored.features.iter().filter(|one| one.name == *name).count();
        if let Some(name) = names.iter().find(|name| times(name) != 1) {
            return refuse(format!("the ranker was not trained on the method's feature {name}"));
        }
        let copies = stored.copies.len();
        let stored_at = names
            .iter()
            .filter_map(|name| stored.features.iter().position(|one| one.name == *name));
        let inputs: Vec<_> = stored_at.flat_map(|at| at * copies..(at + 1) * copies).collect();
        if !stored.networks.iter_mut().all(|network| network.rearrange(&inputs)) {
            return refuse(
                "a network does not have one weight for each copy of each feature".into(),
            );
        }
        stored.features.sort_by_key(|feature| place(&feature.name));
        Ok(Self::new(stored))
    }

    /// JSON with a line for each feature, so that two rankers can be compared.
    pub fn to_json(&self) -> Result<String> {
        let json = serde_json::to_string(&self.stored).map_err(Error::internal)?;
        Ok(json
            .replace("{\"name\":", "\n{\"name\":")
            .replace("{\"inputs\":", "\n{\"inputs\":")
            .replace("\"categories\":", "\n\"categories\":")
            + "\n")
    }

    pub(super) fn logits(&self, pos: Pos, features: &PoolFeatures) -> Vec<f64> {
        self.logits_with(&self.stored.networks, pos, features)
    }

    pub(super) fn logits_with(
        &self,
        networks: &[Network],
        pos: Pos,
        features: &PoolFeatures,
    ) -> Vec<f64> {
        let Stored { copies, bias, categories, .. } = &self.stored;
        let weigh =
            |names: &[Word]| names.iter().filter_map(|name| categories.get(name)).sum::<f32>();
        let (weights, shared) = (&self.weights[pos as usize], bias + weigh(&features.categories));
        let derived = derive(&features.rows, &self.scales, copies);
        let logit = |at: usize| {
            let row = &derived[at * weights.len()..][..weights.len()];
            let linear = dot(row, weights) + shared + weigh(features.own_categories_of(at));
            let sum: f32 = networks.iter().map(|network| network.logit(pos, row)).sum();
            f64::from(if networks.is_empty() {
                linear
            } else {
                (linear + sum / networks.len() as f32) / 2.0
            })
        };
        (0..features.rows.len()).map(logit).collect()
    }

    /// For each candidate, what each feature and then its categories add to the logit of the pool's mean row.
    pub(super) fn effects(&self, pos: Pos, features: &PoolFeatures) -> Vec<Vec<f32>> {
        let Stored { copies, categories, networks, .. } = &self.stored;
        let (weights, derived) =
            (&self.weights[pos as usize], derive(&features.rows, &self.scales, copies));
        let rows = || derived.chunks(weights.len().max(1));
        let mean: Vec<_> = sum_of(rows(), weights.len())
            .iter()
            .map(|sum| sum / features.rows.len() as f32)
            .collect();
        let linear = if networks.is_empty() { 1.0 } else { 0.5 };
        let effects = |at: usize| {
            let (row, mut slopes) = (
                &derived[at * weights.len()..][..weights.len()],
                Vec::from_iter(weights.iter().map(|weight| linear * weight)),
            );
            networks.iter().for_each(|network| {
                network.add_slopes(pos, [&mean, row], 0.5 / networks.len() as f32, &mut slopes)
            });
            let effect = |input: usize| slopes[input] * (row[input] - mean[input]);
            let of_features = (0..self.scales.len())
                .map(|feature| (feature * copies.len()..).take(copies.len()).map(effect).sum());
            let own = features.own_categories_of(at).iter().filter_map(|name| categories.get(name));
            of_features.chain([linear * own.sum::<f32>()]).collect()
        };
        (0..features.rows.len()).map(effects).collect()
    }

    /// Each candidate's score and probability.
    pub(super) fn scores(&self, pos: Pos, features: &PoolFeatures) -> Vec<(f32, Option<f32>)> {
        let logits = self.logits(pos, features);
        let mut probabilities =
            self.stored.calibration.into_iter().flat_map(|fitted| fitted.probabilities(&logits));
        logits.iter().map(|&logit| (sigmoid(logit) as f32, probabilities.next())).collect()
    }
}
