//! What `lexsub run` prints at its end: the summary of a run, or the forecast of a dry run.

use std::time::Duration;

use indicatif::{HumanBytes, HumanCount};

use super::display::without_control_characters;
use super::options::CommonOptions;
use crate::commands::dry_run::{Forecast, ForecastStep, Timing};
use crate::commands::run::RunSummary;
use crate::error::{Error, Result};
use crate::stages::split::InputChanges;
use crate::stages::substitute::SampleResult;
use crate::util::progress::describe_duration;

const NAMES_SHOWN: usize = 5;
const EXAMPLE_QUERY: &str =
    "SELECT word, substitute, probability FROM in_context WHERE rank = 1 LIMIT 20";

/// The output of `--dry-run`.
pub fn describe_forecast(Forecast { files, files_to_read, steps }: &Forecast) -> String {
    let cost = |seconds, bytes| {
        format!(
            "about {} and {}",
            describe_duration(Duration::from_secs_f64(seconds)),
            HumanBytes(bytes)
        )
    };
    let mut text = format!("{files_to_read} of {files} files are still to be read.\n\n");
    for &ForecastStep { ref name, unit, total, pending, seconds, bytes, timing } in steps {
        let state = match pending {
            0 => "done".into(),
            _ => format!(
                "{} of {} {unit}: {}{}",
                HumanCount(pending),
                HumanCount(total),
                cost(seconds, bytes),
                if timing == Timing::Typical { ", at a typical rate for a CPU" } else { "" }
            ),
        };
        text += &format!("  {name:<24}{state}\n");
    }
    if steps.iter().all(|step| step.pending == 0) {
        return text + "\nNothing is left to compute.\n";
    }
    let all = cost(
        steps.iter().map(|step| step.seconds).sum(),
        steps.iter().map(|step| step.bytes).sum(),
    );
    text + &format!("\nIn all, {all} of disk.\n")
}

/// Prints the summary of a finished run. A run that set files aside then ends with its own exit code.
pub fn print_run(summary: &RunSummary, common: &CommonOptions) -> Result<()> {
    common.print(summary, describe_run)?;
    match summary.changes.set_aside.len() {
        0 => Ok(()),
        files => Err(Error::SetAside(files)),
    }
}

/// A line for each kind of change to the input files. A first run has nothing to compare with.
fn describe_changes(changes: &InputChanges, files: u64) -> String {
    let InputChanges { new, changed, removed, set_aside, .. } = changes;
    let set_aside: Vec<_> = set_aside.iter().map(|file| file.name.clone()).collect();
    let is_first = (new.len() + set_aside.len()) as u64 == files && removed.is_empty();
    let new = if is_first { &[][..] } else { new };
    let kinds =
        [("New", new), ("Changed", changed), ("Removed", removed), ("Set aside", &set_aside)];
    let line = |(kind, names): (&str, &[String])| {
        let shown = names[..names.len().min(NAMES_SHOWN)].join(", ");
        let more =
            names.len().checked_sub(NAMES_SHOWN + 1).map(|more| format!(" and {} more", more + 1));
        format!("{kind}: {}{}\n", without_control_characters(&shown), more.unwrap_or_default())
    };
    kinds.into_iter().filter(|(_, names)| !names.is_empty()).map(line).collect()
}

/// The summary of a finished run: its counts, a few results, and the commands to try next.
fn describe_run(summary @ RunSummary { figures, .. }: &RunSummary) -> String {
    let [sentences, tokens, targets, substitutes] =
        [figures.sentences, figures.tokens, figures.targets, figures.substitutes].map(HumanCount);
    let (time, out) = (
        describe_duration(Duration::from_secs_f64(figures.seconds)),
        summary.out.display().to_string(),
    );
    let mut text = format!(
        "\nRead {sentences} sentences ({tokens} tokens) and ranked {substitutes} substitutes for {targets} targets in {time}.\n"
    );
    if figures.rejected > 0 {
        text +=
            &format!("Records set aside: {}; the table `rejects` says why.\n", figures.rejected);
    }
    text += &describe_changes(&summary.changes, figures.files);
    text.push('\n');
    for SampleResult { before, form, after, substitutes } in &summary.samples {
        let context = without_control_characters(&format!("{before}[{form}]{after}"));
        text += &format!("  {context}\n      {}\n", substitutes.join(", "));
    }
    // The folder is quoted for a shell where it needs to be.
    let is_plain = out.chars().all(|c| c.is_alphanumeric() || "/.:_-".contains(c));
    let folder = if is_plain { out.clone() } else { format!("'{}'", out.replace('\'', r"'\''")) };
    text += &format!("\nThe tables are in {out}. Try:\n");
    if !crate::store::io::is_remote(&summary.out) {
        text += &format!("  lexsub report {folder}\n");
    }
    if cfg!(feature = "sql") {
        text += &format!("  lexsub sql {folder} \"{EXAMPLE_QUERY}\"\n");
    }
    text
}
