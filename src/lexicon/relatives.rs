//! The words that WordNet links to a word, and how closely.

use rustc_hash::FxHashMap;

use super::{Entry, Lexicon, Relation, SynsetId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelativeKind {
    Synonym,
    /// *Similar to*, or a verb group.
    Similar,
    /// *Also see*, or entailment.
    Associated,
    Hypernym,
    Hyponym,
    /// Under the same hypernym, or similar to the same adjective.
    Sibling,
    Antonym,
}

impl RelativeKind {
    pub const COUNT: usize = 7;

    /// How much a link of this kind counts for when candidates are chosen.
    fn weight(self) -> f32 {
        [1.0, 0.5, 0.3, 0.5, 0.15, 0.05, 0.0][self as usize]
    }
}

pub struct Relative<'a> {
    pub entry: &'a Entry,
    /// By [`RelativeKind`], the share of the word's uses in which this is such a relative.
    pub shares: [f32; RelativeKind::COUNT],
    /// The sum over all links of their weight, times how usual the senses at both ends are.
    pub strength: f32,
    /// The senses at the two ends of the strongest link, from 1.
    pub senses: [usize; 2],
    /// The share of the relative's own uses that its sense in the strongest link takes.
    pub own_share: f32,
    strongest: f32,
}

pub type Relatives<'a> = FxHashMap<&'a str, Relative<'a>>;

/// Members of a larger family have too little in common to count as siblings.
const MOST_SIBLINGS: usize = 40;

impl Lexicon {
    pub fn relatives<'a>(&'a self, word: &Entry) -> Relatives<'a> {
        let mut relatives = Relatives::default();
        for (number, (sense, share)) in word.senses.iter().zip(word.sense_shares()).enumerate() {
            for (kinship, synset) in
                self.related_synsets(sense.synset).into_iter().filter(|_| !sense.is_name)
            {
                for (entry, own_number) in self.members(synset) {
                    let own = &entry.senses[own_number];
                    if entry.lemma == word.lemma
                        || entry.pos != word.pos
                        || own.is_name
                        || own.is_offensive
                    {
                        continue;
                    }
                    let own_share = entry.sense_shares().nth(own_number).unwrap_or(0.0);
                    let strength = kinship.weight() * share * own_share.sqrt();
                    let relative = relatives.entry(&entry.lemma).or_insert(Relative {
                        entry,
                        shares: [0.0; RelativeKind::COUNT],
                        strength: 0.0,
                        senses: [0; 2],
                        own_share,
                        strongest: -1.0,
                    });
                    relative.shares[kinship as usize] =
                        (relative.shares[kinship as usize] + share).min(1.0);
                    relative.strength += strength;
                    if strength > relative.strongest {
                        (relative.strongest, relative.senses, relative.own_share) =
                            (strength, [number + 1, own_number + 1], own_share);
                    }
                }
            }
        }
        relatives
    }

    fn related_synsets(&self, synset: SynsetId) -> Vec<(RelativeKind, SynsetId)> {
        let mut related = vec![(RelativeKind::Synonym, synset)];
        for &(relation, other) in self.links(synset) {
            // The kind of link that leads on from there, and what it leads to.
            let (kinship, onward) = match relation {
                Relation::Similar => {
                    (RelativeKind::Similar, Some((Relation::Similar, RelativeKind::Sibling)))
                }
                Relation::VerbGroup => (RelativeKind::Similar, None),
                Relation::AlsoSee | Relation::Entailment => (RelativeKind::Associated, None),
                Relation::Hypernym => {
                    (RelativeKind::Hypernym, Some((Relation::Hyponym, RelativeKind::Sibling)))
                }
                Relation::Hyponym => (RelativeKind::Hyponym, None),
                Relation::Antonym => {
                    (RelativeKind::Antonym, Some((Relation::Similar, RelativeKind::Antonym)))
                }
            };
            related.push((kinship, other));
            let linked = |wanted| {
                self.links(other).iter().filter(move |link| link.0 == wanted && link.1 != synset)
            };
            if let Some((relation, kinship)) = onward
                && (kinship == RelativeKind::Antonym || linked(relation).count() <= MOST_SIBLINGS)
            {
                related.extend(linked(relation).map(|link| (kinship, link.1)));
            }
            // Only the head of a cluster of adjectives has an antonym; the rest share it.
            if relation == Relation::Similar {
                related
                    .extend(linked(Relation::Antonym).map(|link| (RelativeKind::Antonym, link.1)));
            }
        }
        related
    }
}
