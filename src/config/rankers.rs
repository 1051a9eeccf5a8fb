//! The `ranker` setting of a method, and the trained rankers that are embedded in the binary.

use std::borrow::Cow;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::rank::{Formula, Ranker};
use crate::store::io::Fingerprint;

const RANKERS: [(&str, &[u8]); 8] = [
    ("fused", include_bytes!("../../assets/fused.json")),
    ("fused-shortlist", include_bytes!("../../assets/fused-shortlist.json")),
    ("fused-given", include_bytes!("../../assets/fused-given.json")),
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
        let bytes = match RANKERS.iter().find(|embedded| embedded.0 == name) {
            Some(&(_, bytes)) => Cow::Borrowed(bytes),
            None => Cow::Owned(std::fs::read(path).at(path)?),
        };
        Ok((Ranker::parse(&bytes, path, names)?, Fingerprint::of_bytes(&bytes)))
    }
}
