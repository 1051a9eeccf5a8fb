//! Writes one self-contained HTML page about an output folder, for `lexsub report`.
//!
//! A [`RunReport`] gathers the content: the run's statistics, a sample of its targets, a few
//! explained sentences, and its rejects. `page` renders it with `maud`, which escapes every value.
//!
//! The size of the page does not grow with the run, and the plots read only a sample of the files.
//! A comparison reads all substitutes of the other run.

mod charts;
mod content;
mod page;
mod rejects;
mod senses;
mod sentences;
mod target_sample;

use std::path::Path;

use content::RunReport;

use crate::error::{Error, Result};
use crate::store::io::write_atomically;

/// Starts every report. A file without it is the user's own, and is never overwritten.
const HEADER: &str = "<!DOCTYPE html><!-- lexsub report -->";

/// Writes the report on `folder` to the file `page`. The run is compared with the one in
/// `previous`, or else with the run that it replaced.
pub fn write(folder: &Path, previous: Option<&Path>, page: &Path) -> Result<()> {
    if page.exists() && !std::fs::read(page).is_ok_and(|old| old.starts_with(HEADER.as_bytes())) {
        return Err(Error::Usage(format!(
            "{} is no report of lexsub's; choose another --out",
            page.display()
        )));
    }
    let html = page::render(&RunReport::read(folder, previous)?).into_string();
    write_atomically(page, format!("{HEADER}{html}").as_bytes())
}
