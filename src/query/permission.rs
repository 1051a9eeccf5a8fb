//! Refuses the statements that would change an output folder, whose files have checksums. The
//! session checks each plan here before it runs it.

use std::path::Path;
use std::sync::Arc;

use datafusion::common::TableReference;
use datafusion::logical_expr::{DdlStatement, DropTable, DropView, LogicalPlan};

use super::catalog::{DEFAULT_SCHEMA, FolderSchema};
use crate::error::{Error, Result};
use crate::store::io::is_remote;

/// Fails if `plan` would change one of `folders`, or write to an executor's disk.
pub fn refuse_changes_to_output(
    plan: &LogicalPlan,
    folders: &[Arc<FolderSchema>],
    is_on_cluster: bool,
) -> Result<()> {
    let is_builtin = |table: &TableReference| {
        let schema = table.schema().unwrap_or(DEFAULT_SCHEMA);
        folders
            .iter()
            .any(|folder| folder.name == schema && folder.builtin_tables().contains(&table.table()))
    };
    let is_in_a_folder =
        |target: &str| folders.iter().any(|folder| is_within(target, folder.indexes.folder()));
    let unchangeable = "the tables cannot be changed; COPY writes a result to a file";
    let reason = match plan {
        LogicalPlan::Dml(_) => unchangeable,
        LogicalPlan::Ddl(
            DdlStatement::DropTable(DropTable { name, .. })
            | DdlStatement::DropView(DropView { name, .. }),
        ) if is_builtin(name) => unchangeable,
        // The file would land on some executor's disk.
        LogicalPlan::Copy(copy) if is_on_cluster && !is_remote(copy.output_url.as_ref()) => {
            "on a cluster, COPY writes only to s3://; for a file here, use --format and >"
        }
        LogicalPlan::Copy(copy) if is_in_a_folder(&copy.output_url) => {
            "COPY must not write into an output folder"
        }
        _ => return Ok(()),
    };
    Err(Error::Usage(reason.into()))
}

/// Whether `target`, which need not exist yet, lies in `folder` once links are followed.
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
