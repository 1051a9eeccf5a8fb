//! Tests that an output folder survives kills, full disks, changed input, damage and new releases.
//!
//! With `LEXSUB_THOROUGH` set, the tests in `damage` and `faults` try many more cases.

#[cfg(feature = "sql")]
mod damage;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(all(unix, feature = "sql"))]
mod healing;
#[cfg(all(unix, feature = "sql"))]
mod nights;
mod resume;
#[cfg(feature = "sql")]
mod versions;
