//! `lexsub eval`: measures a method, or any system's saved answers, on a labelled dataset. `lexsub
//! export` shares its flags for datasets.

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};

use crate::annotate::Annotator;
use crate::cli::options::{
    CacheOptions, CommonOptions, MethodOptions, print, print_json, require_parent_folder,
    resources_for, setting_parser,
};
use crate::config::MethodVariants;
use crate::error::{Error, Result};
use crate::eval::{Answers, Dataset, DatasetFiles, EvalContext, EvalReport, EvalTask, Experiment};
use crate::lexicon::Lexicon;
use crate::store::io::write_atomically;

#[derive(Args)]
pub struct DatasetOptions {
    /// The gold file of an .xml or .preprocessed dataset [default: its name with .gold]
    #[arg(long, value_name = "FILE")]
    gold: Option<PathBuf>,
    /// The pools to rank, as lines of `lemma.pos::word;word` [default: all the gold of each word]
    #[arg(long, value_name = "FILE")]
    candidates: Option<PathBuf>,
    /// Keep multiword and hyphenated entries in given pools and in GAP; papers do not
    #[arg(long)]
    pub keep_multiwords: bool,
    /// Take a fixed, even sample of N items
    #[arg(long, value_name = "N")]
    max_items: Option<std::num::NonZeroUsize>,
}

impl DatasetOptions {
    /// Whether a flag that selects a dataset's files or items was given.
    pub fn is_set(&self) -> bool {
        self.gold.is_some() || self.candidates.is_some() || self.max_items.is_some()
    }

    pub fn read(&self, path: &Path, annotator: &Annotator, lexicon: &Lexicon) -> Result<Dataset> {
        let files = DatasetFiles {
            items: path.into(),
            gold: self.gold.clone(),
            candidates: self.candidates.clone(),
        };
        let mut dataset = Dataset::read(&files, lexicon, &mut annotator.worker())?;
        dataset.sample(self.max_items.map(Into::into));
        Ok(dataset)
    }
}

#[derive(Args)]
pub struct EvalCommand {
    /// SemEval's .xml, .preprocessed or .gold, SWORDS' .json, TWSI's .csv, or your own .jsonl or .parquet
    dataset: PathBuf,
    #[command(flatten)]
    data: DatasetOptions,
    #[command(flatten)]
    method: MethodOptions,
    /// Score this file of any system's answers instead of running a method; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with_all = ["MethodOptions", "ablate"])]
    answers: Vec<PathBuf>,
    /// An output folder whose n-grams and thesaurus to use [default: none]
    #[arg(long, value_name = "DIR")]
    resources: Option<PathBuf>,
    /// Generate substitutes, rank the given pools, or both [default: both; for SWORDS, generate]
    #[arg(long, value_parser = setting_parser::<EvalTask>(&["generate", "rank", "both"]))]
    task: Option<EvalTask>,
    /// Train new rankers for each of N folds of the lemmas, in place of a method's trained ones
    #[arg(long, value_name = "N", conflicts_with = "ranker", value_parser = value_parser!(u8).range(2..))]
    folds: Option<u8>,
    /// An adapter that left some lemmas out. The method reads each item with the first that never
    /// saw its lemma; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "answers")]
    fold_adapter: Vec<String>,
    /// Add a paired test against another method, or against saved answers; may be repeated
    #[arg(long, value_name = "METHOD|FILE")]
    against: Vec<String>,
    /// Add a paired test against the method without each feature group
    #[arg(long)]
    ablate: bool,
    /// Write the answers as .best, .oot, .ranked or SWORDS' .json; any other name gets each one added
    #[arg(long, value_name = "FILE")]
    save_answers: Option<PathBuf>,
    /// Write all figures, intervals and tests as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    cache: CacheOptions,
}

impl EvalCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let (progress, lexicon) = (common.progress(), common.lexicon()?);
        self.report
            .iter()
            .chain(&self.save_answers)
            .try_for_each(|file| require_parent_folder(file))?;
        let annotator = Annotator::embedded(&lexicon)?;
        let dataset = self.data.read(&self.dataset, &annotator, &lexicon)?;
        let method = self.answers.is_empty().then(|| self.method.load()).transpose()?;
        // Each `--against` names a method or a file of answers. Both kinds are read before the
        // slow work, so that a mistake shows early.
        let baseline = |name: &String| {
            MethodVariants::is_name(name).then(|| self.method.load_baseline(name)).transpose()
        };
        let baselines = self.against.iter().map(baseline).collect::<Result<Vec<_>>>()?;
        let saved = self.against.iter().filter(|name| !MethodVariants::is_name(name));
        let saved = saved.map(|name| Answers::read(&[name.into()], &dataset, &progress));
        let mut saved = saved.collect::<Result<Vec<_>>>()?.into_iter();
        let methods: Vec<_> = method.iter().chain(baselines.iter().flatten()).collect();
        let resources = resources_for(&methods, self.resources.as_deref(), &progress)?;
        let loader = self.cache.loader(&methods, common)?;
        let keep_multiwords = self.data.keep_multiwords;
        let mut context = EvalContext {
            lexicon: &lexicon,
            annotator: &annotator,
            loader,
            progress: &progress,
            keep_multiwords,
        };
        let task = self.task.unwrap_or(if dataset.is_swords {
            EvalTask::Generate
        } else {
            EvalTask::Both
        });
        let experiment = Experiment {
            dataset: &dataset,
            resources: &resources,
            task,
            folds: self.folds,
            fold_adapters: &self.fold_adapter,
        };

        let (answers, ablated) = match &method {
            Some(method) => experiment.run(&mut context, method, self.ablate)?,
            None => (Answers::read(&self.answers, &dataset, &progress)?, Vec::new()),
        };
        let mut report = EvalReport::new(&dataset, &answers, &context);
        for (group, answers) in ablated {
            report.compare(format!("without {}", group.name()), &dataset, &answers, &context);
        }
        for (name, baseline) in self.against.iter().zip(&baselines) {
            let answers = match baseline {
                // The adapters are for the method's encoder, which a baseline may not have.
                Some(baseline) => {
                    Experiment { fold_adapters: &[], ..experiment }
                        .run(&mut context, baseline, false)?
                        .0
                }
                None => saved.next().unwrap_or_default(),
            };
            report.compare(name.clone(), &dataset, &answers, &context);
        }
        if common.json { print_json(&report.headline()) } else { print(&report.to_string()) }?;
        if let Some(path) = &self.report {
            write_atomically(path, &serde_json::to_vec_pretty(&report).map_err(Error::internal)?)?;
        }
        self.save_answers.map_or(Ok(()), |path| answers.save(&path, &dataset, &progress))
    }
}
