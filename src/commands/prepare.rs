//! The stages of a job around its ranking. Before it come reading the corpus, building the resources
//! and finding the targets, and after it the table `records` and the checks of ids. A run, a dry run, a member of a job array and an executor all start here.

use std::path::Path;

use arrow_schema::Field;
use indexmap::IndexSet;

use super::night::{LastRun, ResourceOrigin};
use crate::config::{JobPlan, ResourcePlan};
use crate::corpus::{InputFile, ReadOptions};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Role, Runner};
use crate::lexicon::Lexicon;
use crate::stages::annotate::{AnnotationTask, annotate_all, annotator_identity};
use crate::stages::records::{
    RecordCounts, RecordSource, SharedIds, find_repeats, kept_schema, write_records,
};
use crate::stages::resources::{ListedResources, NGRAMS, THESAURUS};
use crate::stages::spans::read_spans;
use crate::stages::split::{ChunkFile, InputChanges, InputHistory, SplitInput, split_corpus};
use crate::stages::substitute::{MethodSelector, RunDetails, SUBSTITUTION, TaskPlan};
use crate::stages::targets::{TargetsTask, find_targets};
use crate::stages::{ngrams, thesaurus};
use crate::store::io::Fingerprint;
use crate::store::publish::{Manifest, Publication};
use crate::store::tasks::{Task, TaskResult};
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
    /// What the resources were built from, unless they are another folder's.
    pub origin: Option<ResourceOrigin>,
    pub read: InputHistory,
    pub changes: InputChanges,
    /// The chunks of the corpus, and those of the spans.
    chunks: [Vec<ChunkFile>; 2],
    kept_fields: Vec<Field>,
}

/// The results of the stages after the ranking.
pub struct CheckedRecords {
    pub tasks: Vec<Task<RecordCounts>>,
    pub shared_ids: Option<SharedIds>,
    /// The ids of sentences and targets whose hashes are equal by chance, up to ten of each.
    pub collisions: Vec<i64>,
}

impl OpenJob {
    pub fn new(plan: JobPlan) -> Result<Self> {
        plan.limits.apply_to_process();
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
            plan.spans.as_deref().map(|path| read_spans(runner, (path, &plan.reading), lexicon));
        let (spans, span_chunks) = spans.transpose()?.unzip();
        plan.skipped.report(runner.progress);
        let last = LastRun::in_folder(&plan.out)?;
        let SplitInput { chunks, history: read, set_aside } = match plan.files.is_empty() {
            true => SplitInput::default(),
            false => split_corpus(runner, &plan.files, &last.read, plan.bad_files)?,
        };
        for file in &set_aside {
            let rows = if file.kept { "its earlier rows stay" } else { "it has no rows" };
            runner
                .progress
                .warn(&format!("{} is set aside, and {rows}: {}", file.name, file.reason));
        }
        let changes = read.changes_since(&last.read, set_aside);
        last.refuse_drop((&plan.input, &read), &changes, plan.max_drop)?;
        chunks.iter().for_each(|chunk| plan.skipped.extend(&chunk.skipped));
        let span_chunks = span_chunks.unwrap_or_default();
        let kept_fields =
            kept_schema(chunks.iter().chain(&span_chunks), &plan.reading.keep_fields)?;

        let mut publication = Publication::default();
        let (corpus, resources, origin) = match reused_resources.take() {
            Some(reused) if plan.files.is_empty() => (Vec::new(), reused, None),
            Some(reused) => (annotate_only(runner, &chunks, lexicon)?, reused, None),
            None => own_resources(
                runner,
                (plan, &chunks),
                last.resources_from,
                lexicon,
                &mut publication,
            )?,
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
        Ok(PreparedCorpus {
            resources,
            usable_resources,
            corpus,
            spans,
            targets,
            publication,
            origin,
            read,
            changes,
            chunks: [chunks, span_chunks],
            kept_fields,
        })
    }
}

impl PreparedCorpus {
    /// Divides the targets into the ranking tasks of each method.
    pub fn plan(&self, runner: &Runner, methods: &MethodSelector) -> TaskResult<Vec<TaskPlan<'_>>> {
        let annotations = self.spans.as_deref().unwrap_or(&self.corpus);
        methods.plan(runner, annotations, &self.targets, &self.usable_resources)
    }

    /// Writes the table `records`, and looks for ids that repeat.
    pub fn check_records(&self, runner: &Runner) -> TaskResult<CheckedRecords> {
        let sources = self.chunks.iter().zip([true, false]).flat_map(|(chunks, are_ids_unique)| {
            chunks.iter().map(move |chunk| RecordSource { chunk, are_ids_unique })
        });
        let (tasks, shared_ids) =
            write_records(runner, &Vec::from_iter(sources), &self.kept_fields)?;
        let ranked = self.spans.as_deref().unwrap_or(&self.corpus);
        let repeats = [find_repeats(runner, ranked)?, find_repeats(runner, &self.targets)?];
        let collisions = repeats.iter().flat_map(|own| &own.examples).map(|one| one.0).collect();
        Ok(CheckedRecords { tasks, shared_ids, collisions })
    }
}

fn write_sample(runner: &Runner) -> Result<InputFile> {
    runner.progress.note("No --input was given, so the built-in sample is read.");
    let path = runner.workspace.scratch().join("sample.txt");
    std::fs::write(&path, SAMPLE_TEXT).at(&path)?;
    InputFile::new("sample.txt".into(), path, &ReadOptions::default())
}

fn annotate_only(
    runner: &Runner,
    chunks: &[ChunkFile],
    lexicon: &Lexicon,
) -> TaskResult<Vec<AnnotationTask>> {
    Ok(annotate_all(runner, chunks, lexicon, |_, _| Ok(()))?.0)
}

/// Annotates the corpus, and builds its resources into `publication`, unless the `earlier` ones in
/// the output folder will still do.
fn own_resources(
    runner: &Runner,
    (plan, chunks): (&JobPlan, &[ChunkFile]),
    earlier: Option<ResourceOrigin>,
    lexicon: &Lexicon,
    publication: &mut Publication,
) -> TaskResult<(Vec<AnnotationTask>, ListedResources, Option<ResourceOrigin>)> {
    let (ResourcePlan::Build { ngrams, thesaurus, refresh_after }, false) =
        (&plan.resources, plan.files.is_empty())
    else {
        return Ok((Vec::new(), ListedResources::new(|_| Ok(None))?, None));
    };
    let settings = Fingerprint::of_value(&(ngrams, thesaurus, annotator_identity(lexicon)))?;
    if let Some(origin) = earlier
        && let Some(resources) = origin.still_usable(&plan.out, settings, chunks, *refresh_after)
    {
        runner.progress.note(&format!(
            "The corpus has changed by {:.1}% since the resources were built, so they stay.",
            100.0 * origin.change_to(chunks, 0)
        ));
        [NGRAMS, THESAURUS].into_iter().for_each(|part| publication.carry(part));
        return Ok((annotate_only(runner, chunks, lexicon)?, resources, Some(origin)));
    }
    let (annotations, pairs) = annotate_all(runner, chunks, lexicon, thesaurus::count_pairs)?;
    ngrams::from_chunks(runner, chunks, ngrams, false, publication)?;
    thesaurus::from_counts(runner, chunks, &pairs, thesaurus, publication)?;
    let resources = ListedResources::new(|name| publication.index(&plan.out, name))?;
    let origin = ResourceOrigin::new(resources.content, settings, chunks);
    Ok((annotations, resources, Some(origin)))
}

/// The hashes of the resources that ranked the targets now published in `out`.
fn earlier_resources(out: &Path) -> Result<Vec<Fingerprint>> {
    let Some(manifest) = Manifest::read_if_present(out)? else { return Ok(Vec::new()) };
    let run = manifest.details::<RunDetails>(SUBSTITUTION)?;
    let methods = run.into_iter().flat_map(|run| run.methods);
    Ok(methods.flat_map(|method| method.ranked_with).map(|old| old.resources).collect())
}
