//! Prints everything that goes to standard error: notes, warnings, and the progress of each stage.
//! Progress is a bar on a terminal, and a plain line every 15 seconds in a log.

use std::io::IsTerminal;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};

use crate::util::progress::{Meter, Progress, Silent, Unit, describe_duration};

const LOG_INTERVAL_SECONDS: u64 = 15;

/// The command line's [`Progress`]. With `quiet`, it prints only warnings.
pub struct StderrProgress {
    pub quiet: bool,
}

impl Progress for StderrProgress {
    fn note(&self, message: &str) {
        if !self.quiet {
            print_to_stderr(message);
        }
    }

    fn warn(&self, message: &str) {
        print_to_stderr(&format!("warning: {message}"));
    }

    fn stage(&self, name: &str, total: u64, unit: Unit) -> Box<dyn Meter> {
        if self.quiet {
            return Box::new(Silent);
        }
        let bar = std::io::stderr().is_terminal().then(|| {
            let bar = if total > 0 { "[{bar:24}] " } else { "" };
            let style = ProgressStyle::with_template(&format!("{{prefix:<18}} {bar}{{wide_msg}}"))
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            let bar = ProgressBar::new(total)
                .with_style(style.progress_chars("=> "))
                .with_prefix(name.to_owned());
            bar.tick();
            bar
        });
        let [done, skipped, logged_intervals] = Default::default();
        Box::new(StageMeter {
            name: name.into(),
            total,
            unit,
            start: Instant::now(),
            done,
            skipped,
            logged_intervals,
            bar,
        })
    }
}

/// Prints a line with any credentials redacted. Unlike `eprintln!`, it does not panic when standard
/// error is closed.
pub fn print_to_stderr(line: &str) {
    use std::io::Write;
    // A message may quote a corpus or a file's name.
    let lines: Vec<_> = crate::store::io::redact_secrets(line)
        .split('\n')
        .map(without_control_characters)
        .collect();
    let line = lines.join("\n");
    _ = writeln!(std::io::stderr(), "{}", line);
}

/// Replaces control characters by spaces, so that text from a corpus cannot send commands to the
/// terminal.
pub fn without_control_characters(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The progress of one stage. Dropping it prints the stage's summary line.
struct StageMeter {
    name: String,
    total: u64,
    unit: Unit,
    start: Instant,
    done: AtomicU64,
    /// The units that an earlier run had done, which do not count towards the rate.
    skipped: AtomicU64,
    /// The number of the last interval for which a line was logged.
    logged_intervals: AtomicU64,
    bar: Option<ProgressBar>,
}

impl StageMeter {
    fn amount(&self, units: u64) -> String {
        match self.unit {
            Unit::Bytes => HumanBytes(units).to_string(),
            Unit::Items(plural) if units == 1 => format!("1 {}", plural.trim_end_matches('s')),
            Unit::Items(plural) => format!("{} {plural}", HumanCount(units)),
        }
    }

    /// The units done per second, as a number and as text.
    fn rate(&self) -> (f64, String) {
        let rate = self.done.load(Relaxed) as f64 / self.start.elapsed().as_secs_f64();
        match self.unit {
            Unit::Items(plural) if rate < 1.0 => (rate, format!("{:.1} {plural}/min", rate * 60.0)),
            Unit::Items(plural) if rate < 100.0 => (rate, format!("{rate:.1} {plural}/s")),
            _ => (rate, format!("{}/s", self.amount(rate as u64))),
        }
    }

    fn show(&self) {
        let position = self.done.load(Relaxed) + self.skipped.load(Relaxed);
        let (rate, rate_text) = self.rate();
        let mut status = match (100 * position).checked_div(self.total) {
            Some(percent) => format!("{percent}% of {}", self.amount(self.total)),
            None => format!("{}, {rate_text}", self.amount(position)),
        };
        if self.total > 0
            && let Ok(left) =
                Duration::try_from_secs_f64(self.total.saturating_sub(position) as f64 / rate)
        {
            status += &format!(", {rate_text}, {} left", describe_duration(left));
        }
        let interval = self.start.elapsed().as_secs() / LOG_INTERVAL_SECONDS;
        if let Some(bar) = &self.bar {
            bar.set_position(position);
            bar.set_message(status);
        } else if self.logged_intervals.fetch_max(interval, Relaxed) < interval {
            print_to_stderr(&format!("{:<18} {status}", self.name));
        }
    }
}

impl Meter for StageMeter {
    fn advance(&self, units: u64) {
        self.done.fetch_add(units, Relaxed);
        self.show();
    }

    fn skip(&self, units: u64) {
        self.skipped.fetch_add(units, Relaxed);
        self.show();
    }
}

impl Drop for StageMeter {
    /// A stage that took less than half a second leaves no line.
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        let (done, time) = (self.done.load(Relaxed), self.start.elapsed());
        if done > 0 && time.as_secs_f64() >= 0.5 {
            let (_, rate) = self.rate();
            print_to_stderr(&format!(
                "{:<18} {} in {} ({})",
                self.name,
                self.amount(done),
                describe_duration(time),
                rate
            ));
        }
    }
}
