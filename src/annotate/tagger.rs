//! The part-of-speech tagger. It goes through a sentence from left to right, and greedily picks
//! each word's universal and Penn tags together with one perceptron.

use serde::{Deserialize, Serialize};

use super::perceptron::{ClassScores, HashedFeatures, PerceptronTrainer, PerceptronWeights};
use super::word::WordInfo;

const EPOCHS: usize = 10;
/// Training updates the weights unless the correct tag wins by this much.
const MARGIN: i32 = 24;
/// The number of features that the trained model keeps.
const MAX_FEATURES: usize = 110_000;

/// A universal tag and a Penn tag. Each is a class of the perceptron, and their scores add up.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tag {
    pub upos: u8,
    pub xpos: u8,
}

impl Tag {
    /// The pair as a feature value. 0 is left to stand for no tag.
    pub fn code(self) -> u32 {
        1 + u32::from(self.upos) * 256 + u32::from(self.xpos)
    }

    fn score(self, scores: &ClassScores) -> i32 {
        scores[usize::from(self.upos)] + scores[usize::from(self.xpos)]
    }
}

#[derive(Serialize, Deserialize)]
pub struct Tagger {
    /// The pairs of tags that occur in the treebank; no other pair is predicted.
    tags: Vec<Tag>,
    weights: PerceptronWeights,
}

impl Tagger {
    pub fn tag(&self, words: &[WordInfo]) -> Vec<Tag> {
        let mut tags = Vec::with_capacity(words.len());
        let mut features = HashedFeatures::default();
        for _ in words {
            extract(words, &tags, &mut features);
            let scores = self.weights.score(&features);
            tags.push(best(&scores, self.tags.iter().copied()).unwrap_or_default());
        }
        tags
    }

    pub fn train(sentences: &[(&[WordInfo], &[Tag])]) -> Self {
        let mut tags: Vec<Tag> =
            sentences.iter().flat_map(|(_, tags)| tags.iter().copied()).collect();
        tags.sort_unstable();
        tags.dedup();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut order = sentences.to_vec();
        let (mut learner, mut features) = (PerceptronTrainer::default(), HashedFeatures::default());
        for _ in 0..EPOCHS {
            rng.shuffle(&mut order);
            for (words, gold) in &order {
                // The history holds the tagger's own predictions, as it will at run time.
                let mut history = Vec::new();
                for &correct in *gold {
                    extract(words, &history, &mut features);
                    features.apply_dropout(&mut rng);
                    let scores = learner.score(&features);
                    let rival = best(&scores, tags.iter().copied().filter(|&tag| tag != correct));
                    let rival = rival.unwrap_or(correct);
                    let margin = correct.score(&scores) - rival.score(&scores);
                    if margin < MARGIN {
                        learner.update(&features, correct.upos, rival.upos);
                        learner.update(&features, correct.xpos, rival.xpos);
                    }
                    history.push(if margin > 0 { correct } else { rival });
                }
            }
        }
        Self { tags, weights: learner.finish(MAX_FEATURES) }
    }
}

fn best(scores: &ClassScores, tags: impl Iterator<Item = Tag>) -> Option<Tag> {
    tags.max_by_key(|tag| tag.score(scores))
}

/// Writes the features of the first word that has no tag in `history` to `out`. Changing a template
/// or their order needs a new model.
fn extract(words: &[WordInfo], history: &[Tag], out: &mut HashedFeatures) {
    let at = history.len();
    let word = |offset| words.get(at.wrapping_add_signed(offset)).copied().unwrap_or_default();
    let tag = |back| history.get(at.wrapping_sub(back)).map_or(0, |tag| tag.code());
    // `w` is the word, `p` and `n` the previous and next words, and `t` the previous tags.
    let [p2, p1, w, n1, n2] = [-2, -1, 0, 1, 2].map(word);
    let [t1, t2] = [1, 2].map(tag);
    // A form of "have" or "be" a few words back tells a participle from a past.
    let mut recent = (at.saturating_sub(5)..at).rev();
    let verb = recent.find(|&back| words[back].is_usually_verb());
    let verb = verb.map_or(0, |back| history[back].code());
    out.clear();
    out.add([]);
    out.add([w.lower]);
    out.add([w.lower, w.shape]);
    out.add([w.shape, u32::from(at == 0)]);
    w.prefixes.into_iter().chain(w.suffixes).for_each(|affix| out.add([affix]));
    out.add([w.tag_class]);
    out.add([w.lexicon_class, w.shape]);
    out.add([w.lexicon_class, w.likeliest_pos, w.suffixes[0]]);
    out.add([w.likeliest_pos, t1]);
    out.add([w.tag_class, t1]);
    out.add([w.tag_class, verb]);
    out.add([w.suffixes[1], verb]);
    out.add([w.suffixes[1], t1]);
    out.add([t1]);
    out.add([t1, t2]);
    out.add([t1, w.lower]);
    out.add([t1, n1.tag_class]);
    out.add([p1.lower]);
    out.add([p1.suffixes[2]]);
    out.add([p2.lower]);
    out.add([n1.lower]);
    out.add([n1.suffixes[2]]);
    out.add([n1.tag_class]);
    out.add([n1.likeliest_pos, n1.suffixes[0], n1.shape]);
    out.add([n2.lower]);
    out.add([n1.tag_class, n2.tag_class]);
    out.add([p1.lower, w.lower]);
    out.add([w.lower, n1.lower]);
    out.add([w.lower, n1.tag_class]);
    out.add([w.lower, n2.tag_class]);
    out.add([w.tag_class, n1.tag_class]);
    out.add([w.tag_class, n1.likeliest_pos]);
    out.add([p1.shape, w.shape, n1.shape]);
    out.add([w.inflections, w.lexicon_class]);
    out.add([w.inflections, t1]);
    out.add([n1.inflections, w.tag_class]);
}
