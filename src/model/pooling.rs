//! How a sentence encoder turns its tokens' states into one embedding, as sentence-transformers
//! records it beside the model.

use std::ops::Range;
use std::path::Path;

use serde_json::{Map, Value};

use super::backend::PooledRows;
use crate::error::{Error, IoContext, ParseContext, Result};

pub const POOLING_FILE: &str = "1_Pooling/config.json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    Mean,
    /// The state of the first token, `[CLS]`.
    First,
    /// The largest value in each dimension.
    Max,
}

impl Pooling {
    /// The pooling of the model in `folder`. As in sentence-transformers, a model that states none
    /// gets the mean.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = &folder.join(POOLING_FILE);
        if !path.exists() {
            return Ok(Self::Mean);
        }
        let config: Map<_, _> =
            serde_json::from_slice(&std::fs::read(path).at(path)?).or_invalid(path)?;
        // Earlier versions write a flag for each mode, and later ones the mode's name.
        let flags = config.iter().filter(|(_, value)| value.as_bool() == Some(true));
        let flags = flags.filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
        let modes: Vec<_> =
            flags.chain(config.get("pooling_mode").and_then(Value::as_str)).collect();
        match modes[..] {
            // Dividing by the root of the length gives the mean's direction.
            ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(Self::Mean),
            ["cls" | "cls_token"] => Ok(Self::First),
            ["max" | "max_tokens"] => Ok(Self::Max),
            _ => Err(Error::invalid(
                path,
                format!("pools by {modes:?}; lexsub takes one of mean, cls and max"),
            )),
        }
    }

    /// The rows from which the embedding of a text with these `tokens` is pooled.
    pub fn rows(self, tokens: Range<u32>) -> PooledRows {
        PooledRows {
            first: tokens.start,
            end: if self == Self::First { tokens.end.min(tokens.start + 1) } else { tokens.end },
            takes_maximum: (self == Self::Max).into(),
            ..PooledRows::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::backend::{Arithmetic, Backend, Cpu};

    #[test]
    fn each_mode_of_sentence_transformers_gives_its_embedding() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("1_Pooling")).unwrap();
        let embed = |config: &str| {
            std::fs::write(folder.path().join(POOLING_FILE), config).unwrap();
            let (cpu, mode) =
                (Cpu { arithmetic: Arithmetic::F32 }, Pooling::read(folder.path()).ok()?);
            let states = cpu.upload(&[-4.0, 3.0, 4.0, -2.0], 2).unwrap();
            cpu.download(&cpu.pool(&states, &[mode.rows(0..2)]).unwrap()).ok()
        };
        let flags = |on| {
            format!(
                r#"{{"pooling_mode_lasttoken": false, "pooling_mode_{on}": true, "include_prompt": true}}"#
            )
        };
        assert_eq!(embed(&flags("mean_tokens")), Some(vec![0.0, 1.0]));
        assert_eq!(embed(&flags("cls_token")), Some(vec![-0.8, 0.6]));
        assert_eq!(embed(r#"{"pooling_mode": "max"}"#), Some(vec![0.8, 0.6]));
        assert_eq!(embed(&flags("weightedmean_tokens")), None);
    }
}
