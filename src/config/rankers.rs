//! The `ranker` setting of a method, and the trained rankers that are embedded in the binary.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::rank::{Formula, Ranker};
use crate::store::io::Fingerprint;

/// A name that occurs twice means the first ranker that fits the method's features, so that a method
/// file which was written from `fused-1` keeps working.
const RANKERS: [(&str, &[u8]); 11] = [
    ("fused", include_bytes!("../../assets/fused.json")),
    ("fused-shortlist", include_bytes!("../../assets/fused-shortlist.json")),
    ("fused-given", include_bytes!("../../assets/fused-given.json")),
    ("fused", include_bytes!("../../assets/fused-1.json")),
    ("fused-shortlist", include_bytes!("../../assets/fused-1-shortlist.json")),
    ("fused-given", include_bytes!("../../assets/fused-1-given.json")),
    ("one-pass", include_bytes!("../../assets/one-pass.json")),
    ("one-pass-given", include_bytes!("../../assets/one-pass-given.json")),
    ("fast-given", include_bytes!("../../assets/fast-given.json")),
    ("fast", include_bytes!("../../assets/fast.json")),
    ("delex", include_bytes!("../../assets/delex.json")),
];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, a file, { sum = { ... } } or { order_by = [...] }")]
pub enum RankerChoice {
    /// The name of a built-in ranker, a file from `lexsub train ranker`, or a LightGBM text model.
    Trained(String),
    Formula(Formula),
}

impl RankerChoice {
    /// The ranker for the features `names`, and a hash of it.
    pub fn load(&self, names: &[String]) -> Result<(Ranker, Fingerprint)> {
        let name = match self {
            Self::Trained(name) => name,
            Self::Formula(formula) => {
                return Ok((Ranker::of_formula(formula, names)?, Fingerprint::of_value(formula)?));
            }
        };
        let path = Path::new(name);
        let parse =
            |bytes: &[u8]| Ok((Ranker::parse(bytes, path, names)?, Fingerprint::of_bytes(bytes)));
        let mut embedded = RANKERS.iter().filter(|one| one.0 == name).map(|one| parse(one.1));
        match embedded.next() {
            Some(first) => {
                first.or_else(|error| embedded.find(Result::is_ok).unwrap_or(Err(error)))
            }
            None => parse(&std::fs::read(path).at(path)?),
        }
    }
}
