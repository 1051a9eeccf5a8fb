//! Ends the process cleanly when a command is cut short by a signal or by a panic.

use std::panic::{AssertUnwindSafe, catch_unwind, set_hook};
use std::sync::OnceLock;

use super::display::print_to_stderr;
use crate::error::{Error, Result};

/// Starts a thread that, on SIGINT or SIGTERM, removes the scratch files and exits with 128 plus
/// the signal's number. In the SQL shell, SIGINT only cancels the running query.
#[cfg(unix)]
pub fn exit_on_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        #[cfg(feature = "sql")]
        let is_fatal = |&signal: &i32| signal != SIGINT || !crate::query::cancel_query();
        #[cfg(not(feature = "sql"))]
        let is_fatal = |_: &i32| true;
        let Some(signal) = signals.forever().find(is_fatal) else { return };
        if crate::store::io::begin_shutdown() {
            print_to_stderr("\nStopped. The same command goes on from the last finished task.");
        }
        signal_hook::low_level::exit(128 + signal);
    });
}

#[cfg(not(unix))]
pub fn exit_on_signals() {}

/// Runs `work`, and turns a panic into an ordinary error. Lookups in a published index, and SQL over
/// a table, skip the checksum, and `fst` or `parquet` can panic on a file that the disk corrupted.
/// Rust's own panic message
/// is printed only if RUST_BACKTRACE is set.
pub fn catch_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    static FIRST_PANIC: OnceLock<String> = OnceLock::new();
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        set_hook(Box::new(|panic| {
            let location = panic.location().map(ToString::to_string).unwrap_or_default();
            _ = FIRST_PANIC
                .set(format!("{} at {location}", panic.payload_as_str().unwrap_or("a fault")));
        }));
    }
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::Failed(format!(
            "a file may be damaged; `lexsub verify DIR` checks an output folder. If none is, please report this: {}",
            FIRST_PANIC.get().map_or("see above", String::as_str)
        )))
    })
}
