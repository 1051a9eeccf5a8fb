//! Keeps queries from changing an output folder, whose files have checksums.

use std::path::Path;

use datafusion::logical_expr::{DdlStatement, DropTable, DropView, LogicalPlan};

use super::{Database, MAIN};
use crate::error::{Error, Result};
use crate::store::io::is_remote;

impl Database {
    pub(super) fn permit(&self, plan: &LogicalPlan) -> Result<()> {
        let unchangeable = "the tables cannot be changed; COPY writes a result to a file";
        let reason = match plan {
            LogicalPlan::Dml(_) => unchangeable,
            LogicalPlan::Ddl(
                DdlStatement::DropTable(DropTable { name, .. })
                | DdlStatement::DropView(DropView { name, .. }),
            ) if self.runs.iter().any(|(schema, run)| {
                schema == name.schema().unwrap_or(MAIN) && run.own_names().contains(&name.table())
            }) =>
            {
                unchangeable
            }
            // The file would land on some executor's disk.
            LogicalPlan::Copy(copy)
                if self.is_elsewhere && !is_remote(copy.output_url.as_ref()) =>
            {
                "on a cluster, COPY writes only to s3://; for a file here, use --format and >"
            }
            LogicalPlan::Copy(copy)
                if self
                    .runs
                    .iter()
                    .any(|(_, run)| is_within(&copy.output_url, run.indexes.folder())) =>
            {
                "COPY must not write into an output folder"
            }
            _ => return Ok(()),
        };
        Err(Error::Usage(reason.into()))
    }
}

fn is_within(target: &str, folder: &Path) -> bool {
    let target = Path::new(target.trim_start_matches("file://"));
    if is_remote(target) || is_remote(folder) {
        return target.starts_with(folder);
    }
    let existing =
        Path::new(".").join(target).ancestors().find_map(|part| part.canonicalize().ok());
    existing
        .zip(folder.canonicalize().ok())
        .is_some_and(|(target, folder)| target.starts_with(folder))
}
