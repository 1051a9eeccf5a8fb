//! What the manifest says about a run's ranking.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::output::OutputLayout;
use crate::store::io::Fingerprint;

/// The parts of the manifest that describe a run, and a later change of its ranking.
pub const SUBSTITUTION: &str = "substitution";
pub const RERANKING: &str = "reranking";

/// The tables that have a file for each task of ranking, in the same order.
pub const RANKED_TABLES: [&str; 4] = ["targets", "features", "substitutes", "explanations"];

/// What later commands need of the manifest's account of a run.
#[derive(Deserialize)]
pub struct RunDetails {
    pub methods: Vec<MethodDetails>,
    #[serde(flatten)]
    pub layout: OutputLayout,
}

/// What the manifest says about a method that ranked some targets.
#[derive(Serialize, Deserialize)]
pub struct MethodDetails {
    pub name: String,
    /// Its columns of `features`.
    pub features: Vec<String>,
    pub targets: u64,
    pub settings: serde_json::Value,
    /// With the device and the precision.
    pub models: serde_json::Value,
    /// The same, for the further kinds of machine that ranked some of the targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_models: Vec<serde_json::Value>,
    #[serde(default)]
    pub ranked_with: Vec<RankedWith>,
}

/// What some resources ranked.
#[derive(Serialize, Deserialize)]
pub struct RankedWith {
    /// A hash of their content.
    pub resources: Fingerprint,
    /// By source.
    pub targets: BTreeMap<String, u64>,
}
