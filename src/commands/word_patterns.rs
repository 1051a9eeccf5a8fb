//! `lexsub train patterns`: computes `assets/patterns.bin`, the table of word patterns that is
//! embedded in the binary, from the parsed sentences of an output folder.

use std::path::Path;

use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::patterns::PatternCounter;
use crate::store::publish::Manifest;
use crate::store::tables::read_annotation_files;
use crate::util::progress::{Progress, Unit};

pub fn count_word_patterns(
    folder: &Path,
    lexicon: &Lexicon,
    progress: &dyn Progress,
) -> Result<Vec<u8>> {
    let manifest = Manifest::read(folder)?;
    let (sentences, tokens) = (manifest.table("sentences")?, manifest.table("tokens")?);
    let meter = progress.stage("count patterns", tokens.len() as u64, Unit::Items("files"));
    let mut counter = PatternCounter::default();
    for (sentences, tokens) in sentences.iter().zip(&tokens) {
        for sentence in read_annotation_files(sentences.fetch()?, tokens.fetch()?)? {
            counter.add(&sentence, lexicon);
        }
        meter.advance(1);
    }
    counter.finish(lexicon)?.to_bytes()
}
