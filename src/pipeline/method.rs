//! A method is data: candidate sources, feature groups and a ranker.

use std::borrow::Cow;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::job::{parse_toml, read_toml, resolve_name};
use crate::candidates::Source;
use crate::decode::DecodeSettings;
use crate::error::{At, Error, Result};
use crate::features::{self, Group};
use crate::rank::Ranker;
use crate::store::Fingerprint;

/// The name, the method file and the ranker.
const EMBEDDED: [(&str, &str, &[u8]); 2] = [
    (
        "fused",
        include_str!("../../pipelines/fused.toml"),
        include_bytes!("../../assets/fused.json"),
    ),
    ("fast", include_str!("../../pipelines/fast.toml"), include_bytes!("../../assets/fast.json")),
];

/// A method of finding and ranking substitutes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Method {
    /// What the `method` column of `targets` says.
    pub name: String,
    /// Where candidates come from.
    pub sources: Vec<Source>,
    /// How many candidates get features and a score.
    pub pool: usize,
    /// The feature groups, in the order of their columns.
    pub features: Vec<Group>,
    /// The name of a built-in ranker, or a file from `lexsub train ranker`.
    pub ranker: String,
    /// Used if a source or a feature group needs it.
    #[serde(default)]
    pub paraphraser: DecodeSettings,
}

impl Method {
    /// `name` is that of a built-in method, or a path. `model` replaces the method's paraphraser.
    pub fn load(name: &str, model: Option<&str>) -> Result<Self> {
        let path = Path::new(name);
        let mut method: Self = match EMBEDDED.iter().find(|embedded| embedded.0 == name) {
            Some((_, text, _)) => parse_toml(text, path)?,
            None if name.ends_with(".toml") => {
                let mut method: Self = read_toml(path)?;
                for name in [&mut method.ranker, &mut method.paraphraser.model] {
                    resolve_name(name, path.parent().unwrap_or(path));
                }
                method
            }
            None => {
                let names = EMBEDDED.map(|embedded| embedded.0).join(", ");
                return Err(Error::Usage(format!(
                    "unknown method {name:?}; choose {names}, or a .toml file"
                )));
            }
        };
        if let Some(model) = model {
            method.paraphraser.model = model.into();
        }
        let repeats = (1..method.features.len())
            .any(|at| method.features[..at].contains(&method.features[at]));
        if method.sources.is_empty() || method.pool == 0 || repeats {
            return Err(Error::Usage(format!(
                "{name}: a method needs a source, a pool above 0, and each feature group at most once"
            )));
        }
        Ok(method)
    }

    pub fn needs_model(&self) -> bool {
        self.sources.contains(&Source::Paraphraser) || self.features.contains(&Group::Paraphraser)
    }

    pub fn feature_names(&self) -> Vec<String> {
        features::definitions(&self.features).into_iter().map(|(name, _)| name).collect()
    }

    pub fn load_ranker(&self) -> Result<(Ranker, Fingerprint)> {
        let path = Path::new(&self.ranker);
        let json = match EMBEDDED.iter().find(|embedded| embedded.0 == self.ranker) {
            Some(&(.., json)) => Cow::Borrowed(json),
            None => Cow::Owned(std::fs::read(path).at(path)?),
        };
        Ok((Ranker::parse(&json, path, &self.feature_names())?, Fingerprint::of_bytes(&json)))
    }
}
