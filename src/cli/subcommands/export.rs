//! `lexsub export`: writes the candidates and features of a labelled dataset, or of a finished run,
//! for training a ranker with other tools.

use std::path::PathBuf;

use clap::{Args, value_parser};

use super::eval::DatasetOptions;
use crate::annotate::Annotator;
use crate::cli::options::{
    CacheOptions, CommonOptions, MethodOptions, resources_for, setting_parser,
};
use crate::commands::export::create_export_folder;
use crate::commands::stored_run::StoredRun;
use crate::error::{Error, Result};
use crate::eval::{EvalContext, ExportSummary, Exporter, MissingValues, PoolKind};

#[derive(Args)]
pub struct ExportCommand {
    /// A dataset as `lexsub eval` reads it, or the output folder of a run with --features all
    source: PathBuf,
    /// A new folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    data: DatasetOptions,
    #[command(flatten)]
    method: MethodOptions,
    /// An output folder whose n-grams and thesaurus to use [default: none]
    #[arg(long, value_name = "DIR")]
    resources: Option<PathBuf>,
    /// Export the dataset's given pools instead of generating candidates
    #[arg(long)]
    given: bool,
    /// The folds into which the lemmas are hashed
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u8).range(1..))]
    folds: u8,
    /// How SVMlight gives a missing value; XGBoost cannot read nan
    #[arg(long, default_value = "omit", value_parser = setting_parser::<MissingValues>(&["nan", "omit"]))]
    missing: MissingValues,
    /// Write only the Parquet, and not the SVMlight files, which are many times its size
    #[arg(long, conflicts_with = "missing")]
    no_svm: bool,
    #[command(flatten)]
    cache: CacheOptions,
}

impl ExportCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let summary =
            if self.source.is_dir() { self.export_run() } else { self.export_dataset(common) }?;
        common.print(&summary, |summary @ ExportSummary { queries, rows, columns, .. }| {
            let out = self.out.display();
            let no_candidate = if self.given { "no candidate is given for them" } else { "no candidate was found for them" };
            let notes = [
                (summary.without_gold, "are left out: their labels name no substitute".into()),
                (summary.without_candidates, format!("are left out: {no_candidate}")),
                (summary.without_votes, "are in, but none of their candidates has a vote, so a ranking loss learns nothing from them".into()),
            ];
            let notes = notes.iter().filter(|(count, _)| *count > 0);
            let notes: String = notes.map(|(count, note)| format!("{count} items {note}.\n")).collect();
            format!("Wrote {rows} candidates of {queries} targets, with {columns} features, to {out}.\n{notes}")
        })
    }

    fn export_run(&self) -> Result<ExportSummary> {
        let MethodOptions { method, model, ranker, set } = &self.method;
        if self.given
            || self.resources.is_some()
            || self.data.is_set()
            || model.is_some()
            || ranker.is_some()
            || !set.is_empty()
        {
            return Err(Error::Usage(
                "a run is exported as it is; only --method chooses within it".into(),
            ));
        }
        let stored = StoredRun::open(&self.source, method.as_deref())?;
        let mut exporter = Exporter::create(
            &self.out,
            &stored.features,
            self.folds,
            (!self.no_svm).then_some(self.missing),
        )?;
        for part in &stored.parts {
            stored.read(part, |target| exporter.add_stored(&target))?;
        }
        // A target without candidates has no row of features.
        let summary = exporter.finish()?;
        Ok(ExportSummary {
            without_candidates: stored.targets.saturating_sub(summary.queries),
            ..summary
        })
    }

    fn export_dataset(&self, common: &CommonOptions) -> Result<ExportSummary> {
        let (progress, lexicon, variants) =
            (common.progress(), common.lexicon()?, self.method.load()?);
        let annotator = Annotator::embedded(&lexicon)?;
        let dataset = self.data.read(&self.source, &annotator, &lexicon)?;
        let resources = resources_for(&[&variants], self.resources.as_deref(), &progress)?;
        create_export_folder(&self.out)?;
        let (loader, keep_multiwords) =
            (self.cache.loader(&[&variants], common)?, self.data.keep_multiwords);
        let mut context = EvalContext {
            lexicon: &lexicon,
            annotator: &annotator,
            loader,
            progress: &progress,
            keep_multiwords,
        };
        let (method, pools) = if self.given {
            (&variants.given, PoolKind::Given)
        } else {
            (&variants.generating, PoolKind::Generated)
        };
        let items = context.featurize(method, &dataset, pools, &[&resources])?;
        let mut exporter = Exporter::create(
            &self.out,
            &method.feature_names(),
            self.folds,
            (!self.no_svm).then_some(self.missing),
        )?;
        items.iter().flatten().try_for_each(|item| exporter.add_item(item))?;
        Ok(ExportSummary { without_gold: dataset.without_gold as u64, ..exporter.finish()? })
    }
}
