//! The MaxEnt (maximum entropy) ranker, which is the kind that `lexsub train ranker` writes and the
//! built-in methods ship: its JSON file, its scores and its feature effects.
//!
//! A candidate's logit is a weighted sum of its transformed features and its categories. If the
//! ranker has neural networks, that sum is averaged with their mean logit.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::calibrate::Calibration;
use super::math::sigmoid;
use super::mlp::Mlp;
use super::transform::{FeatureScale, Transform, transform_features};
use crate::error::{Error, ParseContext, Result};
use crate::features::PoolFeatures;
use crate::store::io::check_version;
use crate::text::{Pos, Word};
use crate::util::vector::{dots_with, sum_of};

/// The version of the ranker file format.
pub(super) const VERSION: u32 = 1;

/// The content of a ranker's JSON file.
#[derive(Serialize, Deserialize)]
pub(super) struct MaxEntFile {
    pub version: u32,
    /// The transforms that are applied to every feature.
    pub copies: Vec<Transform>,
    pub bias: f32,
    pub calibration: Option<Calibration>,
    pub features: Vec<FeatureWeights>,
    /// The weight of each value of a categorical feature.
    pub categories: BTreeMap<Word, f32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub networks: Vec<Mlp>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FeatureWeights {
    pub name: String,
    pub scale: FeatureScale,
    /// The weights that all parts of speech share, one for each transform.
    pub all: Vec<f32>,
    /// The weights that are added to `all` for a noun, a verb, an adjective and an adverb.
    pub by_pos: [Vec<f32>; 4],
}

pub struct MaxEnt {
    pub(super) stored: MaxEntFile,
    scales: Vec<FeatureScale>,
    /// For each part of speech, the total weight of each input of a transformed row.
    weights: [Vec<f32>; 4],
}

impl MaxEnt {
    pub(super) fn new(stored: MaxEntFile) -> Self {
        let weights = std::array::from_fn(|pos| {
            let pairs = stored.features.iter().flat_map(|one| one.all.iter().zip(&one.by_pos[pos]));
            pairs.map(|(all, own)| all + own).collect()
        });
        Self { scales: stored.features.iter().map(|one| one.scale).collect(), weights, stored }
    }

    /// Parses a ranker file, and puts its features in the order of `names`. A ranker that was
    /// trained on a different set of features is refused.
    pub(super) fn parse(json: &str, path: &Path, names: &[String]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_str(json).or_invalid(path)?;
        check_version(path, "ranker", version, VERSION)?;
        let mut stored: MaxEntFile = serde_json::from_str(json).or_invalid(path)?;
        let refuse = |reason: String| Err(Error::invalid(path, reason));
        let column_of = |name: &String| names.iter().position(|other| other == name);
        for FeatureWeights { name, all, by_pos, .. } in &stored.features {
            if column_of(name).is_none() {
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
        let occurrences =
            |name: &String| stored.features.iter().filter(|one| one.name == *name).count();
        if let Some(name) = names.iter().find(|name| occurrences(name) != 1) {
            return refuse(format!("the ranker was not trained on the method's feature {name}"));
        }
        let copies = stored.copies.len();
        let stored_at = names
            .iter()
            .filter_map(|name| stored.features.iter().position(|one| one.name == *name));
        let inputs: Vec<_> = stored_at.flat_map(|at| at * copies..(at + 1) * copies).collect();
        if !stored.networks.iter_mut().all(|network| network.permute_inputs(&inputs)) {
            return refuse(
                "a network does not have one weight for each copy of each feature".into(),
            );
        }
        stored.features.sort_by_key(|feature| column_of(&feature.name));
        Ok(Self::new(stored))
    }

    /// Serialises the ranker with a line for each feature, so that two rankers can be diffed.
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

    /// Computes each candidate's logit with only the given `networks`, as calibration needs.
    pub(super) fn logits_with(
        &self,
        networks: &[Mlp],
        pos: Pos,
        features: &PoolFeatures,
    ) -> Vec<f64> {
        let MaxEntFile { copies, bias, categories, .. } = &self.stored;
        let weigh =
            |names: &[Word]| names.iter().filter_map(|name| categories.get(name)).sum::<f32>();
        let (weights, shared) = (&self.weights[pos as usize], bias + weigh(&features.categories));
        let transformed = transform_features(&features.rows, &self.scales, copies);
        let row = |at: usize| &transformed[at * weights.len()..][..weights.len()];
        let rows: Vec<_> = (0..features.rows.len()).map(row).collect();
        let products = dots_with(weights, &rows);
        let of_networks: Vec<_> =
            networks.iter().map(|network| network.logits(pos, &rows)).collect();
        let logit = |at: usize| {
            let linear = products[at] + shared + weigh(features.own_categories_of(at));
            let sum: f32 = of_networks.iter().map(|logits| logits[at]).sum();
            f64::from(if networks.is_empty() {
                linear
            } else {
                (linear + sum / networks.len() as f32) / 2.0
            })
        };
        (0..features.rows.len()).map(logit).collect()
    }

    /// For each candidate, returns what each feature adds to the logit relative to the pool's mean
    /// row, followed by what its categories and its penalty add.
    pub(super) fn effects(&self, pos: Pos, features: &PoolFeatures) -> Vec<Vec<f32>> {
        let MaxEntFile { copies, categories, networks, .. } = &self.stored;
        let weights = &self.weights[pos as usize];
        let transformed = transform_features(&features.rows, &self.scales, copies);
        let rows = || transformed.chunks(weights.len().max(1));
        let mean: Vec<_> = sum_of(rows(), weights.len())
            .iter()
            .map(|sum| sum / features.rows.len() as f32)
            .collect();
        let linear_share = if networks.is_empty() { 1.0 } else { 0.5 };
        let effects = |at: usize| {
            let row = &transformed[at * weights.len()..][..weights.len()];
            let mut gradients: Vec<_> =
                weights.iter().map(|weight| linear_share * weight).collect();
            for network in networks {
                network.add_integrated_gradients(
                    pos,
                    [&mean, row],
                    0.5 / networks.len() as f32,
                    &mut gradients,
                );
            }
            let effect = |input: usize| gradients[input] * (row[input] - mean[input]);
            let of_features = (0..self.scales.len())
                .map(|feature| (feature * copies.len()..).take(copies.len()).map(effect).sum());
            let own = features.own_categories_of(at).iter().filter_map(|name| categories.get(name));
            let penalty = features.penalties.get(at).unwrap_or(&0.0);
            of_features.chain([linear_share * own.sum::<f32>(), -penalty]).collect()
        };
        (0..features.rows.len()).map(effects).collect()
    }

    /// Returns each candidate's score and, if the ranker is calibrated, its probability.
    pub(super) fn scores(&self, pos: Pos, features: &PoolFeatures) -> Vec<(f32, Option<f32>)> {
        let mut logits = self.logits(pos, features);
        for (logit, &penalty) in logits.iter_mut().zip(&features.penalties) {
            *logit -= f64::from(penalty);
        }
        let mut probabilities =
            self.stored.calibration.into_iter().flat_map(|fitted| fitted.probabilities(&logits));
        logits.iter().map(|&logit| (sigmoid(logit) as f32, probabilities.next())).collect()
    }
}
