//! Parses amounts of memory, as in `--memory-limit 4GiB`.
//!
//! The `bytesize` crate is not used, since it reads a bare "4G" as decimal and accepts "4096" with
//! no unit.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A number and a unit, such as "1.5GiB" or "800MB". A bare K, M, G or T is binary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(with = "String")]
pub struct ByteSize(pub u64);

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = unit.trim().to_ascii_lowercase();
        let scale = (1..).zip(['k', 'm', 'g', 't']).find_map(|(power, prefix)| {
            match unit.strip_prefix(prefix)? {
                "b" => Some(1000f64.powi(power)),
                "" | "ib" => Some(1024f64.powi(power)),
                _ => None,
            }
        });
        match (number.trim().parse::<f64>(), scale) {
            (Ok(number), Some(scale)) if number > 0.0 => Ok(Self((number * scale) as u64)),
            _ => Err(format!("{text:?} is not a size such as 800MiB or 4GB")),
        }
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}MiB", self.0.div_ceil(1 << 20))
    }
}

impl From<ByteSize> for String {
    fn from(size: ByteSize) -> Self {
        size.to_string()
    }
}

impl TryFrom<String> for ByteSize {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::ByteSize;

    #[test]
    fn a_size_needs_a_unit() {
        assert_eq!("1.5GiB".parse(), Ok(ByteSize(1536 << 20)));
        assert_eq!("800 mb".parse(), Ok(ByteSize(800_000_000)));
        assert!(["4096", "-1G", "lots"].iter().all(|text| text.parse::<ByteSize>().is_err()));
    }
}
