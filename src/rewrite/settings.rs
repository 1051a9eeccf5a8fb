//! What the user can set about a rewriting, with flags or from Python.

use std::num::NonZeroUsize;

use serde::Deserialize;

use crate::config::Share;
use crate::error::{Error, Result};

const AUGMENTING_SHARE: f64 = 0.1;
const AUGMENTING_PROBABILITY: f32 = 0.5;
const SIMPLIFYING_PROBABILITY: f32 = 0.65;
/// A word with fewer uses in a million tokens of Wikipedia is rare.
const RARE_PER_MILLION: f32 = 25.0;

/// The flags of `lexsub rewrite` describe the fields. `None` stands for the default.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RewriteSettings {
    pub copies: Option<NonZeroUsize>,
    pub keep_original: bool,
    pub share: Option<Share>,
    pub min_probability: Option<f32>,
    pub seed: u64,
    pub protect: Vec<String>,
    pub protect_patterns: Vec<String>,
    pub single_words: bool,
    pub simpler: bool,
    pub rare_below: Option<f32>,
}

impl RewriteSettings {
    pub fn validate(&self) -> Result<()> {
        let fault = match self {
            _ if !(0.0..=1.0).contains(&self.min_probability()) => {
                "the least probability is from 0 to 1"
            }
            Self { rare_below: Some(_), simpler: false, .. } => {
                "only --simpler asks how rare a word is"
            }
            Self { rare_below: Some(limit), .. } if limit.is_nan() || *limit <= 0.0 => {
                "the uses in a million below which a word is rare must be over 0"
            }
            Self { simpler: true, .. } if self.copies() > 1 => {
                "--simpler has one result, and so makes one copy"
            }
            _ => return Ok(()),
        };
        Err(Error::Usage(fault.into()))
    }

    pub fn copies(&self) -> usize {
        self.copies.map_or(1, NonZeroUsize::get)
    }

    pub fn share(&self) -> f64 {
        self.share.map_or(if self.simpler { 1.0 } else { AUGMENTING_SHARE }, |share| share.0)
    }

    pub fn min_probability(&self) -> f32 {
        let default = if self.simpler { SIMPLIFYING_PROBABILITY } else { AUGMENTING_PROBABILITY };
        self.min_probability.unwrap_or(default)
    }

    /// With `simpler`, the uses in a million below which a word is rare.
    pub fn rare_below(&self) -> Option<f32> {
        self.simpler.then(|| self.rare_below.unwrap_or(RARE_PER_MILLION))
    }
}
