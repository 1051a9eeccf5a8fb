//! The SQL functions `ngram_count(text)` and `neighbours_of(word, pos)`, which look words up in the
//! n-gram index and the thesaurus of a session's main folder.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, Field, Schema};
use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{DFSchema, plan_err};
use datafusion::datasource::ViewTable;
use datafusion::error::Result as SqlResult;
use datafusion::logical_expr::{
    ColumnarValue, EmptyRelation, LogicalPlan, LogicalPlanBuilder, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Values, Volatility, lit,
};
use datafusion::prelude::SessionContext;

use super::error::to_datafusion_error;
use super::indexes::Indexes;
use crate::error::{Error, Result};
use crate::text::{Pos, lookup_form};

const NGRAM_COUNT: &str = "ngram_count";
const NEIGHBOURS_OF: &str = "neighbours_of";
pub const FUNCTION_NAMES: [&str; 2] = [NGRAM_COUNT, NEIGHBOURS_OF];

pub(super) fn register(context: &SessionContext, indexes: &Arc<Indexes>) {
    for name in FUNCTION_NAMES {
        context.register_udf(IndexFunction::udf(name, indexes.clone()));
    }
    context.register_udtf(NEIGHBOURS_OF, Arc::new(NeighbourTableFunction(indexes.clone())));
}

/// Either function as a scalar function, which gives one value for each row.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct IndexFunction {
    is_ngram_count: bool,
    pub indexes: Arc<Indexes>,
    signature: Signature,
}

impl IndexFunction {
    pub fn udf(name: &str, indexes: Arc<Indexes>) -> ScalarUDF {
        let is_ngram_count = name == NGRAM_COUNT;
        let signature = Signature::exact(
            vec![DataType::Utf8; if is_ngram_count { 1 } else { 2 }],
            Volatility::Stable,
        );
        Self { is_ngram_count, indexes, signature }.into()
    }

    /// The count of each n-gram, or null if the index holds no n-grams of its length.
    fn ngram_counts(&self, texts: &ArrayRef) -> Result<ArrayRef> {
        let index = self.indexes.ngrams()?;
        let count =
            |text: Option<&str>| Some(index.count_of(text?).ok()?.try_into().unwrap_or(i64::MAX));
        Ok(Arc::new(texts.as_string::<i32>().iter().map(count).collect::<Int64Array>()))
    }

    fn neighbour_lists(&self, words: &ArrayRef, tags: &ArrayRef) -> Result<ArrayRef> {
        let mut lists = ListBuilder::new(StringBuilder::new());
        for (word, pos) in words.as_string::<i32>().iter().zip(tags.as_string::<i32>()) {
            let found = word
                .zip(pos)
                .map(|(word, pos)| neighbours(&self.indexes, word, pos))
                .transpose()?;
            lists.append_option(found.map(|found| found.into_iter().map(|(lemma, _)| Some(lemma))));
        }
        Ok(Arc::new(lists.finish()))
    }
}

impl ScalarUDFImpl for IndexFunction {
    fn name(&self) -> &str {
        if self.is_ngram_count { NGRAM_COUNT } else { NEIGHBOURS_OF }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> SqlResult<DataType> {
        Ok(if self.is_ngram_count {
            DataType::Int64
        } else {
            DataType::new_list(DataType::Utf8, true)
        })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> SqlResult<ColumnarValue> {
        let columns = call.args.iter().map(|value| value.to_array(call.number_rows));
        let result = match &columns.collect::<SqlResult<Vec<_>>>()?[..] {
            [texts] => self.ngram_counts(texts),
            [words, tags] => self.neighbour_lists(words, tags),
            _ => Err(Error::internal("a call does not fit its signature")),
        };
        result.map(ColumnarValue::Array).map_err(to_datafusion_error)
    }
}

fn neighbours<'a>(indexes: &'a Indexes, word: &str, pos: &str) -> Result<Vec<(&'a str, f32)>> {
    Ok(indexes.thesaurus()?.similar(&lookup_form(word), Pos::parse(pos)?).collect())
}

/// `neighbours_of` as a table function, after FROM. Its rows become literals in the plan, and so
/// need no codec on a cluster.
#[derive(Debug)]
struct NeighbourTableFunction(Arc<Indexes>);

impl TableFunctionImpl for NeighbourTableFunction {
    fn call_with_args(&self, call: TableFunctionArgs) -> SqlResult<Arc<dyn TableProvider>> {
        let texts: Vec<_> =
            call.exprs().iter().map(|value| value.as_literal()?.try_as_str()?).collect();
        let [Some(word), Some(pos)] = texts[..] else {
            return plan_err!(
                "after FROM, write neighbours_of('big', 'a'); for a column of words, put it after SELECT"
            );
        };
        let found = neighbours(&self.0, word, pos).map_err(to_datafusion_error)?;
        let values: Vec<_> = (1i32..)
            .zip(found)
            .map(|(rank, (lemma, score))| vec![lit(lemma), lit(score), lit(rank)])
            .collect();
        let columns = [
            ("neighbour", DataType::Utf8),
            ("score", DataType::Float32),
            ("rank", DataType::Int32),
        ];
        // A plan that has been through a codec names the columns of its literal rows `column1` and
        // so on. So they get those names here, and an alias each.
        let fields = (1..)
            .zip(&columns)
            .map(|(at, (_, kind))| Field::new(format!("column{at}"), kind.clone(), true));
        let schema = Arc::new(DFSchema::try_from(Schema::new(fields.collect::<Vec<_>>()))?);
        let named = schema
            .columns()
            .into_iter()
            .zip(columns)
            .map(|(column, (name, _))| datafusion::prelude::Expr::from(column).alias(name));
        let named: Vec<_> = named.collect();
        let rows = match values.is_empty() {
            true => LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema }),
            false => LogicalPlan::Values(Values { schema, values }),
        };
        Ok(Arc::new(ViewTable::new(LogicalPlanBuilder::from(rows).project(named)?.build()?, None)))
    }
}
