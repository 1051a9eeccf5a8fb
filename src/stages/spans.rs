//! The stage that reads a `--spans` file, in place of finding targets in running text.

use std::path::Path;

use serde_json::{Map, Value};

use super::annotate::{AnnotationSummary, AnnotationTask, annotator_identity, write_annotated};
use super::split::{ChunkFile, split_within};
use super::targets::{ListedTarget, write_targets};
use crate::annotate::Annotator;
use crate::corpus::{
    BadRecord, FieldValue, InputFile, InputFormat, ReadOptions, Record, RejectedRecord, TextRecord,
};
use crate::engine::MarkedSpan;
use crate::error::Error;
use crate::exec::Runner;
use crate::lexicon::Lexicon;
use crate::store::tasks::{Stage, TaskResult};

const READ_SPANS: Stage = Stage { name: "read spans", version: 4 };
/// The fields of a [`MarkedSpan`] besides its text. They are read as kept fields, after the user's.
const MARKS: [&str; 5] = ["char_start", "char_end", "lemma", "pos", "candidates"];

/// Annotates a JSON Lines file of [`MarkedSpan`] targets. Each record becomes a sentence of its
/// own. Of `reading`, the id field and the kept fields apply.
pub fn read_spans(
    runner: &Runner,
    (path, reading): (&Path, &ReadOptions),
    lexicon: &Lexicon,
) -> TaskResult<(Vec<AnnotationTask>, Vec<ChunkFile>)> {
    if path.extension().is_some_and(|extension| extension == "parquet" || extension == "csv") {
        return Err(
            Error::Usage(format!("{}: spans are read from JSON Lines", path.display())).into()
        );
    }
    let annotator = Annotator::embedded(lexicon)?;
    let models = annotator_identity(lexicon);
    let own_fields = reading.keep_fields.len();
    let reading = ReadOptions {
        format: Some(InputFormat::Jsonl),
        text_field: Some("text".into()),
        id_field: reading.id_field.clone(),
        keep_fields: reading.keep_fields.iter().cloned().chain(MARKS.map(String::from)).collect(),
        ..ReadOptions::default()
    };
    let mut files = InputFile::lists(&[path.to_owned()], |_| true)?;
    files.iter_mut().for_each(|file| file.reading = reading.clone());
    let chunks = split_within(READ_SPANS, runner, &files)?;
    let tasks = runner.tasks(
        READ_SPANS,
        &chunks,
        |chunk| (chunk.clone(), chunk.kept_content(), models),
        |chunk, out| {
            let (mut worker, kept) = (annotator.worker(), chunk.read_kept()?.rows());
            let (mut sentences, mut listed, mut faults) = (Vec::new(), Vec::new(), Vec::new());
            let mut add = |record: TextRecord, values: &[FieldValue]| {
                let marked = marked_span(record.text, values)?;
                let (sentence, index) = marked.annotate(&mut worker)?;
                let sentence = record.identifier()(sentence, None);
                listed.push(ListedTarget::new(
                    sentences.len(),
                    &marked.target(&sentence, index, lexicon)?,
                ));
                sentences.push(sentence);
                Ok(())
            };
            for (number, record) in chunk.read()?.numbered_records() {
                match record {
                    Record::Text(record) if !record.is_first_part() => {}
                    Record::Text(record @ TextRecord { source, line, .. }) => {
                        let marks = kept.get(number).map_or(&[][..], |row| &row[own_fields..]);
                        let fault =
                            |reason| RejectedRecord::new(source, BadRecord { line, reason });
                        faults.extend(add(record, marks).err().map(fault))
                    }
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
    Ok((tasks, chunks))
}

/// `marks` has a value for each of [`MARKS`]. The error is the reason for rejecting the record.
fn marked_span(text: &str, marks: &[FieldValue]) -> Result<MarkedSpan, String> {
    let mut object = Map::from_iter([("text".into(), text.into())]);
    for (name, value) in MARKS.into_iter().zip(marks) {
        if let FieldValue::Json(json) = value {
            object.insert(name.into(), serde_json::from_str(json).unwrap_or_default());
        }
    }
    serde_json::from_value(Value::Object(object)).map_err(|cause| cause.to_string())
}
