//! Joins `targets`, `substitutes` and `sentences` file by file, in memory that does not grow with
//! the corpus. One task wrote the n-th file of both `targets` and `substitutes`, so those two have
//! the same targets.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions, UInt32Array};
use arrow_schema::{Field, Schema, SchemaRef};
use arrow_select::take::take;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::error::Result as SqlResult;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use rustc_hash::FxHashMap;

use super::JOINED;
use super::columns::{ColumnReader, ids};
use super::sentences::SentenceFinder;
use crate::error::{Error, Result};
use crate::query::error::to_datafusion_error;
use crate::query::generated::{GeneratedExec, RowGenerator};

/// The columns of [`JOINED`] that each table is joined by.
const KEYS: [&[usize]; 3] = [&[0, 1], &[0], &[1]];
/// Most queries keep one rank in ten, and then get batches of the usual size.
const BATCH_ROWS: usize = 1 << 16;

#[derive(Debug)]
pub struct JoinedTables {
    schema: SchemaRef,
    files: Arc<[Vec<PathBuf>; 3]>,
}

impl JoinedTables {
    /// Takes the schema and the files of each of [`super::TABLES`].
    pub fn new(schemas: &[SchemaRef], files: [Vec<PathBuf>; 3]) -> SqlResult<Self> {
        let fields = JOINED.iter().map(|&(name, table, stored)| {
            Ok(schemas[table].field_with_name(stored)?.clone().with_name(name))
        });
        let schema = Schema::new(fields.collect::<SqlResult<Vec<Field>>>()?);
        Ok(Self { schema: Arc::new(schema), files: Arc::new(files) })
    }

    /// Reads of `table` its keys, the columns in `projection`, and those that its filters name.
    fn reader(
        &self,
        table: usize,
        projection: &[usize],
        filters: &[Expr],
        session: &dyn Session,
    ) -> SqlResult<ColumnReader> {
        let filter =
            conjunction(filters.iter().filter(|one| table_of(one) == Some(table)).cloned());
        let filtered: Vec<_> = filter.iter().flat_map(Expr::column_refs).collect();
        let others = (0..JOINED.len()).filter(|at| {
            let (name, own, _) = JOINED[*at];
            let is_needed = projection.contains(at) || filtered.iter().any(|one| one.name == name);
            own == table && is_needed && !KEYS[table].contains(at)
        });
        let columns = Vec::from_iter(KEYS[table].iter().copied().chain(others));
        let schema = Arc::new(self.schema.project(&columns)?);
        let named = DFSchema::try_from(schema.clone())?;
        Ok(ColumnReader {
            schema,
            stored: columns.iter().map(|&at| JOINED[at].2).collect(),
            filter: filter.map(|all| session.create_physical_expr(all, &named)).transpose()?,
        })
    }
}

/// The table that has all the columns of `filter`, if one does.
fn table_of(filter: &Expr) -> Option<usize> {
    let columns = filter.column_refs();
    let named = JOINED.iter().filter(|(name, ..)| columns.iter().any(|one| one.name == *name));
    let tables = Vec::from_iter(named.map(|&(_, table, _)| table));
    tables.first().copied().filter(|first| tables.iter().all(|table| table == first))
}

#[async_trait]
impl TableProvider for JoinedTables {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> SqlResult<Vec<TableProviderFilterPushDown>> {
        use TableProviderFilterPushDown::{Exact, Unsupported};
        Ok(filters.iter().map(|one| table_of(one).map_or(Unsupported, |_| Exact)).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> SqlResult<Arc<dyn ExecutionPlan>> {
        let projection = projection.cloned().unwrap_or_else(|| (0..JOINED.len()).collect());
        let reader = |table| self.reader(table, &projection, filters, session);
        let parts = session.config().target_partitions().min(self.files[0].len()).max(1);
        let scan = JoinScan {
            schema: Arc::new(self.schema.project(&projection)?),
            readers: [reader(0)?, reader(1)?, reader(2)?],
            files: self.files.clone(),
            projection,
            parts,
        };
        GeneratedExec::from_part_numbers(Arc::new(scan), 0..parts)
    }
}

struct JoinScan {
    schema: SchemaRef,
    /// The place in [`JOINED`] of each column of `schema`.
    projection: Vec<usize>,
    readers: [ColumnReader; 3],
    files: Arc<[Vec<PathBuf>; 3]>,
    /// Each part is a range of the files of `targets`.
    parts: usize,
}

impl fmt::Debug for JoinScan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "targets, substitutes and sentences, joined file by file")
    }
}

impl JoinScan {
    /// Emits the rows of one task's files. Returns false when the query wants no more.
    fn join_task(
        &self,
        task: usize,
        finder: &mut SentenceFinder,
        emit: &dyn Fn(RecordBatch) -> bool,
    ) -> Result<bool> {
        let [of_targets, of_substitutes, of_sentences] = &self.readers;
        let targets = of_targets.whole(&self.files[0][task])?;
        let (target_ids, sentence_ids) = (ids(&targets, 0), ids(&targets, 1));
        let passing = of_targets.passing(&targets)?;
        if passing.is_empty() {
            return Ok(true);
        }
        let needs_sentences = of_sentences.stored.len() > 1;
        let sentences = match needs_sentences {
            true => finder.find(passing.iter().map(|&row| sentence_ids[row]).collect())?,
            false => RecordBatch::new_empty(of_sentences.schema.clone()),
        };
        let by_id = of_sentences.passing(&sentences)?.into_iter();
        let by_id: FxHashMap<_, _> = by_id.map(|row| (ids(&sentences, 0)[row], row)).collect();
        let rows_of_target = passing.into_iter().filter_map(|row| {
            let sentence = if needs_sentences { *by_id.get(&sentence_ids[row])? } else { 0 };
            Some((target_ids[row], (row, sentence)))
        });
        let rows_of_target: FxHashMap<_, _> = rows_of_target.collect();

        for substitutes in of_substitutes.batches(&self.files[1][task], BATCH_ROWS)? {
            let substitutes = substitutes?;
            let (own_ids, mut rows) = (ids(&substitutes, 0), <[Vec<u32>; 3]>::default());
            for row in of_substitutes.passing(&substitutes)? {
                if let Some(&(target, sentence)) = rows_of_target.get(&own_ids[row]) {
                    for (rows, row) in rows.iter_mut().zip([target, row, sentence]) {
                        rows.push(row as u32);
                    }
                }
            }
            let joined = self.gather([&targets, &substitutes, &sentences], rows)?;
            if joined.num_rows() > 0 && !emit(joined) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The query's columns, from the given `rows` of each table.
    fn gather(&self, tables: [&RecordBatch; 3], rows: [Vec<u32>; 3]) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows[0].len()));
        let rows = rows.map(UInt32Array::from);
        let columns = self.projection.iter().map(|&at| {
            let (name, table, _) = JOINED[at];
            take(&tables[table][name], &rows[table], None)
        });
        let columns = columns.collect::<std::result::Result<_, _>>().map_err(Error::internal)?;
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)
            .map_err(Error::internal)
    }
}

impl RowGenerator for JoinScan {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn generate(&self, part: usize, emit: &dyn Fn(RecordBatch) -> bool) -> SqlResult<()> {
        let mut finder = SentenceFinder::new(&self.readers[2], &self.files[2]);
        let start_of = |part: usize| part * self.files[0].len() / self.parts;
        for task in start_of(part)..start_of(part + 1) {
            if !self.join_task(task, &mut finder, emit).map_err(to_datafusion_error)? {
                break;
            }
        }
        Ok(())
    }
}
