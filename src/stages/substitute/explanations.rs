//! Writes a ranking task's part of the table `explanations`: for a sample of the sentences, the
//! features that move each substitute's score most.

use std::collections::BTreeSet;
use std::path::Path;

use crate::engine::FEATURES_NAMED;
use crate::error::Result;
use crate::features::PoolFeatures;
use crate::rank::{Effect, Ranker, Scored};
use crate::store::tables::{self, Cell, TableWriter};
use crate::text::Pos;

/// Each task explains this many sentences, those with the smallest ids. The run's first this many
/// sentences then have all their targets explained, even if those lie in several tasks.
pub const EXPLAINED_SENTENCES: usize = 16;
const EXPLAINED_SUBSTITUTES: usize = 10;

/// The greatest id of a sentence that is explained, among a task's sentences.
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

    /// Explains `best`, the rows of `substitutes` for one target. `ids` are the target's and its
    /// sentence's.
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
