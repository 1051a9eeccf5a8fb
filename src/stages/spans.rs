//! The stage that reads a `--spans` file, in place of finding targets in running text.

use std::path::Path;

use super::annotate::{AnnotationSummary, AnnotationTask, annotator_identity, write_annotated};
use super::split::split_within;
use super::targets::{ListedTarget, write_targets};
use crate::annotate::Annotator;
use crate::corpus::{BadRecord, InputFile, Paragraph, Record};
use crate::engine::MarkedSpan;
use crate::error::Error;
use crate::exec::Runner;
use crate::lexicon::Lexicon;
use crate::store::tasks::{Stage, TaskResult};
use crate::text::Sentence;

const READ_SPANS: Stage = Stage { name: "read spans", version: 3 };

/// Annotates a JSON Lines file of [`MarkedSpan`] targets. Each record becomes a sentence of its
/// own.
pub fn read_spans(
    runner: &Runner,
    path: &Path,
    lexicon: &Lexicon,
) -> TaskResult<Vec<AnnotationTask>> {
    if path.extension().is_some_and(|extension| extension == "parquet" || extension == "csv") {
        return Err(
            Error::Usage(format!("{}: spans are read from JSON Lines", path.display())).into()
        );
    }
    let annotator = Annotator::embedded(lexicon)?;
    let models = annotator_identity(lexicon);
    let chunks =
        split_within(READ_SPANS, runner, &InputFile::lists(&[path.to_owned()], |_| true)?)?;
    let tasks = runner.tasks(
        READ_SPANS,
        &chunks,
        |chunk| (chunk.clone(), models),
        |chunk, out| {
            let (mut worker, content) = (annotator.worker(), chunk.read()?);
            let (mut sentences, mut listed, mut faults) = (Vec::new(), Vec::new(), Vec::new());
            let mut add = |paragraph: &Paragraph| {
                let Paragraph { member, line, text, .. } = *paragraph;
                let marked: MarkedSpan =
                    serde_json::from_str(text).map_err(|cause| cause.to_string())?;
                let (sentence, index) = marked.annotate(&mut worker)?;
                let (id, document_id) =
                    (content.sentence_id(paragraph, 0), content.document_id(member, line));
                let sentence = Sentence { id, document_id, line, ..sentence };
                listed.push(ListedTarget::new(
                    sentences.len(),
                    &marked.target(&sentence, index, lexicon)?,
                ));
                sentences.push(sentence);
                Ok(())
            };
            for record in content.records() {
                match record {
                    Record::Paragraph(paragraph) => faults.extend(
                        add(&paragraph)
                            .err()
                            .map(|reason| BadRecord { line: paragraph.line, reason }),
                    ),
                    Record::Rejected(fault) => faults.push(fault),
                    Record::Annotated(_) => {}
                }
            }
            write_targets(out, &listed)?;
            write_annotated(out, chunk, &sentences, &faults)
        },
    )?;
    let facts = AnnotationSummary::total(tasks.iter());
    facts.rejected.report(facts.sentences, runner)?;
    Ok(tasks)
}
