//! The main job, from text to tables.

use std::path::PathBuf;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::annotation::{AnnotationFacts, AnnotationTask, annotate_all};
use super::chunks::split_all;
use super::figures::{Figures, History};
use super::output::Layout;
use super::resources::ListedResources;
use super::role::{Portion, Role};
use super::routes::{MethodDetails, Routes, methods_of};
use super::selection::{Chooser, TargetsTask};
use super::stages::stages_of;
use super::substitution::Sample;
use super::targets::{Finder, read_spans};
use super::{Job, Runner, ngrams, thesaurus};
use crate::corpus::{Reading, Source};
use crate::error::{At, Error, Result};
use crate::lexicon::Lexicon;
use crate::progress::Progress;
use crate::store::{Fingerprint, Manifest, Publication, StageFacts};

const SAMPLE_TEXT: &str = include_str!("../../pipelines/sample.txt");
const SAMPLES_SHOWN: usize = 10;
/// The parts of the manifest that describe a run, and a later change of its ranking.
pub(super) const SUBSTITUTION: &str = "substitution";
pub(super) const RERANKING: &str = "reranking";

/// The tables that have a file for each task of ranking, in the same order.
pub(super) const RANKED_TABLES: [&str; 4] = ["targets", "features", "substitutes", "explanations"];

#[derive(Serialize)]
pub struct Summary {
    pub out: PathBuf,
    #[serde(flatten)]
    pub figures: Figures,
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
    pub resources: ListedResources,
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
    given_resources: Option<ListedResources>,
}

impl<'a> Checked<'a> {
    /// Whatever can be refused is refused before the long work starts.
    pub fn new(job: &'a Job) -> Result<Self> {
        Self::with_sources(job, Source::discover(&job.input, &job.reading)?)
    }

    pub fn with_sources(job: &'a Job, sources: Vec<Source>) -> Result<Self> {
        job.limits().start_threads();
        job.ngrams.validate()?;
        job.thesaurus.validate()?;
        let second = job.refine.as_ref().map(|refine| refine.targets.prepare()).transpose()?;
        Ok(Self {
            job,
            choosers: (job.targets.prepare()?, second),
            sources,
            given_resources: job.resources.as_deref().map(ListedResources::of).transpose()?,
            lexicon: Lexicon::load(job.wordnet.as_deref())?,
        })
    }

    fn given_content(&self) -> Option<Fingerprint> {
        self.given_resources.as_ref().map(|given| given.content)
    }

    fn open<'r>(&self, role: Role<'r>, progress: &'r dyn Progress) -> Result<Runner<'r>> {
        if let Some(stream) =
            self.sources.iter().find(|source| source.is_stream() && role.is_one_of_several())
        {
            return Err(Error::Usage(format!(
                "{} can be read only once, so only by one process",
                stream.name
            )));
        }
        Runner::with_role(role, &self.job.out, &self.job.limits(), progress)
    }

    pub fn prepare(&mut self, runner: &Runner) -> Result<Prepared> {
        let Self { job, sources, lexicon, choosers, given_resources } = self;
        if sources.is_empty() && job.spans.is_none() {
            runner.progress.note("No --input was given, so the built-in sample is read.");
            let path = runner.workspace.scratch().join("sample.txt");
            std::fs::write(&path, SAMPLE_TEXT).at(&path)?;
            sources.push(Source::new("sample.txt".into(), path, &Reading::default())?);
        }
        let spans =
            job.spans.as_deref().map(|path| read_spans(runner, path, lexicon)).transpose()?;
        let mut publication = Publication::default();
        let builds = given_resources.is_none().then_some(&mut publication);
        let corpus = read_corpus(runner, job, sources, lexicon, builds)?;
        let built = || ListedResources::new(|name| publication.index(&job.out, name));
        let resources = given_resources.take().map_or_else(built, Ok)?;
        let finder = Finder {
            include: spans.is_none().then_some(&job.include),
            chooser: &choosers.0,
            second: choosers.1.as_ref(),
            lexicon,
            resources: &resources,
        };
        let text =
            if job.max_targets == Some(0) { &[] } else { spans.as_deref().unwrap_or(&corpus) };
        let targets = finder.find_all(runner, text)?;

        let mut usable_resources = IndexSet::from([resources.content]);
        if job.keep_rankings
            && let Some(manifest) = Manifest::read_if_present(&job.out)?
        {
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
    run_as(job, Role::Alone, progress, &|_, _, _| Ok(()))
}

/// Publishes what the members of a job array did.
pub fn finish(job: &Job, progress: &dyn Progress) -> Result<Summary> {
    run_as(job, Role::Finisher, progress, &|_, _, _| Ok(()))
}

/// Does a share of one stage, as a member of a job array.
pub fn run_stage(
    job: &Job,
    stage: &str,
    portion: Portion,
    progress: &dyn Progress,
) -> Result<StageFacts> {
    let stages = stages_of(job);
    let Some(&stage) = stages.iter().find(|known| known.slug() == stage) else {
        let names: Vec<_> = stages.iter().map(|stage| stage.slug()).collect();
        return Err(Error::Usage(format!(
            "this job has no stage {stage:?}; it has {}",
            names.join(", ")
        )));
    };
    methods_of(job)?;
    let facts = contribute(Checked::new(job)?, Role::Member(stage, portion), None, progress)?;
    Ok(facts.get(stage.name).copied().unwrap_or_default())
}

/// Goes through the job until `role` stops it. Models are looked for only when their turn has come,
/// since the earlier stages may run on machines that have neither them nor a GPU.
pub(super) fn contribute(
    mut checked: Checked,
    role: Role,
    expected: Option<Fingerprint>,
    progress: &dyn Progress,
) -> Result<IndexMap<String, StageFacts>> {
    let runner = checked.open(role, progress)?;
    let given = checked.given_content();
    let outcome = checked.prepare(&runner).and_then(|prepared| {
        let mut routes = Routes::new(checked.job, role, progress)?;
        if expected.is_some() && expected != Some(routes.content(given)?) {
            let reason = "an executor has other models, rankers or resources than the run; a model's revision can be named as ID@COMMIT";
            return Err(Error::Usage(reason.into()));
        }
        let plans = routes.plan(&runner, &prepared)?;
        routes.rank(&runner, &plans, &checked.lexicon, &prepared.resources)
    });
    match outcome {
        Ok(_) | Err(Error::Stopped) => Ok(runner.workspace.statistics()),
        Err(error) => Err(error),
    }
}

/// `opened` is called once the output folder is ours, with [`Routes::content`].
pub(super) fn run_as(
    job: &Job,
    role: Role,
    progress: &dyn Progress,
    opened: &dyn Fn(&Runner, &Checked, Fingerprint) -> Result<()>,
) -> Result<Summary> {
    let (start, mut checked) = (Instant::now(), Checked::new(job)?);
    let mut routes = Routes::new(job, role, progress)?;
    let runner = checked.open(role, progress)?;
    opened(&runner, &checked, routes.content(checked.given_content())?)?;
    let prepared = checked.prepare(&runner)?;
    let plans = routes.plan(&runner, &prepared)?;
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
        RANKED_TABLES.into_iter().try_for_each(|table| publication.add_table(table, task))?;
    }
    let read = AnnotationFacts::total(annotations());
    let figures = Figures {
        files: checked.sources.len() as u64,
        sentences: read.sentences,
        tokens: read.tokens,
        rejected: read.rejected.count,
        targets: methods.iter().map(|method| method.targets).sum(),
        substitutes: ranked.iter().map(|task| task.summary.substitutes).sum(),
        seconds: start.elapsed().as_secs_f64(),
        stages: runner.workspace.statistics(),
    };
    let replaced =
        Manifest::read_if_present(&job.out)?.and_then(|old| History::of(&old).ok()?.figures);
    let details = json!({
        "figures": figures,
        "previous": replaced,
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
        figures,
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
    let (annotations, pairs) = annotate_all(runner, &chunks, lexicon, |annotation, tasks| {
        builds.then(|| thesaurus::count_pairs(annotation, tasks)).transpose()
    })?;
    if let Some(publication) = publication {
        ngrams::from_chunks(runner, &chunks, &job.ngrams, false, publication)?;
        let pairs: Vec<_> = pairs.into_iter().flatten().collect();
        thesaurus::from_counts(runner, &chunks, &pairs, &job.thesaurus, publication)?;
    }
    Ok(annotations)
}
