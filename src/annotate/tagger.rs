//! A greedy tagger that picks a word's universal and Penn tags together.

use serde::{Deserialize, Serialize};

use super::perceptron::{Features, Learner, Scores, Weights};
use super::word::WordInfo;

const EPOCHS: usize = 10;
const MARGIN: i32 = 24;
const MOST_FEATURES: usize = 110_000;

/// Two perceptron classes, whose scores add up.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tag {
    pub upos: u8,
    pub xpos: u8,
}

impl Tag {
    pub fn code(self) -> u32 {
        1 + u32::from(self.upos) * 256 + u32::from(self.xpos)
    }

    fn score(self, scores: &Scores) -> i32 {
        scores[usize::from(self.upos)] + scores[usize::from(self.xpos)]
    }
}

#[derive(Serialize, Deserialize)]
pub struct Tagger {
    /// The pairs that the treebank has.
    tags: Vec<Tag>,
    weights: Weights,
}

impl Tagger {
    pub fn tag(&self, words: &[WordInfo]) -> Vec<Tag> {
        let mut tags = Vec::with_capacity(words.len());
        let mut features = Features::default();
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
        let (mut learner, mut features) = (Learner::default(), Features::default());
        for _ in 0..EPOCHS {
            rng.shuffle(&mut order);
            for (words, gold) in &order {
                // The history is the tagger's own, as it will be in use.
                let mut history = Vec::new();
                for &right in *gold {
                    extract(words, &history, &mut features);
                    features.drop_some(&mut rng);
                    let scores = learner.score(&features);
                    let rival = best(&scores, tags.iter().copied().filter(|&tag| tag != right));
                    let rival = rival.unwrap_or(right);
                    let lead = right.score(&scores) - rival.score(&scores);
                    if lead < MARGIN {
                        learner.update(&features, right.upos, rival.upos);
                        learner.update(&features, right.xpos, rival.xpos);
                    }
                    history.push(if lead > 0 { right } else { rival });
                }
            }
        }
        Self { tags, weights: learner.finish(MOST_FEATURES) }
    }
}

fn best(scores: &Scores, tags: impl Iterator<Item = Tag>) -> Option<Tag> {
    tags.max_by_key(|tag| tag.score(scores))
}

/// The features of the first word that has no tag yet.
fn extract(words: &[WordInfo], history: &[Tag], out: &mut Features) {
    let at = history.len();
    let word = |offset| words.get(at.wrapping_add_signed(offset)).copied().unwrap_or_default();
    let tag = |back| history.get(at.wrapping_sub(back)).map_or(0, |tag| tag.code());
    let [p2, p1, w, n1, n2] = [-2, -1, 0, 1, 2].map(word);
    let [t1, t2] = [1, 2].map(tag);
    // A form of "have" or "be" a few words back tells a participle from a past.
    let mut recent = (at.saturating_sub(5)..at).rev();
    let verb = recent.find(|&back| words[back].lexicon_favourites / 8 == 2);
    let verb = verb.map_or(0, |back| history[back].code());
    out.clear();
    out.add([]);
    out.add([w.lower]);
    out.add([w.lower, w.shape]);
    out.add([w.shape, u32::from(at == 0)]);
    w.prefixes.into_iter().chain(w.suffixes).for_each(|affix| out.add([affix]));
    out.add([w.tag_class]);
    out.add([w.lexicon_class, w.shape]);
    out.add([w.lexicon_class, w.lexicon_favourites, w.suffixes[0]]);
    out.add([w.lexicon_favourites, t1]);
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
    out.add([n1.lexicon_favourites, n1.suffixes[0], n1.shape]);
    out.add([n2.lower]);
    out.add([n1.tag_class, n2.tag_class]);
    out.add([p1.lower, w.lower]);
    out.add([w.lower, n1.lower]);
    out.add([w.lower, n1.tag_class]);
    out.add([w.lower, n2.tag_class]);
    out.add([w.tag_class, n1.tag_class]);
    out.add([w.tag_class, n1.lexicon_favourites]);
    out.add([p1.shape, w.shape, n1.shape]);
    out.add([w.inflections, w.lexicon_class]);
    out.add([w.inflections, t1]);
    out.add([n1.inflections, w.tag_class]);
}
