//! Merges the chunks' vocabularies into the global one, in two passes over memory-mapped files.
//!
//! Memory use grows with the number of chunks and of distinct counts, never with the number of
//! words. The first pass finds how many words have each count, which lets the second pass number
//! the words as they stream by.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::global::{FORMAT, RENUMBERING_FORMAT, Vocabulary};
use super::local::LocalVocabulary;
use super::shard::{BUCKETS, WordId, bucket_of};
use crate::error::{Error, ParseContext, Result};
use crate::store::index::container::ContainerWriter;

/// A word's id in one chunk.
struct LocalWord {
    chunk: usize,
    id: u32,
}

/// The next word of one chunk in the k-way merge. The order of the fields is the sort order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MergeHead<'a> {
    /// The word's first eight bytes, which settle most comparisons without following `word`.
    prefix: u64,
    word: &'a [u8],
    chunk: usize,
    id: u32,
    count: u64,
}

impl Vocabulary {
    /// Writes the merged vocabulary of `chunks` to `path`, and their renumbering to
    /// `renumbering`.
    pub fn merge(
        chunks: &[PathBuf],
        rare: Option<RareWordCutoff>,
        path: &Path,
        renumbering: &Path,
    ) -> Result<()> {
        let chunks =
            chunks.iter().map(|path| LocalVocabulary::open(path)).collect::<Result<Vec<_>>>()?;
        let stand_in = rare.as_ref().map(|rare| rare.stand_in.as_bytes());
        let is_rare =
            |word: &[u8], count| rare.as_ref().is_some_and(|rare| rare.is_rare(word, count));

        // The first pass counts the words of each frequency.
        let mut histogram = CountHistogram::default();
        let mut stand_in_count = 0u64;
        for_each_word(&chunks, stand_in, |word, count, _| {
            if is_rare(word, count) || Some(word) == stand_in {
                stand_in_count = stand_in_count.saturating_add(count);
            } else {
                histogram.add(word, count);
            }
            Ok(())
        })?;
        if let Some(word) = stand_in {
            histogram.add(word, stand_in_count);
        }
        let text_bytes = histogram.text_bytes;
        let mut numbering = histogram.into_numbering()?;

        let mut file = ContainerWriter::create(path, FORMAT)?;
        let mut counts = file.reserve::<u64>(numbering.id_limit)?;
        let mut ranks = file.reserve::<u32>(numbering.id_limit)?;
        let mut spans = file.reserve::<[u64; 2]>(numbering.id_limit)?;
        let mut text = file.reserve::<u8>(text_bytes)?;
        let mut starts = vec![0u64];
        for (index, chunk) in chunks.iter().enumerate() {
            starts.push(starts[index] + chunk.id_limit());
        }
        let mut renumbering = ContainerWriter::create(renumbering, RENUMBERING_FORMAT)?;
        let mut global_ids = renumbering.reserve::<WordId>(starts[chunks.len()] as usize)?;
        let global_ids = global_ids.items();

        // The second pass assigns the ids. A rare word is marked with `WordId::MAX` until the
        // stand-in's id is known.
        let mut ids = fst::MapBuilder::new(&mut file).or_invalid(path)?;
        let (mut text_end, mut stand_in_id) = (0, 0);
        for_each_word(&chunks, stand_in, |word, mut count, occurrences| {
            let mut id = WordId::MAX;
            if !is_rare(word, count) {
                if Some(word) == stand_in {
                    count = stand_in_count;
                }
                let rank;
                (id, rank) = numbering.next(word, count);
                if Some(word) == stand_in {
                    stand_in_id = id;
                }
                counts.items()[id as usize] = count;
                ranks.items()[id as usize] = rank;
                spans.items()[id as usize] = [text_end as u64, (text_end + word.len()) as u64];
                text.items()[text_end..][..word.len()].copy_from_slice(word);
                text_end += word.len();
                ids.insert(word, id.into()).or_invalid(path)?;
            }
            for &LocalWord { chunk, id: local_id } in occurrences {
                global_ids[starts[chunk] as usize + local_id as usize] = id;
            }
            Ok(())
        })?;
        global_ids.iter_mut().filter(|id| **id == WordId::MAX).for_each(|id| *id = stand_in_id);
        ids.finish().or_invalid(path)?;
        file.end_section()?;
        file.finish()?;
        renumbering.array(&starts)?;
        renumbering.finish()
    }
}

/// A frequency cut-off: every word with a count below `below` is replaced by the word `stand_in`.
pub struct RareWordCutoff<'a> {
    pub below: u64,
    pub stand_in: &'a str,
    /// Words that are kept whatever their count.
    pub exempt: &'a [&'a str],
}

impl RareWordCutoff<'_> {
    fn is_rare(&self, word: &[u8], count: u64) -> bool {
        count < self.below
            && !self.exempt.iter().chain([&self.stand_in]).any(|kept| kept.as_bytes() == word)
    }
}

/// Visits each distinct word of `chunks`, and `extra`, in byte order. `visit` gets the word, its
/// total count, and its id in each chunk that has it.
fn for_each_word<'a>(
    chunks: &'a [LocalVocabulary],
    extra: Option<&'a [u8]>,
    mut visit: impl FnMut(&[u8], u64, &[LocalWord]) -> Result<()>,
) -> Result<()> {
    let head = |word: &'a [u8], chunk: usize, id: u32, count: u64| {
        let mut start = [0; 8];
        start.iter_mut().zip(word).for_each(|(slot, &byte)| *slot = byte);
        Reverse(MergeHead { prefix: u64::from_be_bytes(start), word, chunk, id, count })
    };
    let mut cursors: Vec<_> = chunks.iter().map(LocalVocabulary::iter).collect();
    let mut advance = |chunk: usize| {
        let (word, entry) = cursors.get_mut(chunk)?.next()?;
        Some(head(word, chunk, entry.id, entry.count))
    };
    let mut heads: BinaryHeap<_> = (0..chunks.len()).filter_map(&mut advance).collect();
    heads.extend(extra.map(|word| head(word, usize::MAX, 0, 0)));
    let mut occurrences = Vec::new();
    while let Some(&Reverse(MergeHead { word, .. })) = heads.peek() {
        let mut total = 0u64;
        occurrences.clear();
        while let Some(mut top) = heads.peek_mut().filter(|top| top.0.word == word) {
            let Reverse(MergeHead { chunk, id, count, .. }) = *top;
            total = total.saturating_add(count);
            occurrences.extend((chunk < chunks.len()).then_some(LocalWord { chunk, id }));
            match advance(chunk) {
                Some(next) => *top = next,
                None => drop(PeekMut::pop(top)),
            }
        }
        visit(word, total, &occurrences)?;
    }
    Ok(())
}

/// How many words have each count.
struct CountHistogram {
    /// One histogram for each bucket, and a last one for all words.
    tables: Vec<FxHashMap<u64, u64>>,
    /// The total length of the words.
    text_bytes: usize,
}

impl Default for CountHistogram {
    fn default() -> Self {
        Self { tables: vec![FxHashMap::default(); BUCKETS + 1], text_bytes: 0 }
    }
}

impl CountHistogram {
    fn add(&mut self, word: &[u8], count: u64) {
        for table in [bucket_of(word), BUCKETS] {
            *self.tables[table].entry(count).or_default() += 1;
        }
        self.text_bytes += word.len();
    }

    /// Replaces the number of words with each count by the rank of the first of them.
    fn into_numbering(mut self) -> Result<Numbering> {
        let mut sizes = Vec::new();
        for table in &mut self.tables {
            let mut by_count: Vec<_> = table.iter_mut().collect();
            by_count.sort_unstable_by_key(|(count, _)| Reverse(**count));
            let mut first_rank = 0;
            for (_, words) in by_count {
                first_rank += std::mem::replace(words, first_rank);
            }
            sizes.push(first_rank);
        }
        let id_limit = sizes[..BUCKETS].iter().max().map_or(0, |&rows| rows as usize * BUCKETS);
        if id_limit > MAX_IDS {
            return Err(Error::Usage(format!(
                "over {MAX_IDS} distinct words; set a vocabulary cut-off"
            )));
        }
        Ok(Numbering { next_ranks: self.tables, id_limit })
    }
}

/// Ids have 30 bits, because the thesaurus keeps a part of speech in the top two.
const MAX_IDS: usize = 1 << 30;

/// Assigns ids and ranks to words that arrive in byte order.
struct Numbering {
    /// The next free rank for each count: one table for each bucket, and a last one for all words.
    next_ranks: Vec<FxHashMap<u64, u64>>,
    id_limit: usize,
}

impl Numbering {
    /// Returns the id of `word`, and its rank among all words.
    fn next(&mut self, word: &[u8], count: u64) -> (WordId, u32) {
        let bucket = bucket_of(word);
        let [row, rank] = [bucket, BUCKETS].map(|table| {
            let next = self.next_ranks[table].entry(count).or_default();
            std::mem::replace(next, *next + 1)
        });
        ((row as usize * BUCKETS + bucket) as WordId, rank as u32)
    }
}
