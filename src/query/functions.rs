//! `ngram_count(text)` and `neighbours_of(word, pos)`, which look into the first folder's indexes.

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

use super::external;
use super::indexes::Indexes;
use crate::error::{Error, Result};
use crate::text::{Pos, lookup_form};

const NGRAM_COUNT: &str = "ngram_count";
const NEIGHBOURS_OF: &str = "neighbours_of";
pub const NAMES: [&str; 2] = [NGRAM_COUNT, NEIGHBOURS_OF];

pub(super) fn register(context: &SessionContext, indexes: &Arc<Indexes>) {
    NAMES
        .into_iter()
        .for_each(|name| context.register_udf(Lookup::function(name, indexes.clone())));
    context.register_udtf(NEIGHBOURS_OF, Arc::new(NeighbourRows(indexes.clone())));
}

/// Either function, as a value in a row.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    counts: bool,
    pub indexes: Arc<Indexes>,
    signature: Signature,
}

impl Lookup {
    pub fn function(name: &str, indexes: Arc<Indexes>) -> ScalarUDF {
        let counts = name == NGRAM_COUNT;
        let signature =
            Signature::exact(vec![DataType::Utf8; if counts { 1 } else { 2 }], Volatility::Stable);
        Self { counts, indexes, signature }.into()
    }

    /// Null for a text whose length the index does not hold.
    fn counts(&self, texts: &ArrayRef) -> Result<ArrayRef> {
        let index = self.indexes.ngrams()?;
        let count =
            |text: Option<&str>| Some(index.count_of(text?).ok()?.try_into().unwrap_or(i64::MAX));
        Ok(Arc::new(texts.as_string::<i32>().iter().map(count).collect::<Int64Array>()))
    }

    fn lists(&self, words: &ArrayRef, tags: &ArrayRef) -> Result<ArrayRef> {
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

impl ScalarUDFImpl for Lookup {
    fn name(&self) -> &str {
        if self.counts { NGRAM_COUNT } else { NEIGHBOURS_OF }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> SqlResult<DataType> {
        Ok(if self.counts { DataType::Int64 } else { DataType::new_list(DataType::Utf8, true) })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> SqlResult<ColumnarValue> {
        let columns = call.args.iter().map(|value| value.to_array(call.number_rows));
        let result = match &columns.collect::<SqlResult<Vec<_>>>()?[..] {
            [texts] => self.counts(texts),
            [words, tags] => self.lists(words, tags),
            _ => Err(Error::internal("a call does not fit its signature")),
        };
        result.map(ColumnarValue::Array).map_err(external)
    }
}

fn neighbours<'a>(indexes: &'a Indexes, word: &str, pos: &str) -> Result<Vec<(&'a str, f32)>> {
    Ok(indexes.thesaurus()?.similar(&lookup_form(word), Pos::parse(pos)?).collect())
}

/// `neighbours_of` after FROM. The rows become part of the plan, and so need no codec.
#[derive(Debug)]
struct NeighbourRows(Arc<Indexes>);

impl TableFunctionImpl for NeighbourRows {
    fn call_with_args(&self, call: TableFunctionArgs) -> SqlResult<Arc<dyn TableProvider>> {
        let texts: Vec<_> =
            call.exprs().iter().map(|value| value.as_literal()?.try_as_str()?).collect();
        let [Some(word), Some(pos)] = texts[..] else {
            return plan_err!(
                "after FROM, write neighbours_of('big', 'a'); for a column of words, put it after SELECT"
            );
        };
        let found = neighbours(&self.0, word, pos).map_err(external)?;
        let values: Vec<_> = (1i32..)
            .zip(found)
            .map(|(rank, (lemma, score))| vec![lit(lemma), lit(score), lit(rank)])
            .collect();
        let columns = [
            ("neighbour", DataType::Utf8),
            ("score", DataType::Float32),
            ("rank", DataType::Int32),
        ];
        // A plan that has been through a codec calls the columns of its values so.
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
