//! A job after validation, divided into the parts that its stages need.
//!
//! [`JobPlan::new`] is the one place where a job's settings are checked, its inputs are listed and
//! its method files are read. It runs before any long work. No stage sees the [`JobConfig`].

use std::path::PathBuf;

use super::job::{FeatureRows, JobConfig};
use super::limits::Limits;
use super::share::Share;
use super::target_filter::TargetFilter;
use super::variants::{MethodOverrides, MethodVariants};
use crate::candidates::TargetKind;
use crate::corpus::{BadFiles, InputFile, ReadOptions, SkippedFiles};
use crate::error::{Error, Result};
use crate::model::{DeviceChoice, Precision};
use crate::ngrams::NgramSettings;
use crate::thesaurus::ThesaurusSettings;

pub struct JobPlan {
    pub out: PathBuf,
    pub keep_work: bool,
    pub limits: Limits,
    pub wordnet: Option<PathBuf>,
    /// The inputs as the job names them, and how they are read.
    pub input: Vec<PathBuf>,
    pub reading: ReadOptions,
    pub bad_files: BadFiles,
    pub max_drop: Share,
    /// The corpus. With neither files nor spans, a run reads the built-in sample.
    pub files: Vec<InputFile>,
    /// What the input's folders hold besides.
    pub skipped: SkippedFiles,
    pub spans: Option<PathBuf>,
    pub resources: ResourcePlan,
    pub targets: TargetPlan,
    pub ranking: RankingPlan,
}

/// Where the n-grams and the thesaurus come from.
pub enum ResourcePlan {
    Build {
        ngrams: NgramSettings,
        thesaurus: ThesaurusSettings,
        refresh_after: Share,
    },
    /// From this earlier output folder.
    Reuse(PathBuf),
}

/// Which words are targets.
pub struct TargetPlan {
    /// The kinds of words to take beyond the default ones. `None` if a spans file marks the
    /// targets.
    pub include: Option<Vec<TargetKind>>,
    pub filter: TargetFilter,
    /// Which of the targets the `refine` method asks for.
    pub refine_filter: Option<TargetFilter>,
}

/// How the targets are ranked, and what is written about them.
#[derive(Clone)]
pub struct RankingPlan {
    /// The job's method, and then its `refine` method if it has one.
    pub methods: Vec<MethodVariants>,
    /// Whether a target may come with its own candidates, as only a spans file allows.
    pub allows_given: bool,
    pub max_targets: Option<usize>,
    /// The most targets that the `refine` method takes.
    pub max_refined: Option<usize>,
    pub refined_share: Share,
    pub keep_rankings: bool,
    pub substitutes: usize,
    pub features: FeatureRows,
    pub exact_features: bool,
    pub device: DeviceChoice,
    pub precision: Precision,
}

impl JobPlan {
    pub fn new(job: &JobConfig) -> Result<Self> {
        let (files, skipped) = InputFile::discover(&job.input, &job.reading, job.bad_files)?;
        Ok(Self { skipped, ..Self::with_files(job, files)? })
    }

    /// For an executor, which takes the list of files from the driver.
    pub fn with_files(job: &JobConfig, files: Vec<InputFile>) -> Result<Self> {
        job.ngrams.validate()?;
        job.thesaurus.validate()?;
        let resources = match &job.resources {
            Some(folder) => ResourcePlan::Reuse(folder.clone()),
            None => ResourcePlan::Build {
                ngrams: job.ngrams.clone(),
                thesaurus: job.thesaurus.clone(),
                refresh_after: job.refresh_after,
            },
        };
        let refine = job.refine.as_ref();
        let targets = TargetPlan {
            include: job.spans.is_none().then(|| job.include.clone()),
            filter: job.targets.validate()?,
            refine_filter: refine.map(|refine| refine.targets.validate()).transpose()?,
        };
        let ranking = RankingPlan {
            methods: methods_of(job)?,
            allows_given: job.spans.is_some(),
            max_targets: job.max_targets,
            max_refined: refine.and_then(|refine| refine.max_targets),
            refined_share: refine.and_then(|refine| refine.share).unwrap_or(Share(1.0)),
            keep_rankings: job.keep_rankings,
            substitutes: job.substitutes.get(),
            features: job.features,
            exact_features: job.exact_features,
            device: job.device.clone(),
            precision: job.precision,
        };
        Ok(Self {
            out: job.out.clone(),
            keep_work: job.keep_work,
            limits: job.limits(),
            wordnet: job.wordnet.clone(),
            input: job.input.clone(),
            reading: job.reading.clone(),
            bad_files: job.bad_files,
            max_drop: job.max_drop,
            files,
            skipped: SkippedFiles::default(),
            spans: job.spans.clone(),
            resources,
            targets,
            ranking,
        })
    }
}

/// Loads the job's method, and its `refine` method if it has one.
pub fn methods_of(job: &JobConfig) -> Result<Vec<MethodVariants>> {
    let load = |name: &str, ranker: &Option<String>, settings: &[String]| {
        let overrides = MethodOverrides {
            model: job.model.clone(),
            ranker: ranker.clone(),
            settings: settings.into(),
        };
        MethodVariants::load(name, &overrides)
    };
    let mut methods = vec![load(&job.method, &job.ranker, &job.set)?];
    if let Some(refine) = &job.refine {
        methods.push(load(&refine.method, &refine.ranker, &refine.set)?);
        if methods[0].generating.name == methods[1].generating.name {
            return Err(Error::Usage("`method` and `refine.method` need different names".into()));
        }
    }
    Ok(methods)
}
