//! Loads WordNet, and indexes it for lookups by lemma and by synset.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::entry::{Entry, Relation, SynsetId};
use super::wordnet::{self, CompiledWordnet};
use crate::error::{Error, Result};
use crate::lang::en;
use crate::store::io::{Fingerprint, Format};
use crate::text::{Pos, Word};

const FORMAT: Format = Format { tag: b"lexicn", name: "lexicon", version: 1 };
static EMBEDDED: &[u8] = include_bytes!("../../assets/lexicon.bin");

/// WordNet in memory.
pub struct Lexicon {
    fingerprint: Fingerprint,
    entries: Vec<Entry>,
    /// For each part of speech, the index in `entries` of each lemma.
    index: [FxHashMap<Word, u32>; Pos::ALL.len()],
    /// For each synset, its links to other synsets.
    links: Vec<Vec<(Relation, SynsetId)>>,
    /// For each synset, the words in it.
    members: Vec<Vec<SynsetMember>>,
    pub(super) exceptions: en::ExceptionLists,
}

#[derive(Clone, Copy)]
struct SynsetMember {
    /// An index into [`Lexicon::entries`].
    entry: u32,
    /// An index into that entry's senses.
    sense: u32,
}

impl Lexicon {
    /// Loads the WordNet in `folder`, or else the embedded WordNet 3.0.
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

    /// Converts the WordNet in `folder` to the contents of `assets/lexicon.bin`.
    pub fn compile(folder: &Path) -> Result<Vec<u8>> {
        FORMAT.pack(&wordnet::read(folder)?)
    }

    fn new(compiled: CompiledWordnet, fingerprint: Fingerprint) -> Self {
        let CompiledWordnet { entries, mut links, irregular } = compiled;
        let mut index = Pos::ALL.map(|_| FxHashMap::default());
        let mut members = vec![Vec::new(); links.len()];
        for (id, entry) in (0..).zip(&entries) {
            index[entry.pos as usize].insert(entry.lemma.clone(), id);
            for (number, sense) in (0..).zip(&entry.senses) {
                members[sense.synset as usize].push(SynsetMember { entry: id, sense: number });
            }
        }
        // Only hypernym links are stored; hyponym links are their inverses.
        for synset in 0..links.len() {
            for link in 0..links[synset].len() {
                if let (Relation::Hypernym, parent) = links[synset][link] {
                    links[parent as usize].push((Relation::Hyponym, synset as SynsetId));
                }
            }
        }
        let mut exceptions = en::ExceptionLists::default();
        for (pos, form, lemma) in irregular {
            exceptions.add(pos, form, lemma);
        }
        Self { fingerprint, entries, index, links, members, exceptions }
    }

    /// A hash of the contents, for the ids of the tasks that depend on the lexicon.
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

    /// The words of a synset, each with the index of this sense among the word's senses.
    pub fn members(&self, synset: SynsetId) -> impl Iterator<Item = (&Entry, usize)> {
        let members = self.members[synset as usize].iter();
        members.map(|member| (&self.entries[member.entry as usize], member.sense as usize))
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

    /// The counts are those of WordNet 3.0's `index.sense`. The sense numbers in `cntlist.rev` give
    /// others for each of these words; the adjectives are satellites.
    #[test]
    fn each_count_belongs_to_the_sense_that_its_key_names() {
        for (lemma, pos, expected) in [
            ("trial", Pos::Noun, &[44, 3, 2, 1, 0, 0][..]),
            ("come back", Pos::Verb, &[3, 2, 1, 1]),
            ("several", Pos::Adjective, &[112, 16, 10]),
            ("previous", Pos::Adjective, &[24, 17, 0]),
            ("together", Pos::Adverb, &[22, 18, 12, 9, 7, 1]),
        ] {
            let senses = &for_tests().entry(lemma, pos).unwrap().senses;
            assert_eq!(senses.iter().map(|sense| sense.count).collect::<Vec<_>>(), expected);
        }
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
