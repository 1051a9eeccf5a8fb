//! The manifest's account of the last run, and the check that a night does not drop much of its
//! corpus, as it would if a disk were not mounted.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::refresh::ResourceOrigin;
use crate::config::Share;
use crate::error::{Error, Result};
use crate::stages::split::{InputChanges, InputHistory};
use crate::stages::substitute::SUBSTITUTION;
use crate::store::publish::Manifest;

const NAMES_SHOWN: usize = 3;

/// Empty if there was no run, or if it was one of the first release.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LastRun {
    /// The inputs as the job named them.
    pub input: Vec<String>,
    pub read: InputHistory,
    pub resources_from: Option<ResourceOrigin>,
}

impl LastRun {
    pub fn in_folder(out: &Path) -> Result<Self> {
        let Some(manifest) = Manifest::read_if_present(out)? else { return Ok(Self::default()) };
        Ok(manifest.details(SUBSTITUTION)?.unwrap_or_default())
    }

    /// Fails if more than `most` of the last run's text is gone. A job with other inputs, and no
    /// file in common, is meant to replace the tables.
    pub fn refuse_drop(
        &self,
        (input, read): (&[PathBuf], &InputHistory),
        changes: &InputChanges,
        most: Share,
    ) -> Result<()> {
        let is_same_job = input
            .iter()
            .map(|path| path.to_string_lossy())
            .eq(self.input.iter().map(String::as_str))
            || read.shares_a_file_with(&self.read);
        if !is_same_job || changes.dropped <= most.0 {
            return Ok(());
        }
        let (verb, names) = match &changes.removed[..] {
            [] => ("changed", &changes.changed),
            _ => ("gone", &changes.removed),
        };
        let more = if names.len() > NAMES_SHOWN { ", …" } else { "" };
        Err(Error::Failed(format!(
            "this run would drop {:.0}% of the text that the last one read ({verb}: {}{more}), so nothing was changed. If that is meant, run with --max-drop 100%",
            100.0 * changes.dropped,
            names[..names.len().min(NAMES_SHOWN)].join(", "),
        )))
    }
}
