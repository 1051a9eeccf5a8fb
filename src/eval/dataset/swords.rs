//! Reads the JSON of the SWORDS benchmark (Lee et al., 2021), in which judges labelled each
//! substitute as right or wrong.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use super::item::{Item, ItemContext, Judgements};
use crate::corpus::read_to_string;
use crate::error::{Error, ParseContext, Result};
use crate::lang::en::Inflection;
use crate::lexicon::Lexicon;
use crate::text::{Pos, bytes_of, lookup_form};

#[derive(Deserialize)]
struct SwordsFile {
    contexts: IndexMap<String, SwordsContext>,
    targets: IndexMap<String, SwordsTarget>,
    substitutes: IndexMap<String, SwordsSubstitute>,
    substitute_labels: IndexMap<String, Vec<SwordsLabel>>,
}

#[derive(Deserialize)]
struct SwordsContext {
    context: String,
}

#[derive(Deserialize)]
struct SwordsTarget {
    context_id: String,
    target: String,
    /// The target's start in its context, in characters.
    offset: u32,
    pos: String,
}

#[derive(Deserialize)]
struct SwordsSubstitute {
    target_id: String,
    substitute: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum SwordsLabel {
    #[serde(alias = "TRUE_IMPLICIT")]
    True,
    #[serde(alias = "FALSE_IMPLICIT")]
    False,
    Unsure,
}

pub fn read(path: &Path, lexicon: &Lexicon) -> Result<Vec<Item>> {
    let file: SwordsFile = serde_json::from_str(&read_to_string(path)?)
        .map_err(|cause| {
            format!("not in the format of SWORDS: {cause}; your own labels go in a .jsonl file")
        })
        .or_invalid(path)?;
    let invalid = |id: &str, reason: &str| Error::invalid(path, format!("{id} {reason}"));
    let mut items = IndexMap::new();
    for (id, SwordsTarget { context_id, target, offset, pos }) in &file.targets {
        let text =
            &file.contexts.get(context_id).ok_or_else(|| invalid(id, "has no context"))?.context;
        let span = bytes_of(text, *offset as usize..*offset as usize + target.chars().count())
            .filter(|span| text[span.clone()] == *target)
            .ok_or_else(|| invalid(id, "is not at its offset"))?;
        let pos = Pos::from_name(pos)
            .ok_or_else(|| invalid(id, "is no noun, verb, adjective or adverb"))?;
        // SWORDS gives no lemma, so every inflection is tried and the most frequent entry wins. Any
        // inflection but the base makes the lemmatiser look past a form that is itself a lemma.
        let form = lookup_form(target);
        let readings =
            Inflection::all(pos).iter().filter_map(|&one| lexicon.entry_of_form(&form, pos, one));
        let lemma = readings.max_by_key(|entry| entry.count()).map_or(&form, |entry| &entry.lemma);
        items.insert(
            id,
            Item::new(id.clone(), lemma, pos, ItemContext::Text(text.clone(), span), vec![]),
        );
    }
    for (id, SwordsSubstitute { target_id, substitute }) in &file.substitutes {
        let item = items.get_mut(target_id).ok_or_else(|| invalid(id, "has no target"))?;
        let labels = file.substitute_labels.get(id).ok_or_else(|| invalid(id, "has no labels"))?;
        let [right, wrong] = [SwordsLabel::True, SwordsLabel::False]
            .map(|kind| labels.iter().filter(|&one| *one == kind).count() as u32);
        item.judged.push((substitute.clone(), Judgements { right, wrong }));
        item.gold.extend((right > 0).then(|| (substitute.clone(), right)));
        item.pool.push(substitute.clone());
    }
    items.values_mut().for_each(|item| item.pool.sort());
    Ok(items.into_values().collect())
}
