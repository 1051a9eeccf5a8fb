//! Collects the words that WordNet links to a word, and scores how close each is. The WordNet
//! candidate source, the antonym filter and the WordNet features use the result.

use rustc_hash::FxHashMap;

use super::entry::{Entry, Relation, SynsetId};
use super::index::Lexicon;
use crate::text::Pos;

/// How a relative's synset is reached from one of the word's synsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelativeKind {
    Synonym,
    /// Linked by *similar to*, or in the same verb group.
    Similar,
    /// Linked by *also see*, or by entailment.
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
        match self {
            Self::Synonym => 1.0,
            Self::Similar | Self::Hypernym => 0.5,
            Self::Associated => 0.3,
            Self::Hyponym => 0.15,
            Self::Sibling => 0.05,
            Self::Antonym => 0.0,
        }
    }
}

/// A word that is linked to the word that was asked about.
pub struct Relative<'a> {
    pub entry: &'a Entry,
    /// For each [`RelativeKind`], the share of the word's uses in which this is such a relative.
    pub shares: [f32; RelativeKind::COUNT],
    /// The sum over all links of their weight, times how frequent the senses at both ends are.
    pub strength: f32,
    /// The number, from 1, of the word's sense in the strongest link.
    pub word_sense: usize,
    /// The number, from 1, of the relative's sense in that link.
    pub own_sense: usize,
    /// The share of the relative's own uses that its sense in the strongest link takes.
    pub own_share: f32,
    /// The strongest link's term in `strength`.
    strongest_link: f32,
}

/// A word's relatives, by lemma.
pub type Relatives<'a> = FxHashMap<&'a str, Relative<'a>>;

/// Members of a larger family have too little in common to count as siblings.
const MAX_SIBLINGS: usize = 40;
/// No true chain of hypernyms is longer, but WordNet's verbs have a cycle.
const MAX_DEPTH: usize = 20;

impl Lexicon {
    /// The relatives of `word` in its own part of speech, leaving out names and offensive senses.
    pub fn relatives<'a>(&'a self, word: &Entry) -> Relatives<'a> {
        let mut relatives = Relatives::default();
        for (number, (sense, share)) in word.senses.iter().zip(word.sense_shares()).enumerate() {
            if sense.is_name {
                continue;
            }
            for (kind, synset) in self.related_synsets(sense.synset) {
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
                    let strength = kind.weight() * share * own_share.sqrt();
                    let relative = relatives.entry(&entry.lemma).or_insert(Relative {
                        entry,
                        shares: [0.0; RelativeKind::COUNT],
                        strength: 0.0,
                        word_sense: 0,
                        own_sense: 0,
                        own_share,
                        strongest_link: -1.0,
                    });
                    relative.shares[kind as usize] =
                        (relative.shares[kind as usize] + share).min(1.0);
                    relative.strength += strength;
                    if strength > relative.strongest_link {
                        relative.strongest_link = strength;
                        relative.word_sense = number + 1;
                        relative.own_sense = own_number + 1;
                        relative.own_share = own_share;
                    }
                }
            }
        }
        relatives
    }

    /// How strongly `entry` is an antonym of another word's `relatives`. WordNet lists few antonyms:
    /// "shrink" is one of "expand", but not of "grow".
    pub fn opposition(&self, entry: &Entry, relatives: &Relatives) -> f32 {
        let links = entry.senses.iter().flat_map(|sense| self.links(sense.synset));
        let opposites =
            links.filter(|link| link.0 == Relation::Antonym).flat_map(|link| self.members(link.1));
        let strengths = opposites
            .filter_map(|(opposite, _)| Some(relatives.get(opposite.lemma.as_str())?.strength));
        strengths.fold(0.0, |sum, strength| sum + strength)
    }

    /// The synset, its first hypernym, that one's first hypernym, and so on up to a root.
    pub fn hypernym_path(&self, synset: SynsetId) -> impl Iterator<Item = SynsetId> {
        let parent = |&synset: &SynsetId| {
            self.links(synset).iter().find(|link| link.0 == Relation::Hypernym).map(|link| link.1)
        };
        std::iter::successors(Some(synset), parent).take(MAX_DEPTH)
    }

    /// Whether one of the first two senses of a noun is a kind of person or people.
    pub fn is_person(&self, noun: &str) -> bool {
        let senses = |noun| self.entry(noun, Pos::Noun).into_iter().flat_map(|entry| &entry.senses);
        let roots = ["person", "people"].map(|root| senses(root).next().map(|sense| sense.synset));
        let mut above = senses(noun).take(2).flat_map(|sense| self.hypernym_path(sense.synset));
        above.any(|synset| roots.contains(&Some(synset)))
    }

    /// Whether `entry` has a sense that WordNet marks as an offensive name for `lemma`, or for a
    /// kind of it.
    pub fn is_slur_for(&self, entry: &Entry, lemma: &str) -> bool {
        let marked = entry.senses.iter().filter(|sense| sense.is_offensive);
        let synsets = marked.flat_map(|sense| self.hypernym_path(sense.synset).take(2));
        synsets.flat_map(|synset| self.members(synset)).any(|(word, _)| word.lemma == lemma)
    }

    /// The synset itself, the synsets that it links to, and those siblings and antonyms that are
    /// two links away.
    fn related_synsets(&self, synset: SynsetId) -> Vec<(RelativeKind, SynsetId)> {
        let mut related = vec![(RelativeKind::Synonym, synset)];
        for &(relation, other) in self.links(synset) {
            // `onward` is the relation to follow for a second step, and the kind of relative that
            // the step reaches.
            let (kind, onward) = match relation {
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
            related.push((kind, other));
            let linked = |wanted| {
                self.links(other).iter().filter_map(move |&(relation, next)| {
                    (relation == wanted && next != synset).then_some(next)
                })
            };
            if let Some((relation, kind)) = onward
                && (kind == RelativeKind::Antonym || linked(relation).count() <= MAX_SIBLINGS)
            {
                related.extend(linked(relation).map(|next| (kind, next)));
            }
            // Only the head of a cluster of adjectives has an antonym; the rest share it.
            if relation == Relation::Similar {
                related.extend(linked(Relation::Antonym).map(|next| (RelativeKind::Antonym, next)));
            }
        }
        related
    }
}
