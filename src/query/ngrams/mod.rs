//! The n-gram index as a table. Filters on the first words become a walk down the trie.

mod filters;

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, Int32Array, Int64Array, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result as SqlResult;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;

pub use filters::Selection;

use super::external;
use super::generated::{GeneratedExec, Generator};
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

    /// DataFusion applies every filter again, so a selection need only leave nothing out.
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
        let selection = Selection::of(filters);
        let parts = if selection.branches.is_some() {
            1
        } else {
            self.0.ngram_shards().map_err(external)?
        };
        let columns = projection.cloned().unwrap_or_else(|| (0..fields().len()).collect());
        GeneratedExec::of_parts(
            Arc::new(NgramScan { indexes: self.0.clone(), selection, columns }),
            0..parts,
        )
    }
}

/// A part is a shard, or all of the selection's branches.
#[derive(Debug)]
pub struct NgramScan {
    pub indexes: Arc<Indexes>,
    pub selection: Selection,
    pub columns: Vec<usize>,
}

type Row = ([WordId; MAX_ORDER], usize, u64);

/// Why a walk of the trie ended before its last n-gram.
enum ScanEnd {
    /// The query wants no more, as after a LIMIT.
    EnoughRows,
    Failed(Error),
}

impl Generator for NgramScan {
    fn schema(&self) -> SchemaRef {
        let fields = fields();
        Arc::new(Schema::new(self.columns.iter().map(|&at| fields[at].clone()).collect::<Vec<_>>()))
    }

    fn generate(&self, part: usize, emit: &dyn Fn(RecordBatch) -> bool) -> SqlResult<()> {
        let (index, mut rows) = (self.indexes.ngrams().map_err(external)?, Vec::new());
        let flush = |rows: &mut Vec<Row>| {
            let batch =
                self.batch(&std::mem::take(rows), index.vocabulary()).map_err(ScanEnd::Failed)?;
            if emit(batch) { Ok(()) } else { Err(ScanEnd::EnoughRows) }
        };
        let walked = self.walk(index, part, &mut |words, count| {
            rows.push((
                std::array::from_fn(|at| words.get(at).copied().unwrap_or(0)),
                words.len(),
                count,
            ));
            if rows.len() < BATCH_ROWS { Ok(()) } else { flush(&mut rows) }
        });
        match walked.and_then(|()| flush(&mut rows)) {
            Ok(()) | Err(ScanEnd::EnoughRows) => Ok(()),
            Err(ScanEnd::Failed(error)) => Err(external(error)),
        }
    }
}

impl NgramScan {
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

    fn batch(&self, rows: &[Row], vocabulary: &Vocabulary) -> Result<RecordBatch> {
        let column = |&column: &usize| -> ArrayRef {
            let mut texts = StringBuilder::new();
            match column {
                0 => rows.iter().for_each(|(words, n, _)| {
                    texts.append_value(
                        words[..*n]
                            .iter()
                            .map(|&word| vocabulary.word(word))
                            .collect::<Vec<_>>()
                            .join(" "),
                    )
                }),
                1 => {
                    return Arc::new(Int32Array::from_iter_values(
                        rows.iter().map(|row| row.1 as i32),
                    ));
                }
                2 => {
                    return Arc::new(Int64Array::from_iter_values(
                        rows.iter().map(|row| row.2.try_into().unwrap_or(i64::MAX)),
                    ));
                }
                _ => texts.extend(rows.iter().map(|(words, n, _)| {
                    words[..*n].get(column - 3).map(|&word| vocabulary.word(word))
                })),
            }
            Arc::new(texts.finish())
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
