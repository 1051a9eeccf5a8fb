//! Summarises a run's table `rejects`, the input records that could not be read, for the report.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::store::publish::Manifest;
use crate::store::tables::for_each_row;

const REJECTS_SHOWN: usize = 20;
const SOURCES_SHOWN: usize = 10;

pub struct ShownReject {
    /// The file and line, as `source:line`.
    pub location: String,
    pub reason: String,
}

pub struct RejectSummary {
    /// The input files with the most rejects, and the number in each.
    pub by_source: Vec<(String, u64)>,
    /// The first rejects of the table.
    pub first: Vec<ShownReject>,
}

impl RejectSummary {
    pub fn read(manifest: &Manifest) -> Result<Self> {
        let (mut counts, mut first) = (BTreeMap::<String, u64>::new(), Vec::new());
        for file in manifest.table("rejects")? {
            for_each_row(&file, ["source", "line", "reason"], |[source, line, reason]| {
                *counts.entry(source.text().into()).or_default() += 1;
                if first.len() < REJECTS_SHOWN {
                    let location = format!("{}:{}", source.text(), line.int());
                    first.push(ShownReject { location, reason: reason.text().into() });
                }
            })?;
        }
        let mut by_source = Vec::from_iter(counts);
        by_source.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        by_source.truncate(SOURCES_SHOWN);
        Ok(Self { by_source, first })
    }
}
