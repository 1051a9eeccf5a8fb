//! Prints the warnings of the `log` crate on standard error.
//!
//! `env_logger` and `tracing-subscriber` would not do: each line must have its credentials
//! redacted, and Ballista repeats some warnings twenty times a second.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::display::print_to_stderr;
use crate::util::threads::lock;

const REPEAT_INTERVAL: Duration = Duration::from_secs(60);

struct Logger {
    shows_dependencies: bool,
    /// The last line that was printed, and when.
    last: Mutex<Option<(String, Instant)>>,
}

/// Installs the logger. Other crates' warnings are shown only with `shows_dependencies`, as for a
/// cluster's servers.
pub fn install(shows_dependencies: bool) {
    let logger = Box::leak(Box::new(Logger { shows_dependencies, last: Mutex::new(None) }));
    if log::set_logger(logger).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        self.shows_dependencies || metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let (line, mut last) = (format!("warning: {}", record.args()), lock(&self.last));
        let is_repeat =
            |(same, time): &(String, Instant)| *same == line && time.elapsed() < REPEAT_INTERVAL;
        if !last.as_ref().is_some_and(is_repeat) {
            print_to_stderr(&line);
            *last = Some((line, Instant::now()));
        }
    }

    fn flush(&self) {}
}
