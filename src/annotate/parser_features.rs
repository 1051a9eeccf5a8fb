//! The feature templates of the dependency parser: one set for choosing a move, and one for
//! labelling an arc. Changing a template or their order needs a new model.

use super::perceptron::HashedFeatures;
use super::tagger::Tag;
use super::transitions::{AttachedDependents, DependencyArc, ParserState};
use super::word::WordInfo;

/// A word and its tags, as feature values. All zeros stand for a word that is not there.
#[derive(Clone, Copy, Default)]
pub struct TaggedWord {
    word: u32,
    /// The universal and Penn tags together.
    tag: u32,
    /// The universal tag alone.
    upos: u32,
}

impl TaggedWord {
    pub fn sentence(words: &[WordInfo], tags: &[Tag]) -> Vec<Self> {
        let tagged = |(word, tag): (&WordInfo, &Tag)| Self {
            word: word.lower,
            tag: tag.code(),
            upos: u32::from(tag.upos) + 1,
        };
        words.iter().zip(tags).map(tagged).collect()
    }
}

/// A word and the dependents that have been attached to it, as feature values.
struct SubtreeFeatures {
    word: u32,
    tag: u32,
    upos: u32,
    left: DependentFeatures,
    right: DependentFeatures,
}

/// The dependents on one side of a word, as feature values.
struct DependentFeatures {
    outer: TaggedWord,
    /// The labels of the outermost dependent and of the one next to it.
    labels: [u32; 2],
    count: u32,
    label_set: u32,
}

fn word_at(sentence: &[TaggedWord], index: usize) -> TaggedWord {
    sentence.get(index).copied().unwrap_or_default()
}

fn subtree(sentence: &[TaggedWord], state: &ParserState, index: usize) -> SubtreeFeatures {
    let dependents = |sides: &[AttachedDependents]| {
        let side = sides.get(index).unwrap_or(&AttachedDependents::EMPTY);
        let label = |word: usize| state.labels.get(word).map_or(0, |&label| u32::from(label) + 1);
        DependentFeatures {
            outer: word_at(sentence, side.outer[0]),
            labels: side.outer.map(label),
            count: side.count.min(4),
            label_set: side.labels,
        }
    };
    let TaggedWord { word, tag, upos } = word_at(sentence, index);
    SubtreeFeatures {
        word,
        tag,
        upos,
        left: dependents(&state.left),
        right: dependents(&state.right),
    }
}

/// The distance between two words, in buckets that widen with it.
fn distance(from: usize, to: usize) -> u32 {
    match from.abs_diff(to) {
        near @ 0..=4 => near as u32,
        5..=7 => 5,
        8..=12 => 6,
        _ => 7,
    }
}

/// Writes the features for choosing the next move to `out`. As in the literature, `s0`, `s1` and
/// `s2` are the top of the stack, and `b0` to `b3` the start of the buffer.
pub fn move_features(sentence: &[TaggedWord], state: &ParserState, out: &mut HashedFeatures) {
    let (top, below, next) = (state.stacked(0), state.stacked(1), state.next);
    let [s0, s1, b0] = [top, below, next].map(|index| subtree(sentence, state, index));
    let [s2, b1, b2, b3] =
        [state.stacked(2), next + 1, next + 2, next + 3].map(|at| word_at(sentence, at));
    let (ahead, behind) = (distance(top, next), distance(below, top));
    out.clear();
    for tree in [&s0, &s1, &b0] {
        out.add([tree.word]);
        out.add([tree.tag]);
        out.add([tree.word, tree.tag]);
        out.add([tree.tag, tree.left.label_set]);
        out.add([tree.tag, tree.left.labels[0], tree.left.labels[1]]);
        out.add([tree.upos, tree.left.outer.word]);
    }
    for tree in [&s0, &s1] {
        out.add([tree.tag, tree.right.label_set]);
        out.add([tree.tag, tree.right.labels[0], tree.right.labels[1]]);
        out.add([tree.word, tree.right.count]);
    }
    // The two pairs that a move could join.
    for (a, b, gap) in [(&s0, &b0, ahead), (&s1, &s0, behind)] {
        out.add([a.word, b.word]);
        out.add([a.word, b.tag]);
        out.add([a.tag, b.word]);
        out.add([a.tag, b.tag]);
        out.add([a.upos, b.upos, gap]);
        out.add([a.word, gap]);
        out.add([b.word, gap]);
        out.add([a.tag, b.tag, b.left.outer.tag]);
        out.add([a.tag, b.tag, a.left.labels[0]]);
        out.add([a.tag, b.tag, a.right.labels[0]]);
        out.add([a.upos, b.upos, b.left.label_set]);
        out.add([a.upos, b.upos, a.left.label_set]);
        out.add([a.word, b.upos, b.left.outer.word]);
        out.add([a.tag, b.upos, b.left.outer.word]);
        out.add([a.upos, a.left.outer.word, b.upos, b.left.labels[0]]);
    }
    out.add([b1.word]);
    out.add([b2.word]);
    out.add([b0.word, b1.word]);
    out.add([s0.tag, b0.tag, b1.tag]);
    out.add([s0.tag, b0.word, b1.tag]);
    out.add([s0.word, b0.upos, b1.upos]);
    out.add([s0.upos, b0.upos, b1.word]);
    out.add([b0.tag, b1.tag, b2.tag]);
    out.add([s0.upos, b0.upos, b1.upos, b2.upos]);
    out.add([s0.upos, b0.upos, b1.upos, b2.upos, b3.upos]);
    out.add([s1.tag, s0.tag, b0.tag]);
    out.add([s1.upos, s0.upos, b0.word]);
    out.add([s1.upos, s0.word, b0.upos]);
    out.add([s1.word, s0.upos, b0.word]);
    out.add([s1.upos, s0.upos, b0.tag, b1.tag]);
    out.add([s1.upos, s0.upos, b0.word, b1.upos, b2.upos]);
    out.add([s1.upos, s0.upos, s0.left.labels[0], b0.tag]);
    out.add([s1.tag, b0.tag, b0.left.label_set]);
    out.add([s2.tag, s1.tag, s0.tag]);
    out.add([s2.upos, s1.upos, s0.upos, b0.tag]);
    out.add([s2.upos, s1.upos, s0.upos, s0.left.outer.word]);
    out.add([s2.word, s1.upos, s0.left.outer.word]);
    out.add([s0.tag, s0.right.outer.word, b0.tag]);
    out.add([s1.upos, s1.right.outer.word, s0.upos]);
}

/// Writes the features for labelling `arc` to `out`.
pub fn label_features(
    sentence: &[TaggedWord],
    state: &ParserState,
    arc: DependencyArc,
    out: &mut HashedFeatures,
) {
    let [head, word] = [arc.head, arc.dependent].map(|index| subtree(sentence, state, index));
    let side = u32::from(arc.dependent < arc.head);
    let [before, after] =
        [arc.dependent.wrapping_sub(1), arc.dependent + 1].map(|index| word_at(sentence, index));
    let second = word_at(sentence, state.left[arc.dependent].outer[1]);
    out.clear();
    out.add([side, word.word]);
    out.add([side, word.tag]);
    out.add([side, head.tag]);
    out.add([side, head.word, word.upos]);
    out.add([side, head.tag, word.tag]);
    out.add([side, head.tag, word.word]);
    out.add([head.word, word.word]);
    out.add([side, head.upos, word.upos, distance(arc.head, arc.dependent)]);
    out.add([side, head.upos, word.upos, word.left.label_set]);
    out.add([side, word.tag, word.right.label_set]);
    out.add([side, head.upos, word.upos, word.left.labels[0]]);
    out.add([side, head.upos, word.left.outer.word]);
    out.add([head.word, word.left.outer.word]);
    out.add([word.upos, second.word]);
    out.add([side, word.upos, word.right.outer.tag]);
    out.add([side, head.tag, word.upos, head.left.label_set]);
    out.add([side, head.upos, word.upos, head.right.label_set]);
    out.add([side, head.tag, word.upos, head.left.outer.word]);
    out.add([side, word.tag, before.tag]);
    out.add([side, word.tag, after.tag]);
    out.add([side, word.upos, after.word]);
    out.add([side, word.tag, head.tag, word_at(sentence, state.next).tag]);
    out.add([side, word.tag, word_at(sentence, arc.head + 1).tag]);
}
