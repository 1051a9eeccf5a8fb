//! The manifest's description of a run's ranking: its methods, models and resources.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::output::OutputLayout;
use crate::store::io::Fingerprint;

/// The keys of the manifest's parts for a run, and for a later reranking.
pub const SUBSTITUTION: &str = "substitution";
pub const RERANKING: &str = "reranking";

/// The tables to which each ranking task adds one file.
pub const RANKED_TABLES: [&str; 4] = ["targets", "features", "substitutes", "explanations"];

/// The fields of a run's description that later commands read.
#[derive(Deserialize)]
pub struct RunDetails {
    pub methods: Vec<MethodDetails>,
    #[serde(flatten)]
    pub layout: OutputLayout,
}

/// The description of a method that ranked some targets.
#[derive(Serialize, Deserialize)]
pub struct MethodDetails {
    pub name: String,
    /// The method's columns in the table `features`.
    pub features: Vec<String>,
    pub targets: u64,
    pub settings: serde_json::Value,
    /// The models' revisions, with the device and the precision.
    pub models: serde_json::Value,
    /// The same for other devices, if a job array or a cluster had several kinds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_models: Vec<serde_json::Value>,
    #[serde(default)]
    pub ranked_with: Vec<RankedWith>,
}

/// The targets that were ranked with one version of the resources.
#[derive(Serialize, Deserialize)]
pub struct RankedWith {
    /// The hash of the resources.
    pub resources: Fingerprint,
    /// The number of targets in each input file.
    pub targets: BTreeMap<String, u64>,
}
