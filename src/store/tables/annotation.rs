//! Stores a chunk's annotated sentences as the `sentences` and `tokens` tables, and loads them
//! again for the stages that follow annotation.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch};

use super::reader;
use super::schema::{IN_RECORD, Table, sentences, tokens};
use super::writer::{Cell, TableWriter};
use crate::error::Result;
use crate::text::{RecordSpan, Sentence, Token};

/// Writes both tables into a task's folder.
pub fn write_annotation(folder: &Path, annotated: &[Sentence]) -> Result<()> {
    use Cell::{Int, Text};
    let mut sentence_rows = TableWriter::create(folder, &sentences())?;
    let mut token_rows = TableWriter::create(folder, &tokens())?;
    for Sentence { id, key, document_id, source, record_id, record, line, text, tokens } in
        annotated
    {
        sentence_rows.push([
            Int(*id),
            Int(*document_id),
            Text(source),
            Int(*line as i64),
            Text(text),
            record.as_deref().map_or(Cell::Null, Text),
            Int(*record_id),
            Int(*key),
        ])?;
        for (position, Token { span, in_record, form, lemma, upos, xpos, head, deprel }) in
            (1..).zip(tokens)
        {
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
            token_rows
                .push(location.into_iter().chain(analysis).chain(Cell::of_span(*in_record)))?;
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
        let [source, text, record] =
            ["source", "text", "record"].map(|name| batch[name].as_string::<i32>());
        let [record_id, key] =
            ["record_id", "sentence_key"].map(|name| later::<Int64Type>(batch, name));
        annotated.extend((0..batch.num_rows()).map(|row| Sentence {
            id: id.value(row),
            key: key(row),
            source: source.value(row).into(),
            record_id: record_id(row),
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
        let offsets = IN_RECORD.map(|(name, ..)| later::<Int32Type>(batch, name));
        for row in 0..batch.num_rows() {
            // Both tables are in the same order, so position 1 starts the next sentence.
            if position.value(row) == 1 {
                current = remaining.next();
                // A list that grew by doubling would take half as much memory again.
                let length =
                    1 + position.values()[row + 1..].iter().take_while(|&&at| at > 1).count();
                current.iter_mut().for_each(|sentence| sentence.tokens.reserve_exact(length));
            }
            let Some(sentence) = &mut current else { return };
            let [form, lemma, upos, xpos, deprel] = strings.map(|column| column.value(row).into());
            let span = start.value(row) as usize..end.value(row) as usize;
            let [a, b, c, d] = offsets.each_ref().map(|offset| offset(row) as u32);
            sentence.tokens.push(Token {
                span,
                in_record: RecordSpan { bytes: [a, b], chars: [c, d] },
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

/// The values of a column that the first release lacked; there they are all 0.
fn later<'a, T: ArrowPrimitiveType>(
    batch: &'a RecordBatch,
    name: &str,
) -> impl Fn(usize) -> T::Native + use<'a, T> {
    let column = batch.column_by_name(name).map(AsArray::as_primitive::<T>);
    move |row| column.map(|column| column.value(row)).unwrap_or_default()
}

fn for_each_batch(file: &Path, table: &Table, mut visit: impl FnMut(&RecordBatch)) -> Result<()> {
    reader::for_each_batch(file, table, |batch| {
        visit(batch);
        Ok(())
    })
}
