//! JSON that carries a checksum of its own text, so that damage to the lists of files shows too.

use serde::Serialize;

use super::fingerprint::Fingerprint;
use crate::error::{Error, Result};

const START: &str = "{\n  \"checksum\": \"";

/// `value` must be an object with some field. The checksum covers all that follows it.
pub fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_string_pretty(value).map_err(Error::internal)?;
    let rest = format!("\",{}\n", &json[1..]);
    Ok(format!("{START}{}{rest}", Fingerprint::of_bytes(rest.as_bytes())).into_bytes())
}

pub fn is_intact(bytes: &[u8]) -> bool {
    let parts = bytes.strip_prefix(START.as_bytes()).and_then(<[u8]>::split_first_chunk::<32>);
    parts.is_some_and(|(stated, rest)| Fingerprint::of_bytes(rest).to_string().as_bytes() == stated)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_flipped_bit_and_truncation_shows() {
        let sealed = super::to_bytes(&serde_json::json!({ "a": [1] })).unwrap();
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&sealed).unwrap()["a"][0], 1);
        assert!(super::is_intact(&sealed));
        for bit in 0..8 * sealed.len() {
            let mut damaged = sealed.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(!super::is_intact(&damaged) && !super::is_intact(&sealed[..bit / 8]));
        }
    }
}
