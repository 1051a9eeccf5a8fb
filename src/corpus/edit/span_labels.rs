//! Finds a record's span labels, such as those of named entities: pairs of character offsets into
//! its text, which must move when a word before them changes its length.
//!
//! A label is an object with a start and an end, as from Prodigy and Label Studio, or with a start and
//! a text, as in SQuAD, or a list that starts with two offsets, as from spaCy and doccano. Hugging
//! Face stores a list of objects as an object of lists.

use std::ops::Range;

use indexmap::IndexMap;

use super::editor::{Replacement, shifted};
use super::escapes::{self, Unescaped};
use super::json_scan::{JsonStep, for_each_scalar};
use crate::text::is_listed;

/// Fields of these names are searched for labels unless the user names others.
const USUAL_FIELDS: &str =
    "spans entities ents annotations predictions mentions answers label labels";
/// Keys, in lowercase and without their underscores.
const START_KEYS: &str = "start begin startoffset beginoffset startchar charstart answerstart";
const END_KEYS: &str = "end endoffset endchar charend answerend";

/// The fields in which labels are looked for.
pub fn span_fields(named: &[String]) -> Vec<&str> {
    if named.is_empty() {
        USUAL_FIELDS.split(' ').collect()
    } else {
        named.iter().map(String::as_str).collect()
    }
}

/// Which end of a span the `key` names: 0 for the start.
pub fn side_of(key: &str) -> Option<usize> {
    let key = key.to_lowercase().replace('_', "");
    [START_KEYS, END_KEYS].iter().position(|keys| is_listed(keys, &key))
}

/// An end of a label.
#[derive(Clone)]
pub struct LabelOffset {
    value: usize,
    /// The bytes of its digits. An end that follows from the label's text has none.
    pub digits: Option<Range<usize>>,
}

impl LabelOffset {
    /// The number at `bytes` of `json`, which may be in quotes.
    fn at(json: &str, bytes: &Range<usize>) -> Option<Self> {
        let unquoted = json[bytes.clone()].trim_matches(['"', '\'']);
        let start = bytes.start + (bytes.len() - unquoted.len()) / 2;
        // pandas writes 9.0 for 9 once a column has held a null.
        let digits = unquoted.trim_end_matches(".0");
        Some(Self { value: digits.parse().ok()?, digits: Some(start..start + digits.len()) })
    }
}

/// What has been found of an object or a list that may be a label.
#[derive(Default)]
struct PartialLabel {
    ends: [Option<LabelOffset>; 2],
    /// The characters in its `text`.
    length: Option<usize>,
    /// Whether it may be a list of classes, as [6, 9] is unless it lies in a list or has a name.
    is_doubtful: bool,
}

#[derive(Default)]
pub struct SpanLabels(pub Vec<[LabelOffset; 2]>);

impl SpanLabels {
    /// The labels in `json`. `within` gives the rest of a path that leads into a field of labels.
    /// The error is the reason why they cannot be kept right.
    pub fn find(
        json: &str,
        within: &dyn Fn(&[JsonStep]) -> Option<&[JsonStep]>,
    ) -> Result<Self, String> {
        use JsonStep::{Index, Key};
        let (mut found, mut nested) = (IndexMap::<_, PartialLabel>::new(), Vec::new());
        for_each_scalar(json, |path, bytes| {
            let Some(inner) = within(path) else { return };
            let is_string = json[bytes.clone()].starts_with(['"', '\'']);
            let string = || Unescaped::new(json, bytes.start + 1..bytes.end - 1, escapes::json);
            let is_known = |key: &str| key == "text" || side_of(key).is_some();
            // A label is known by its path, without the step to one of its parts.
            let (key, step) = match inner {
                [] if is_string && !path.is_empty() => return nested.push(string()),
                [] => return,
                [.., Key(key)] => (Some(key), path.len() - 1),
                [.., Key(key), Index(_)] if is_known(key) => (Some(key), path.len() - 2),
                [Index(0..=2)] | [.., Index(_), Index(0..=2)] => (None, path.len() - 1),
                _ => return,
            };
            let label = found.entry([&path[..step], &path[step + 1..]].concat()).or_default();
            match (key, LabelOffset::at(json, &bytes)) {
                (Some(key), _) if key == "text" && is_string => {
                    label.length = Some(string().text.chars().count())
                }
                (Some(key), offset) => {
                    side_of(key).into_iter().for_each(|side| label.ends[side] = offset.clone())
                }
                (None, _) if is_string => label.is_doubtful &= label.ends[1].is_none(),
                (None, offset) => {
                    label.is_doubtful = inner.len() == 1;
                    label
                        .ends
                        .iter_mut()
                        .filter(|end| end.is_none())
                        .take(1)
                        .for_each(|end| *end = offset.clone());
                }
            }
        });
        let mut labels = Self::default();
        for PartialLabel { ends, length, is_doubtful } in found.into_values() {
            match (ends, length) {
                ([None, None], _) => {}
                _ if is_doubtful => {}
                ([Some(start), Some(end)], _) => labels.0.push([start, end]),
                ([Some(start), None], Some(length)) => {
                    let end =
                        LabelOffset { value: start.value.saturating_add(length), digits: None };
                    labels.0.push([start, end]);
                }
                _ => return Err("a span label lacks its start or end".into()),
            }
        }
        nested.iter().try_for_each(|string| labels.add_those_in(string)).map(|()| labels)
    }

    /// Adds the labels of a string or a cell whose text is JSON.
    pub fn add_those_in(&mut self, string: &Unescaped) -> Result<(), String> {
        let mut labels = Self::find(&string.text, &|path| Some(path))?;
        for digits in labels.0.iter_mut().flatten().filter_map(|offset| offset.digits.as_mut()) {
            *digits = string.in_record(digits.clone());
        }
        self.0.extend(labels.0);
        Ok(())
    }

    /// The bytes of `text` that each label covers.
    pub fn spans_in(&self, text: &str) -> Result<Vec<Range<usize>>, String> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let bytes: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        let span = |[start, end]: &[LabelOffset; 2]| match (start.value, end.value) {
            (start, end) if start <= end && end < bytes.len() => Ok(bytes[start]..bytes[end]),
            (start, end) => Err(format!(
                "the span label {start} to {end} is not within the text's {} characters",
                bytes.len() - 1
            )),
        };
        self.0.iter().map(span).collect()
    }

    /// New digits for each number, once `text` has had the `replacements`.
    pub fn edits(&self, text: &str, replacements: &[Replacement]) -> Vec<(Range<usize>, String)> {
        let moved = |offset: &LabelOffset| {
            Some((offset.digits.clone()?, shifted(offset.value, text, replacements).to_string()))
        };
        self.0.iter().flatten().filter_map(moved).collect()
    }
}
