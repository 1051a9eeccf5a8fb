//! Reads a finished run's targets with their substitutes, one ranking task at a time, for
//! `lexsub synonyms` and `lexsub senses`.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::store::io::StoredFile;
use crate::store::publish::Manifest;
use crate::store::tables::for_each_row;
use crate::text::{Pos, Word};

pub struct RankedTarget {
    pub id: i64,
    pub sentence_id: i64,
    /// Its bytes in the sentence.
    pub span: Range<usize>,
    pub lemma: Word,
    pub pos: Pos,
    /// The lemma and the probability of each substitute, the best first.
    pub substitutes: Vec<(Word, Option<f32>)>,
}

/// The files of `targets` and `substitutes` that one task wrote.
pub struct RankedFiles(pub [StoredFile; 2]);

impl RankedFiles {
    pub fn all_in(manifest: &Manifest) -> Result<Vec<Self>> {
        let (targets, substitutes) = (manifest.table("targets")?, manifest.table("substitutes")?);
        if targets.is_empty() {
            return Err(Error::invalid(
                manifest.root(),
                "holds no substitutes; `lexsub run` writes them",
            ));
        }
        Ok(targets.into_iter().zip(substitutes).map(|files| Self(files.into())).collect())
    }

    /// The targets whose lemmas are `wanted`.
    pub fn read(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<RankedTarget>> {
        let (mut targets, mut places) = (Vec::new(), FxHashMap::default());
        let names = ["target_id", "sentence_id", "byte_start", "byte_end", "lemma", "pos"];
        for_each_row(&self.0[0], names, |[id, sentence, start, end, lemma, pos]| {
            if let Some(pos) = Pos::from_letter(pos.text()).filter(|_| wanted(lemma.text())) {
                places.insert(id.int(), targets.len());
                targets.push(RankedTarget {
                    id: id.int(),
                    sentence_id: sentence.int(),
                    span: start.int() as usize..end.int() as usize,
                    lemma: lemma.text().into(),
                    pos,
                    substitutes: Vec::new(),
                });
            }
        })?;
        if !targets.is_empty() {
            // A target's rows are in the order of their ranks.
            for_each_row(
                &self.0[1],
                ["target_id", "lemma", "probability"],
                |[id, lemma, chance]| {
                    if let Some(&at) = places.get(&id.int()) {
                        targets[at].substitutes.push((lemma.text().into(), chance.float()));
                    }
                },
            )?;
        }
        Ok(targets)
    }
}
