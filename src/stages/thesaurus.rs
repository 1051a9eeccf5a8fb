//! The stages that build the distributional thesaurus from dependency parses: count (word, context)
//! pairs, merge them, keep each word's most significant contexts, invert that list, and find the
//! words that share contexts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::annotate::{Annotation, annotate_all, annotator_identity};
use super::rejects::RejectCounts;
use super::resources::THESAURUS;
use super::split::{ChunkFile, split_all};
use super::vocabulary::VocabularyTasks;
use crate::annotate::Annotator;
use crate::corpus::InputFile;
use crate::error::{Error, Result};
use crate::exec::{Runner, folders};
use crate::lexicon::Lexicon;
use crate::store::index::Shard;
use crate::store::publish::Publication;
use crate::store::tasks::{Stage, Task, TaskResult, TaskStore};
use crate::thesaurus::{
    self, CONTEXTS_FILE, ChunkPairs, LabelScheme, NEIGHBOURS_FILE, PAIRS_FILE, Pairs,
    RELATIONS_FILE, Thesaurus, ThesaurusSettings, WORDS_FILE,
};

const COUNT: Stage = Stage { name: "count pairs", version: 1 };
pub const VOCABULARY: Stage = Stage { name: "merge lemmas", version: 1 };
pub const MERGE: Stage = Stage { name: "merge pairs", version: 1 };
pub const SELECT: Stage = Stage { name: "prune contexts", version: 1 };
pub const INVERT: Stage = Stage { name: "invert contexts", version: 1 };
pub const JOIN: Stage = Stage { name: "find neighbours", version: 1 };
pub const TABLES: Stage = Stage { name: "write thesaurus", version: 2 };
pub const PAIRS_PER_SHARD: u64 = 1 << 20;

/// The manifest's description of the thesaurus.
#[derive(Serialize)]
pub struct ThesaurusDetails {
    pub settings: ThesaurusSettings,
    /// The words that have an entry.
    pub words: u64,
    /// The pairs counted, or the lines imported.
    pub pairs: u64,
    /// For each scheme of dependency labels, the first source that uses it.
    pub label_schemes: BTreeMap<LabelScheme, String>,
}

#[derive(Serialize, Deserialize)]
pub struct PairCountSummary {
    pairs: u64,
    schemes: BTreeSet<LabelScheme>,
    sentences: u64,
    rejected: RejectCounts,
}

pub type PairsTask = Task<PairCountSummary>;

fn write_counts(
    pairs: ChunkPairs,
    sentences: u64,
    rejected: RejectCounts,
    out: &Path,
) -> Result<PairCountSummary> {
    let (pairs, schemes) = pairs.write(out)?;
    Ok(PairCountSummary { pairs, schemes, sentences, rejected })
}

pub fn count_pairs(annotation: &Annotation, tasks: TaskStore) -> TaskResult<PairsTask> {
    tasks.run(COUNT, annotation.task, |out| {
        let (mut pairs, facts) = (ChunkPairs::default(), &annotation.task.summary);
        annotation.sentences()?.iter().for_each(|sentence| pairs.add_sentence(&sentence.tokens));
        write_counts(pairs, facts.sentences, facts.rejected.clone(), out)
    })
}

pub fn build(
    runner: &Runner,
    sources: &[InputFile],
    settings: &ThesaurusSettings,
    lexicon: &Lexicon,
    publication: &mut Publication,
) -> TaskResult<ThesaurusDetails> {
    let chunks = split_all(runner, sources)?;
    // Our own parses are worth storing for a later run. CoNLL-U is quicker to read again.
    let counted = if chunks.iter().any(|chunk| !chunk.facts.is_annotated) {
        annotate_all(runner, &chunks, lexicon, count_pairs)?.1
    } else {
        let annotator = Annotator::embedded(lexicon)?;
        let models = annotator_identity(lexicon);
        let counted = runner.tasks(
            COUNT,
            &chunks,
            |chunk| (chunk.clone(), models),
            |chunk, out| {
                let (mut pairs, mut sentences) = (ChunkPairs::default(), 0);
                let faults = annotator.for_each_sentence(&chunk.read()?, |sentence| {
                    pairs.add_sentence(&sentence.tokens);
                    sentences += 1;
                });
                write_counts(pairs, sentences, chunk.rejected(&faults), out)
            },
        )?;
        let summaries = || counted.iter().map(|task| &task.summary);
        RejectCounts::total(summaries().map(|one| &one.rejected))
            .report(summaries().map(|one| one.sentences).sum(), runner)?;
        counted
    };
    from_counts(runner, &chunks, &counted, settings, publication)
}

pub fn from_counts(
    runner: &Runner,
    chunks: &[ChunkFile],
    counted: &[PairsTask],
    settings: &ThesaurusSettings,
    publication: &mut Publication,
) -> TaskResult<ThesaurusDetails> {
    let total = counted.iter().map(|task| task.summary.pairs).sum();
    let label_schemes = label_schemes(runner, chunks, counted);
    if total == 0 {
        runner.progress.warn("the input has no dependencies, so the thesaurus is empty");
    }
    let (shards, vocabulary) =
        (Shard::all_for(total, PAIRS_PER_SHARD), merge_lemmas(runner, counted)?);
    let merged = runner.tasks(
        MERGE,
        &shards,
        |&shard| (vocabulary.whole.id, shard),
        |&shard, out| {
            runner.with_shard_of(counted, (&[PAIRS_FILE], shard), |counts| {
                thesaurus::merge_pairs(counts, &vocabulary.fetch()?, shard, &runner.budget, out)
            })
        },
    )?;
    let pairs = || Pairs::open(vocabulary.whole.fetch()?, &folders(&merged)?);
    let selected = runner.tasks(
        SELECT,
        &shards,
        |&shard| (&merged, shard, settings),
        |&shard, out| thesaurus::select_contexts(&pairs()?, shard, settings, out),
    )?;
    let inverted = runner.tasks(
        INVERT,
        &shards,
        |&shard| (&selected, shard),
        |&shard, out| {
            thesaurus::invert_contexts(&pairs()?, &folders(&selected)?, shard, settings, out)
        },
    )?;
    let joined = runner.tasks(
        JOIN,
        &shards,
        |&shard| (&inverted, shard),
        |&shard, out| {
            let own = selected[shard.index].fetch()?;
            thesaurus::find_neighbours(&pairs()?, own, &folders(&inverted)?, shard, settings, out)
        },
    )?;
    let details = ThesaurusDetails {
        settings: settings.clone(),
        words: selected.iter().map(|task| task.summary).sum(),
        pairs: total,
        label_schemes,
    };
    publish(runner, &vocabulary.whole, &selected, &joined, details, publication)
}

pub fn merge_lemmas<S: Sync>(runner: &Runner, counted: &[Task<S>]) -> TaskResult<VocabularyTasks> {
    let files = (counted, &[WORDS_FILE, RELATIONS_FILE][..]);
    VocabularyTasks::merge(runner, (VOCABULARY, ()), files, thesaurus::merge_vocabulary)
}

fn label_schemes(
    runner: &Runner,
    chunks: &[ChunkFile],
    counted: &[PairsTask],
) -> BTreeMap<LabelScheme, String> {
    let mut schemes = BTreeMap::new();
    for (chunk, task) in chunks.iter().zip(counted) {
        for &scheme in &task.summary.schemes {
            schemes.entry(scheme).or_insert_with(|| chunk.source.clone());
        }
    }
    if schemes.len() > 1 {
        let uses: Vec<_> =
            schemes.iter().map(|(scheme, source)| format!("{scheme} in {source}")).collect();
        runner.progress.warn(&format!(
            "the input mixes dependency labels, whose contexts will not match: {}",
            uses.join(", and ")
        ));
    }
    schemes
}

/// Writes the two tables, and adds them and the index to the publication.
pub fn publish<A, B>(
    runner: &Runner,
    vocabulary: &Task<()>,
    contexts: &[Task<A>],
    neighbours: &[Task<B>],
    details: ThesaurusDetails,
    publication: &mut Publication,
) -> TaskResult<ThesaurusDetails> {
    publication.add_index(THESAURUS, vocabulary, WORDS_FILE)?;
    publication.add_index(THESAURUS, vocabulary, RELATIONS_FILE)?;
    for (contexts, neighbours) in contexts.iter().zip(neighbours) {
        publication.add_index(THESAURUS, contexts, CONTEXTS_FILE)?;
        publication.add_index(THESAURUS, neighbours, NEIGHBOURS_FILE)?;
    }
    let files = publication.index(runner.workspace.root(), THESAURUS)?;
    let files = files.ok_or_else(|| Error::internal("no thesaurus"))?;
    let shards: Vec<_> =
        (0..contexts.len()).map(|index| Shard { index, count: contexts.len() }).collect();
    for task in runner.tasks(
        TABLES,
        &shards,
        |&shard| (files.content, shard),
        |&shard, out| Thesaurus::open(&files.fetch()?)?.write_tables(shard, out),
    )? {
        publication.add_table("neighbours", &task)?;
        publication.add_table("contexts", &task)?;
    }
    publication.describe(THESAURUS, &details)?;
    Ok(details)
}
