//! A share of something, as flags and job files write it: `10%` or `0.1`.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A share, such as "10%" or 0.1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenShare")]
#[schemars(with = "WrittenShare")]
pub struct Share(pub f64);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a share such as \"10%\" or 0.1")]
#[schemars(inline)]
enum WrittenShare {
    Number(f64),
    Text(String),
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
        let share = number.trim().parse::<f64>().ok().map(|number| number / whole);
        let share = share.filter(|share| (0.0..=1.0).contains(share));
        share
            .map(Self)
            .ok_or_else(|| format!("{text} is not a share from 0 to 1, or from 0% to 100%"))
    }
}

impl TryFrom<WrittenShare> for Share {
    type Error = String;

    fn try_from(written: WrittenShare) -> Result<Self, String> {
        match written {
            WrittenShare::Number(number) => number.to_string().parse(),
            WrittenShare::Text(text) => text.parse(),
        }
    }
}
