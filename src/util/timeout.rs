//! The one setting for how long lexsub waits for S3 or for a cluster.

use std::time::Duration;

use crate::error::{Error, Result};

const VARIABLE: &str = "LEXSUB_NETWORK_TIMEOUT";
/// Long, because S3 copies a large object within one request.
const DEFAULT: Duration = Duration::from_secs(300);

/// How long one request may take.
pub fn network_timeout() -> Result<Duration> {
    let Some(text) = std::env::var_os(VARIABLE) else { return Ok(DEFAULT) };
    let seconds = text
        .to_str()
        .and_then(|text| text.trim().parse::<u32>().ok())
        .filter(|&seconds| seconds > 0);
    let timeout = seconds.map(|seconds| Duration::from_secs(seconds.into()));
    timeout.ok_or_else(|| {
        Error::Usage(format!("{VARIABLE} must be a whole number of seconds, not {text:?}"))
    })
}
