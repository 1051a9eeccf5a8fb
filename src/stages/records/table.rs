//! Writes the table `records`: each record's text as it was given, and its kept fields. That is a
//! stage of its own because a field's type is known only when the whole corpus has been read.

use std::path::Path;

use arrow_schema::{DataType, Field};
use serde::{Deserialize, Serialize};

use super::repeats::{IdCount, find_repeats, write_ids};
use crate::corpus::{FieldTypes, Record, kept_columns};
use crate::error::{Error, Result};
use crate::exec::{Partition, Runner};
use crate::stages::split::ChunkFile;
use crate::store::tables::{self, Cell, TableWriter};
use crate::store::tasks::{Stage, Task, TaskResult};
use crate::util::progress::Unit;

const RECORDS: Stage = Stage { name: "write records", version: 1 };
const BATCH_ROWS: usize = 1 << 10;

/// A chunk whose records go into the table.
pub struct RecordSource<'a> {
    pub chunk: &'a ChunkFile,
    /// A file of spans has a record for each target, so several may well share an id.
    pub are_ids_unique: bool,
}

impl Partition for RecordSource<'_> {
    const UNIT: Unit = ChunkFile::UNIT;

    fn size(&self) -> u64 {
        self.chunk.size()
    }
}

#[derive(Serialize, Deserialize)]
pub struct RecordCounts {
    ids: u64,
}

impl IdCount for RecordCounts {
    fn ids(&self) -> u64 {
        self.ids
    }
}

/// The records whose id an earlier record has too.
#[derive(Serialize)]
pub struct SharedIds {
    pub count: u64,
    /// One such id, and the places of two records that have it.
    pub example: String,
}

/// The columns for the fields `names`. A name that no record has is an error.
pub fn kept_schema<'a>(
    chunks: impl Iterator<Item = &'a ChunkFile>,
    names: &[String],
) -> Result<Vec<Field>> {
    let mut types = FieldTypes::default();
    chunks.flat_map(|chunk| &chunk.kept).for_each(|(_, own)| types.merge(own));
    let own = tables::records().columns;
    let field = |(at, name): (usize, &String)| match types.get(at) {
        _ if own.iter().any(|column| column.name == *name) || names[..at].contains(name) => {
            Err(Error::Usage(format!(
                "--keep-fields {name:?}: the table `records` has that column already"
            )))
        }
        None => Err(Error::Usage(format!("no record has a field {name:?} for --keep-fields"))),
        Some(DataType::Null) => Ok(Field::new(name, DataType::Utf8, true)),
        Some(kind) => Ok(Field::new(name, kind.clone(), true)),
    };
    names.iter().enumerate().map(field).collect()
}

pub fn write_records(
    runner: &Runner,
    sources: &[RecordSource],
    fields: &[Field],
) -> TaskResult<(Vec<Task<RecordCounts>>, Option<SharedIds>)> {
    let columns: Vec<_> =
        fields.iter().map(|field| (field.name(), field.data_type().to_string())).collect();
    let inputs = |&RecordSource { chunk, are_ids_unique }: &RecordSource| {
        (chunk.content, chunk.kept_content(), &columns, are_ids_unique)
    };
    let tasks = runner.tasks(RECORDS, sources, inputs, |source, out| write(source, fields, out))?;
    let repeats = find_repeats(runner, &tasks)?;
    let Some(&(key, [first, second])) = repeats.examples.first() else { return Ok((tasks, None)) };
    let (mut id, mut places) = (String::new(), Vec::new());
    for at in [first].into_iter().chain((second != first).then_some(second)) {
        for record in sources[at].chunk.read()?.records() {
            if let Record::Text(record) = record
                && record.is_first_part()
                && record.key() == key
            {
                id = record.name.unwrap_or_default().into();
                places.push(format!("{}:{}", record.source, record.line));
            }
        }
    }
    let example = format!("{id:?} is at {}", places[..places.len().min(2)].join(" and "));
    Ok((tasks, Some(SharedIds { count: repeats.count, example })))
}

fn write(source: &RecordSource, fields: &[Field], out: &Path) -> Result<RecordCounts> {
    use Cell::{Int, Text};
    let (chunk, kept) = (source.chunk.read()?, source.chunk.read_kept()?.rows());
    let mut table = TableWriter::with_columns(out, &tables::records(), fields)?;
    let (mut ids, mut batch) = (Vec::new(), Vec::new());
    for (number, record) in chunk.numbered_records() {
        let (id, file, line, name, text) = match &record {
            Record::Text(one) if !one.is_first_part() => continue,
            Record::Text(one) => {
                ids.extend((one.is_id && source.are_ids_unique).then(|| one.key()));
                (one.id(), one.source, one.line, one.name, one.text)
            }
            Record::Annotated(one) => {
                (one.record_id, &*one.source, one.line, one.record.as_deref(), &*one.text)
            }
            Record::Rejected(_) => continue,
        };
        let name = name.map_or(Cell::Null, Text);
        table.push([Int(id), Text(file), Int(line as i64), name, Text(text)])?;
        batch.push(kept.get(number).map_or(&[][..], Vec::as_slice));
        if batch.len() == BATCH_ROWS {
            table.flush_with(kept_columns(fields, &std::mem::take(&mut batch))?)?;
        }
    }
    table.flush_with(kept_columns(fields, &batch)?)?;
    table.finish()?;
    Ok(RecordCounts { ids: write_ids(out, ids)? })
}
