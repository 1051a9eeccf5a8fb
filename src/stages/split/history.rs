//! The manifest's account of the files that a run read, and what has changed between two runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::store::io::Fingerprint;

/// The files whose rows a run published, by the task that split them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InputHistory(pub(super) Vec<ReadGroup>);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ReadGroup {
    pub task: Fingerprint,
    /// A hash of what the task's chunks must share with those of a run that uses them again.
    pub layout: Fingerprint,
    pub files: Vec<ReadFile>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ReadFile {
    pub name: String,
    pub content: Fingerprint,
    /// The size of its text.
    pub bytes: u64,
}

/// A file that could not be read.
#[derive(Clone, Serialize, Deserialize)]
pub struct SetAsideFile {
    pub name: String,
    pub reason: String,
    /// Whether the tables still hold its rows from an earlier run.
    pub kept: bool,
}

/// How a run's input differs from that of the run before, by the names of the files.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InputChanges {
    pub new: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
    pub set_aside: Vec<SetAsideFile>,
    /// The share of the earlier text that is gone, with its file or from it. A file that was only
    /// renamed does not count.
    pub dropped: f64,
}

impl InputHistory {
    /// Each file, after the index of its group.
    pub(super) fn files(&self) -> impl Iterator<Item = (usize, &ReadFile)> {
        let groups = self.0.iter().enumerate();
        groups.flat_map(|(at, group)| group.files.iter().map(move |file| (at, file)))
    }

    fn by_name(&self) -> BTreeMap<&String, &ReadFile> {
        self.files().map(|(_, file)| (&file.name, file)).collect()
    }

    pub fn shares_a_file_with(&self, other: &Self) -> bool {
        let names = other.by_name();
        self.files().any(|(_, file)| names.contains_key(&file.name))
    }

    pub fn changes_since(&self, earlier: &Self, set_aside: Vec<SetAsideFile>) -> InputChanges {
        let (now, then) = (self.by_name(), earlier.by_name());
        let mut changes = InputChanges { set_aside, ..InputChanges::default() };
        let mut new_contents = BTreeSet::new();
        for (&name, file) in &now {
            match then.get(name) {
                None => changes.new.push(name.clone()),
                Some(old) if old.content != file.content => changes.changed.push(name.clone()),
                Some(_) => continue,
            }
            new_contents.insert(file.content.to_string());
        }
        let (mut total, mut dropped) = (0, 0);
        for (&name, old) in &then {
            changes.removed.extend((!now.contains_key(name)).then(|| name.clone()));
            total += old.bytes;
            if !new_contents.contains(&old.content.to_string()) {
                dropped += old.bytes.saturating_sub(now.get(name).map_or(0, |file| file.bytes));
            }
        }
        InputChanges { dropped: dropped as f64 / total.max(1) as f64, ..changes }
    }
}
