//! One task's file of `explanations`, which has the targets of a few of its sentences.

use std::collections::BTreeSet;
use std::path::Path;

use crate::engine::FEATURES_NAMED;
use crate::error::Result;
use crate::features::PoolFeatures;
use crate::rank::{Effect, Ranker, Scored};
use crate::store::tables::{self, Cell, TableWriter};
use crate::text::Pos;

/// Each task takes those with the smallest ids. So many sentences of the whole run then have all their
/// targets explained, though those lie in several tasks.
pub const EXPLAINED_SENTENCES: usize = 16;
const EXPLAINED_SUBSTITUTES: usize = 10;

/// The greatest id that is explained among a task's sentences.
pub fn last_explained(sentences: impl Iterator<Item = i64>) -> i64 {
    BTreeSet::from_iter(sentences).into_iter().nth(EXPLAINED_SENTENCES - 1).unwrap_or(i64::MAX)
}

pub struct ExplanationWriter<'a> {
    rows: TableWriter,
    ranker: &'a Ranker,
    names: &'a [String],
}

impl<'a> ExplanationWriter<'a> {
    pub fn create(folder: &Path, ranker: &'a Ranker, names: &'a [String]) -> Result<Self> {
        Ok(Self { rows: TableWriter::create(folder, &tables::explanations())?, ranker, names })
    }

    /// `ids` are those of the target and its sentence, and `best` its rows of `substitutes`.
    pub fn push(
        &mut self,
        ids: [i64; 2],
        pos: Pos,
        features: &PoolFeatures,
        best: &[Scored],
    ) -> Result<()> {
        let explanation = self.ranker.explain(pos, features, self.names);
        for (rank, scored) in (1..=EXPLAINED_SUBSTITUTES).zip(best) {
            for Effect { feature, value, effect } in
                explanation.strongest(scored.at, FEATURES_NAMED)
            {
                let reason = [
                    Cell::index(rank),
                    Cell::Text(feature),
                    Cell::Float(value),
                    Cell::Float(Some(effect)),
                ];
                self.rows.push(ids.map(Cell::Int).into_iter().chain(reason))?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.rows.finish()
    }
}
