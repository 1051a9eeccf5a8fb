//! Reads the Turk Bootstrap Word Sense Inventory, in the tab-separated form of `context-eval`.

use std::path::Path;

use serde::Deserialize;

use super::{Context, Item};
use crate::corpus::read_to_string;
use crate::error::{Error, Result};
use crate::text::Pos;

#[derive(Deserialize)]
struct Row {
    context_id: String,
    target: String,
    target_pos: String,
    /// `start,end` in bytes.
    target_position: String,
    /// `word:votes, word:votes`, for the sense rather than the sentence.
    golden_related: String,
    context: String,
}

pub fn read(path: &Path) -> Result<Vec<Item>> {
    let text = read_to_string(path)?;
    let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(text.as_bytes());
    let line_of = |position: Option<&csv::Position>| position.map_or(1, csv::Position::line);
    let fault = |cause: csv::Error| {
        Error::input(path, line_of(cause.position()), format!("not in the format of TWSI: {cause}"))
    };
    let header = reader.headers().map_err(fault)?.clone();
    let items = reader.records().map(|record| {
        let record = record.map_err(fault)?;
        let item = item(record.deserialize(Some(&header)).map_err(fault)?);
        item.map_err(|reason| Error::input(path, line_of(record.position()), reason))
    });
    items.collect()
}

fn item(row: Row) -> Result<Item, String> {
    let text = &row.context;
    let parts = row.target_position.split_once(',').and_then(|(start, end)| {
        let (start, end) = (start.trim().parse().ok()?, end.trim().parse().ok()?);
        Some([text.get(..start)?, text.get(start..end)?, text.get(end..)?])
    });
    let [before, target, after] = parts
        .filter(|parts| !parts[1].trim().is_empty())
        .ok_or_else(|| format!("{:?} is not a span of the context", row.target_position))?;
    let tokens = before.split_whitespace().chain([target.trim()]).chain(after.split_whitespace());
    // Quotes were escaped before the file was quoted, and the offsets count the backslashes.
    let tokens = tokens.map(|token| token.replace("\\\"", "\""));
    let context = Context::Tokens(tokens.collect(), before.split_whitespace().count());
    let mut gold = Vec::new();
    // A substitute may itself hold a comma, so an entry ends only at a count.
    let mut open = String::new();
    for part in row.golden_related.split(", ").filter(|part| !part.trim().is_empty()) {
        open += part;
        match open
            .rsplit_once(':')
            .and_then(|(word, votes)| Some((word.to_owned(), votes.trim().parse().ok()?)))
        {
            Some(entry) => {
                gold.push(entry);
                open.clear();
            }
            None => open += ", ",
        }
    }
    if !open.is_empty() {
        return Err(format!("{open:?} does not end in a count"));
    }
    let pos = Pos::from_name(&row.target_pos)
        .ok_or_else(|| format!("unknown part of speech {:?}", row.target_pos))?;
    // One context can serve several targets.
    Ok(Item::new(format!("{}-{}", row.context_id, before.len()), &row.target, pos, context, gold))
}
