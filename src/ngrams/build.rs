//! The merging steps of an n-gram build: from the counts of all chunks to one vocabulary, and then
//! to the file of each shard. Existing indexes are merged by the same steps.

use std::path::Path;

use super::files::{
    COUNTS_FORMAT, CountKey, NGRAMS_FILE, NgramTotals, SENTENCES_FILE, SHARD_FILE, SHARD_FORMAT,
    VOCABULARY_FILE, WORDS_FILE,
};
use super::fst_writer::FstWriter;
use super::index::NgramIndex;
use super::key::{Ngram, padded};
use super::settings::{MARKERS, NgramSettings, UNKNOWN};
use super::trie_writer::TrieWriter;
use crate::error::{IoContext, Result};
use crate::store::index::{
    BUCKETS, ChunkCountsReader, ContainerWriter, MergedVocabulary, RareWordCutoff, Shard,
    SortBudget, Sorter, Vocabulary, WordId, pack_ids, renumbering_file, unpack_ids,
};

/// Counts to merge: those of a chunk, or those of an existing index.
#[derive(Clone, Copy)]
pub struct CountsSource<'a> {
    /// The folder that [`super::ChunkNgrams::write`] wrote or, for an index,
    /// [`NgramIndex::write_words`].
    pub folder: &'a Path,
    pub index: Option<&'a NgramIndex>,
}

impl CountsSource<'_> {
    /// Visits the n-grams whose first word is in one of `buckets`, in the source's own word ids.
    fn for_each_ngram(
        &self,
        buckets: &[usize],
        order: usize,
        mut visit: impl FnMut(CountKey, u64) -> Result<()>,
    ) -> Result<()> {
        let Some(index) = self.index else {
            let counts = ChunkCountsReader::open(&self.folder.join(NGRAMS_FILE), COUNTS_FORMAT)?;
            let mut visit_bucket = |&bucket| {
                counts.bucket(bucket)?.into_iter().try_for_each(|(key, count)| visit(key, count))
            };
            return buckets.iter().try_for_each(&mut visit_bucket);
        };
        let mut visit =
            |words: &[WordId], count| visit(CountKey { slots: padded(words), alone: true }, count);
        let mut words = buckets
            .iter()
            .flat_map(|&bucket| (bucket..index.vocabulary().id_limit()).step_by(BUCKETS));
        words.try_for_each(|word| index.for_each_from(&[word as WordId], order, &mut visit))
    }

    /// Visits the sentence hashes that belong to `shard`.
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
        let hashes = ChunkCountsReader::open(&self.folder.join(SENTENCES_FILE), COUNTS_FORMAT)?;
        shard.buckets().try_for_each(|bucket| {
            hashes.bucket(bucket)?.into_iter().try_for_each(|(hash, _)| visit(hash))
        })
    }
}

/// Writes the vocabulary of all `chunks`, and the renumbering of their word ids, into `out`.
pub fn merge_vocabulary(chunks: &[&Path], settings: &NgramSettings, out: &Path) -> Result<()> {
    let rare =
        RareWordCutoff { below: settings.min_word_count, stand_in: UNKNOWN, exempt: &MARKERS };
    let words: Vec<_> = chunks.iter().map(|chunk| chunk.join(WORDS_FILE)).collect();
    let rare = (settings.min_word_count > 1).then_some(rare);
    Vocabulary::merge(&words, rare, &out.join(VOCABULARY_FILE), &renumbering_file(out, WORDS_FILE))
}

/// Writes one shard of the index into the folder `out`. `vocabulary` is that of the same `chunks`.
pub fn build_shard(
    chunks: &[CountsSource],
    vocabulary: &MergedVocabulary,
    shard: Shard,
    settings: &NgramSettings,
    budget: &SortBudget,
    out: &Path,
) -> Result<NgramTotals> {
    let path = out.join(SHARD_FILE);
    let mut file = ContainerWriter::create(&path, SHARD_FORMAT)?;

    let records = sort_records(chunks, vocabulary, shard, settings, budget)?;
    let mut trie = TrieWriter::new(FstWriter::new(&mut file), settings);
    records.finish(|[ab, cd, e_alone, count]| {
        let ([a, b], [c, d], [e, alone]) = (unpack_ids(ab), unpack_ids(cd), unpack_ids(e_alone));
        trie.add(Ngram([a, b, c, d, e]), alone == 1, count).at(&path)
    })?;
    let totals = trie.finish().at(&path)?;
    file.end_section()?;

    let mut sentences = Sorter::new(budget);
    for chunk in chunks {
        chunk.for_each_sentence(shard, |hash| sentences.push([hash, 0]))?;
    }
    sentences.finish(|[hash, _]| file.extend(&[hash]))?;
    file.end_section()?;

    file.value(&(settings, totals))?;
    file.finish()?;
    Ok(totals)
}

/// Feeds the shard's records from all chunks to a sorter, in global ids. A record is the five word
/// slots and the `alone` flag, packed in pairs, and then the count.
fn sort_records<'a>(
    chunks: &[CountsSource],
    vocabulary: &MergedVocabulary,
    shard: Shard,
    settings: &NgramSettings,
    budget: &'a SortBudget,
) -> Result<Sorter<'a, 4>> {
    let unknown = Vocabulary::open(&vocabulary.whole.join(VOCABULARY_FILE))?.id(UNKNOWN);
    // A word that became <UNK> was filed under its own bucket, which may be any.
    let takes_rare_words = settings.min_word_count > 1 && unknown.is_some_and(|id| shard.holds(id));
    let buckets: Vec<_> =
        if takes_rare_words { (0..BUCKETS).collect() } else { shard.buckets().collect() };
    let mut sorter = Sorter::new(budget);
    for (number, chunk) in chunks.iter().enumerate() {
        let global = vocabulary.ids_of_chunk(WORDS_FILE, number)?;
        let renumber =
            |slot: u32| global.get((slot as usize).wrapping_sub(1)).map_or(0, |id| id + 1);
        chunk.for_each_ngram(&buckets, settings.order, |CountKey { slots, alone }, count| {
            let ngram @ Ngram([a, b, c, d, e]) = Ngram(slots.map(renumber));
            if !shard.holds(ngram.word(0)) {
                return Ok(());
            }
            sorter.push([pack_ids(a, b), pack_ids(c, d), pack_ids(e, alone.into()), count])
        })?;
    }
    Ok(sorter)
}
