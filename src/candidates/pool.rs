//! A target's candidates, and the sources that proposed each.

use super::sources::SourceId;
use crate::text::Word;

#[derive(Clone)]
pub struct Candidate {
    pub lemma: Word,
    pub form: Word,
    pub sources: SourceSet,
    /// The log-odds that signs of a fault take off its score.
    pub penalty: f32,
}

pub type Pool = Vec<Candidate>;

/// A set of candidate sources, as one bit for each.
#[derive(Clone, Copy, Default)]
pub struct SourceSet(u64);

const _: () = assert!(SourceId::ALL.len() <= u64::BITS as usize);

impl SourceSet {
    pub fn insert(&mut self, source: SourceId) {
        self.0 |= 1 << source as u32;
    }

    pub fn contains(self, source: SourceId) -> bool {
        self.0 >> source as u32 & 1 == 1
    }

    /// The names for the `sources` column. A candidate with no source was given by the user.
    pub fn names(self) -> Vec<&'static str> {
        let members = SourceId::ALL.iter().filter(|&&source| self.contains(source));
        members.map(|source| source.name()).chain((self.0 == 0).then_some("given")).collect()
    }
}
