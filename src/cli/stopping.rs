//! How the process ends when it does not end by itself.

use std::panic::{AssertUnwindSafe, catch_unwind, set_hook};
use std::sync::OnceLock;

use super::display::say;
use crate::error::{Error, Result};

/// On SIGINT or SIGTERM, tidies up and exits as a shell expects.
#[cfg(unix)]
pub fn on_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || {
        #[cfg(feature = "sql")]
        let ends = |&signal: &i32| signal != SIGINT || !crate::query::cancel_query();
        #[cfg(not(feature = "sql"))]
        let ends = |_: &i32| true;
        let Some(signal) = signals.forever().find(ends) else { return };
        if crate::store::io::begin_shutdown() {
            say("\nStopped. The same command goes on from the last finished task.");
        }
        signal_hook::low_level::exit(128 + signal);
    });
}

#[cfg(not(unix))]
pub fn on_signals() {}

/// The readers of Parquet and of the tries trust their files, and can panic on one that has rotted
/// on the disk. That becomes an error like any other, unless RUST_BACKTRACE asks for more.
pub fn without_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    static FIRST: OnceLock<String> = OnceLock::new();
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        set_hook(Box::new(|panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            _ = FIRST.set(format!("{} at {place}", panic.payload_as_str().unwrap_or("a fault")));
        }));
    }
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::Unusable(format!(
            "a file may be damaged; `lexsub verify DIR` checks an output folder. If none is, please report this: {}",
            FIRST.get().map_or("see above", String::as_str)
        )))
    })
}
