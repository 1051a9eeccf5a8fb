//! Counts the word and context pairs of one chunk.

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::dependencies::{LabelScheme, for_each_dependency, inverse, word_key};
use super::{RELATIONS_FILE, WORDS_FILE};
use crate::error::Result;
use crate::store::index::{ChunkCounts, Interner, pack_wide};
use crate::store::io::Format;
use crate::text::Token;

pub const PAIRS_FILE: &str = "pairs";
pub(super) const FORMAT: Format = Format { tag: b"prcnts", name: "pair counts", version: 1 };

/// A word, a relation, and the word at its other end.
pub(super) type Key = [u32; 3];

#[derive(Default)]
pub struct ChunkPairs {
    words: Interner,
    relations: Interner,
    inverses: FxHashMap<u32, u32>,
    pairs: ChunkCounts<Key>,
    total: u64,
    schemes: BTreeSet<LabelScheme>,
}

impl ChunkPairs {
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
        self.pairs.write(&folder.join(PAIRS_FILE), FORMAT, |ids| pack_wide(ids))?;
        Ok((self.total, self.schemes))
    }
}
