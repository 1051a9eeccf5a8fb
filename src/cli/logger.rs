//! Prints the warnings of the `log` crate on standard error.
//!
//! It is ours rather than `env_logger` or `tracing-subscriber`, because lines must pass through the
//! redaction of credentials, and because Ballista repeats some warnings twenty times a second.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::display::say;
use crate::util::threads::lock;

const REPEAT_INTERVAL: Duration = Duration::from_secs(60);

struct Logger {
    shows_dependencies: bool,
    /// The last line that was printed, and when.
    last: Mutex<Option<(String, Instant)>>,
}

/// Other crates' warnings are shown only with `shows_dependencies`, as for a cluster's servers.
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
            say(&line);
            *last = Some((line, Instant::now()));
        }
    }

    fn flush(&self) {}
}
