//! How long-running work reports on itself, without knowing who listens.

pub trait Progress: Sync {
    /// One line for the person running the job.
    fn note(&self, message: &str);
    /// Something that they should know even if they asked for quiet.
    fn warn(&self, message: &str);
    /// Starts a stage of `total` units, which ends when the meter is dropped.
    fn stage(&self, name: &str, total: u64, unit: Unit) -> Box<dyn Meter>;
}

pub trait Meter: Sync {
    /// Work that was just done.
    fn advance(&self, units: u64);
    /// Work that an earlier run did, which must not inflate the rate.
    fn skip(&self, units: u64);
}

#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    /// A plural noun, such as "targets".
    Items(&'static str),
}

/// A duration in the unit that suits it.
pub fn describe_duration(duration: std::time::Duration) -> String {
    match duration.as_secs_f64() {
        seconds @ ..10.0 => format!("{seconds:.1} s"),
        seconds @ ..120.0 => format!("{seconds:.0} s"),
        seconds @ ..7200.0 => format!("{:.0} min", seconds / 60.0),
        seconds @ ..172_800.0 => format!("{:.1} hours", seconds / 3600.0),
        seconds => format!("{:.1} days", seconds / 86_400.0),
    }
}

/// Shows nothing.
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
