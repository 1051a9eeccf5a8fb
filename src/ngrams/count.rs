//! Counts the n-grams of one chunk.

use std::path::Path;

use super::key::padded;
use super::{MAX_ORDER, NgramSettings, SENTENCE_END, SENTENCE_START, sentence_hash};
use crate::error::Result;
use crate::store::index::{BUCKETS, ChunkCounts, Interner, pack_wide};
use crate::store::io::Format;

pub const WORDS_FILE: &str = "words";
pub(super) const NGRAMS_FILE: &str = "ngrams";
pub(super) const SENTENCES_FILE: &str = "sentences";
/// Those of which a shard reads only its own buckets.
pub const COUNT_FILES: [&str; 2] = [NGRAMS_FILE, SENTENCES_FILE];
pub(super) const FORMAT: Format = Format { tag: b"ngcnts", name: "n-gram counts", version: 1 };

/// Local ids plus one, padded with zeros; then whether the count is for this n-gram alone.
///
/// Running text is stored as one window per token, which counts for all its prefixes too. That is a
/// fifth of the records that storing each order would take.
pub(super) type Key = ([u32; MAX_ORDER], bool);

pub struct ChunkNgrams<'a> {
    settings: &'a NgramSettings,
    words: Interner,
    ngrams: ChunkCounts<Key>,
    /// Which sentences were counted, so that their own counts can be taken out again.
    sentences: ChunkCounts<u64>,
    records: u64,
}

impl<'a> ChunkNgrams<'a> {
    /// Uses the order and the case rule of `settings`; cut-offs come later, with the merge.
    pub fn new(settings: &'a NgramSettings) -> Self {
        let (words, ngrams, sentences) = Default::default();
        Self { settings, words, ngrams, sentences, records: 0 }
    }

    pub fn add_sentence<'t>(&mut self, forms: impl IntoIterator<Item = &'t str>) {
        let words: Vec<_> = forms.into_iter().map(|form| self.settings.spell_text(form)).collect();
        if words.is_empty() {
            return;
        }
        let words = words.iter().map(|word| word.as_str());
        let hash = sentence_hash(words.clone());
        self.sentences.add(hash as usize % BUCKETS, hash, 1);
        let marked = [SENTENCE_START].into_iter().chain(words).chain([SENTENCE_END]);
        let ids: Vec<_> = marked.map(|word| self.words.add(word, 1)).collect();
        for start in 0..ids.len() {
            self.add(&ids[start..ids.len().min(start + self.settings.order)], false, 1);
        }
    }

    /// Adds a count that was made elsewhere. An n-gram longer than the order is left out.
    pub fn add_ngram(&mut self, words: &[&str], count: u64) {
        if (1..=self.settings.order).contains(&words.len()) {
            let frequency = if words.len() == 1 { count } else { 0 };
            let mut ids = [0; MAX_ORDER];
            for (id, word) in ids.iter_mut().zip(words) {
                *id = self.words.add(&self.settings.spell_listed(word), frequency);
            }
            self.add(&ids[..words.len()], true, count);
        }
    }

    #[inline]
    fn add(&mut self, ids: &[u32], alone: bool, count: u64) {
        self.ngrams.add(self.words.bucket(ids[0]), (padded(ids), alone), count);
        self.records += 1;
    }

    /// Writes the counts into a task's folder, and returns the number of records.
    pub fn write(self, folder: &Path) -> Result<u64> {
        self.words.write(&folder.join(WORDS_FILE))?;
        self.ngrams.write(&folder.join(NGRAMS_FILE), FORMAT, |(ids, alone)| {
            (pack_wide(&ids[..4]), ids[4], *alone)
        })?;
        self.sentences.write(&folder.join(SENTENCES_FILE), FORMAT, |&hash| hash)?;
        Ok(self.records)
    }
}
