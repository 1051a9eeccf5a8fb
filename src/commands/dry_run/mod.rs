//! `lexsub run --dry-run`, and the warning with which a long run starts. Both say how long a job
//! will take, by timing a sample of its text.

mod forecast;
mod sample;
mod warning;

pub use forecast::{Forecast, ForecastStep, Timing, dry_run};
pub use warning::warn_if_slow;
