//! Looks up how often the corpus has each candidate in the target's place, with each window of the
//! words around it. The n-gram feature groups share this code.
//!
//! If the sentence is itself part of the corpus, its own n-grams are subtracted from every count.
//! Otherwise each n-gram around the target would have been seen, which never happens in training.

use rustc_hash::FxHashMap;

use super::batch::FeatureBatch;
use super::pool_features::FeatureVector;
use super::row::{FeatureDefinition, FeatureRow, FeatureValue, ratio};
use crate::lang::en;
use crate::ngrams::{MAX_ORDER, Ngram, NgramIndex, SENTENCE_END, SENTENCE_START, sentence_hash};
use crate::store::index::WordId;
use crate::text::Sentence;

pub const WINDOW_COUNT: usize = MAX_ORDER * (MAX_ORDER + 1) / 2;

/// The windows over the slot, as the number of words before and after it; the shortest first.
pub fn windows() -> impl Iterator<Item = (usize, usize)> {
    (0..MAX_ORDER).flat_map(|others| (0..=others).map(move |before| (before, others - before)))
}

pub fn window_index(before: usize, after: usize) -> usize {
    (before + after) * (before + after + 1) / 2 + before
}

/// A count for each of the [`windows`]. Counts over 2^24 lose their last digits, which no ratio
/// notices.
pub type WindowCounts = [f32; WINDOW_COUNT];

/// For each window, a candidate's count over the target's, and over the sum for all candidates.
#[derive(Clone, Default)]
pub struct WindowRatios([[FeatureValue; 2]; WINDOW_COUNT]);

impl FeatureRow for WindowRatios {
    fn definitions(_: &str, _: &str) -> Vec<FeatureDefinition> {
        let bases = [("target", "the target's"), ("pool", "the sum for all candidates")];
        let definitions = windows().flat_map(|(before, after)| {
            let count = format!("The count with {before} words before and {after} after");
            bases.map(|(name, base)| {
                (format!("ng_l{before}r{after}_{name}"), format!("{count}, over {base}"))
            })
        });
        definitions.collect()
    }

    fn append_to(&self, vector: &mut FeatureVector) {
        vector.extend_from_slice(self.0.as_flattened());
    }
}

/// The counts of a target, those of its candidates, and the sums of the latter.
pub struct PoolCounts {
    pub own: WindowCounts,
    pub candidates: Vec<WindowCounts>,
    pub sums: WindowCounts,
}

impl PoolCounts {
    pub fn ratios(&self, counts: &WindowCounts) -> WindowRatios {
        WindowRatios(std::array::from_fn(|at| {
            [ratio(counts[at], self.own[at]), ratio(counts[at], self.sums[at])]
        }))
    }
}

/// The ids of some words that are to be counted in one target's place.
#[derive(Clone, Copy)]
pub struct Phrase {
    target: usize,
    words: [WordId; MAX_ORDER],
    /// 0 if the index cannot hold the phrase: it is too long, or has an unknown word.
    length: usize,
}

impl Phrase {
    fn new(target: usize, words: impl IntoIterator<Item = Option<WordId>>) -> Self {
        let mut phrase = Self { target, words: [0; MAX_ORDER], length: 0 };
        for word in words {
            let Some((slot, word)) = phrase.words.get_mut(phrase.length).zip(word) else {
                return Self { length: 0, ..phrase };
            };
            *slot = word;
            phrase.length += 1;
        }
        phrase
    }

    fn words(&self) -> impl Iterator<Item = Option<WordId>> {
        let known = self.words[..self.length].iter().copied().map(Some);
        known.chain((self.length == 0).then_some(None))
    }

    pub fn joined(&self, link: Option<WordId>, other: &Self) -> Self {
        Self::new(self.target, self.words().chain([link]).chain(other.words()))
    }
}

/// A sentence as word ids, between the start and end markers.
struct IndexedSentence {
    words: Vec<Option<WordId>>,
    /// The counts that the sentence itself added to the index; empty if it is not in the corpus.
    own_counts: FxHashMap<Ngram, u64>,
}

impl IndexedSentence {
    fn new(index: &NgramIndex, sentence: &Sentence) -> Self {
        let spelled: Vec<_> =
            sentence.tokens.iter().map(|token| index.settings().spell_text(&token.form)).collect();
        let spelled = spelled.iter().map(|word| word.as_str());
        let marked = [SENTENCE_START].into_iter().chain(spelled.clone()).chain([SENTENCE_END]);
        let words: Vec<_> = marked.map(|word| index.id_or_unknown(word)).collect();
        let mut own_counts = FxHashMap::default();
        if index.has_sentence(sentence_hash(spelled)) {
            let ngrams = (1..=MAX_ORDER).flat_map(|order| words.windows(order));
            ngrams
                .filter_map(|words| Ngram::new(words.iter().copied()))
                .for_each(|ngram| *own_counts.entry(ngram).or_default() += 1);
        }
        Self { words, own_counts }
    }
}

/// Counts phrases in the slots of one batch of targets.
pub struct SlotCounter<'a> {
    index: &'a NgramIndex,
    sentences: Vec<IndexedSentence>,
    /// For each target: the index of its sentence, and its index among that sentence's words.
    places: Vec<(usize, usize)>,
    /// For each target: its own phrase, and then each candidate's.
    pub phrases: Vec<Vec<Phrase>>,
}

impl<'a> SlotCounter<'a> {
    pub fn new(index: &'a NgramIndex, batch: &FeatureBatch) -> Self {
        let (mut sentences, mut places) = (Vec::new(), Vec::new());
        for (at, target) in batch.targets.iter().enumerate() {
            if at == 0 || !std::ptr::eq(batch.targets[at - 1].sentence, target.sentence) {
                sentences.push(IndexedSentence::new(index, target.sentence));
            }
            places.push((sentences.len() - 1, target.index + 1));
        }
        let id = |word: &str| index.id(&index.settings().spell_text(word));
        let per_word = batch.per_word(|target, pool| {
            let forms = [&target.token().form].into_iter().chain(pool.iter().map(|one| &one.form));
            forms.map(|form| Phrase::new(0, form.split(' ').map(id))).collect::<Vec<_>>()
        });
        let phrases = per_word.iter().enumerate().map(|(target, phrases)| {
            phrases.iter().map(|&phrase| Phrase { target, ..phrase }).collect()
        });
        Self { index, sentences, places, phrases: phrases.collect() }
    }

    pub fn conjunctions(&self) -> [Option<WordId>; en::CONJUNCTIONS.len()] {
        en::CONJUNCTIONS.map(|(_, word)| self.index.id(word))
    }

    /// The size of the corpus without the target's sentence.
    pub fn corpus_tokens(&self, target: usize) -> f32 {
        let IndexedSentence { words, own_counts } = &self.sentences[self.places[target].0];
        let own = if own_counts.is_empty() { 0 } else { words.len() as u64 };
        self.index.totals().tokens.saturating_sub(own) as f32
    }

    /// The counts of the word before each target and of the word after it.
    pub fn count_neighbours(&self) -> Vec<[f32; 2]> {
        let phrases = self.places.iter().enumerate().flat_map(|(target, &(sentence, at))| {
            [at - 1, at + 1].map(|at| Phrase::new(target, [self.sentences[sentence].words[at]]))
        });
        let counts = self.count::<1>(&phrases.collect::<Vec<_>>());
        counts.as_flattened().as_chunks().0.to_vec()
    }

    pub fn count_candidates(&self) -> Vec<PoolCounts> {
        let mut counts = self.count(&self.phrases.concat()).into_iter();
        let counted = self.phrases.iter().map(|phrases| {
            let own = counts.next().unwrap_or_default();
            let candidates: Vec<WindowCounts> = counts.by_ref().take(phrases.len() - 1).collect();
            let sums = std::array::from_fn(|at| candidates.iter().map(|counts| counts[at]).sum());
            PoolCounts { own, candidates, sums }
        });
        counted.collect()
    }

    /// Each phrase's counts in the first `N` windows. There is a batch of lookups for each width
    /// of window, so that an n-gram whose parts are absent is never looked up.
    pub fn count<const N: usize>(&self, phrases: &[Phrase]) -> Vec<[f32; N]> {
        let mut counts = vec![[0.0; N]; phrases.len()];
        let mut alive: Vec<_> = (0..phrases.len()).filter(|&at| phrases[at].length > 0).collect();
        for others in (0..MAX_ORDER).take_while(|&others| window_index(0, others) < N) {
            let (mut ngrams, mut cells) = (Vec::new(), Vec::new());
            alive.retain(|&at| phrases[at].length + others <= self.index.settings().order);
            for &at in &alive {
                let (sentence, place) = self.places[phrases[at].target];
                let words = &self.sentences[sentence].words;
                for (before, after) in (0..=others).map(|before| (before, others - before)) {
                    let is_absent = |before, after| counts[at][window_index(before, after)] == 0.0;
                    if before > 0 && is_absent(before - 1, after)
                        || after > 0 && is_absent(before, after - 1)
                    {
                        continue;
                    }
                    let left = words.get(place.wrapping_sub(before)..place);
                    let Some((left, right)) = left.zip(words.get(place + 1..place + 1 + after))
                    else {
                        continue;
                    };
                    let all = left.iter().copied().chain(phrases[at].words());
                    if let Some(ngram) = Ngram::new(all.chain(right.iter().copied())) {
                        ngrams.push(ngram);
                        cells.push((at, window_index(before, after)));
                    }
                }
            }
            alive.clear();
            let found = ngrams.iter().zip(self.index.counts(&ngrams)).zip(cells);
            for ((ngram, count), (at, window)) in found.filter(|((_, count), _)| *count > 0) {
                let own = self.sentences[self.places[phrases[at].target].0].own_counts.get(ngram);
                counts[at][window] = count.saturating_sub(own.copied().unwrap_or(0)) as f32;
                alive.push(at);
            }
            alive.dedup();
        }
        counts
    }
}
