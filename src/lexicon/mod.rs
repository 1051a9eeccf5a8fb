//! WordNet's lemmas, senses and relations, and English morphology on top of them.
//!
//! Every word given to or returned by the lexicon is in its lookup form.

mod article;
mod inflect;
mod irregular;
mod lemmatize;
mod morphy;
mod relatives;
mod similar;
mod wordnet;

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use article::changed_article;
pub use inflect::Inflection;
pub use relatives::{RelativeKind, Relatives};
pub use similar::{SimilarWords, VECTOR_WIDTH, WordVector};

use crate::error::{Error, Result};
use crate::store::io::{Fingerprint, Format};
use crate::text::{Pos, Word};

const FORMAT: Format = Format { tag: b"lexicn", name: "lexicon", version: 1 };
static EMBEDDED: &[u8] = include_bytes!("../../assets/lexicon.bin");

pub type SynsetId = u32;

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
    /// The most frequent first.
    pub senses: Vec<Sense>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sense {
    pub synset: SynsetId,
    /// Occurrences in WordNet's sense-tagged texts.
    pub count: u32,
    /// Whether the word is capitalised in this sense.
    pub is_name: bool,
    /// Whether WordNet marks this sense as a slur or an obscenity.
    pub is_offensive: bool,
}

impl Entry {
    pub fn count(&self) -> u32 {
        self.senses.iter().fold(0, |sum, sense| sum.saturating_add(sense.count))
    }

    /// Whether the word has a use that is not a name.
    pub fn is_common(&self) -> bool {
        self.senses.iter().any(|sense| !sense.is_name)
    }

    /// Whether the word may be offered as a substitute: its first common sense gives no offence.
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

/// What is stored; the rest of [`Lexicon`] is derived from it.
#[derive(Default, Serialize, Deserialize)]
struct Compiled {
    entries: Vec<Entry>,
    /// By synset.
    links: Vec<Vec<(Relation, SynsetId)>>,
    /// Part of speech, inflected form, lemma.
    irregular: Vec<(Pos, Word, Word)>,
}

/// One map for each part of speech.
type ByPos<T> = [FxHashMap<Word, T>; 4];

pub struct Lexicon {
    fingerprint: Fingerprint,
    entries: Vec<Entry>,
    index: ByPos<u32>,
    links: Vec<Vec<(Relation, SynsetId)>>,
    /// By synset: an entry, and which of its senses this is.
    members: Vec<Vec<(u32, u32)>>,
    irregular_lemmas: ByPos<Vec<Word>>,
    irregular_forms: ByPos<Vec<Word>>,
}

impl Lexicon {
    /// The WordNet in `folder`, or else the embedded WordNet 3.0.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let (compiled, fingerprint) = match folder {
            None => (
                FORMAT.unpack(EMBEDDED, Path::new("embedded lexicon"))?,
                Fingerprint::of_bytes(EMBEDDED),
            ),
            Some(folder) => {
                let compiled = wordnet::read(folder)?;
                let bytes = postcard::to_stdvec(&compiled).map_err(Error::internal)?;
                (compiled, Fingerprint::of_bytes(&bytes))
            }
        };
        Ok(Self::new(compiled, fingerprint))
    }

    /// The file that a build embeds.
    pub fn compile(folder: &Path) -> Result<Vec<u8>> {
        FORMAT.pack(&wordnet::read(folder)?)
    }

    fn new(Compiled { entries, mut links, irregular }: Compiled, fingerprint: Fingerprint) -> Self {
        let mut index = ByPos::default();
        let mut members = vec![Vec::new(); links.len()];
        for (id, entry) in (0..).zip(&entries) {
            index[entry.pos as usize].insert(entry.lemma.clone(), id);
            for (number, sense) in (0..).zip(&entry.senses) {
                members[sense.synset as usize].push((id, number));
            }
        }
        for synset in 0..links.len() {
            for link in 0..links[synset].len() {
                if let (Relation::Hypernym, parent) = links[synset][link] {
                    links[parent as usize].push((Relation::Hyponym, synset as SynsetId));
                }
            }
        }
        let mut irregular_lemmas = ByPos::<Vec<Word>>::default();
        let mut irregular_forms = ByPos::<Vec<Word>>::default();
        for (pos, form, lemma) in irregular {
            irregular_lemmas[pos as usize].entry(form.clone()).or_default().push(lemma.clone());
            irregular_forms[pos as usize].entry(lemma).or_default().push(form);
        }
        Self { fingerprint, entries, index, links, members, irregular_lemmas, irregular_forms }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    pub fn entry(&self, lemma: &str, pos: Pos) -> Option<&Entry> {
        self.index[pos as usize].get(lemma).map(|&id| &self.entries[id as usize])
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter()
    }

    pub fn links(&self, synset: SynsetId) -> &[(Relation, SynsetId)] {
        &self.links[synset as usize]
    }

    /// The words of a synset, each with the index of this sense among its own.
    pub fn members(&self, synset: SynsetId) -> impl Iterator<Item = (&Entry, usize)> {
        let members = self.members[synset as usize].iter();
        members.map(|&(entry, sense)| (&self.entries[entry as usize], sense as usize))
    }
}

/// The embedded lexicon, loaded once for all tests.
#[cfg(test)]
pub fn for_tests() -> &'static Lexicon {
    static LEXICON: std::sync::OnceLock<Lexicon> = std::sync::OnceLock::new();
    LEXICON.get_or_init(|| Lexicon::load(None).unwrap())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Szarvas et al. (2013), section 4.3.5, give these facts about WordNet 3.0.
    #[test]
    fn the_embedded_lexicon_knows_bright() {
        let lexicon = for_tests();
        let bright = lexicon.entry("bright", Pos::Adjective).unwrap();
        assert_eq!(bright.senses.len(), 10);
        assert_eq!(lexicon.entry("intelligent", Pos::Adjective).unwrap().senses.len(), 4);
        let members = bright.senses.iter().flat_map(|sense| lexicon.members(sense.synset));
        let mut synonyms: Vec<_> = members.map(|(entry, _)| entry.lemma.as_str()).collect();
        synonyms.sort_unstable();
        synonyms.dedup();
        assert_eq!(
            synonyms.join(" "),
            "bright brilliant burnished hopeful lustrous promising shining shiny smart undimmed vivid"
        );
    }

    #[test]
    fn another_wordnet_is_read_and_its_faults_are_placed() {
        let folder = tempfile::tempdir().unwrap();
        let write =
            |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        for pos in ["noun", "verb", "adj", "adv"] {
            for name in [format!("data.{pos}"), format!("index.{pos}"), format!("{pos}.exc")] {
                write(&name, "");
            }
        }
        write(
            "data.noun",
            "  1 licence\n10 03 n 01 beast 0 000 | x\n20 05 n 01 sea_cow 0 001 @ 10 n 0000 | y\n",
        );
        write("index.noun", "beast n 1 0 1 0 10\nsea_cow n 1 1 @ 1 0 20\n");
        let lexicon = Lexicon::load(Some(folder.path())).unwrap();
        let beast = lexicon.entry("beast", Pos::Noun).unwrap().senses[0].synset;
        let &[(Relation::Hyponym, below)] = lexicon.links(beast) else { panic!("no hyponym") };
        assert_eq!(lexicon.members(below).next().unwrap().0.lemma, "sea cow");

        write("index.noun", "beast n 1 0 1 0 10\nsea_cow n 1 1 @ 1 0 21\n");
        let error = Lexicon::load(Some(folder.path())).err().unwrap().to_string();
        assert!(error.ends_with("index.noun:2: no synset at offset 21"), "{error}");
    }
}
