//! Reads the Turk Bootstrap Word Sense Inventory (TWSI), in the tab-separated form that the
//! `context-eval` tool uses.

use std::path::Path;

use serde::Deserialize;

use super::item::{Item, ItemContext};
use crate::corpus::read_to_string;
use crate::error::{Error, Result};
use crate::text::Pos;

#[derive(Deserialize)]
struct TwsiRow {
    context_id: String,
    target: String,
    target_pos: String,
    /// The target's bytes in `context`, as `start,end`.
    target_position: String,
    /// The gold, as `word:votes, word:votes`. It belongs to the target's sense, not to this
    /// sentence.
    golden_related: String,
    context: String,
}

pub fn read(path: &Path) -> Result<Vec<Item>> {
    let text = read_to_string(path)?;
    let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(text.as_bytes());
    let line_of = |position: Option<&csv::Position>| position.map_or(1, csv::Position::line);
    let format_error = |cause: csv::Error| {
        Error::input(path, line_of(cause.position()), format!("not in the format of TWSI: {cause}"))
    };
    let header = reader.headers().map_err(format_error)?.clone();
    let items = reader.records().map(|record| {
        let record = record.map_err(format_error)?;
        let item = parse_item(record.deserialize(Some(&header)).map_err(format_error)?);
        item.map_err(|reason| Error::input(path, line_of(record.position()), reason))
    });
    items.collect()
}

fn parse_item(row: TwsiRow) -> Result<Item, String> {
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
    let context = ItemContext::Tokens(tokens.collect(), before.split_whitespace().count());
    let mut gold = Vec::new();
    // A substitute may itself hold a comma, so an entry ends only at a count.
    let mut unfinished = String::new();
    for part in row.golden_related.split(", ").filter(|part| !part.trim().is_empty()) {
        unfinished += part;
        match unfinished
            .rsplit_once(':')
            .and_then(|(word, votes)| Some((word.to_owned(), votes.trim().parse().ok()?)))
        {
            Some(entry) => {
                gold.push(entry);
                unfinished.clear();
            }
            None => unfinished += ", ",
        }
    }
    if !unfinished.is_empty() {
        return Err(format!("{unfinished:?} does not end in a count"));
    }
    let pos = Pos::from_name(&row.target_pos)
        .ok_or_else(|| format!("unknown part of speech {:?}", row.target_pos))?;
    // One context can serve several targets, so the id includes the target's offset.
    Ok(Item::new(format!("{}-{}", row.context_id, before.len()), &row.target, pos, context, gold))
}
