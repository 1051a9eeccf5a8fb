//! Merges the chunks' counts into the fst of one shard.
//!
//! One fst holds all orders as a trie. An fst gives every path the least value below it, so an
//! n-gram whose count equals that least value needs no key of its own. Most n-grams occur once and
//! have one continuation, so this leaves out about half of the keys.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::count::{self, Key, NGRAMS_FILE, SENTENCES_FILE, WORDS_FILE};
use super::fst_writer::FstWriter;
use super::index::NgramIndex;
use super::key::{END, Ngram, code, padded};
use super::{MARKERS, MAX_ORDER, NgramSettings, SHARD_FILE, UNKNOWN, VOCABULARY_FILE};
use crate::error::{IoContext, Result};
use crate::store::index::{
    BUCKETS, ChunkCountsReader, ContainerWriter, RareWordCutoff, Renumbering, Shard, SortBudget,
    Sorter, Vocabulary, WordId, pack_ids, unpack_ids,
};
use crate::store::io::Format;

pub(super) const FORMAT: Format = Format { tag: b"ngrams", name: "n-gram shard", version: 1 };
const RENUMBERING_FILE: &str = "renumbering";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NgramTotals {
    /// The distinct n-grams kept, by order.
    pub ngrams: [u64; MAX_ORDER],
    /// The sum of the unigram counts, sentence markers included.
    pub tokens: u64,
}

impl std::iter::Sum for NgramTotals {
    fn sum<I: Iterator<Item = Self>>(shards: I) -> Self {
        shards.fold(Self::default(), |sum, shard| Self {
            ngrams: std::array::from_fn(|order| sum.ngrams[order] + shard.ngrams[order]),
            tokens: sum.tokens.saturating_add(shard.tokens),
        })
    }
}

/// Counts to merge.
#[derive(Clone, Copy)]
pub struct CountsSource<'a> {
    /// What [`super::ChunkCounts::write`] wrote; or for an index, [`NgramIndex::write_words`].
    pub folder: &'a Path,
    pub index: Option<&'a NgramIndex>,
}

impl CountsSource<'_> {
    fn for_each_ngram(
        &self,
        buckets: &[usize],
        order: usize,
        mut visit: impl FnMut(Key, u64) -> Result<()>,
    ) -> Result<()> {
        let Some(index) = self.index else {
            let tallies = ChunkCountsReader::open(&self.folder.join(NGRAMS_FILE), count::FORMAT)?;
            let mut visit_bucket = |&bucket| {
                tallies.bucket(bucket)?.into_iter().try_for_each(|(key, count)| visit(key, count))
            };
            return buckets.iter().try_for_each(&mut visit_bucket);
        };
        let mut visit = |words: &[WordId], count| visit((padded(words), true), count);
        let mut words = buckets
            .iter()
            .flat_map(|&bucket| (bucket..index.vocabulary().id_limit()).step_by(BUCKETS));
        words.try_for_each(|word| index.for_each_from(&[word as WordId], order, &mut visit))
    }

    fn for_each_sentence(
        &self,
        shard: Shard,
        mut visit: impl FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        if let Some(index) = self.index {
            return index
                .sentence_hashes()
                .filter(|&hash| shard.holds(hash as WordId))
                .try_for_each(visit);
        }
        let hashes = ChunkCountsReader::open(&self.folder.join(SENTENCES_FILE), count::FORMAT)?;
        shard.buckets().try_for_each(|bucket| {
            hashes.bucket(bucket)?.into_iter().try_for_each(|(hash, _)| visit(hash))
        })
    }
}

pub fn merge_vocabulary(
    chunks: &[CountsSource],
    settings: &NgramSettings,
    out: &Path,
) -> Result<()> {
    let rare =
        RareWordCutoff { below: settings.min_word_count, stand_in: UNKNOWN, exempt: &MARKERS };
    let words: Vec<_> = chunks.iter().map(|chunk| chunk.folder.join(WORDS_FILE)).collect();
    let rare = (settings.min_word_count > 1).then_some(rare);
    Vocabulary::merge(&words, rare, &out.join(VOCABULARY_FILE), &out.join(RENUMBERING_FILE))
}

/// `vocabulary` is the folder that [`merge_vocabulary`] wrote for the same `chunks`.
pub fn build_shard(
    chunks: &[CountsSource],
    vocabulary: &Path,
    shard: Shard,
    settings: &NgramSettings,
    budget: &SortBudget,
    out: &Path,
) -> Result<NgramTotals> {
    let path = out.join(SHARD_FILE);
    let mut file = ContainerWriter::create(&path, FORMAT)?;

    let windows = gather(chunks, vocabulary, shard, settings, budget)?;
    let mut trie = Trie::new(FstWriter::new(&mut file), settings);
    windows.finish(|[ab, cd, e_alone, count]| {
        let ([a, b], [c, d], [e, alone]) = (unpack_ids(ab), unpack_ids(cd), unpack_ids(e_alone));
        trie.add(Ngram([a, b, c, d, e]), alone == 1, count).at(&path)
    })?;
    let facts = trie.finish().at(&path)?;
    file.end_section()?;

    let mut sentences = Sorter::new(budget);
    for chunk in chunks {
        chunk.for_each_sentence(shard, |hash| sentences.push([hash, 0]))?;
    }
    sentences.finish(|[hash, _]| file.extend(&[hash]))?;
    file.end_section()?;

    file.value(&(settings, facts))?;
    file.finish()?;
    Ok(facts)
}

/// The shard's records from all chunks, in global ids.
fn gather<'a>(
    chunks: &[CountsSource],
    vocabulary: &Path,
    shard: Shard,
    settings: &NgramSettings,
    budget: &'a SortBudget,
) -> Result<Sorter<'a, 4>> {
    let renumbering = Renumbering::open(&vocabulary.join(RENUMBERING_FILE))?;
    let unknown = Vocabulary::open(&vocabulary.join(VOCABULARY_FILE))?.id(UNKNOWN);
    // A word that became <UNK> was filed under its own bucket, which may be any.
    let takes_rare_words = settings.min_word_count > 1 && unknown.is_some_and(|id| shard.holds(id));
    let buckets: Vec<_> =
        if takes_rare_words { (0..BUCKETS).collect() } else { shard.buckets().collect() };
    let mut sorter = Sorter::new(budget);
    for (number, chunk) in chunks.iter().enumerate() {
        let global = renumbering.of_chunk(number);
        let renumber =
            |slot: u32| global.get((slot as usize).wrapping_sub(1)).map_or(0, |id| id + 1);
        chunk.for_each_ngram(&buckets, settings.order, |(slots, alone), count| {
            let ngram @ Ngram([a, b, c, d, e]) = Ngram(slots.map(renumber));
            if !shard.holds(ngram.word(0)) {
                return Ok(());
            }
            sorter.push([pack_ids(a, b), pack_ids(c, d), pack_ids(e, alone.into()), count])
        })?;
    }
    Ok(sorter)
}

/// Turns sorted records into fst keys. An n-gram's count is known only after all that extend it, so
/// its key ends in the greatest byte, and keys leave in order with nothing buffered.
struct Trie<'a> {
    fst: FstWriter<&'a mut ContainerWriter>,
    min_counts: [u64; MAX_ORDER],
    current: Ngram,
    /// One for each word of `current`.
    open: Vec<OpenNode>,
    key: Vec<u8>,
    facts: NgramTotals,
}

struct OpenNode {
    key_start: usize,
    count: u64,
    /// The least value among the keys that extend this n-gram.
    least_below: Option<u64>,
}

impl<'a> Trie<'a> {
    fn new(fst: FstWriter<&'a mut ContainerWriter>, settings: &NgramSettings) -> Self {
        let min_counts = std::array::from_fn(|at| settings.min_count_of(at + 1));
        let (current, open, key, facts) = Default::default();
        Self { fst, min_counts, current, open, key, facts }
    }

    fn add(&mut self, ngram: Ngram, alone: bool, count: u64) -> io::Result<()> {
        self.close_down_to(self.current.shared(&ngram))?;
        for at in self.open.len()..ngram.order() {
            self.open.push(OpenNode { key_start: self.key.len(), count: 0, least_below: None });
            self.key.extend(code(ngram.word(at)));
        }
        self.current = ngram;
        let first = if alone { self.open.len() - 1 } else { 0 };
        self.open[first..]
            .iter_mut()
            .for_each(|node| node.count = node.count.saturating_add(count));
        Ok(())
    }

    fn close_down_to(&mut self, depth: usize) -> io::Result<()> {
        while self.open.len() > depth
            && let Some(node) = self.open.pop()
        {
            let at = self.open.len();
            if at == 0 {
                self.facts.tokens = self.facts.tokens.saturating_add(node.count);
            }
            let value = if node.count >= self.min_counts[at] { node.count } else { 0 };
            self.facts.ngrams[at] += u64::from(value > 0);
            let least = match node.least_below {
                None if value == 0 => None,
                None => self.fst.insert(&self.key, value).map(|()| Some(value))?,
                Some(below) if below == value => Some(value),
                Some(below) => {
                    self.key.push(END);
                    self.fst.insert(&self.key, value).map(|()| Some(value.min(below)))?
                }
            };
            self.key.truncate(node.key_start);
            if let (Some(least), Some(parent)) = (least, self.open.last_mut()) {
                parent.least_below =
                    Some(parent.least_below.map_or(least, |other| other.min(least)));
            }
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<NgramTotals> {
        self.close_down_to(0)?;
        self.fst.finish()?;
        Ok(self.facts)
    }
}
