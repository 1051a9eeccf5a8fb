//! The interface through which long-running work reports progress. The command line implements it
//! with progress bars; the library and the tests use [`Silent`].

/// Receives the messages and stages of a command.
pub trait Progress: Sync {
    /// Shows one line of information to the user.
    fn note(&self, message: &str);
    /// Shows a warning, even if the user asked for quiet.
    fn warn(&self, message: &str);
    /// Starts a stage of `total` units, or 0 if that is not known. It ends when the meter is dropped.
    fn stage(&self, name: &str, total: u64, unit: Unit) -> Box<dyn Meter>;
}

/// The progress bar of one stage.
pub trait Meter: Sync {
    /// Counts work that was just done.
    fn advance(&self, units: u64);
    /// Counts work that an earlier run did, without inflating the displayed rate.
    fn skip(&self, units: u64);
}

/// What a [`Meter`] counts.
#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    /// Items named by a plural noun, such as "targets".
    Items(&'static str),
}

/// Formats a duration in seconds, minutes, hours or days, whichever suits its length.
pub fn describe_duration(duration: std::time::Duration) -> String {
    match duration.as_secs_f64() {
        seconds @ ..10.0 => format!("{seconds:.1} s"),
        seconds @ ..120.0 => format!("{seconds:.0} s"),
        seconds @ ..7200.0 => format!("{:.0} min", seconds / 60.0),
        seconds @ ..172_800.0 => format!("{:.1} hours", seconds / 3600.0),
        seconds => format!("{:.1} days", seconds / 86_400.0),
    }
}

/// Discards all messages and progress.
pub struct Silent;

impl Meter for Silent {
    fn advance(&self, _: u64) {}
    fn skip(&self, _: u64) {}
}

impl Progress for Silent {
    fn note(&self, _: &str) {}
    fn warn(&self, _: &str) {}

    fn stage(&self, _: &str, _: u64, _: Unit) -> Box<dyn Meter> {
        Box::new(Self)
    }
}
