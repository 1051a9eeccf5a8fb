//! Finds a record's span labels, such as those of named entities: pairs of character offsets into
//! its text, which must move when a word before them changes its length.
//!
//! A label is an object with a start and an end, as from Prodigy and Label Studio, or a list that
//! starts with those two numbers, as from spaCy and doccano.

use std::ops::Range;

use super::editor::{Replacement, shifted};
use super::json_scan::{JsonStep, for_each_scalar};
use crate::text::is_listed;

/// Fields of these names are searched for labels unless the user names others.
const USUAL_FIELDS: [&str; 7] =
    ["spans", "entities", "ents", "annotations", "mentions", "label", "labels"];
const START_KEYS: &str = "start begin start_offset start_char char_start";
const END_KEYS: &str = "end end_offset end_char char_end";

/// The fields in which labels are looked for.
pub fn span_fields(named: &[String]) -> Vec<&str> {
    if named.is_empty() { USUAL_FIELDS.into() } else { named.iter().map(String::as_str).collect() }
}

/// A number in a label.
#[derive(Clone)]
pub struct LabelOffset {
    value: usize,
    /// The bytes of its digits.
    pub digits: Range<usize>,
}

#[derive(Default)]
pub struct SpanLabels(pub Vec<[LabelOffset; 2]>);

impl SpanLabels {
    /// The labels in `json`. `within` gives the rest of a path that leads into a field of labels.
    /// The error is the reason why they cannot be kept right.
    pub fn find(
        json: &str,
        within: impl Fn(&[JsonStep]) -> Option<&[JsonStep]>,
    ) -> Result<Self, String> {
        let mut found: Vec<(Vec<JsonStep>, [Option<LabelOffset>; 2])> = Vec::new();
        for_each_scalar(json, |path, bytes| {
            let Some((last, outer)) = within(path).and_then(<[_]>::split_last) else { return };
            // pandas writes 9.0 for 9 once a column has held a null.
            let digits = json[bytes.clone()].trim_end_matches(".0");
            let Ok(value) = digits.parse() else { return };
            let parent = &path[..path.len() - 1];
            let known = found.iter().rposition(|(other, _)| other.len() == parent.len());
            let known = known.filter(|&at| found[at].0 == parent);
            let side = match last {
                JsonStep::Key(key) if is_listed(START_KEYS, key) => 0,
                JsonStep::Key(key) if is_listed(END_KEYS, key) => 1,
                // A list of numbers that is not itself in a list holds classes.
                JsonStep::Index(0..=2) if matches!(outer.last(), Some(JsonStep::Index(_))) => {
                    usize::from(known.is_some())
                }
                _ => return,
            };
            let at = known.unwrap_or_else(|| {
                found.push((parent.into(), [None, None]));
                found.len() - 1
            });
            let digits = bytes.start..bytes.start + digits.len();
            found[at].1[side].get_or_insert(LabelOffset { value, digits });
        });
        let whole = found.into_iter().map(|(_, [start, end])| Some([start?, end?]));
        whole.collect::<Option<_>>().map(Self).ok_or("a span label lacks its start or end".into())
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
            (offset.digits.clone(), shifted(offset.value, text, replacements).to_string())
        };
        self.0.iter().flatten().map(moved).collect()
    }
}
