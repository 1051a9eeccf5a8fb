//! The figures by which two runs are compared.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::details::SUBSTITUTION;
use crate::error::Result;
use crate::store::{Manifest, StageFacts};

#[derive(Clone, Serialize, Deserialize)]
pub struct Figures {
    pub files: u64,
    pub sentences: u64,
    pub tokens: u64,
    pub rejected: u64,
    pub targets: u64,
    pub substitutes: u64,
    pub seconds: f64,
    pub stages: IndexMap<String, StageFacts>,
}

/// What the manifest keeps of them.
#[derive(Default, Deserialize)]
pub struct History {
    pub figures: Option<Figures>,
    /// Of the run that this one replaced.
    pub previous: Option<Figures>,
}

impl History {
    pub fn of(manifest: &Manifest) -> Result<Self> {
        Ok(manifest.details(SUBSTITUTION)?.unwrap_or_default())
    }
}
