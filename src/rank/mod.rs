//! The MaxEnt ranker, and its file.

mod derive;
mod lbfgs;
mod maxent;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use derive::{COPIES, derive};
pub use maxent::{Example, train};

use crate::error::{Blame, Error, Result};
use crate::features::Features;
use crate::store::check_version;
use crate::text::{Pos, Word};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Ranker {
    version: u32,
    bias: f32,
    features: Vec<FeatureWeights>,
    categories: BTreeMap<Word, f32>,
}

#[derive(Serialize, Deserialize)]
struct FeatureWeights {
    name: String,
    /// The mean and the standard deviation.
    scale: [f32; 2],
    all: [f32; COPIES],
    /// Added to `all` for a noun, a verb, an adjective and an adverb.
    by_pos: [[f32; COPIES]; 4],
}

impl Ranker {
    /// Refuses a ranker that was trained on other features than `names`.
    pub fn parse(json: &[u8], path: &Path, names: &[String]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        check_version(
            path,
            "ranker",
            serde_json::from_slice::<Versioned>(json).blame(path)?.version,
            VERSION,
        )?;
        let ranker: Self = serde_json::from_slice(json).blame(path)?;
        let trained = |at: usize| ranker.features.get(at).map(|feature| &feature.name);
        if let Some(at) = (0..=names.len()).find(|&at| trained(at) != names.get(at)) {
            let [trained, given] =
                [trained(at), names.get(at)].map(|name| name.map_or("nothing", String::as_str));
            return Err(Error::invalid(
                path,
                format!("the ranker expects the feature {trained} where the method gives {given}"),
            ));
        }
        Ok(ranker)
    }

    /// JSON with a line for each feature, so that two rankers can be compared.
    pub fn to_json(&self) -> Result<String> {
        let json = serde_json::to_string(self).map_err(Error::internal)?;
        Ok(json
            .replace("{\"name\":", "\n{\"name\":")
            .replace("\"categories\":", "\n\"categories\":")
            + "\n")
    }

    /// The places of the candidates with their scores, the best first. Ties keep the pool's order.
    pub fn rank(&self, pos: Pos, features: &Features) -> Vec<(usize, f32)> {
        let mut ranked: Vec<_> = self.scores(pos, features).into_iter().enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    fn scores(&self, pos: Pos, features: &Features) -> Vec<f32> {
        let scales: Vec<_> = self.features.iter().map(|feature| feature.scale).collect();
        let summed = |feature: &FeatureWeights| -> [f32; COPIES] {
            std::array::from_fn(|copy| feature.all[copy] + feature.by_pos[pos as usize][copy])
        };
        let weights: Vec<f32> = self.features.iter().flat_map(summed).collect();
        let offset = self.bias
            + features.categories.iter().filter_map(|name| self.categories.get(name)).sum::<f32>();
        let derived = derive(&features.rows, &scales);
        let score = |row: usize| {
            sigmoid(
                (dot(&derived[row * weights.len()..][..weights.len()], &weights) + offset).into(),
            ) as f32
        };
        (0..features.rows.len()).map(score).collect()
    }
}

fn sigmoid(score: f64) -> f64 {
    (1.0 + (-score).exp()).recip()
}

/// Each copy has its own partial sum, which lets the compiler use vectors.
fn dot(derived: &[f32], weights: &[f32]) -> f32 {
    let mut sums = [0.0; COPIES];
    for (values, weights) in
        derived.as_chunks::<COPIES>().0.iter().zip(weights.as_chunks::<COPIES>().0)
    {
        (0..COPIES).for_each(|copy| sums[copy] += values[copy] * weights[copy]);
    }
    sums.iter().sum()
}
