//! Writes synonyms as a file for Solr, Elasticsearch and OpenSearch, or as a Parquet table.

use std::path::Path;

use super::pair::SynonymPair;
use crate::error::{IoContext, Result};
use crate::store::tables::{self, Cell, TableWriter};

/// A mutual pair is `a, b`. Otherwise it is `a => a, b`, since `a => b` would no longer find `a`.
pub fn solr_file(pairs: &[SynonymPair]) -> String {
    let line = |pair: &SynonymPair| {
        let [term, synonym] = [&pair.term, &pair.synonym].map(|term| escaped(term));
        if pair.mutual {
            format!("{term}, {synonym}\n")
        } else {
            format!("{term} => {term}, {synonym}\n")
        }
    };
    pairs.iter().map(line).collect()
}

/// Lucene's parser takes any character after a backslash for text. A line break cannot be escaped.
fn escaped(term: &str) -> String {
    let escape = |c: char| match c {
        '\\' | ',' | '=' | '#' => format!("\\{c}"),
        _ if c.is_control() => " ".into(),
        _ => c.into(),
    };
    term.chars().map(escape).collect()
}

/// Replaces the Parquet file at `path`.
pub fn write_table(pairs: &[SynonymPair], path: &Path) -> Result<()> {
    use Cell::{Bool, Float, Int, Text};
    let parent = std::path::absolute(path).at(path)?.with_file_name("");
    let (draft, table) = (tempfile::tempdir_in(&parent).at(&parent)?, tables::synonyms());
    let mut rows = TableWriter::create(draft.path(), &table)?;
    for pair in pairs {
        let words = [
            Text(&pair.term),
            Text(&pair.synonym),
            Text(pair.pos),
            Bool(pair.mutual),
            Text(pair.evidence.name()),
        ];
        let counts = [pair.support, pair.occurrences].map(|count| Int(count as i64));
        let scores = [pair.forward, pair.backward, Some(pair.score)].map(Float);
        rows.push(words.into_iter().chain(counts).chain(scores))?;
    }
    rows.finish()?;
    std::fs::rename(draft.path().join(table.file_name()), path).at(path)
}
