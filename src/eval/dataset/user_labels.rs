//! Reads a user's own labels, from JSON Lines or Parquet. `docs/evaluating.md` gives the fields.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use indexmap::IndexMap;
use parquet::file::serialized_reader::SerializedFileReader;
use parquet::record::Field;
use serde::Deserialize;
use serde_json::{Value, json};

use super::item::{Item, ItemContext};
use crate::annotate::AnnotatorWorker;
use crate::candidates::Target;
use crate::corpus::for_each_line;
use crate::engine::MarkedSpan;
use crate::error::{Error, IoContext, ParseContext, Result};
use crate::lexicon::Lexicon;
use crate::text::lookup_form;

#[derive(Deserialize)]
struct LabelRecord {
    id: Option<Value>,
    #[serde(flatten)]
    marked: MarkedSpan,
    substitutes: Vec<String>,
    votes: Option<Vec<u32>>,
}

/// Checks records and collects them as items, for both file formats.
struct LabelReader<'a, 'w> {
    lexicon: &'a Lexicon,
    worker: &'a mut AnnotatorWorker<'w>,
    items: Vec<Item>,
    ids: BTreeSet<String>,
}

impl LabelReader<'_, '_> {
    fn add(&mut self, record: Value) -> Result<(), String> {
        let LabelRecord { id, marked, substitutes, votes } =
            serde_json::from_value(record).map_err(|cause| cause.to_string())?;
        let id = match id {
            Some(Value::String(id)) => id,
            other => other.unwrap_or((self.items.len() + 1).into()).to_string(),
        };
        if id.is_empty() || id.contains(char::is_whitespace) || !self.ids.insert(id.clone()) {
            return Err(format!("the id {id:?} is repeated, is empty, or holds a space"));
        }
        let votes = votes.unwrap_or_else(|| vec![1; substitutes.len()]);
        if votes.len() != substitutes.len() {
            return Err(format!("{} substitutes, but {} votes", substitutes.len(), votes.len()));
        }
        let (sentence, index) = marked.annotate(self.worker)?;
        let Target { lemma, pos, .. } = marked.target(&sentence, index, self.lexicon)?;
        // Guesses are compared in their lookup form, so the gold is put in that form too. A word
        // that is listed twice gets the sum of its votes.
        let mut merged: IndexMap<String, u32> = IndexMap::new();
        for (word, votes) in substitutes.iter().zip(votes).filter(|&(_, votes)| votes > 0) {
            let sum = merged.entry(normalize(word)).or_default();
            *sum = sum.saturating_add(votes);
        }
        let mut gold: Vec<_> = merged.into_iter().filter(|(word, _)| !word.is_empty()).collect();
        // SemEval's scores take the first entry for the mode.
        gold.sort_by_key(|&(_, votes)| std::cmp::Reverse(votes));
        let item = Item::new(
            id,
            &lemma,
            pos,
            ItemContext::Text(marked.text.clone(), marked.span()?),
            gold,
        );
        self.items.push(Item {
            pool: marked.candidates.iter().flatten().map(|word| normalize(word)).collect(),
            ..item
        });
        Ok(())
    }
}

pub fn read_lines(
    path: &Path,
    lexicon: &Lexicon,
    worker: &mut AnnotatorWorker,
) -> Result<Vec<Item>> {
    let mut reader = LabelReader { lexicon, worker, items: Vec::new(), ids: BTreeSet::new() };
    for_each_line(path, |line| {
        reader.add(serde_json::from_str(line).map_err(|cause| cause.to_string())?)
    })?;
    Ok(reader.items)
}

pub fn read_parquet(
    path: &Path,
    lexicon: &Lexicon,
    worker: &mut AnnotatorWorker,
) -> Result<Vec<Item>> {
    let mut reader = LabelReader { lexicon, worker, items: Vec::new(), ids: BTreeSet::new() };
    for (number, row) in
        (1..).zip(SerializedFileReader::new(File::open(path).at(path)?).or_invalid(path)?)
    {
        let row = row.or_invalid(path)?;
        let fields = row.get_column_iter().map(|(name, field)| (name.clone(), to_json(field)));
        let added = reader.add(Value::Object(fields.collect()));
        added.map_err(|reason| Error::invalid(path, format!("row {number}: {reason}")))?;
    }
    Ok(reader.items)
}

fn normalize(word: &str) -> String {
    lookup_form(word.trim()).into()
}

/// Converts a Parquet value to JSON. An unsupported type becomes an empty object, which is an error
/// only if a [`LabelRecord`] reads that field.
fn to_json(field: &Field) -> Value {
    use Field::{Byte, Int, Long, Short, UByte, UInt, ULong, UShort};
    match field {
        Field::Null => Value::Null,
        Field::Str(text) => json!(text),
        Field::Double(number) => json!(number),
        Byte(_) | Short(_) | Int(_) | Long(_) | UByte(_) | UShort(_) | UInt(_) | ULong(_) => {
            field.to_string().parse().unwrap_or_default()
        }
        Field::ListInternal(list) => list.elements().iter().map(to_json).collect(),
        _ => json!({}),
    }
}
