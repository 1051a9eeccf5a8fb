//! Carries a task's error from an executor back to the process that drives the run.
//!
//! Ballista passes on only an error's message, which it quotes and escapes several times. So the
//! message travels in hexadecimal, which escaping leaves unchanged.

use std::io;

use datafusion::error::DataFusionError;

use crate::error::Error;
use crate::store::io::redact_secrets;

/// Starts an encoded error. Then come `u` for a usage error or `x` for any other, and the message.
const PREFIX: &str = "lexsub-failure-";

/// Wraps a task's error for Ballista. Ballista retries a task only after an I/O error, so every
/// failure that may be temporary becomes one.
pub fn encode(error: &Error) -> DataFusionError {
    let kind = if matches!(error, Error::Usage(_)) { 'u' } else { 'x' };
    let hex: String =
        redact_secrets(&error.to_string()).bytes().map(|byte| format!("{byte:02x}")).collect();
    let message = format!("{PREFIX}{kind}{hex}");
    match error {
        Error::Io { .. } | Error::Cluster(_) | Error::OutOfDeviceMemory => {
            DataFusionError::IoError(io::Error::other(message))
        }
        _ => DataFusionError::Execution(message),
    }
}

/// Recovers the task's error from Ballista's `message`. If the message holds none, the cluster
/// itself failed.
pub fn decode(message: &str) -> Error {
    let Some((kind, hex)) =
        message.split_once(PREFIX).and_then(|(_, rest)| rest.split_at_checked(1))
    else {
        return Error::Cluster(message.into());
    };
    let bytes = hex
        .as_bytes()
        .chunks(2)
        .map_while(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
    let reason = String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned();
    if kind == "u" { Error::Usage(reason) } else { Error::Failed(reason) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_survives_being_quoted_twice() {
        let quoted = format!("{:?}", format!("{:?}", encode(&Error::Usage("a \"é\"\n".into()))));
        assert!(matches!(decode(&quoted), Error::Usage(reason) if reason == "a \"é\"\n"));
        assert!(matches!(decode("lost"), Error::Cluster(_)));
    }
}
