//! JSON whose first field is a checksum of the rest of its text. Manifests and receipts use it, so
//! that damage is detected in these lists of files as it is in the files themselves.

use serde::Serialize;

use super::fingerprint::Fingerprint;
use crate::error::{Error, Result};

const START: &str = "{\n  \"checksum\": \"";

/// Serialises `value`, which must be an object with at least one field. The checksum covers all the
/// text that follows it.
pub fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_string_pretty(value).map_err(Error::internal)?;
    let rest = format!("\",{}\n", &json[1..]);
    Ok(format!("{START}{}{rest}", Fingerprint::of_bytes(rest.as_bytes())).into_bytes())
}

/// Whether `bytes` start with a checksum that matches the rest.
pub fn is_intact(bytes: &[u8]) -> bool {
    let parts = bytes.strip_prefix(START.as_bytes()).and_then(<[u8]>::split_first_chunk::<32>);
    parts.is_some_and(|(stated, rest)| Fingerprint::of_bytes(rest).to_string().as_bytes() == stated)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_flipped_bit_and_truncation_shows() {
        let bytes = super::to_bytes(&serde_json::json!({ "a": [1] })).unwrap();
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&bytes).unwrap()["a"][0], 1);
        assert!(super::is_intact(&bytes));
        for bit in 0..8 * bytes.len() {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(!super::is_intact(&damaged) && !super::is_intact(&bytes[..bit / 8]));
        }
    }
}
