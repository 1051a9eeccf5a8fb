//! The n-gram index as the SQL table `ngrams`, with the columns `ngram`, `n`, `count`, and `w1` to
//! `w5`.
//!
//! [`NgramTable`] turns a query's filters into a [`Selection`], and an [`NgramScan`] walks only the
//! selected branches of the trie. Without a filter on the first words, the scan reads every shard.

mod filters;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, Int64Array, RecordBatch, RecordBatchOptions, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result as SqlResult;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;

pub use filters::Selection;

use super::error::to_datafusion_error;
use super::generated::{GeneratedExec, RowGenerator};
use super::indexes::Indexes;
use crate::error::{Error, Result};
use crate::ngrams::{MAX_ORDER, NgramIndex};
use crate::store::index::{Vocabulary, WordId};

const BATCH_ROWS: usize = 1 << 13;

fn fields() -> Vec<Field> {
    let whole = [("ngram", DataType::Utf8), ("n", DataType::Int32), ("count", DataType::Int64)];
    let words = (1..=MAX_ORDER).map(|at| Field::new(format!("w{at}"), DataType::Utf8, true));
    whole.into_iter().map(|(name, kind)| Field::new(name, kind, false)).chain(words).collect()
}

#[derive(Debug)]
pub struct NgramTable(pub Arc<Indexes>);

#[async_trait]
impl TableProvider for NgramTable {
    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(fields()))
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// DataFusion applies every filter again, so a selection may hold more rows than the query
    /// wants, but never fewer.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> SqlResult<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> SqlResult<Arc<dyn ExecutionPlan>> {
        let selection = Selection::from_filters(filters);
        let parts = if selection.branches.is_some() {
            1
        } else {
            self.0.ngram_shards().map_err(to_datafusion_error)?
        };
        let columns = projection.cloned().unwrap_or_else(|| (0..fields().len()).collect());
        GeneratedExec::from_part_numbers(
            Arc::new(NgramScan { indexes: self.0.clone(), selection, columns }),
            0..parts,
        )
    }
}

/// A scan of the table. If the selection has branches, one part covers them all; otherwise each
/// shard of the index is a part.
#[derive(Debug)]
pub struct NgramScan {
    pub indexes: Arc<Indexes>,
    pub selection: Selection,
    /// The projection, as positions in the table's schema.
    pub columns: Vec<usize>,
}

struct ScannedNgram {
    /// The word ids, padded with zeros.
    ids: [WordId; MAX_ORDER],
    order: usize,
    count: u64,
}

impl ScannedNgram {
    fn words(&self) -> &[WordId] {
        &self.ids[..self.order]
    }
}

/// Why a walk of the trie ended before its last n-gram.
enum ScanEnd {
    /// The query wants no more rows, as after a LIMIT.
    EnoughRows,
    Failed(Error),
}

impl RowGenerator for NgramScan {
    fn schema(&self) -> SchemaRef {
        let fields = fields();
        Arc::new(Schema::new(self.columns.iter().map(|&at| fields[at].clone()).collect::<Vec<_>>()))
    }

    fn generate(&self, part: usize, emit: &dyn Fn(RecordBatch) -> bool) -> SqlResult<()> {
        let (index, mut rows) = (self.indexes.ngrams().map_err(to_datafusion_error)?, Vec::new());
        let flush = |rows: &mut Vec<ScannedNgram>| {
            let batch = self
                .record_batch(&std::mem::take(rows), index.vocabulary())
                .map_err(ScanEnd::Failed)?;
            if emit(batch) { Ok(()) } else { Err(ScanEnd::EnoughRows) }
        };
        let walked = self.walk(index, part, &mut |words, count| {
            let ids = std::array::from_fn(|at| words.get(at).copied().unwrap_or(0));
            rows.push(ScannedNgram { ids, order: words.len(), count });
            if rows.len() < BATCH_ROWS { Ok(()) } else { flush(&mut rows) }
        });
        match walked.and_then(|()| flush(&mut rows)) {
            Ok(()) | Err(ScanEnd::EnoughRows) => Ok(()),
            Err(ScanEnd::Failed(error)) => Err(to_datafusion_error(error)),
        }
    }
}

impl NgramScan {
    /// Calls `visit` with each selected n-gram of this part, and its count.
    fn walk(
        &self,
        index: &NgramIndex,
        shard: usize,
        visit: &mut impl FnMut(&[WordId], u64) -> Result<(), ScanEnd>,
    ) -> Result<(), ScanEnd> {
        let Selection { branches, longest, first_letters } = &self.selection;
        let Some(branches) = branches else {
            let words = (shard..index.vocabulary().id_limit())
                .step_by(self.indexes.ngram_shards().map_err(ScanEnd::Failed)?)
                .map(|word| word as WordId);
            let mut words =
                words.filter(|&word| index.vocabulary().word(word).starts_with(first_letters));
            return words.try_for_each(|word| index.for_each_from(&[word], *longest, visit));
        };
        for branch in branches {
            let Some(start) =
                branch.words.iter().map(|word| index.id(word)).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let mut visit = |words: &[WordId], count| {
                if words.len() < branch.shortest { Ok(()) } else { visit(words, count) }
            };
            index.for_each_from(&start, branch.longest, &mut visit)?;
        }
        Ok(())
    }

    fn record_batch(&self, rows: &[ScannedNgram], vocabulary: &Vocabulary) -> Result<RecordBatch> {
        let spell = |&word: &WordId| vocabulary.word(word);
        // The positions are those of `fields`: ngram, n, count, and then a column for each word.
        let column = |&position: &usize| -> ArrayRef {
            match position {
                0 => {
                    let text = |row: &ScannedNgram| {
                        row.words().iter().map(spell).collect::<Vec<_>>().join(" ")
                    };
                    Arc::new(StringArray::from_iter_values(rows.iter().map(text)))
                }
                1 => {
                    Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.order as i32)))
                }
                2 => {
                    let counts = rows.iter().map(|row| row.count.try_into().unwrap_or(i64::MAX));
                    Arc::new(Int64Array::from_iter_values(counts))
                }
                _ => {
                    let words = rows.iter().map(|row| row.words().get(position - 3).map(spell));
                    Arc::new(words.collect::<StringArray>())
                }
            }
        };
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        RecordBatch::try_new_with_options(
            self.schema(),
            self.columns.iter().map(column).collect(),
            &options,
        )
        .map_err(Error::internal)
    }
}
