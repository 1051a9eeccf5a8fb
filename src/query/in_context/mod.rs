//! The view `in_context`: each substitute beside its target and its sentence.
//!
//! A general join of the three tables would hold or sort them whole. For a local folder, `scan` joins
//! them file by file instead. A cluster and S3 get the general join.

mod columns;
mod scan;
mod sentences;

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::error::Result as SqlResult;
use datafusion::prelude::{DataFrame, SessionContext, ident};

pub use scan::JoinedTables;

/// The joined tables. Everything that is listed by table in this module has this order.
pub const TABLES: [&str; 3] = ["targets", "substitutes", "sentences"];

/// For each column of the join: its name, its table in [`TABLES`], and its name there.
const JOINED: [(&str, usize, &str); 21] = [
    ("target_id", 0, "target_id"),
    ("sentence_id", 0, "sentence_id"),
    ("source", 2, "source"),
    ("word", 0, "form"),
    ("lemma", 0, "lemma"),
    ("pos", 0, "pos"),
    ("rank", 1, "rank"),
    ("substitute", 1, "form"),
    ("score", 1, "score"),
    ("probability", 1, "probability"),
    ("text", 2, "text"),
    ("char_start", 0, "char_start"),
    ("char_end", 0, "char_end"),
    ("article", 1, "article"),
    ("target_key", 0, "target_key"),
    ("record_id", 0, "record_id"),
    ("record", 2, "record"),
    ("record_char_start", 0, "record_char_start"),
    ("record_char_end", 0, "record_char_end"),
    ("record_byte_start", 0, "record_byte_start"),
    ("record_byte_end", 0, "record_byte_end"),
];

/// The sentence with the substitute in place. A change of article replaces the "a" or "an" before it.
const REWRITTEN: &str = r"CASE
    WHEN article IS NULL THEN left(text, char_start)
    ELSE regexp_replace(left(text, char_start), '(?i)\ban?(\W*)$', article || '${1}')
END || substitute || substr(text, char_end + 1)";

/// The join as a query over the tables in `schema`.
pub async fn general_join(context: &SessionContext, schema: &str) -> SqlResult<DataFrame> {
    let columns = JOINED.map(|(name, table, stored)| format!("t{table}.{stored} AS {name}"));
    let query = format!(
        "SELECT {} FROM {schema}.targets t0 JOIN {schema}.sentences t2 USING (sentence_id) \
        JOIN {schema}.substitutes t1 USING (target_id)",
        columns.join(", ")
    );
    context.sql(&query).await
}

/// The view over either kind of join. `rewritten` stands in place of the columns that only it needs.
pub fn view_over(joined: DataFrame) -> SqlResult<Arc<dyn TableProvider>> {
    let rewritten = joined.parse_sql_expr(REWRITTEN)?.alias("rewritten");
    let columns = JOINED.iter().filter_map(|&(name, ..)| match name {
        "char_start" => Some(rewritten.clone()),
        "char_end" | "article" => None,
        _ => Some(ident(name)),
    });
    Ok(joined.select(Vec::from_iter(columns))?.into_view())
}
