//! The first step of an n-gram build: counts the n-grams of one chunk in memory, in the chunk's own
//! word ids, and writes them for the merge.

use std::path::Path;

use super::files::{COUNTS_FORMAT, CountKey, NGRAMS_FILE, SENTENCES_FILE, WORDS_FILE};
use super::key::{padded, sentence_hash};
use super::settings::{MAX_ORDER, NgramSettings, SENTENCE_END, SENTENCE_START};
use crate::error::Result;
use crate::store::index::{BUCKETS, ChunkCounts, Interner, pack_wide};

pub struct ChunkNgrams<'a> {
    settings: &'a NgramSettings,
    words: Interner,
    ngrams: ChunkCounts<CountKey>,
    /// The hashes of the sentences that were counted. Features use them to subtract a target's own
    /// sentence from the counts.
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

    /// Adds an imported count. An n-gram longer than the order is left out.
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
        self.ngrams.add(self.words.bucket(ids[0]), CountKey { slots: padded(ids), alone }, count);
        self.records += 1;
    }

    /// Writes the counts into a task's folder, and returns the number of records.
    pub fn write(self, folder: &Path) -> Result<u64> {
        self.words.write(&folder.join(WORDS_FILE))?;
        self.ngrams.write(&folder.join(NGRAMS_FILE), COUNTS_FORMAT, |key| {
            (pack_wide(&key.slots[..4]), key.slots[4], key.alone)
        })?;
        self.sentences.write(&folder.join(SENTENCES_FILE), COUNTS_FORMAT, |&hash| hash)?;
        Ok(self.records)
    }
}
