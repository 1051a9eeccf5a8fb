//! The records of WordNet: lemmas, their senses, and the relations between synsets. The embedded
//! lexicon stores them with postcard, so the order of fields and variants is part of its format.

use serde::{Deserialize, Serialize};

use crate::text::{Pos, Word};

/// The number of a synset, a set of words that share a sense. Synsets are numbered from 0.
pub type SynsetId = u32;

/// The kind of a link from one synset to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Relation {
    Similar,
    AlsoSee,
    Entailment,
    VerbGroup,
    Hypernym,
    Hyponym,
    Antonym,
}

/// A lemma in one part of speech.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub lemma: Word,
    pub pos: Pos,
    /// The senses, the most frequent first.
    pub senses: Vec<Sense>,
}

impl Entry {
    /// The number of occurrences of all the senses in WordNet's sense-tagged texts.
    pub fn count(&self) -> u32 {
        self.senses.iter().fold(0, |sum, sense| sum.saturating_add(sense.count))
    }

    /// Whether the word has a use that is not a name.
    pub fn is_common(&self) -> bool {
        self.senses.iter().any(|sense| !sense.is_name)
    }

    /// Whether the word may be offered as a substitute: its first sense that is not a name is not
    /// offensive.
    pub fn is_proposable(&self) -> bool {
        self.senses.iter().find(|sense| !sense.is_name).is_some_and(|sense| !sense.is_offensive)
    }

    /// The share of the word's uses that each sense is expected to take.
    pub fn sense_shares(&self) -> impl Iterator<Item = f32> {
        // Most senses were never tagged, so their order smooths the counts.
        let weights =
            (1u16..).zip(&self.senses).map(|(n, sense)| sense.count as f32 + 2.0 / f32::from(n));
        let total: f32 = weights.clone().sum();
        weights.map(move |weight| weight / total)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sense {
    pub synset: SynsetId,
    /// The number of occurrences in WordNet's sense-tagged texts.
    pub count: u32,
    /// Whether the word is capitalised in this sense.
    pub is_name: bool,
    /// Whether WordNet marks this sense as a slur or an obscenity.
    pub is_offensive: bool,
}
