//! Recognises the files that lexsub wrote, so that an output folder inside a corpus is not read as text.

use std::collections::BTreeSet;
use std::path::Path;

use super::manifest::{MANIFEST_FILE, Manifest};
use crate::store::io::Fingerprint;
use crate::store::tasks::{LOCK, WORK};

/// The default name of a report in the output folder.
pub const REPORT: &str = "report.html";
/// The file that marks a folder as the output of an export.
pub const EXPORT_MARKER: &str = ".lexsub-export";

/// Whether lexsub wrote this file or folder. If so, it is not input, even inside an input folder.
pub fn is_own_output(path: &Path) -> bool {
    let is_output =
        |root: &Path| root.join(WORK).join(LOCK).exists() || Manifest::read(root).is_ok();
    path.join(EXPORT_MARKER).exists() || belongs_to_output(path, is_output)
}

/// [`is_own_output`] for object storage, where `all` is the listing that `path` came from.
pub fn is_own_object(path: &Path, all: &BTreeSet<&Path>) -> bool {
    belongs_to_output(path, |root| all.contains(root.join(WORK).join(LOCK).as_path()))
}

fn belongs_to_output(path: &Path, is_output: impl Fn(&Path) -> bool) -> bool {
    let is_output = |root: Option<&Path>| root.is_some_and(&is_output);
    let is_top_level_file = path.ends_with(MANIFEST_FILE) || path.ends_with(REPORT);
    let is_work_folder = |folder: &Path| folder.ends_with(WORK) && is_output(folder.parent());
    (is_top_level_file && is_output(path.parent()))
        || path.ancestors().any(is_work_folder)
        // A published file is at ROOT/TABLE/FILE.
|| (has_published_name(path) && is_output(path.ancestors().nth(2)))
}

/// Whether the file is named after a task id, as the files of a table are.
fn has_published_name(path: &Path) -> bool {
    path.file_stem().and_then(|stem| stem.to_str()).is_some_and(Fingerprint::is_hex_name)
}
