//! The job file: every setting of `lexsub run`. The doc comments here become the descriptions in
//! `schemas/job.schema.json`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::limits::Limits;
use super::share::Share;
use super::size::ByteSize;
use super::target_filter::TargetFilterSettings;
use super::toml_file::{is_toml, read_toml, resolve_name};
use crate::candidates::TargetKind;
use crate::corpus::{BadFiles, ReadOptions, RejectBudget};
use crate::error::{Error, Result};
use crate::model::{DeviceChoice, Precision};
use crate::ngrams::NgramSettings;
use crate::store::io::storage;
use crate::thesaurus::ThesaurusSettings;

/// A job for `lexsub run`. Relative paths start at the job file's folder; flags override the file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Job", default, deny_unknown_fields)]
pub struct JobConfig {
    /// Files, folders or patterns, here or under `s3://`, or `-` for standard input. If left out, a
    /// built-in sample.
    #[serde(deserialize_with = "not_empty", skip_serializing_if = "Vec::is_empty")]
    pub input: Vec<PathBuf>,
    pub reading: ReadOptions,
    pub max_rejects: RejectBudget,
    pub bad_files: BadFiles,
    /// The share of the last run's text that may be gone before a run stops.
    pub max_drop: Share,
    /// The output folder, which may be `s3://BUCKET/PATH`.
    pub out: PathBuf,
    /// `fused`, `one-pass`, `fast`, `ngram`, `delex`, `parals`, `parals-star`, `xlnet`,
    /// `fused-1`, or a method file ending in `.toml`.
    pub method: String,
    /// The paraphraser, in place of the method's: a Hugging Face id or a folder.
    pub model: Option<String>,
    /// In place of the method's ranker: a file from `lexsub train ranker`, or a LightGBM text
    /// model.
    pub ranker: Option<String>,
    /// Changes to the method, each as `key = value`.
    pub set: Vec<String>,
    /// A second method, which takes some of the targets from the first.
    pub refine: Option<Refine>,
    /// Kinds of words that are targets too, though by default they are not.
    pub include: Vec<TargetKind>,
    /// A JSON Lines file of marked targets, which are ranked in place of the input's own.
    pub spans: Option<PathBuf>,
    /// Which of the targets are ranked at all.
    pub targets: TargetFilterSettings,
    /// An earlier output whose n-grams and thesaurus are used, in place of building them from the
    /// input.
    pub resources: Option<PathBuf>,
    /// Whether the targets of unchanged files stay as an earlier run into this folder ranked them,
    /// though the resources have changed since.
    pub keep_rankings: bool,
    /// The share of the corpus that must have changed before the resources are built again. Until
    /// then, new text is ranked with those that the output folder has.
    pub refresh_after: Share,
    /// Ranks only the targets with the smallest ids, which are an even sample.
    pub max_targets: Option<usize>,
    /// How many substitutes are kept for each target.
    pub substitutes: NonZeroUsize,
    /// Which candidates get a row in `features`.
    pub features: FeatureRows,
    /// Whether the top candidates' features are stored unrounded, at over twice the size.
    pub exact_features: bool,
    /// The device on which models run.
    pub device: DeviceChoice,
    /// The number format in which models compute.
    pub precision: Precision,
    /// The number of threads. By default, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// The most memory to use, mapped files aside.
    pub memory_limit: Option<ByteSize>,
    /// Where sorts spill. By default, inside the output folder.
    pub temp_dir: Option<PathBuf>,
    /// A folder of WordNet database files, in place of the built-in WordNet 3.0.
    pub wordnet: Option<PathBuf>,
    /// Whether the intermediate files in `_work` stay after success, for the next run to reuse.
    pub keep_work: bool,
    pub ngrams: NgramSettings,
    pub thesaurus: ThesaurusSettings,
}

/// A second, usually slower method for some of the targets.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refine {
    pub method: String,
    pub ranker: Option<String>,
    #[serde(default)]
    pub set: Vec<String>,
    /// Which targets this method takes.
    #[serde(default)]
    pub targets: TargetFilterSettings,
    /// The most targets that it takes, as an even sample.
    pub max_targets: Option<usize>,
    /// The most that it takes as a share. Unlike a number, that moves no old target from one method
    /// to the other when the corpus grows.
    pub share: Option<Share>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FeatureRows {
    /// The candidates that are in `substitutes`.
    Top,
    All,
    None,
}

impl Default for JobConfig {
    fn default() -> Self {
        Self {
            input: Vec::new(),
            reading: ReadOptions::default(),
            max_rejects: RejectBudget::default(),
            bad_files: BadFiles::default(),
            max_drop: Share(0.25),
            keep_rankings: false,
            refresh_after: Share(0.0),
            out: "lexsub-out".into(),
            method: "fused".into(),
            model: None,
            ranker: None,
            set: Vec::new(),
            refine: None,
            include: Vec::new(),
            spans: None,
            targets: TargetFilterSettings::default(),
            resources: None,
            max_targets: None,
            substitutes: const { NonZeroUsize::new(10).unwrap() },
            features: FeatureRows::Top,
            exact_features: false,
            device: DeviceChoice::Auto,
            precision: Precision::default(),
            threads: None,
            memory_limit: None,
            temp_dir: None,
            wordnet: None,
            keep_work: true,
            ngrams: NgramSettings::default(),
            thesaurus: ThesaurusSettings::default(),
        }
    }
}

/// Refuses `input = []`. A script that found no files must not have the built-in sample replace
/// last night's tables.
fn not_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    let paths = Some(Vec::deserialize(deserializer)?).filter(|paths| !paths.is_empty());
    paths.ok_or_else(|| serde::de::Error::custom("`input` names no file"))
}

impl JobConfig {
    pub fn read(path: &Path) -> Result<Self> {
        if !is_toml(path) {
            return Err(Error::Usage(format!(
                "{} is not a .toml job file; a corpus goes after --input",
                path.display()
            )));
        }
        Ok(read_toml::<Self>(path)?.starting_at(path.parent().unwrap_or(path)))
    }

    /// Makes every path absolute, for processes with another working directory.
    #[cfg(feature = "cluster")]
    pub fn with_absolute_paths(self) -> Result<Self> {
        use crate::error::IoContext;
        Ok(self.starting_at(&std::env::current_dir().at(Path::new("."))?))
    }

    /// Resolves every relative path against `base`.
    fn starting_at(mut self, base: &Path) -> Self {
        let optional = [
            &mut self.resources,
            &mut self.temp_dir,
            &mut self.wordnet,
            &mut self.spans,
            &mut self.targets.lemma_file,
        ]
        .into_iter()
        .chain(self.refine.as_mut().map(|refine| &mut refine.targets.lemma_file))
        .flatten();
        let inputs = self.input.iter_mut().filter(|path| path.as_os_str() != "-");
        inputs
            .chain([&mut self.out])
            .chain(optional)
            .for_each(|path| *path = storage::relative_to(base, path));
        let names = [&mut self.method].into_iter().chain(&mut self.model).chain(&mut self.ranker);
        names.for_each(|name| resolve_name(name, base));
        self.set.iter_mut().for_each(|setting| resolve_setting(setting, base));
        if let Some(Refine { method, ranker, set, .. }) = &mut self.refine {
            ranker.iter_mut().chain([method]).for_each(|name| resolve_name(name, base));
            set.iter_mut().for_each(|setting| resolve_setting(setting, base));
        }
        self
    }

    pub fn limits(&self) -> Limits {
        Limits {
            threads: self.threads,
            memory: self.memory_limit,
            temp_dir: self.temp_dir.clone(),
            rejects: self.max_rejects,
        }
    }
}

/// Like [`resolve_name`], for a `key = value` that names a model, an adapter, a ranker or a file.
fn resolve_setting(setting: &mut String, base: &Path) {
    let Some((key, value)) = setting.split_once('=') else { return };
    let mut name = value.trim().trim_matches(['"', '\'']).to_owned();
    let written = name.clone();
    resolve_name(&mut name, base);
    if name != written
        && ["model", "adapter", "ranker", "_file"].iter().any(|kind| key.trim().ends_with(kind))
    {
        *setting = format!("{key}={}", toml::Value::String(name));
    }
}
