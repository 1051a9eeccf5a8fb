//! Everything that the annotator learns from a treebank, and its file, `assets/annotator.bin`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::parser::DependencyParser;
use super::tagger::{Tag, Tagger};
use crate::error::{Error, Result};
use crate::store::io::{Fingerprint, Format};
use crate::text::Word;

const FORMAT: Format = Format { tag: b"annotr", name: "annotator", version: 1 };
static EMBEDDED: &[u8] = include_bytes!("../../assets/annotator.bin");

/// The model is stored with postcard, so the order of these fields is part of its format.
#[derive(Serialize, Deserialize)]
pub struct AnnotatorModel {
    /// The name of each of the tagger's classes, universal and Penn tags alike.
    pub tag_names: Vec<Word>,
    /// The name of each of the parser's dependency labels.
    pub label_names: Vec<Word>,
    /// The `TagClasses`, sorted so that the file is reproducible.
    pub tag_classes: BTreeMap<u32, u32>,
    /// The lemmas that the rules get wrong, by lookup form and tag.
    pub lemmas: BTreeMap<(Word, Tag), Word>,
    pub tagger: Tagger,
    pub parser: DependencyParser,
}

impl AnnotatorModel {
    /// The embedded model, which is unpacked on first use.
    pub fn embedded() -> Result<Arc<Self>> {
        static UNPACKED: OnceLock<Result<Arc<AnnotatorModel>>> = OnceLock::new();
        let model = UNPACKED
            .get_or_init(|| FORMAT.unpack(EMBEDDED, Path::new("embedded annotator")).map(Arc::new));
        model.as_ref().cloned().map_err(Error::internal)
    }

    pub fn embedded_fingerprint() -> Fingerprint {
        Fingerprint::of_bytes(EMBEDDED)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        FORMAT.pack(self)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_embedded_model_is_at_most_five_megabytes() {
        assert!(super::EMBEDDED.len() <= 5_000_000);
    }
}
