//! The first step of a thesaurus build: counts the pairs of a word and a context in one chunk, in
//! the chunk's own ids, and writes them for the merge.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::dependencies::{LabelScheme, for_each_dependency, inverse, word_key};
use super::files::{PAIRS_FILE, PAIRS_FORMAT, RELATIONS_FILE, WORDS_FILE};
use crate::error::Result;
use crate::store::index::{ChunkCounts, Interner, pack_wide};

use crate::text::Token;

/// The ids of a word, a relation, and the word at the relation's other end.
pub(super) type PairKey = [u32; 3];

#[derive(Default)]
pub struct ChunkPairs {
    words: Interner,
    relations: Interner,
    /// The id of each relation's inverse.
    inverses: FxHashMap<u32, u32>,
    pairs: ChunkCounts<PairKey>,
    total: u64,
    /// The label schemes seen, so that the stage can notice a corpus that mixes them.
    schemes: BTreeSet<LabelScheme>,
}

impl ChunkPairs {
    /// Counts each dependency twice: as a context of its head, and as one of its dependent.
    pub fn add_sentence(&mut self, tokens: &[Token]) {
        self.schemes.extend(tokens.iter().find_map(|token| LabelScheme::of_label(&token.deprel)));
        let mut ids = vec![None; tokens.len()];
        for_each_dependency(tokens, |head, relation, dependent| {
            let [head, dependent] = [head, dependent].map(|at| {
                let id = *ids[at].get_or_insert_with(|| self.words.add(&word_key(&tokens[at]), 0));
                self.words.count_again(id);
                id
            });
            let down = self.relations.add(relation, 1);
            let up = *self
                .inverses
                .entry(down)
                .or_insert_with(|| self.relations.add(&inverse(relation), 0));
            self.relations.count_again(up);
            self.pairs.add(self.words.bucket(head), [head, down, dependent], 1);
            self.pairs.add(self.words.bucket(dependent), [dependent, up, head], 1);
            self.total += 2;
        });
    }

    /// Writes the counts into a task's folder. Returns the number of pairs, and the schemes seen.
    pub fn write(self, folder: &Path) -> Result<(u64, BTreeSet<LabelScheme>)> {
        self.words.write(&folder.join(WORDS_FILE))?;
        self.relations.write(&folder.join(RELATIONS_FILE))?;
        self.pairs.write(&folder.join(PAIRS_FILE), PAIRS_FORMAT, |ids| pack_wide(ids))?;
        Ok((self.total, self.schemes))
    }
}
