//! A row of the list of changes.

use serde::Serialize;

use super::proposal::{ChangeKind, EditProposal};
use crate::corpus::Replacement;
use crate::text::CharOffsets;

/// One edit to one copy of a record. Offsets are code points, and the ends are exclusive.
#[derive(Serialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub old: String,
    pub new: String,
    /// In the record's text as it was given.
    pub char_start: usize,
    pub char_end: usize,
    /// In the copy's text.
    pub new_char_start: usize,
    pub new_char_end: usize,
    /// That of the substitute, for an article or a preposition too.
    pub probability: f32,
}

impl Change {
    /// The changes that the `proposals` of one copy make to `text`, and the same as replacements.
    pub fn all_of(text: &str, proposals: &[EditProposal]) -> (Vec<Self>, Vec<Replacement>) {
        let (mut offsets, mut added, mut removed) = (CharOffsets::new(text), 0, 0);
        let edits =
            proposals.iter().flat_map(|one| one.edits.iter().map(|edit| (edit, one.probability)));
        let change = |((kind, edit), probability): (&(ChangeKind, Replacement), f32)| {
            let (char_start, char_end) = (offsets.at(edit.span.start), offsets.at(edit.span.end));
            let new_char_start = char_start + added - removed;
            (added, removed) = (added + edit.text.len(), removed + char_end - char_start);
            let (old, new) = (text[edit.span.clone()].into(), edit.text.clone());
            let new_char_end = new_char_start + new.len();
            (
                Self {
                    kind: *kind,
                    old,
                    new,
                    char_start,
                    char_end,
                    new_char_start,
                    new_char_end,
                    probability,
                },
                edit.clone(),
            )
        };
        edits.map(change).unzip()
    }
}
