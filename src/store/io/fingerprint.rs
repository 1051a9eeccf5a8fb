//! 128-bit hashes of files and settings, which serve as task ids and checksums. They detect
//! accidental change, and are not cryptographic.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::error::{Error, IoContext, Result};

/// An XXH3-128 hash, displayed and serialised as 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Fingerprint(u128);

impl Fingerprint {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(xxh3_128(bytes))
    }

    /// Hashes the JSON of `value`, so the names and the order of its fields matter.
    pub fn of_value(value: &impl Serialize) -> Result<Self> {
        Ok(Self::of_bytes(&serde_json::to_vec(value).map_err(Error::internal)?))
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        let mut reader = BufReader::with_capacity(1 << 18, File::open(path).at(path)?);
        let mut hasher = Xxh3::new();
        loop {
            let bytes = reader.fill_buf().at(path)?;
            let length = bytes.len();
            if length == 0 {
                return Ok(Self(hasher.digest128()));
            }
            hasher.update(bytes);
            reader.consume(length);
        }
    }

    /// The hash's lowest byte.
    pub fn byte(self) -> u8 {
        self.0 as u8
    }

    /// Whether `name` is 32 hexadecimal digits, as in the names of the files that lexsub writes.
    pub fn is_hex_name(name: &str) -> bool {
        name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Self)
    }
}
