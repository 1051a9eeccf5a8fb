//! Finds the sentences of one file of targets after another.
//!
//! Both tables are in the order of the corpus, so the search goes on from the file where the last one
//! ended, and seldom needs more than that file and the next. Any other order is only slower.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use rustc_hash::FxHashSet;

use super::columns::{ColumnReader, ids};
use crate::error::{Error, Result};

pub struct SentenceFinder<'a> {
    reader: &'a ColumnReader,
    files: &'a [PathBuf],
    /// The file where the last search ended, and its rows if they were read.
    at: usize,
    rows: Option<RecordBatch>,
}

impl<'a> SentenceFinder<'a> {
    pub fn new(reader: &'a ColumnReader, files: &'a [PathBuf]) -> Self {
        Self { reader, files, at: 0, rows: None }
    }

    /// The sentences whose ids are `wanted`.
    pub fn find(&mut self, mut wanted: FxHashSet<i64>) -> Result<RecordBatch> {
        let mut found = Vec::new();
        for _ in self.files {
            let file = &self.files[self.at];
            if self.rows.is_none() {
                let only_ids = self.reader.of_ids().whole(file)?;
                if ids(&only_ids, 0).iter().any(|id| wanted.contains(id)) {
                    self.rows = Some(self.reader.whole(file)?);
                }
            }
            if let Some(rows) = &self.rows {
                let is_wanted = Vec::from_iter(ids(rows, 0).iter().map(|id| wanted.remove(id)));
                let own = filter_record_batch(rows, &is_wanted.into()).map_err(Error::internal)?;
                found.push(compacted(&own)?);
            }
            if wanted.is_empty() {
                break;
            }
            (self.at, self.rows) = ((self.at + 1) % self.files.len(), None);
        }
        concat_batches(&self.reader.schema, &found).map_err(Error::internal)
    }
}

/// Copies the strings, so that a few rows do not keep the text of a whole file in memory.
fn compacted(batch: &RecordBatch) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(|column| match column.as_string_view_opt() {
        Some(strings) => Arc::new(strings.gc()) as ArrayRef,
        None => column.clone(),
    });
    RecordBatch::try_new(batch.schema(), columns.collect()).map_err(Error::internal)
}
