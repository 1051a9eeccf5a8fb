//! One page of HTML about an output folder, which needs nothing else to be shown.
//!
//! It is built with `maud`, which escapes every value, and its size does not grow with the run.

mod charts;
mod columns;
mod page;
mod showcase;
mod survey;

use std::path::Path;

use showcase::Showcase;
use survey::{Agreement, Rejects, Survey};

use crate::commands::statistics::{RunHistory, RunStatistics};
use crate::error::{Error, Result};
use crate::store::io::{require_local, write_atomically};
use crate::store::publish::Manifest;

/// Starts every report, so that one is told from a page of the user's.
const START: &str = "<!DOCTYPE html><!-- lexsub report -->";

struct Report {
    name: String,
    written_by: String,
    figures: RunStatistics,
    /// What it is called, its figures, and if its tables are at hand how far they agree.
    previous: Option<(String, RunStatistics, Option<Agreement>)>,
    survey: Survey,
    rejects: Rejects,
    showcase: Showcase,
}

fn open(folder: &Path) -> Result<(Manifest, RunStatistics, Option<RunStatistics>)> {
    require_local(folder)?;
    let manifest = Manifest::read_with_lock(folder)?;
    let RunHistory { figures, previous } = RunHistory::of(&manifest)?;
    let figures = figures
        .ok_or_else(|| Error::invalid(folder, "holds no substitutes; `lexsub run` writes them"))?;
    Ok((manifest, figures, previous))
}

/// The run is compared with `previous`, or else with the one that it replaced.
pub fn write(folder: &Path, previous: Option<&Path>, page: &Path) -> Result<()> {
    if page.exists() && !std::fs::read(page).is_ok_and(|old| old.starts_with(START.as_bytes())) {
        return Err(Error::Usage(format!(
            "{} is no report of lexsub's; choose another --out",
            page.display()
        )));
    }
    let (manifest, figures, replaced) = open(folder)?;
    let survey = Survey::take(&manifest)?;
    let previous = match previous {
        Some(folder) => {
            let (other, figures, _) = open(folder)?;
            Some((folder.display().to_string(), figures, Some(survey.agreement_with(&other)?)))
        }
        None => replaced.map(|figures| ("the run before".into(), figures, None)),
    };
    let report = Report {
        name: folder.display().to_string(),
        written_by: manifest.written_by.clone(),
        figures,
        previous,
        survey,
        rejects: Rejects::of(&manifest)?,
        showcase: Showcase::of(&manifest)?,
    };
    write_atomically(page, format!("{START}{}", page::render(&report).0).as_bytes())
}
