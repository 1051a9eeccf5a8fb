//! Reads an adapter: a small safetensors file of low-rank updates (LoRA) to an encoder's layers,
//! which teach it to predict substitutes, with the lemmas that it can predict.
//! `scripts/adapter/` trains one, and `docs/training.md` describes the format.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::Path;

use safetensors::SafeTensors;
use serde::Deserialize;

use crate::error::{Error, IoContext, ParseContext, Result};
use crate::model::architecture::ModelCheckpoint;
use crate::store::io::{Fingerprint, check_version};
use crate::text::Word;

const VERSION: u32 = 1;
/// The adapters that are embedded in the binary, named after their methods.
const EMBEDDED: [(&str, &[u8]); 2] = [
    ("one-pass", include_bytes!("../../../assets/one-pass.safetensors")),
    ("fused", include_bytes!("../../../assets/fused.safetensors")),
];
pub const DEFAULT_ADAPTER: &str = EMBEDDED[0].0;

pub struct Adapter<'a> {
    pub path: &'a Path,
    bytes: Cow<'static, [u8]>,
}

/// The JSON in the metadata of the file.
#[derive(Deserialize)]
pub struct AdapterDescription {
    /// The model that it was trained for.
    pub model: String,
    pub layers: usize,
    pub rank: NonZeroUsize,
    /// In a lemma's logit, the weight of the sentence.
    pub context_weight: f32,
    /// In a lemma's logit, the weight of its cosine with the target.
    pub similarity_weight: f32,
    /// The targets of the labelled items that it was trained on.
    pub labelled_lemmas: BTreeSet<Word>,
    /// By the letter of a part of speech, each lemma with the tokens that stand for it.
    pub vocabulary: BTreeMap<Word, BTreeMap<Word, Vec<u32>>>,
}

impl<'a> Adapter<'a> {
    /// `name` is that of an embedded adapter, or a path.
    pub fn read(name: &'a str) -> Result<Self> {
        let path = Path::new(name);
        let bytes = match EMBEDDED.iter().find(|embedded| embedded.0 == name) {
            Some(&(_, bytes)) => Cow::Borrowed(bytes),
            None => Cow::Owned(std::fs::read(path).at(path)?),
        };
        Ok(Self { path, bytes })
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of_bytes(&self.bytes)
    }

    pub fn description(&self) -> Result<AdapterDescription> {
        #[derive(Deserialize)]
        struct AdapterVersion {
            version: u32,
        }
        let (_, header) = SafeTensors::read_metadata(&self.bytes).or_invalid(self.path)?;
        let json = header.metadata().as_ref().and_then(|entries| entries.get("lexsub"));
        let json = json.ok_or_else(|| Error::invalid(self.path, "not a lexsub adapter"))?;
        let AdapterVersion { version } = serde_json::from_str(json).or_invalid(self.path)?;
        check_version(self.path, "adapter", version, VERSION)?;
        serde_json::from_str(json).or_invalid(self.path)
    }

    pub(super) fn tensors(&self) -> Result<ModelCheckpoint<'_>> {
        ModelCheckpoint::of_bytes(self.path, &self.bytes)
    }
}
