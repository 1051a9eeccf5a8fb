//! The job up to its ranking: checking it, reading the corpus, and finding the targets.

use indexmap::IndexSet;

use super::annotation::{AnnotationTask, annotate_all};
use super::chunks::split_all;
use super::details::{RunDetails, SUBSTITUTION};
use super::resources::ListedResources;
use super::role::Role;
use super::selection::{Chooser, TargetsTask};
use super::targets::{Finder, read_spans};
use super::{Job, Runner, ngrams, thesaurus};
use crate::corpus::{Reading, Source};
use crate::error::{At, Error, Result};
use crate::lexicon::Lexicon;
use crate::progress::Progress;
use crate::store::{Fingerprint, Manifest, Publication};

const SAMPLE_TEXT: &str = include_str!("../../pipelines/sample.txt");

/// All that comes before the ranking.
pub(super) struct Prepared {
    pub resources: ListedResources,
    /// A hash of those, and then of any earlier ones whose rankings may stay.
    pub usable_resources: Vec<Fingerprint>,
    pub corpus: Vec<AnnotationTask>,
    pub spans: Option<Vec<AnnotationTask>>,
    pub targets: Vec<TargetsTask>,
    pub publication: Publication,
}

/// A job whose settings and files have been looked over.
pub(super) struct Checked<'a> {
    pub job: &'a Job,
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

    pub fn given_content(&self) -> Option<Fingerprint> {
        self.given_resources.as_ref().map(|given| given.content)
    }

    pub fn open<'r>(&self, role: Role<'r>, progress: &'r dyn Progress) -> Result<Runner<'r>> {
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
