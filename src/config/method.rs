//! The method file: the candidate sources, feature groups, ranker and models that make up a method.
//! The built-in methods are such files, in `pipelines/`. The doc comments here become the
//! descriptions in `schemas/method.schema.json`.

use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::rankers::RankerChoice;
use super::toml_file::{resolve_name, with_suggestion};
use crate::candidates::CandidateSettings;
use crate::decode::{
    BartScoreSettings, BleurtSettings, MaskedSettings, OnePass, OnePassSettings,
    ParaphraserSettings, ScorerSettings, SimilaritySettings,
};
use crate::error::{Error, Result};
use crate::features::{self, GroupId};
use crate::model::Adapter;
use crate::rank::{Ranker, TrainingSettings};
use crate::store::io::Fingerprint;

/// A method of finding and ranking substitutes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Method {
    /// The name that the `method` column of `targets` shows.
    pub name: String,
    pub candidates: CandidateSettings,
    /// A first ranking, which decides which candidates get the features below.
    pub shortlist: Option<Shortlist>,
    /// The feature groups, in the order of their columns.
    pub features: Vec<GroupId>,
    pub ranker: RankerChoice,
    #[serde(default)]
    pub training: TrainingSettings,
    #[serde(default)]
    pub paraphraser: ParaphraserSettings,
    #[serde(default)]
    pub masked: MaskedSettings,
    #[serde(default)]
    pub similarity: SimilaritySettings,
    #[serde(default)]
    pub bartscore: BartScoreSettings,
    #[serde(default)]
    pub bleurt: BleurtSettings,
    // Unless it is set, it stays out of the ids of tasks, which older releases made without it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub one_pass: OnePassSettings,
    /// Settings that replace those above when the candidates are given rather than generated.
    #[serde(default)]
    pub given: Map<String, Value>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// How often a method runs a model, which decides the size of its batches and tasks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ModelUse {
    None,
    PerSentence,
    PerTarget,
}

/// Gives [`Method`] iterators over the fields that configure a scorer.
macro_rules! scorers {
    ($($field:ident),+) => {
        impl Method {
            fn scorers(&self) -> impl Iterator<Item = &dyn ScorerSettings> {
                [$(&self.$field as &dyn ScorerSettings),+].into_iter()
            }

            fn scorers_mut(&mut self) -> impl Iterator<Item = &mut dyn ScorerSettings> {
                [$(&mut self.$field as &mut dyn ScorerSettings),+].into_iter()
            }
        }
    };
}

// The list of scorers. Its order is part of the ids of tasks, so a new one goes at the end.
scorers!(paraphraser, masked, similarity, bartscore, bleurt, one_pass);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shortlist {
    /// How many candidates stay.
    pub size: NonZeroUsize,
    pub features: Vec<GroupId>,
    pub ranker: RankerChoice,
}

impl Method {
    /// Visits the names of its rankers, models and adapter, any of which may be a path.
    fn for_each_name(&mut self, mut visit: impl FnMut(&mut String)) {
        let shortlist = self.shortlist.iter_mut().map(|shortlist| &mut shortlist.ranker);
        for choice in shortlist.chain([&mut self.ranker]) {
            if let RankerChoice::Trained(name) = choice {
                visit(name);
            }
        }
        if let Some(Value::String(name)) = self.given.get_mut("ranker") {
            visit(name);
        }
        let given_adapter =
            self.given.get_mut(OnePass::NAME).and_then(|table| table.get_mut("adapter"));
        if let Some(Value::String(name)) = given_adapter {
            visit(name);
        }
        let needed: Vec<_> = self.needed_scorers().map(ScorerSettings::name).collect();
        // The settings of `one_pass` must stay at their defaults in a method that does not use it.
        let is_used = |name| name != OnePass::NAME || needed.contains(&name);
        if is_used(OnePass::NAME) {
            visit(&mut self.one_pass.adapter);
        }
        let used = self.scorers_mut().filter(|scorer| is_used(scorer.name()));
        used.filter_map(|scorer| scorer.model_mut()).for_each(visit);
    }

    pub fn with_paths_from(mut self, folder: &Path) -> Self {
        self.for_each_name(|name| resolve_name(name, folder));
        if let Some(file) = &mut self.candidates.block_file {
            *file = folder.join(&file).to_string_lossy().into_owned();
        }
        self
    }

    /// Blanks the names of rankers and models. A task's inputs have their content instead, so
    /// moving them redoes nothing.
    pub fn without_names(mut self) -> Self {
        self.for_each_name(String::clear);
        self
    }

    /// This method with the overrides applied in their order, and validated.
    pub fn changed(&self, changes: &[Map<String, Value>]) -> Result<Self, String> {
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

    /// The ranking that draws up the shortlist, as a method of its own.
    pub fn first_ranking(&self) -> Result<Self> {
        let Some(Shortlist { features, ranker, .. }) = self.shortlist.clone() else {
            return Err(Error::Usage(format!("{} has no shortlist", self.name)));
        };
        Ok(Self { shortlist: None, features, ranker, ..self.clone() })
    }

    /// The feature groups of the shortlist's ranking and of the final one.
    pub fn all_groups(&self) -> impl Iterator<Item = GroupId> {
        let shortlist = self.shortlist.iter().flat_map(|shortlist| &shortlist.features);
        shortlist.chain(&self.features).copied()
    }

    /// The scorers that one of its candidate sources or feature groups queries.
    pub fn needed_scorers(&self) -> impl Iterator<Item = &dyn ScorerSettings> {
        self.scorers().filter(|scorer| {
            let of_sources = self.candidates.sources.iter().map(|source| source.get().scorers());
            let of_groups = self.all_groups().map(|group| group.get().scorers());
            of_sources.chain(of_groups).any(|names| names.contains(&scorer.name()))
        })
    }

    /// Each needed scorer that names a model, with that name.
    pub fn models(&self) -> impl Iterator<Item = (&dyn ScorerSettings, &String)> {
        self.needed_scorers().filter_map(|scorer| Some((scorer, scorer.model()?)))
    }

    pub fn needs_model(&self) -> bool {
        self.models().next().is_some()
    }

    pub fn model_use(&self) -> ModelUse {
        let uses = self.models().map(|(scorer, _)| match scorer.runs_for_each_target() {
            true => ModelUse::PerTarget,
            false => ModelUse::PerSentence,
        });
        uses.max().unwrap_or(ModelUse::None)
    }

    /// The hash of each adapter that it needs. Fails if a file is not an adapter.
    pub fn adapter_fingerprints(&self) -> Result<Vec<Fingerprint>> {
        let adapters = self.needed_scorers().filter_map(ScorerSettings::adapter).map(|name| {
            let adapter = Adapter::read(name)?;
            adapter.description().map(|_| adapter.fingerprint())
        });
        adapters.collect()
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

fn feature_names(groups: &[GroupId]) -> Vec<String> {
    features::definitions(groups).into_iter().map(|(name, _)| name).collect()
}

impl Shortlist {
    pub fn load_ranker(&self) -> Result<(Ranker, Fingerprint)> {
        self.ranker.load(&feature_names(&self.features))
    }
}

/// Applies an override. Tables are merged key by key, and any other value is replaced.
pub fn merge(into: &mut Value, change: &Value) {
    match (into, change) {
        (Value::Object(into), Value::Object(change)) => {
            for (key, value) in change {
                let old = into.entry(key).or_insert(Value::Null);
                // Only two `sum` formulas are merged. Any other ranker replaces the old one whole.
                if key == "ranker" && value.get("sum").and(old.get("sum")).is_none() {
                    *old = Value::Null;
                }
                merge(old, value);
            }
        }
        (into, change) => *into = change.clone(),
    }
}
