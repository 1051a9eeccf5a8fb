//! Reads the JSON of SWORDS (Lee et al., 2021).

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Context, Item};
use crate::corpus::read_to_string;
use crate::error::{Error, ParseContext, Result};
use crate::lang::en::Inflection;
use crate::lexicon::Lexicon;
use crate::text::{Pos, bytes_of, lookup_form};

#[derive(Deserialize)]
struct File {
    contexts: IndexMap<String, Passage>,
    targets: IndexMap<String, Target>,
    substitutes: IndexMap<String, Substitute>,
    substitute_labels: IndexMap<String, Vec<Label>>,
}

#[derive(Deserialize)]
struct Passage {
    context: String,
}

#[derive(Deserialize)]
struct Target {
    context_id: String,
    target: String,
    /// In characters.
    offset: u32,
    pos: String,
}

#[derive(Deserialize)]
struct Substitute {
    target_id: String,
    substitute: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Label {
    #[serde(alias = "TRUE_IMPLICIT")]
    True,
    #[serde(alias = "FALSE_IMPLICIT")]
    False,
    Unsure,
}

pub fn read(path: &Path, lexicon: &Lexicon) -> Result<Vec<Item>> {
    let file: File = serde_json::from_str(&read_to_string(path)?)
        .map_err(|cause| {
            format!("not in the format of SWORDS: {cause}; your own labels go in a .jsonl file")
        })
        .or_invalid(path)?;
    let fault = |id: &str, reason: &str| Error::invalid(path, format!("{id} {reason}"));
    let mut items = IndexMap::new();
    for (id, Target { context_id, target, offset, pos }) in &file.targets {
        let text =
            &file.contexts.get(context_id).ok_or_else(|| fault(id, "has no context"))?.context;
        let span = bytes_of(text, *offset as usize..*offset as usize + target.chars().count())
            .filter(|span| text[span.clone()] == *target)
            .ok_or_else(|| fault(id, "is not at its offset"))?;
        let pos = Pos::from_name(pos)
            .ok_or_else(|| fault(id, "is no noun, verb, adjective or adverb"))?;
        // Any inflection but the base makes the lemmatiser look past a form that is a lemma too.
        let form = lookup_form(target);
        let readings =
            Inflection::all(pos).iter().filter_map(|&one| lexicon.entry_of_form(&form, pos, one));
        let lemma = readings.max_by_key(|entry| entry.count()).map_or(&form, |entry| &entry.lemma);
        items.insert(
            id,
            Item::new(id.clone(), lemma, pos, Context::Text(text.clone(), span), vec![]),
        );
    }
    for (id, Substitute { target_id, substitute }) in &file.substitutes {
        let item = items.get_mut(target_id).ok_or_else(|| fault(id, "has no target"))?;
        let labels = file.substitute_labels.get(id).ok_or_else(|| fault(id, "has no labels"))?;
        let counts @ [right, _] = [Label::True, Label::False]
            .map(|kind| labels.iter().filter(|&one| *one == kind).count() as u32);
        item.judged.push((substitute.clone(), counts));
        item.gold.extend((right > 0).then(|| (substitute.clone(), right)));
        item.pool.push(substitute.clone());
    }
    items.values_mut().for_each(|item| item.pool.sort());
    Ok(items.into_values().collect())
}
