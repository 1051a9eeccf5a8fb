//! The annotation stage, which fills `sentences`, `tokens` and `rejects`.

use std::cell::OnceCell;
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::chunks::{ChunkFile, Rejected};
use super::runner::{Limits, Piece, Runner, map_on_threads, record};
use crate::annotate::Annotator;
use crate::corpus::{self, Source};
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::progress::Progress;
use crate::store::tables::{self, Cell, TableWriter};
use crate::store::{Stage, Task};
use crate::text::Sentence;

const ANNOTATE: Stage = Stage { name: "annotate", version: 1 };

#[derive(Default, Serialize, Deserialize)]
pub struct AnnotationFacts {
    pub sentences: u64,
    pub tokens: u64,
    pub rejected: Rejected,
}

pub type AnnotationTask = Task<AnnotationFacts>;

/// A chunk's annotation: still in memory if it was just made, else read back when first needed.
pub struct Annotation<'a> {
    pub task: &'a AnnotationTask,
    sentences: OnceCell<Vec<Sentence>>,
}

impl<'a> Annotation<'a> {
    pub fn stored(task: &'a AnnotationTask) -> Self {
        Self { task, sentences: OnceCell::new() }
    }

    pub fn sentences(&self) -> Result<&[Sentence]> {
        if let Some(sentences) = self.sentences.get() {
            return Ok(sentences);
        }
        let read = tables::read_annotation(self.task.folder())?;
        Ok(self.sentences.get_or_init(|| read))
    }
}

/// Annotates every chunk, and runs `then` on each while its sentences are at hand.
pub fn annotate_all<T: Send>(
    runner: &Runner,
    chunks: &[ChunkFile],
    lexicon: &Lexicon,
    then: impl Fn(&Annotation) -> Result<T> + Sync,
) -> Result<(Vec<AnnotationTask>, Vec<T>, AnnotationFacts)> {
    let annotator = Annotator::embedded(lexicon)?;
    let models = (Annotator::embedded_fingerprint(), lexicon.fingerprint());
    let meter = runner.meter(ANNOTATE.name, chunks);
    let done = map_on_threads(runner.workers, chunks, |chunk| {
        let sentences = OnceCell::new();
        let task = runner.workspace.run(ANNOTATE, &(chunk, models), |out| {
            let (annotated, faults) = annotator.annotate_chunk(&chunk.read()?);
            let annotated = sentences.get_or_init(|| annotated);
            tables::write_annotation(out, &chunk.origin.source, annotated)?;
            let mut rejects = TableWriter::create(out, &tables::rejects())?;
            for fault in &faults {
                rejects.push([
                    Cell::Text(&chunk.origin.source),
                    Cell::Int(fault.line as i64),
                    Cell::Text(&fault.reason),
                ])?;
            }
            rejects.finish()?;
            let tokens = annotated.iter().map(|sentence| sentence.tokens.len() as u64).sum();
            Ok(AnnotationFacts {
                sentences: annotated.len() as u64,
                tokens,
                rejected: chunk.rejected(&faults),
            })
        })?;
        let result = then(&Annotation { task: &task, sentences })?;
        record(&*meter, task.reused, chunk.size());
        Ok((task, result))
    })?;
    drop(meter);
    let (tasks, results): (Vec<_>, _) = done.into_iter().unzip();
    let facts = AnnotationFacts {
        sentences: tasks.iter().map(|task| task.summary.sentences).sum(),
        tokens: tasks.iter().map(|task| task.summary.tokens).sum(),
        rejected: Rejected::total(tasks.iter().map(|task| &task.summary.rejected)),
    };
    facts.rejected.report(facts.sentences, runner)?;
    Ok((tasks, results, facts))
}

/// Streams the annotation of `sources` as CoNLL-U, storing nothing. Returns how many records were
/// set aside, each of which it warns of.
pub fn annotate_to_conllu(
    sources: &[Source],
    lexicon: &Lexicon,
    limits: &Limits,
    progress: &dyn Progress,
    out: &mut dyn Write,
) -> Result<u64> {
    let annotator = Annotator::embedded(lexicon)?;
    let (workers, _) = limits.divide(std::env::temp_dir())?;
    let (mut rejected, mut document) = (0, None);
    corpus::split_in_groups(sources, workers, |chunks| {
        let annotated =
            map_on_threads(workers, &chunks, |chunk| Ok(annotator.annotate_chunk(chunk)))?;
        let mut block = String::new();
        for (chunk, (sentences, faults)) in chunks.iter().zip(annotated) {
            for fault in faults {
                progress.warn(&format!("{}:{}: {}", chunk.origin.source, fault.line, fault.reason));
                rejected += 1;
            }
            for sentence in &sentences {
                block.clear();
                corpus::write_sentence(
                    sentence,
                    document.replace(sentence.document_id) != Some(sentence.document_id),
                    &mut block,
                );
                out.write_all(block.as_bytes()).map_err(Error::Stdout)?;
            }
        }
        out.flush().map_err(Error::Stdout)
    })?;
    Ok(rejected)
}
