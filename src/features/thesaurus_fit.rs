//! Measures how well a word fits a sentence, by how many of its salient contexts in the thesaurus
//! occur there. A context is a dependency relation with the word at its other end. The thesaurus
//! feature groups share this code.

use rustc_hash::FxHashMap;

use super::row::{FeatureValue, feature_row};
use crate::candidates::Target;
use crate::store::index::WordId;
use crate::thesaurus::{ScoredContext, Thesaurus, for_each_dependency, inverse, word_key};

/// A dependency also matches, more weakly, with this many neighbours of the word at its other end.
const STAND_INS: usize = 40;
/// The neighbour at rank n has the weight STAND_IN_OFFSET / (n + STAND_IN_OFFSET).
const STAND_IN_OFFSET: f32 = 10.0;
const FILTER_SIZE: usize = 1 << 13;

/// The target's dependencies and the other words of its sentence, as ids of the thesaurus.
pub struct SentenceContexts<'a> {
    thesaurus: &'a Thesaurus,
    words: Vec<WordId>,
    dependencies: Vec<u64>,
    /// The weight of each dependency and of its variants with a neighbour as the other word.
    like_dependencies: FxHashMap<u64, f32>,
    /// A one-hash Bloom filter of the words above, which rules out most contexts in one step.
    may_matter: [bool; FILTER_SIZE],
    /// The number of the target's dependencies, including any that the thesaurus has never seen.
    pub dependency_count: usize,
}

/// How many of a word's salient contexts occur in the sentence, and the sums of their significance.
#[derive(Clone, Copy, Default)]
pub struct ContextFit {
    pub dependencies: usize,
    pub by_dependency: f32,
    pub by_word: f32,
    /// The weighted count of the contexts that match a dependency or one of its variants.
    pub by_likeness: f32,
}

impl<'a> SentenceContexts<'a> {
    pub fn new(thesaurus: &'a Thesaurus, target: &Target) -> Self {
        let tokens = &target.sentence.tokens;
        let mut ids: Vec<_> =
            tokens.iter().map(|token| thesaurus.words().id(&word_key(token))).collect();
        ids[target.index] = None;
        let mut contexts = Self {
            thesaurus,
            words: ids.iter().flatten().copied().collect(),
            dependencies: Vec::new(),
            like_dependencies: FxHashMap::default(),
            may_matter: [false; FILTER_SIZE],
            dependency_count: 0,
        };
        contexts
            .words
            .iter()
            .for_each(|&word| contexts.may_matter[word as usize % FILTER_SIZE] = true);
        for_each_dependency(tokens, |head, relation, dependent| {
            let (relation, other) = match target.index {
                index if index == head => (relation.into(), dependent),
                index if index == dependent => (inverse(relation), head),
                _ => return,
            };
            contexts.dependency_count += 1;
            if let Some(word) = ids[other] {
                thesaurus
                    .for_each_id_of(&relation, |relation| contexts.add_dependency(relation, word));
            }
        });
        contexts
    }

    fn add_dependency(&mut self, relation: u32, word: WordId) {
        let key = |word| ScoredContext { word, relation, score: 0.0 }.key();
        self.dependencies.push(key(word));
        let neighbours = self.thesaurus.neighbours(word).iter().take(STAND_INS).map(|one| one.word);
        for (rank, word) in (0u8..).zip([word].into_iter().chain(neighbours)) {
            *self.like_dependencies.entry(key(word)).or_default() +=
                STAND_IN_OFFSET / (f32::from(rank) + STAND_IN_OFFSET);
            self.may_matter[word as usize % FILTER_SIZE] = true;
        }
    }

    fn contexts_that_may_matter(
        &self,
        word: WordId,
    ) -> impl Iterator<Item = (usize, &ScoredContext)> {
        let contexts = self.thesaurus.contexts(word).iter().enumerate();
        contexts.filter(|(_, context)| self.may_matter[context.word as usize % FILTER_SIZE])
    }

    /// The contexts of `word` that name another word of the sentence, with their ranks from 0.
    pub fn contexts_here(&self, word: WordId) -> impl Iterator<Item = (usize, &ScoredContext)> {
        self.contexts_that_may_matter(word)
            .filter(|(_, context)| self.words.contains(&context.word))
    }

    pub fn fit(&self, word: WordId) -> ContextFit {
        let mut fit = ContextFit::default();
        self.contexts_that_may_matter(word).for_each(|(_, context)| {
            fit.by_likeness += self.like_dependencies.get(&context.key()).unwrap_or(&0.0);
            if self.words.contains(&context.word) {
                fit.by_word += context.score;
                if self.dependencies.contains(&context.key()) {
                    fit.dependencies += 1;
                    fit.by_dependency += context.score;
                }
            }
        });
        fit
    }
}

feature_row! {
    pub struct SentenceFit {
        /// The significance of the candidate's contexts that name another word of the sentence, as
        /// a share of the sum over all candidates
        pub dt_sentence_fit: FeatureValue,
    }
}
