//! The annotation stage. One task for each chunk splits it into sentences, tags and parses them,
//! and writes the chunk's part of the tables `sentences`, `tokens` and `rejects`.

use std::path::Path;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::records::{IdCount, write_ids};
use super::rejects::RejectCounts;
use super::split::ChunkFile;
use crate::annotate::Annotator;
use crate::corpus::RejectedRecord;
use crate::error::Result;
use crate::exec::{Partition, Runner};
use crate::lang::en::Dialect;
use crate::lexicon::Lexicon;
use crate::patterns::WordPatterns;
use crate::store::io::Fingerprint;
use crate::store::tables::{self, Cell, TableWriter};
use crate::store::tasks::{Stage, Task, TaskResult, TaskStore};
use crate::text::Sentence;

pub const ANNOTATE: Stage = Stage { name: "annotate", version: 5 };

#[derive(Default, Serialize, Deserialize)]
pub struct AnnotationSummary {
    pub sentences: u64,
    pub tokens: u64,
    pub rejected: RejectCounts,
}

impl AnnotationSummary {
    pub fn total<'a>(tasks: impl Iterator<Item = &'a AnnotationTask> + Clone) -> Self {
        let parts = tasks.map(|task| &task.summary);
        Self {
            sentences: parts.clone().map(|part| part.sentences).sum(),
            tokens: parts.clone().map(|part| part.tokens).sum(),
            rejected: RejectCounts::total(parts.map(|part| &part.rejected)),
        }
    }
}

impl IdCount for AnnotationSummary {
    fn ids(&self) -> u64 {
        self.sentences
    }
}

pub type AnnotationTask = Task<AnnotationSummary>;

/// A chunk's annotation: still in memory if it was just made, else read back when first needed.
pub struct Annotation<'a> {
    pub task: &'a AnnotationTask,
    sentences: OnceLock<Vec<Sentence>>,
    dialects: OnceLock<FxHashMap<i64, Dialect>>,
}

impl<'a> Annotation<'a> {
    pub fn stored(task: &'a AnnotationTask) -> Self {
        Self { task, sentences: OnceLock::new(), dialects: OnceLock::new() }
    }

    pub fn sentences(&self) -> Result<&[Sentence]> {
        if let Some(sentences) = self.sentences.get() {
            return Ok(sentences);
        }
        let read = tables::read_annotation(self.task.fetch()?)?;
        Ok(self.sentences.get_or_init(|| read))
    }

    /// The dialect of each document whose part in this chunk shows one, by the document's id.
    pub fn dialects(&self) -> Result<&FxHashMap<i64, Dialect>> {
        let documents = self.sentences()?.chunk_by(|a, b| a.document_id == b.document_id);
        let dialect = |document: &[Sentence]| {
            let texts = document.iter().map(|sentence| sentence.text.as_str());
            Some((document[0].document_id, WordPatterns::embedded().spellings.dialect_of(texts)?))
        };
        Ok(self.dialects.get_or_init(|| documents.filter_map(dialect).collect()))
    }
}

/// The hashes of the annotator and the lexicon, on which every annotation depends.
pub fn annotator_identity(lexicon: &Lexicon) -> [Fingerprint; 2] {
    [Annotator::embedded_fingerprint(), lexicon.fingerprint()]
}

pub fn is_annotated(runner: &Runner, chunk: &ChunkFile, lexicon: &Lexicon) -> Result<bool> {
    runner.local_tasks().is_done(ANNOTATE, &(chunk, annotator_identity(lexicon)))
}

/// Annotates every chunk, and runs `then` on each while its sentences are still in memory.
pub fn annotate_all<T: Send>(
    runner: &Runner,
    chunks: &[ChunkFile],
    lexicon: &Lexicon,
    then: impl Fn(&Annotation, TaskStore) -> TaskResult<T> + Sync,
) -> TaskResult<(Vec<AnnotationTask>, Vec<T>)> {
    let annotator = Annotator::embedded(lexicon)?;
    let models = annotator_identity(lexicon);
    let meter = runner.meter(ANNOTATE.name, chunks);
    let done = runner.each(ANNOTATE, chunks, |chunk, tasks| {
        let sentences = OnceLock::new();
        let task = tasks.run(ANNOTATE, &(chunk, models), |out| {
            let (annotated, faults) = annotator.annotate_chunk(&chunk.read()?);
            write_annotated(out, chunk, sentences.get_or_init(|| annotated), &faults)
        })?;
        let result = then(&Annotation { sentences, ..Annotation::stored(&task) }, tasks)?;
        runner.record(&*meter, task.reused, tasks, chunk.size());
        Ok((task, result))
    })?;
    drop(meter);
    let (tasks, results): (Vec<_>, _) = done.into_iter().unzip();
    let facts = AnnotationSummary::total(tasks.iter());
    facts.rejected.report(facts.sentences, runner)?;
    Ok((tasks, results))
}

/// Writes a chunk's part of the three tables into a task's folder.
pub fn write_annotated(
    out: &Path,
    chunk: &ChunkFile,
    sentences: &[Sentence],
    faults: &[RejectedRecord],
) -> Result<AnnotationSummary> {
    tables::write_annotation(out, sentences)?;
    let mut rejects = TableWriter::create(out, &tables::rejects())?;
    for RejectedRecord { source, line, reason } in faults {
        rejects.push([Cell::Text(source), Cell::Int(*line as i64), Cell::Text(reason)])?;
    }
    rejects.finish()?;
    let tokens = sentences.iter().map(|sentence| sentence.tokens.len() as u64).sum();
    Ok(AnnotationSummary {
        sentences: write_ids(out, sentences.iter().map(|sentence| sentence.id).collect())?,
        tokens,
        rejected: chunk.rejected(faults),
    })
}
