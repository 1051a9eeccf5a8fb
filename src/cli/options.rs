//! The flags that several subcommands share, and the helpers that turn them into limits, methods,
//! models and printed results.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::display::StderrProgress;
use crate::config::{ByteSize, JobConfig, Limits, MethodOverrides, MethodVariants};
use crate::corpus::RejectBudget;
use crate::engine::ModelLoader;
use crate::error::{Error, Result};
use crate::features::{CorpusResources, GroupId};
use crate::lexicon::Lexicon;
use crate::model::{DeviceChoice, Precision};
use crate::stages::resources::open_resources;
use crate::store::io::ModelCache;
use crate::util::progress::Progress;

/// A parser for a flag that takes one of `names`, and reads it as a job file would.
pub fn setting_parser<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| {
        T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(name))
    })
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct CommonOptions {
    /// Where a model runs: auto, cpu, cuda, or GPUs by number as in cuda:0,1 [default: auto]
    #[arg(long, global = true)]
    pub device: Option<DeviceChoice>,
    /// The arithmetic of a model [default: auto, which is bf16 on a GPU and int8 on a CPU with AVX2 or NEON]
    #[arg(long, global = true, value_parser = setting_parser::<Precision>(&["auto", "f32", "int8", "bf16"]))]
    pub precision: Option<Precision>,
    /// [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The most memory to use, mapped files aside, such as 4GiB
    #[arg(long, global = true, value_name = "SIZE")]
    pub memory_limit: Option<ByteSize>,
    /// Where sorts spill [default: inside the output folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub temp_dir: Option<PathBuf>,
    /// The records that may be set aside before a run or a build fails, as 20 or 0.5% [default: 1%, but at least 100]
    #[arg(long, global = true, value_name = "N")]
    pub max_rejects: Option<RejectBudget>,
    /// WordNet database files to use in place of the built-in WordNet 3.0
    #[arg(long, global = true, value_name = "DIR")]
    pub wordnet: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Print no progress; warnings and errors still appear
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

impl CommonOptions {
    pub fn limits(&self) -> Limits {
        Limits {
            threads: self.threads,
            memory: self.memory_limit,
            temp_dir: self.temp_dir.clone(),
            rejects: self.max_rejects.unwrap_or_default(),
        }
    }

    pub fn progress(&self) -> StderrProgress {
        StderrProgress { quiet: self.quiet }
    }

    pub fn lexicon(&self) -> Result<Lexicon> {
        Lexicon::load(self.wordnet.as_deref())
    }

    /// Finds the models of `methods`, for the device and precision that the flags name.
    pub fn loader(&self, methods: &[&MethodVariants]) -> Result<ModelLoader> {
        let methods = methods.iter().flat_map(|method| [&method.generating, &method.given]);
        let (device, precision) =
            (&self.device.clone().unwrap_or_default(), self.precision.unwrap_or_default());
        ModelLoader::find(methods, device, precision, &self.progress())
    }

    /// Prints a result to standard output: as JSON with `--json`, and otherwise as `text` formats
    /// it.
    pub fn print<T: Serialize>(&self, result: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json { print_json(result) } else { print(&text(result)) }
    }
}

pub fn print(text: &str) -> Result<()> {
    std::io::stdout().write_all(text.as_bytes()).map_err(Error::Stdout)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string(value).map_err(Error::internal)? + "\n"))
}

#[derive(Args)]
pub struct MethodOptions {
    /// fused, one-pass, fast, ngram, delex, parals, parals-star, xlnet, fused-1, or a method file [default: fused]
    #[arg(long)]
    pub method: Option<String>,
    /// The paraphraser: a Hugging Face id or a folder [default: the method's]
    #[arg(long)]
    pub model: Option<String>,
    /// In place of the method's ranker: a file from `lexsub train ranker`, or a LightGBM text model
    #[arg(long, value_name = "FILE")]
    pub ranker: Option<String>,
    /// Change a setting of the method, as in paraphraser.lookahead=3; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

impl MethodOptions {
    /// Returns `job` with each setting of its method replaced by the flag, where one was given.
    pub fn override_in(self, job: JobConfig) -> JobConfig {
        JobConfig {
            method: self.method.unwrap_or(job.method),
            model: self.model.or(job.model),
            ranker: self.ranker.or(job.ranker),
            set: [job.set, self.set].concat(),
            ..job
        }
    }

    /// Loads a method to compare with. It gets the same model checkpoints as the main method, but
    /// none of the other overrides.
    pub fn load_baseline(&self, name: &str) -> Result<MethodVariants> {
        let names_model = |line: &&String| {
            line.split('=').next().is_some_and(|key| key.trim().ends_with(".model"))
        };
        let settings = self.set.iter().filter(names_model).cloned().collect();
        MethodVariants::load(
            name,
            &MethodOverrides { model: self.model.clone(), ranker: None, settings },
        )
    }

    pub fn load(&self) -> Result<MethodVariants> {
        let overrides = MethodOverrides {
            model: self.model.clone(),
            ranker: self.ranker.clone(),
            settings: self.set.clone(),
        };
        MethodVariants::load(self.method.as_deref().unwrap_or("fused"), &overrides)
    }
}

/// Opens the n-grams and thesaurus in `folder`, if one is given. Warns if a method ranks by n-gram
/// counts and there are none.
pub fn resources_for(
    methods: &[&MethodVariants],
    folder: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Arc<CorpusResources>> {
    let resources = folder.map(open_resources).transpose()?.unwrap_or_default();
    let uses_ngram_counts = |method: &&&MethodVariants| {
        method
            .generating
            .all_groups()
            .any(|group| matches!(group, GroupId::NgramSums | GroupId::DelexNgrams))
    };
    if let Some(method) =
        methods.iter().find(uses_ngram_counts).filter(|_| resources.ngrams.is_none())
    {
        let name = &method.generating.name;
        progress.warn(&format!("{name} ranks by n-gram counts, and has none without --resources"));
    }
    Ok(resources)
}

/// Fails if the folder of `file` does not exist, so that a long computation does not end with
/// nowhere to write.
pub fn require_parent_folder(file: &Path) -> Result<()> {
    match file.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Some(folder) => Err(Error::Usage(format!("there is no folder {}", folder.display()))),
        None => Ok(()),
    }
}

#[derive(Args)]
pub struct CacheOptions {
    /// Where the models' answers are kept for the next experiment [default: ~/.cache/lexsub]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Neither read nor keep them
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
}

impl CacheOptions {
    /// Like [`CommonOptions::loader`], but the models' results are cached as these flags say.
    pub fn loader(
        &self,
        methods: &[&MethodVariants],
        common: &CommonOptions,
    ) -> Result<ModelLoader> {
        let mut loader = common.loader(methods)?;
        let folder =
            self.cache.clone().or_else(|| Some(crate::store::io::cache_home()?.join("lexsub")));
        if let Some(folder) = folder.filter(|_| !self.no_cache && !loader.is_empty()) {
            loader.cache_answers_in(ModelCache::open(&folder)?);
        }
        Ok(loader)
    }
}
