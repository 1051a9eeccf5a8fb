//! The stages of a job that come before its ranking: reading the corpus, building the resources and
//! finding the targets. A run, a dry run, a member of a job array and an executor all start here.

use std::path::Path;

use indexmap::IndexSet;

use crate::config::{JobPlan, ResourcePlan};
use crate::corpus::{InputFile, ReadOptions};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Role, Runner};
use crate::lexicon::Lexicon;
use crate::stages::annotate::{AnnotationTask, annotate_all};
use crate::stages::resources::ListedResources;
use crate::stages::spans::read_spans;
use crate::stages::split::{ChunkFile, split_all};
use crate::stages::substitute::{MethodSelector, RunDetails, SUBSTITUTION, TaskPlan};
use crate::stages::targets::{TargetsTask, find_targets};
use crate::stages::{ngrams, thesaurus};
use crate::store::io::Fingerprint;
use crate::store::publish::{Manifest, Publication};
use crate::store::tasks::TaskResult;
use crate::util::progress::Progress;

pub const SAMPLE_TEXT: &str = include_str!("../../pipelines/sample.txt");

/// A validated job, with the lexicon loaded and the resources that it reuses found.
pub struct OpenJob {
    pub plan: JobPlan,
    pub lexicon: Lexicon,
    reused_resources: Option<ListedResources>,
}

/// The tasks and resources that ranking starts from.
pub struct PreparedCorpus {
    pub resources: ListedResources,
    /// The hash of `resources`, and then of any earlier resources whose rankings may stay.
    pub usable_resources: Vec<Fingerprint>,
    pub corpus: Vec<AnnotationTask>,
    pub spans: Option<Vec<AnnotationTask>>,
    /// A list for each chunk of the spans, or else of the corpus.
    pub targets: Vec<TargetsTask>,
    /// The resources that were built, not yet published.
    pub publication: Publication,
}

impl OpenJob {
    pub fn new(plan: JobPlan) -> Result<Self> {
        plan.limits.start_threads();
        let reused_resources = match &plan.resources {
            ResourcePlan::Reuse(folder) => Some(ListedResources::of(folder)?),
            ResourcePlan::Build { .. } => None,
        };
        Ok(Self { lexicon: Lexicon::load(plan.wordnet.as_deref())?, plan, reused_resources })
    }

    /// The hash of the resources that the job reuses. Call it before [`Self::prepare`].
    pub fn reused_content(&self) -> Option<Fingerprint> {
        self.reused_resources.as_ref().map(|resources| resources.content)
    }

    /// Reads the rankers and finds the models, which may download them.
    pub fn methods(&self, role: Role, progress: &dyn Progress) -> Result<MethodSelector> {
        MethodSelector::new(&self.plan.ranking, &self.plan.limits, role, progress)
    }

    /// Opens the output folder, with the lock that `role` needs.
    pub fn runner<'r>(&self, role: Role<'r>, progress: &'r dyn Progress) -> Result<Runner<'r>> {
        let stream = self.plan.files.iter().find(|file| file.is_stream());
        if let Some(InputFile { name, .. }) = stream.filter(|_| role.is_one_of_several()) {
            return Err(Error::Usage(format!(
                "{name} can be read only once, so only by one process"
            )));
        }
        Runner::with_role(role, &self.plan.out, &self.plan.limits, progress)
    }

    pub fn prepare(&mut self, runner: &Runner) -> TaskResult<PreparedCorpus> {
        let Self { plan, lexicon, reused_resources } = self;
        if plan.files.is_empty() && plan.spans.is_none() {
            plan.files.push(write_sample(runner)?);
        }
        let spans =
            plan.spans.as_deref().map(|path| read_spans(runner, path, lexicon)).transpose()?;
        let mut publication = Publication::default();
        plan.skipped.report(runner.progress);
        let chunks =
            if plan.files.is_empty() { Vec::new() } else { split_all(runner, &plan.files)? };
        chunks.iter().for_each(|chunk| plan.skipped.extend(&chunk.skipped));
        let corpus = match plan.files.is_empty() {
            true => Vec::new(),
            false => read_corpus(runner, &chunks, &plan.resources, lexicon, &mut publication)?,
        };
        let resources = match reused_resources.take() {
            Some(reused) => reused,
            None => ListedResources::new(|name| publication.index(&plan.out, name))?,
        };

        let text = match plan.ranking.max_targets {
            Some(0) => &[],
            _ => spans.as_deref().unwrap_or(&corpus),
        };
        let targets = find_targets(runner, text, &plan.targets, lexicon, &resources)?;

        let mut usable_resources = IndexSet::from([resources.content]);
        if plan.ranking.keep_rankings {
            usable_resources.extend(earlier_resources(&plan.out)?);
        }
        let usable_resources = Vec::from_iter(usable_resources);
        Ok(PreparedCorpus { resources, usable_resources, corpus, spans, targets, publication })
    }
}

impl PreparedCorpus {
    /// Divides the targets into the ranking tasks of each method.
    pub fn plan(&self, runner: &Runner, methods: &MethodSelector) -> TaskResult<Vec<TaskPlan<'_>>> {
        let annotations = self.spans.as_deref().unwrap_or(&self.corpus);
        methods.plan(runner, annotations, &self.targets, &self.usable_resources)
    }
}

fn write_sample(runner: &Runner) -> Result<InputFile> {
    runner.progress.note("No --input was given, so the built-in sample is read.");
    let path = runner.workspace.scratch().join("sample.txt");
    std::fs::write(&path, SAMPLE_TEXT).at(&path)?;
    InputFile::new("sample.txt".into(), path, &ReadOptions::default())
}

/// Annotates the corpus. Unless the job reuses resources, it also builds them into `publication`.
fn read_corpus(
    runner: &Runner,
    chunks: &[ChunkFile],
    resources: &ResourcePlan,
    lexicon: &Lexicon,
    publication: &mut Publication,
) -> TaskResult<Vec<AnnotationTask>> {
    match resources {
        ResourcePlan::Reuse(_) => Ok(annotate_all(runner, chunks, lexicon, |_, _| Ok(()))?.0),
        ResourcePlan::Build { ngrams, thesaurus } => {
            let (annotations, pairs) =
                annotate_all(runner, chunks, lexicon, thesaurus::count_pairs)?;
            ngrams::from_chunks(runner, chunks, ngrams, false, publication)?;
            thesaurus::from_counts(runner, chunks, &pairs, thesaurus, publication)?;
            Ok(annotations)
        }
    }
}

/// The hashes of the resources that ranked the targets now published in `out`.
fn earlier_resources(out: &Path) -> Result<Vec<Fingerprint>> {
    let Some(manifest) = Manifest::read_if_present(out)? else { return Ok(Vec::new()) };
    let run = manifest.details::<RunDetails>(SUBSTITUTION)?;
    let methods = run.into_iter().flat_map(|run| run.methods);
    Ok(methods.flat_map(|method| method.ranked_with).map(|old| old.resources).collect())
}
