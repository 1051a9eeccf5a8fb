//! A method is data: candidate sources, feature groups and a ranker.

use std::num::NonZeroUsize;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::RankerChoice;
use super::job::{parse_toml, read_toml, resolve_name, with_suggestion};
use crate::candidates::{CandidateSettings, Source};
use crate::decode::{
    BartScoreSettings, BleurtSettings, DecodeSettings, MaskedSettings, SimilaritySettings,
};
use crate::error::{Error, Result};
use crate::features::{self, Group};
use crate::rank::{Ranker, TrainingSettings};
use crate::store::Fingerprint;

const METHODS: [(&str, &str); 6] = [
    ("fused", include_str!("../../pipelines/fused.toml")),
    ("fast", include_str!("../../pipelines/fast.toml")),
    ("ngram", include_str!("../../pipelines/ngram.toml")),
    ("delex", include_str!("../../pipelines/delex.toml")),
    ("parals", include_str!("../../pipelines/parals.toml")),
    ("parals-star", include_str!("../../pipelines/parals-star.toml")),
];

/// A method of finding and ranking substitutes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Method {
    /// What the `method` column of `targets` says.
    pub name: String,
    pub candidates: CandidateSettings,
    /// A first ranking, which decides which candidates get the features below.
    pub shortlist: Option<Shortlist>,
    /// The feature groups, in the order of their columns.
    pub features: Vec<Group>,
    pub ranker: RankerChoice,
    #[serde(default)]
    pub training: TrainingSettings,
    #[serde(default)]
    pub paraphraser: DecodeSettings,
    #[serde(default)]
    pub masked: MaskedSettings,
    #[serde(default)]
    pub similarity: SimilaritySettings,
    #[serde(default)]
    pub bartscore: BartScoreSettings,
    #[serde(default)]
    pub bleurt: BleurtSettings,
    /// Settings that replace those above when the candidates are given rather than generated.
    #[serde(default)]
    pub given: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shortlist {
    /// How many candidates stay.
    pub size: NonZeroUsize,
    pub features: Vec<Group>,
    pub ranker: RankerChoice,
}

/// What flags or a job file change about a method.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// The paraphraser.
    pub model: Option<String>,
    pub ranker: Option<String>,
    /// Each as a line of a method file: `paraphraser.lookahead = 3`.
    pub settings: Vec<String>,
}

impl Changes {
    fn tables(&self) -> Result<Vec<Map<String, Value>>> {
        let quoted = |key: &str, text: &str| format!("{key} = {}", toml::Value::from(text));
        let model = self.model.iter().map(|model| quoted("paraphraser.model", model));
        let lines = model.chain(self.ranker.iter().map(|ranker| quoted("ranker", ranker)));
        let parse = |line: String| {
            // A shell has taken the quotes off a name or a path.
            let requoted = || line.split_once('=').map(|(key, text)| quoted(key, text.trim()));
            let table = toml::from_str(&line).ok().or_else(|| toml::from_str(&requoted()?).ok());
            table.ok_or_else(|| Error::Usage(format!("the setting {line:?} is not KEY=VALUE")))
        };
        lines.chain(self.settings.iter().cloned()).map(parse).collect()
    }
}

/// A method as it generates candidates, and as it ranks given ones.
#[derive(Clone)]
pub struct Variants {
    pub generating: Method,
    pub given: Method,
}

impl Variants {
    /// Whether [`Self::load`] would take `name` for a method.
    pub fn is_name(name: &str) -> bool {
        name.ends_with(".toml") || METHODS.iter().any(|embedded| embedded.0 == name)
    }

    /// `name` is that of a built-in method, or a path.
    pub fn load(name: &str, changes: &Changes) -> Result<Self> {
        let path = Path::new(name);
        let method: Method = match METHODS.iter().find(|embedded| embedded.0 == name) {
            Some((_, text)) => parse_toml(text, path)?,
            None if name.ends_with(".toml") => {
                read_toml::<Method>(path)?.with_paths_from(path.parent().unwrap_or(path))
            }
            None => {
                let names = METHODS.map(|embedded| embedded.0).join(", ");
                return Err(Error::Usage(format!(
                    "unknown method {name:?}; choose {names}, or a .toml file"
                )));
            }
        };
        let settings: String = changes.settings.iter().map(|line| format!(", {line}")).collect();
        let fail = |reason: String| Error::Usage(format!("{name}{settings}: {reason}"));
        let changes = changes.tables()?;
        let generating = method.changed(&changes).map_err(fail)?;
        let given = [vec![generating.given.clone()], changes].concat();
        Ok(Self {
            given: Method { shortlist: None, ..method.changed(&given).map_err(fail)? },
            generating,
        })
    }
}

/// Tables are merged key by key, and anything else is replaced.
fn merge(into: &mut Value, change: &Value) {
    match (into, change) {
        (Value::Object(into), Value::Object(change)) => {
            for (key, value) in change {
                let old = into.entry(key).or_insert(Value::Null);
                // A formula of one kind takes the place of another.
                if key == "ranker" && value.get("sum").and(old.get("sum")).is_none() {
                    *old = Value::Null;
                }
                merge(old, value);
            }
        }
        (into, change) => *into = change.clone(),
    }
}

impl Method {
    /// The names of its rankers and models, any of which may be a path.
    fn names(&mut self) -> impl Iterator<Item = &mut String> {
        let Self {
            shortlist,
            ranker,
            paraphraser,
            masked,
            similarity,
            bartscore,
            bleurt,
            given,
            ..
        } = self;
        let rankers = shortlist.iter_mut().map(|first| &mut first.ranker).chain([ranker]);
        let rankers = rankers.filter_map(|choice| match choice {
            RankerChoice::Trained(name) => Some(name),
            RankerChoice::Formula(_) => None,
        });
        let for_given = match given.get_mut("ranker") {
            Some(Value::String(name)) => Some(name),
            _ => None,
        };
        let models = [
            &mut paraphraser.model,
            &mut masked.model,
            &mut similarity.model,
            &mut bartscore.model,
        ];
        rankers.chain(for_given).chain(models).chain(&mut bleurt.model)
    }

    fn with_paths_from(mut self, folder: &Path) -> Self {
        self.names().for_each(|name| resolve_name(name, folder));
        self
    }

    /// For a task's inputs, which have the content of the rankers and models, wherever those lie.
    pub fn without_names(mut self) -> Self {
        self.names().for_each(String::clear);
        self
    }

    fn changed(&self, changes: &[Map<String, Value>]) -> Result<Self, String> {
        let mut value = serde_json::json!(self);
        changes.iter().for_each(|change| merge(&mut value, &change.clone().into()));
        let method: Self =
            serde_json::from_value(value).map_err(|cause| with_suggestion(&cause.to_string()))?;
        if method.candidates.sources.is_empty() {
            return Err("a method needs a source of candidates".into());
        }
        if !(method.training.penalty >= 0.0 && method.training.specific_penalty >= 0.0) {
            return Err("a penalty cannot be below 0".into());
        }
        for groups in method.shortlist.iter().map(|first| &first.features).chain([&method.features])
        {
            let names = feature_names(groups);
            if let Some(at) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
                return Err(format!("two of the feature groups both give {}", names[at]));
            }
        }
        Ok(method)
    }

    /// The method's first ranking as a method of its own.
    pub fn first_ranking(&self) -> Result<Self> {
        let Some(Shortlist { features, ranker, .. }) = self.shortlist.clone() else {
            return Err(Error::Usage(format!("{} has no shortlist", self.name)));
        };
        Ok(Self { shortlist: None, features, ranker, ..self.clone() })
    }

    /// Whether it draws on any of `sources`, or computes any of `groups` for either ranking.
    pub fn uses(&self, sources: &[Source], groups: &[Group]) -> bool {
        let first = self.shortlist.iter().flat_map(|first| &first.features);
        self.candidates.sources.iter().any(|source| sources.contains(source))
            || first.chain(&self.features).any(|group| groups.contains(group))
    }

    pub fn is_trained(&self) -> bool {
        matches!(self.ranker, RankerChoice::Trained(_))
    }

    pub fn feature_names(&self) -> Vec<String> {
        feature_names(&self.features)
    }

    pub fn load_ranker(&self) -> Result<(Ranker, Fingerprint)> {
        self.ranker.load(&self.feature_names())
    }
}

fn feature_names(groups: &[Group]) -> Vec<String> {
    features::definitions(groups).into_iter().map(|(name, _)| name).collect()
}

impl Shortlist {
    pub fn load_ranker(&self) -> Result<(Ranker, Fingerprint)> {
        self.ranker.load(&feature_names(&self.features))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_method_fits_its_rankers() {
        for (name, _) in METHODS {
            let Variants { generating, given } = Variants::load(name, &Changes::default()).unwrap();
            let first = generating.first_ranking().ok();
            for method in [generating, given].into_iter().chain(first) {
                assert_eq!(method.name, name);
                method.load_ranker().unwrap();
            }
        }
    }

    #[test]
    fn flags_outrank_the_settings_for_given_candidates() {
        let settings =
            ["paraphraser.lookahead=3", "bleurt.model=my/bleurt"].map(String::from).into();
        let plain = Variants::load("parals-star", &Changes::default()).unwrap();
        assert_eq!(
            [plain.generating, plain.given].map(|method| method.paraphraser.lookahead),
            [2, 0]
        );
        let changed =
            Variants::load("parals-star", &Changes { settings, ..<_>::default() }).unwrap();
        assert_eq!(changed.given.paraphraser.lookahead, 3);
        assert_eq!(changed.given.bleurt.model.as_deref(), Some("my/bleurt"));
    }
}
