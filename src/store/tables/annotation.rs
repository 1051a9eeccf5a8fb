//! Stores a chunk's annotated sentences as the `sentences` and `tokens` tables, and loads them
//! again for the stages that follow annotation.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, RecordBatch};

use super::reader;
use super::schema::{Table, sentences, tokens};
use super::writer::{Cell, TableWriter};
use crate::error::Result;
use crate::text::{Sentence, Token};

/// Writes both tables into a task's folder. `source` is the name of the input file.
pub fn write_annotation(folder: &Path, source: &str, annotated: &[Sentence]) -> Result<()> {
    use Cell::{Int, Text};
    let mut sentence_rows = TableWriter::create(folder, &sentences())?;
    let mut token_rows = TableWriter::create(folder, &tokens())?;
    for Sentence { id, document_id, record, line, text, tokens } in annotated {
        sentence_rows.push([
            Int(*id),
            Int(*document_id),
            Text(source),
            Int(*line as i64),
            Text(text),
            record.as_deref().map_or(Cell::Null, Text),
        ])?;
        for (position, Token { span, form, lemma, upos, xpos, head, deprel }) in (1..).zip(tokens) {
            let location =
                [Int(*id), Int(position), Cell::index(span.start), Cell::index(span.end)];
            let analysis = [
                Text(form),
                Text(lemma),
                Text(upos),
                Text(xpos),
                Int((*head).into()),
                Text(deprel),
            ];
            token_rows.push(location.into_iter().chain(analysis))?;
        }
    }
    sentence_rows.finish()?;
    token_rows.finish()
}

/// Reads all the sentences that [`write_annotation`] wrote into `folder`.
pub fn read_annotation(folder: &Path) -> Result<Vec<Sentence>> {
    read_annotation_files(&folder.join(sentences().file_name()), &folder.join(tokens().file_name()))
}

/// Like [`read_annotation`], for one task's two files after they were published.
pub fn read_annotation_files(sentence_file: &Path, token_file: &Path) -> Result<Vec<Sentence>> {
    let mut annotated = Vec::new();
    for_each_batch(sentence_file, &sentences(), |batch| {
        let [id, document_id, line] = ["sentence_id", "document_id", "line"]
            .map(|name| batch[name].as_primitive::<Int64Type>());
        let [text, record] = ["text", "record"].map(|name| batch[name].as_string::<i32>());
        annotated.extend((0..batch.num_rows()).map(|row| Sentence {
            id: id.value(row),
            document_id: document_id.value(row),
            record: record.is_valid(row).then(|| record.value(row).into()),
            line: line.value(row) as u64,
            text: text.value(row).to_owned(),
            tokens: Vec::new(),
        }));
    })?;
    let mut remaining = annotated.iter_mut();
    let mut current = None;
    for_each_batch(token_file, &tokens(), |batch| {
        let [position, start, end, head] = ["position", "byte_start", "byte_end", "head"]
            .map(|name| batch[name].as_primitive::<Int32Type>());
        let strings =
            ["form", "lemma", "upos", "xpos", "deprel"].map(|name| batch[name].as_string::<i32>());
        for row in 0..batch.num_rows() {
            // Both tables are in the same order, so position 1 starts the next sentence.
            if position.value(row) == 1 {
                current = remaining.next();
            }
            let Some(sentence) = &mut current else { return };
            let [form, lemma, upos, xpos, deprel] = strings.map(|column| column.value(row).into());
            let span = start.value(row) as usize..end.value(row) as usize;
            sentence.tokens.push(Token {
                span,
                form,
                lemma,
                upos,
                xpos,
                head: head.value(row) as u32,
                deprel,
            });
        }
    })?;
    Ok(annotated)
}

fn for_each_batch(file: &Path, table: &Table, mut visit: impl FnMut(&RecordBatch)) -> Result<()> {
    reader::for_each_batch(file, table, |batch| {
        visit(batch);
        Ok(())
    })
}
