//! Helpers for the tests of feature groups.

use std::collections::BTreeMap;

use super::batch::FeatureBatch;
use super::columns::definitions;
use super::extractor::{FeatureExtractor, extract_features};
use super::groups::GroupId;
use super::resources::CorpusResources;
use super::row::FeatureValue;
use crate::candidates::{CachedWordnet, Candidate, Target};
use crate::decode::{ModelScores, Scorers};
use crate::ngrams::testing::index_of_sentences;
use crate::text::{Pos, Sentence, Token};

/// Calls `run` with a batch of one target, whose candidates are written as they are given.
pub fn with_batch<T>(
    resources: &CorpusResources,
    target: Target,
    candidates: &[&str],
    run: impl FnOnce(&FeatureBatch, &mut ModelScores) -> T,
) -> T {
    let candidate = |&word: &&str| Candidate {
        lemma: word.into(),
        form: word.into(),
        sources: <_>::default(),
        penalty: 0.0,
    };
    let (targets, pools) = ([target], [candidates.iter().map(candidate).collect()]);
    let wordnet = CachedWordnet::new(crate::lexicon::for_tests());
    let (extractor, scorers) = (FeatureExtractor::new(resources), Scorers::default());
    run(
        &extractor.batch(&targets, &pools, &wordnet),
        &mut ModelScores::new(&scorers, Vec::new(), Vec::new()),
    )
}

/// For each of `candidates`, the features of `group` by name.
pub fn named_features(
    group: GroupId,
    resources: &CorpusResources,
    target: Target,
    candidates: &[&str],
) -> Vec<BTreeMap<String, FeatureValue>> {
    let mut features = with_batch(resources, target, candidates, |batch, model_scores| {
        extract_features(&[group], batch, model_scores).unwrap()
    });
    let names = || definitions(&[group]).into_iter().map(|(name, _)| name);
    features.remove(0).rows.into_iter().map(|row| names().zip(row).collect()).collect()
}

pub fn words_of(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

/// Like [`named_features`], for the word `at` of a sentence, with the n-grams of `corpus`.
pub fn ngram_features(
    group: GroupId,
    corpus: &[Vec<String>],
    words: &[String],
    at: usize,
    candidates: &[&str],
) -> Vec<BTreeMap<String, Option<f32>>> {
    let tokens = words.iter().map(|word| Token { form: word.into(), ..Token::default() });
    let sentence = Sentence { tokens: tokens.collect(), ..Sentence::default() };
    let ngrams = Some(index_of_sentences(corpus, &Default::default()));
    let target = Target::new(&sentence, at, &words[at], Pos::Noun, crate::lexicon::for_tests());
    named_features(group, &CorpusResources { ngrams, thesaurus: None }, target, candidates)
}
