//! Looks up counts in a built n-gram index. The features ask for them in batches; SQL queries,
//! exports and merges enumerate them by prefix.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use fst::raw::{Fst, Node};

use super::files::{NgramTotals, SHARD_FORMAT, WORDS_FILE};
use super::key::{END, Ngram, code, decode};
use super::settings::{MAX_ORDER, NgramSettings, UNKNOWN};
use crate::error::{Error, ParseContext, Result};
use crate::store::index::{Container, MappedSlice, Shard, Vocabulary, WordId};

/// An open index. Its files are memory-mapped, and any number of threads can share it.
pub struct NgramIndex {
    vocabulary: Vocabulary,
    shards: Vec<IndexShard>,
    settings: NgramSettings,
    totals: NgramTotals,
    /// The number of lookups made, for `lexsub probe`.
    lookups: AtomicU64,
    /// The time that those lookups took.
    lookup_nanos: AtomicU64,
}

struct IndexShard {
    trie: Fst<MappedSlice<u8>>,
    /// The sorted hashes of the sentences that were counted.
    sentences: MappedSlice<u64>,
}

/// A node of a trie, with the sum of the outputs on the path to it.
#[derive(Clone, Copy)]
struct TrieCursor<'a> {
    trie: &'a Fst<MappedSlice<u8>>,
    node: Node<'a>,
    sum: u64,
}

impl<'a> TrieCursor<'a> {
    fn root(trie: &'a Fst<MappedSlice<u8>>) -> Self {
        Self { trie, node: trie.root(), sum: 0 }
    }

    #[inline]
    fn follow(&self, transition: fst::raw::Transition) -> Self {
        Self {
            trie: self.trie,
            node: self.trie.node(transition.addr),
            sum: self.sum + transition.out.value(),
        }
    }

    /// Follows the bytes of a word's code; `None` if the trie has no such path.
    #[inline]
    fn step(&self, word: WordId) -> Option<Self> {
        code(word).try_fold(*self, |at, byte| {
            Some(at.follow(at.node.transition(at.node.find_input(byte)?)))
        })
    }

    /// The count of the n-gram that ends here.
    #[inline]
    fn count(&self) -> u64 {
        let last = self.node.len().checked_sub(1).map(|last| self.node.transition(last));
        self.sum + last.filter(|last| last.inp == END).map_or(0, |end| end.out.value())
    }
}

impl NgramIndex {
    /// Opens an index from its `files`: the vocabulary, then the shards in order.
    pub fn open(files: &[PathBuf]) -> Result<Self> {
        let Some((vocabulary, shard_files)) =
            files.split_first().filter(|(_, rest)| rest.len().is_power_of_two())
        else {
            return Err(Error::Usage("the manifest does not list a whole n-gram index".into()));
        };
        let mut settings = NgramSettings::default();
        let (mut shards, mut totals) = (Vec::new(), Vec::new());
        for path in shard_files {
            let file = Container::open(path, SHARD_FORMAT)?;
            let shard_totals: NgramTotals;
            (settings, shard_totals) = file.value(2)?;
            totals.push(shard_totals);
            shards.push(IndexShard {
                trie: Fst::new(file.array(0)?).or_invalid(path)?,
                sentences: file.array(1)?,
            });
        }
        Ok(Self {
            vocabulary: Vocabulary::open(vocabulary)?,
            shards,
            settings,
            totals: totals.into_iter().sum(),
            lookups: AtomicU64::new(0),
            lookup_nanos: AtomicU64::new(0),
        })
    }

    pub fn settings(&self) -> &NgramSettings {
        &self.settings
    }

    pub fn totals(&self) -> NgramTotals {
        self.totals
    }

    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The id of a word that is spelled as the index spells it.
    pub fn id(&self, word: &str) -> Option<WordId> {
        self.vocabulary.id(word)
    }

    /// Like [`Self::id`], but a word that the vocabulary cut-off removed is `<UNK>`.
    pub fn id_or_unknown(&self, word: &str) -> Option<WordId> {
        self.id(word).or_else(|| self.id(UNKNOWN))
    }

    /// Whether a sentence with this [`super::sentence_hash`] was counted.
    pub fn has_sentence(&self, hash: u64) -> bool {
        let (shard, _) = Shard::locate(hash as WordId, self.shards.len());
        self.shards[shard].sentences.binary_search(&hash).is_ok()
    }

    pub(super) fn sentence_hashes(&self) -> impl Iterator<Item = u64> {
        self.shards.iter().flat_map(|shard| shard.sentences.iter().copied())
    }

    /// Prepares a task's folder so that this index can be merged like a chunk.
    pub fn write_words(&self, folder: &Path) -> Result<()> {
        self.vocabulary.write_as_local(&folder.join(WORDS_FILE))
    }

    /// The count of an n-gram written with spaces between its tokens.
    pub fn count_of(&self, text: &str) -> Result<u64> {
        let words: Vec<_> = text
            .split_ascii_whitespace()
            .map(|word| self.id(&self.settings.spell_listed(word)))
            .collect();
        if !(1..=self.settings.order).contains(&words.len()) {
            return Err(Error::Usage(format!(
                "{text:?} has {} tokens, and the index holds 1 to {}",
                words.len(),
                self.settings.order
            )));
        }
        Ok(Ngram::new(words).map_or(0, |ngram| self.counts(&[ngram])[0]))
    }

    /// The count of each n-gram, 0 for one that is absent.
    ///
    /// The n-grams are looked up in the order of the files, so a cold index is read nearly
    /// sequentially, and neighbours in that order share the walk along their common prefix.
    pub fn counts(&self, ngrams: &[Ngram]) -> Vec<u64> {
        let start = Instant::now();
        let shard_of = |ngram: &Ngram| Shard::locate(ngram.word(0), self.shards.len()).0;
        // The first three words, clamped, order the batch well enough at a fraction of the cost.
        let sort_key = |ngram: &Ngram| {
            let [a, b, c, ..] = ngram.0.map(|slot| u64::from(slot.min((1 << 19) - 1)));
            (shard_of(ngram) as u64) << 57 | a << 38 | b << 19 | c
        };
        let mut order: Vec<_> = ngrams.iter().map(sort_key).zip(0..).collect::<Vec<(u64, usize)>>();
        order.sort_unstable_by_key(|&(key, _)| key);

        let mut counts = vec![0; ngrams.len()];
        let mut previous = Ngram::default();
        // The node of each prefix of `previous`, as far as the trie has them.
        let mut path: Vec<TrieCursor> = Vec::with_capacity(MAX_ORDER);
        for (_, at) in order {
            let ngram = &ngrams[at];
            let shared = previous.shared(ngram);
            // This n-gram shares a prefix that the trie was just found to lack.
            if shared > path.len() {
                continue;
            }
            previous = *ngram;
            path.truncate(shared);
            for word in (shared..ngram.order()).map(|position| ngram.word(position)) {
                let next = match path.last() {
                    Some(cursor) => cursor.step(word),
                    None => TrieCursor::root(&self.shards[shard_of(ngram)].trie).step(word),
                };
                let Some(next) = next else { break };
                path.push(next);
            }
            if path.len() == ngram.order() {
                counts[at] = path.last().map_or(0, TrieCursor::count);
            }
        }
        self.lookups.fetch_add(ngrams.len() as u64, Relaxed);
        self.lookup_nanos.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        counts
    }

    /// The number of lookups made so far, and their time summed over all threads.
    pub fn lookup_cost(&self) -> (u64, Duration) {
        (self.lookups.load(Relaxed), Duration::from_nanos(self.lookup_nanos.load(Relaxed)))
    }

    /// Visits the n-grams that start with `words` and have at most `order` words, with their
    /// counts.
    pub fn for_each_from<E>(
        &self,
        words: &[WordId],
        order: usize,
        visit: &mut impl FnMut(&[WordId], u64) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(&first) = words.first().filter(|_| words.len() <= order) else { return Ok(()) };
        let root = TrieCursor::root(&self.shards[Shard::locate(first, self.shards.len()).0].trie);
        let start = words.iter().try_fold(root, |cursor, &word| cursor.step(word));
        start.map_or(Ok(()), |start| walk(start, &mut words.to_vec(), &[], order, visit))
    }
}

/// Visits the n-grams at and below `cursor`, depth first. `words` leads to the cursor, and
/// `partial` holds the bytes read so far of the next word's code.
fn walk<E>(
    cursor: TrieCursor,
    words: &mut Vec<WordId>,
    partial: &[u8],
    order: usize,
    visit: &mut impl FnMut(&[WordId], u64) -> Result<(), E>,
) -> Result<(), E> {
    if partial.is_empty() && cursor.count() > 0 {
        visit(words, cursor.count())?;
    }
    let mut bytes = [0; 5];
    let Some(bytes) = bytes.get_mut(..=partial.len()).filter(|_| words.len() < order) else {
        return Ok(());
    };
    bytes[..partial.len()].copy_from_slice(partial);
    for transition in
        cursor.node.transitions().filter(|next| next.inp != END || !partial.is_empty())
    {
        bytes[partial.len()] = transition.inp;
        match decode(bytes) {
            Some(word) => {
                words.push(word);
                walk(cursor.follow(transition), words, &[], order, visit)?;
                words.pop();
            }
            None => walk(cursor.follow(transition), words, bytes, order, visit)?,
        }
    }
    Ok(())
}
