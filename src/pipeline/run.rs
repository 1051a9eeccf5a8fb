//! The main job, from text to tables.

use std::path::PathBuf;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::annotation::{AnnotationFacts, AnnotationTask, annotate_all};
use super::chunks::split_all;
use super::output::Layout;
use super::resources::{open_listed, open_resources};
use super::routes::{MethodDetails, Routes};
use super::selection::{Chooser, TargetsTask};
use super::substitution::Sample;
use super::targets::{Finder, read_spans};
use super::{Job, Runner, ngrams, thesaurus};
use crate::corpus::{Reading, Source};
use crate::error::{At, Result};
use crate::features::Resources;
use crate::lexicon::Lexicon;
use crate::progress::Progress;
use crate::store::{Fingerprint, Manifest, Publication, StageFacts};

const SAMPLE_TEXT: &str = include_str!("../../pipelines/sample.txt");
const SAMPLES_SHOWN: usize = 10;
/// The parts of the manifest that describe a run, and a later change of its ranking.
pub(super) const SUBSTITUTION: &str = "substitution";
pub(super) const RERANKING: &str = "reranking";

#[derive(Serialize)]
pub struct Summary {
    pub out: PathBuf,
    pub sentences: u64,
    pub tokens: u64,
    pub rejected: u64,
    pub targets: u64,
    pub substitutes: u64,
    pub seconds: f64,
    pub stages: IndexMap<String, StageFacts>,
    pub samples: Vec<Sample>,
}

/// What later commands need of the manifest's account of a run.
#[derive(Deserialize)]
pub(super) struct RunDetails {
    pub methods: Vec<MethodDetails>,
    #[serde(flatten)]
    pub layout: Layout,
}

/// All that comes before the ranking.
pub(super) struct Prepared {
    pub resources: Resources,
    /// A hash of those, and then of any earlier ones whose rankings may stay.
    pub usable_resources: Vec<Fingerprint>,
    corpus: Vec<AnnotationTask>,
    spans: Option<Vec<AnnotationTask>>,
    pub targets: Vec<TargetsTask>,
    publication: Publication,
}

/// A job whose settings and files have been looked over.
pub(super) struct Checked<'a> {
    job: &'a Job,
    pub sources: Vec<Source>,
    pub lexicon: Lexicon,
    choosers: (Chooser, Option<Chooser>),
    given_resources: Option<(Resources, Fingerprint)>,
}

impl<'a> Checked<'a> {
    /// Whatever can be refused is refused before the long work starts.
    pub fn new(job: &'a Job) -> Result<Self> {
        job.limits().start_threads();
        job.ngrams.validate()?;
        job.thesaurus.validate()?;
        let second = job.refine.as_ref().map(|refine| refine.targets.prepare()).transpose()?;
        Ok(Self {
            job,
            choosers: (job.targets.prepare()?, second),
            sources: Source::discover(&job.input, &job.reading)?,
            given_resources: job.resources.as_deref().map(open_resources).transpose()?,
            lexicon: Lexicon::load(job.wordnet.as_deref())?,
        })
    }

    pub fn prepare(&mut self, runner: &Runner) -> Result<Prepared> {
        let Self { job, sources, lexicon, choosers, given_resources } = self;
        let spans =
            job.spans.as_deref().map(|path| read_spans(runner, path, lexicon)).transpose()?;
        let mut publication = Publication::default();
        let builds = given_resources.is_none().then_some(&mut publication);
        let corpus = read_corpus(runner, job, sources, lexicon, builds)?;
        let (resources, resources_content) = given_resources
            .take()
            .map_or_else(|| open_listed(|name| publication.index(name)), Ok)?;
        let finder = Finder {
            include: spans.is_none().then_some(&job.include),
            chooser: &choosers.0,
            second: choosers.1.as_ref(),
            lexicon,
            resources: &resources,
            resources_content,
        };
        let text =
            if job.max_targets == Some(0) { &[] } else { spans.as_deref().unwrap_or(&corpus) };
        let targets = finder.find_all(runner, text)?;

        let mut usable_resources = IndexSet::from([resources_content]);
        if let Some(manifest) = Manifest::read_if_present(&job.out)?.filter(|_| job.keep_rankings) {
            let methods = manifest
                .details::<RunDetails>(SUBSTITUTION)?
                .into_iter()
                .flat_map(|run| run.methods);
            usable_resources
                .extend(methods.flat_map(|method| method.ranked_with).map(|old| old.resources));
        }
        Ok(Prepared {
            resources,
            usable_resources: Vec::from_iter(usable_resources),
            corpus,
            spans,
            targets,
            publication,
        })
    }
}

impl Prepared {
    /// What the targets are in.
    pub fn text(&self) -> &[AnnotationTask] {
        self.spans.as_deref().unwrap_or(&self.corpus)
    }
}

pub fn run(job: &Job, progress: &dyn Progress) -> Result<Summary> {
    let (start, mut checked) = (Instant::now(), Checked::new(job)?);
    let mut routes = Routes::new(job, progress)?;
    let runner = Runner::open(&job.out, &job.limits(), progress)?;
    if checked.sources.is_empty() && job.spans.is_none() {
        progress.note("No --input was given, so the built-in sample is read.");
        let path = runner.workspace.scratch().join("sample.txt");
        std::fs::write(&path, SAMPLE_TEXT).at(&path)?;
        checked.sources = Source::discover(&[path], &Reading::default())?;
    }
    let prepared = checked.prepare(&runner)?;
    let plans =
        routes.plan(&runner, prepared.text(), &prepared.targets, &prepared.usable_resources)?;
    let is_all_new = plans.iter().all(|plan| plan.pending_targets() == plan.targets());
    if prepared.usable_resources.len() > 1 && is_all_new {
        progress.warn("no earlier ranking can be kept: the files or the settings have changed, or `_work` is gone");
    }
    let (ranked, methods) = routes.rank(&runner, &plans, &checked.lexicon, &prepared.resources)?;
    let Prepared { corpus, spans, usable_resources, mut publication, .. } = prepared;

    let annotations = || corpus.iter().chain(spans.iter().flatten());
    for task in annotations() {
        ["sentences", "tokens", "rejects"]
            .into_iter()
            .try_for_each(|table| publication.add_table(table, task))?;
    }
    for task in &ranked {
        ["targets", "substitutes", "features"]
            .into_iter()
            .try_for_each(|table| publication.add_table(table, task))?;
    }
    let read = AnnotationFacts::total(annotations());
    let details = json!({
        "sources": checked.sources.iter().map(|source| &source.name).collect::<Vec<_>>(),
        "corpus": read,
        "methods": methods,
        "resources": { "folder": job.resources.as_ref().map(|folder| folder.to_string_lossy()), "content": usable_resources[0] },
        "substitutes": routes.layout.substitutes,
        "features": routes.layout.features,
    });
    publication.describe(SUBSTITUTION, &details)?;
    publication.retract(RERANKING);
    publication.publish(&runner.workspace, job.keep_work, progress)?;

    let samples: Vec<_> = ranked.iter().flat_map(|task| &task.summary.samples).collect();
    let shown = samples.iter().step_by(samples.len().div_ceil(SAMPLES_SHOWN).max(1));
    Ok(Summary {
        out: job.out.clone(),
        sentences: read.sentences,
        tokens: read.tokens,
        rejected: read.rejected.count,
        targets: methods.iter().map(|method| method.targets).sum(),
        substitutes: ranked.iter().map(|task| task.summary.substitutes).sum(),
        seconds: start.elapsed().as_secs_f64(),
        stages: runner.workspace.statistics(),
        samples: shown.map(|&sample| sample.clone()).collect(),
    })
}

/// Annotates the corpus, and builds both resources from it if there is a `publication` for them.
fn read_corpus(
    runner: &Runner,
    job: &Job,
    sources: &[Source],
    lexicon: &Lexicon,
    publication: Option<&mut Publication>,
) -> Result<Vec<AnnotationTask>> {
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let (chunks, builds) = (split_all(runner, sources)?, publication.is_some());
    let (annotations, pairs) = annotate_all(runner, &chunks, lexicon, |annotation| {
        builds.then(|| thesaurus::count_pairs(runner, annotation)).transpose()
    })?;
    if let Some(publication) = publication {
        ngrams::from_chunks(runner, &chunks, &job.ngrams, false, publication)?;
        let pairs: Vec<_> = pairs.into_iter().flatten().collect();
        thesaurus::from_counts(runner, &chunks, &pairs, &job.thesaurus, publication)?;
    }
    Ok(annotations)
}
