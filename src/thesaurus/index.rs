//! Looks up a word's contexts and neighbours in a built thesaurus, for the candidate source, the
//! features and SQL. It also writes them out as the `contexts` and `neighbours` tables.

use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use compact_str::format_compact;

use super::dependencies::split_key;
use super::files::{CONTEXTS_FORMAT, NEIGHBOURS_FORMAT};
use super::stanford;
use crate::error::{Error, Result};
use crate::store::index::{RaggedArray, Shard, Vocabulary, WordId, pack_ids};

use crate::store::tables::{self, Cell, TableWriter};
use crate::text::Pos;

/// The number of words whose lemmas are looked up in advance when the tables are written.
const FREQUENT_WORDS: usize = 1 << 16;

/// One context of a word, and how significant it is for that word.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ScoredContext {
    /// The word at the other end of the relation.
    pub word: WordId,
    pub relation: u32,
    pub score: f32,
}

impl ScoredContext {
    /// The context without its score, as one number.
    pub fn key(&self) -> u64 {
        pack_ids(self.relation, self.word)
    }
}

/// A similar word. In a thesaurus built here, its score is the number of shared contexts.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ScoredNeighbour {
    pub word: WordId,
    pub score: f32,
}

/// An open thesaurus. Its files are memory-mapped, and any number of threads can share it.
pub struct Thesaurus {
    words: Vocabulary,
    relations: Vocabulary,
    shards: Vec<ThesaurusShard>,
}

/// A row of each array for each word of the shard.
struct ThesaurusShard {
    contexts: RaggedArray<ScoredContext>,
    neighbours: RaggedArray<ScoredNeighbour>,
}

impl Thesaurus {
    /// Opens a thesaurus from its `files`: the words, the relations, then the contexts and the
    /// neighbours of each shard.
    pub fn open(files: &[PathBuf]) -> Result<Self> {
        let (pairs, rest) = files.as_chunks::<2>();
        let whole = pairs
            .split_first()
            .filter(|(_, shards)| shards.len().is_power_of_two() && rest.is_empty());
        let Some(([words, relations], shards)) = whole else {
            return Err(Error::Usage("the manifest does not list a whole thesaurus".into()));
        };
        let open = |[contexts, neighbours]: &[PathBuf; 2]| {
            Ok(ThesaurusShard {
                contexts: RaggedArray::open(contexts, CONTEXTS_FORMAT)?,
                neighbours: RaggedArray::open(neighbours, NEIGHBOURS_FORMAT)?,
            })
        };
        Ok(Self {
            words: Vocabulary::open(words)?,
            relations: Vocabulary::open(relations)?,
            shards: shards.iter().map(open).collect::<Result<_>>()?,
        })
    }

    /// The vocabulary, in which words are spelled as [`super::word_key`] spells them.
    pub fn words(&self) -> &Vocabulary {
        &self.words
    }

    pub fn relations(&self) -> &Vocabulary {
        &self.relations
    }

    /// Visits the id of `relation`. If the thesaurus lacks it, as one of JoBimText's may, visits
    /// those of its names in Stanford's scheme.
    pub fn for_each_id_of(&self, relation: &str, mut visit: impl FnMut(u32)) {
        let id = |name: &str| self.relations().id(name);
        match id(relation) {
            Some(own) => visit(own),
            None => {
                stanford::other_names(relation).iter().filter_map(|name| id(name)).for_each(visit)
            }
        }
    }

    pub fn id(&self, lemma: &str, pos: Pos) -> Option<WordId> {
        self.words.id(&format_compact!("{lemma}#{}", pos.letter()))
    }

    pub fn lemma(&self, word: WordId) -> &str {
        let key = self.words.word(word);
        key.rsplit_once('#').map_or(key, |(lemma, _)| lemma)
    }

    /// A word's contexts, the most significant first; none for a word with no entry.
    pub fn contexts(&self, word: WordId) -> &[ScoredContext] {
        let (shard, row) = Shard::locate(word, self.shards.len());
        self.shards[shard].contexts.row(row)
    }

    /// A word's neighbours, the most similar first; none for a word with no entry.
    pub fn neighbours(&self, word: WordId) -> &[ScoredNeighbour] {
        let (shard, row) = Shard::locate(word, self.shards.len());
        self.shards[shard].neighbours.row(row)
    }

    /// The lemmas of a word's neighbours, with their scores.
    pub fn similar(&self, lemma: &str, pos: Pos) -> impl Iterator<Item = (&str, f32)> + use<'_> {
        let found = self.id(lemma, pos).into_iter().flat_map(|word| self.neighbours(word));
        found.map(|neighbour| (self.lemma(neighbour.word), neighbour.score))
    }

    pub fn has_entry(&self, word: WordId) -> bool {
        !self.contexts(word).is_empty() || !self.neighbours(word).is_empty()
    }

    /// The content words of a shard, each with its lemma and part of speech.
    pub fn entries(&self, shard: Shard) -> impl Iterator<Item = (WordId, &str, Pos)> {
        let words =
            (shard.index..self.words.id_limit()).step_by(shard.count).map(|word| word as WordId);
        words.filter_map(|word| {
            split_key(self.words.word(word)).map(|(lemma, pos)| (word, lemma, pos))
        })
    }

    /// Replaces the contents of `name` with the context's name, `lemma#pos#relation`.
    pub fn name_context(&self, context: &ScoredContext, name: &mut String) {
        name.clear();
        name.extend([self.words.word(context.word), "#", self.relations.word(context.relation)]);
    }

    /// Writes a shard's part of the `neighbours` and `contexts` tables into a task's folder.
    pub fn write_tables(&self, shard: Shard, out: &Path) -> Result<()> {
        use Cell::{Float, Int, Text};
        let mut neighbours = TableWriter::create(out, &tables::neighbours())?;
        let mut contexts = TableWriter::create(out, &tables::contexts())?;
        let mut name = String::new();
        // Frequent words have small ids, and most rows name one of them.
        let frequent = 0..self.words.id_limit().min(FREQUENT_WORDS) as WordId;
        let lemmas: Vec<_> = frequent.map(|word| self.lemma(word)).collect();
        let lemma_of =
            |word| lemmas.get(word as usize).copied().unwrap_or_else(|| self.lemma(word));
        for (word, lemma, pos) in self.entries(shard) {
            let row = |other, score, rank| {
                [Text(lemma), Text(pos.letter()), Text(other), Float(Some(score)), Int(rank)]
            };
            for (rank, neighbour) in (1..).zip(self.neighbours(word)) {
                neighbours.push(row(lemma_of(neighbour.word), neighbour.score, rank))?;
            }
            for (rank, context) in (1..).zip(self.contexts(word)) {
                self.name_context(context, &mut name);
                contexts.push([
                    Text(lemma),
                    Text(pos.letter()),
                    Text(&name),
                    Float(Some(context.score)),
                    Int(rank),
                ])?;
            }
        }
        neighbours.finish()?;
        contexts.finish()
    }
}
