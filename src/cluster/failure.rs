//! Carries a task's error from an executor to the run.
//!
//! Ballista passes on only a text, which it quotes and escapes several times. Hexadecimal comes
//! through that unchanged.

use std::io;

use datafusion::error::DataFusionError;

use crate::error::Error;
use crate::store::io::redact_secrets;

const START: &str = "lexsub-failure-";

/// Ballista tries a task again only after an I/O error, so all that may pass becomes one.
pub fn sent(error: &Error) -> DataFusionError {
    let kind = if matches!(error, Error::Usage(_)) { 'u' } else { 'x' };
    let spelled: String =
        redact_secrets(&error.to_string()).bytes().map(|byte| format!("{byte:02x}")).collect();
    let message = format!("{START}{kind}{spelled}");
    match error {
        Error::Io { .. } | Error::Cluster(_) | Error::OutOfDeviceMemory => {
            DataFusionError::IoError(io::Error::other(message))
        }
        _ => DataFusionError::Execution(message),
    }
}

/// Ours, if `message` holds one; else it is the cluster that failed.
pub fn received(message: &str) -> Error {
    let Some((kind, spelled)) =
        message.split_once(START).and_then(|(_, rest)| rest.split_at_checked(1))
    else {
        return Error::Cluster(message.into());
    };
    let bytes = spelled
        .as_bytes()
        .chunks(2)
        .map_while(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
    let reason = String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned();
    if kind == "u" { Error::Usage(reason) } else { Error::Unusable(reason) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_survives_being_quoted_twice() {
        let quoted = format!("{:?}", format!("{:?}", sent(&Error::Usage("a \"é\"\n".into()))));
        assert!(matches!(received(&quoted), Error::Usage(reason) if reason == "a \"é\"\n"));
        assert!(matches!(received("lost"), Error::Cluster(_)));
    }
}
