//! What the parser looks at. Changing a template needs a new model.

use super::perceptron::Features;
use super::tagger::Tag;
use super::transitions::{Side, State};
use super::word::WordInfo;

/// A tagged word. All zero stands for a word that is not there.
#[derive(Clone, Copy, Default)]
pub struct Node {
    word: u32,
    tag: u32,
    /// The universal tag alone.
    class: u32,
}

impl Node {
    pub fn sentence(words: &[WordInfo], tags: &[Tag]) -> Vec<Self> {
        let node = |(word, tag): (&WordInfo, &Tag)| Self {
            word: word.lower,
            tag: tag.code(),
            class: u32::from(tag.upos) + 1,
        };
        words.iter().zip(tags).map(node).collect()
    }
}

/// A word with what has been attached to it.
struct Subtree {
    word: u32,
    tag: u32,
    class: u32,
    left: Dependents,
    right: Dependents,
}

struct Dependents {
    outer: Node,
    /// Of the outermost dependent and the one next to it.
    labels: [u32; 2],
    count: u32,
    label_set: u32,
}

fn node(nodes: &[Node], index: usize) -> Node {
    nodes.get(index).copied().unwrap_or_default()
}

fn subtree(nodes: &[Node], state: &State, index: usize) -> Subtree {
    let dependents = |sides: &[Side]| {
        let side = sides.get(index).unwrap_or(&Side::EMPTY);
        let label = |word: usize| state.labels.get(word).map_or(0, |&label| u32::from(label) + 1);
        Dependents {
            outer: node(nodes, side.outer[0]),
            labels: side.outer.map(label),
            count: side.count.min(4),
            label_set: side.labels,
        }
    };
    let Node { word, tag, class } = node(nodes, index);
    Subtree { word, tag, class, left: dependents(&state.left), right: dependents(&state.right) }
}

fn distance(from: usize, to: usize) -> u32 {
    match from.abs_diff(to) {
        near @ 0..=4 => near as u32,
        5..=7 => 5,
        8..=12 => 6,
        _ => 7,
    }
}

pub fn move_features(nodes: &[Node], state: &State, out: &mut Features) {
    let (top, below, next) = (state.stacked(0), state.stacked(1), state.next);
    let [s0, s1, b0] = [top, below, next].map(|index| subtree(nodes, state, index));
    let [s2, b1, b2, b3] =
        [state.stacked(2), next + 1, next + 2, next + 3].map(|at| node(nodes, at));
    let (ahead, behind) = (distance(top, next), distance(below, top));
    out.clear();
    for tree in [&s0, &s1, &b0] {
        out.add([tree.word]);
        out.add([tree.tag]);
        out.add([tree.word, tree.tag]);
        out.add([tree.tag, tree.left.label_set]);
        out.add([tree.tag, tree.left.labels[0], tree.left.labels[1]]);
        out.add([tree.class, tree.left.outer.word]);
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
        out.add([a.class, b.class, gap]);
        out.add([a.word, gap]);
        out.add([b.word, gap]);
        out.add([a.tag, b.tag, b.left.outer.tag]);
        out.add([a.tag, b.tag, a.left.labels[0]]);
        out.add([a.tag, b.tag, a.right.labels[0]]);
        out.add([a.class, b.class, b.left.label_set]);
        out.add([a.class, b.class, a.left.label_set]);
        out.add([a.word, b.class, b.left.outer.word]);
        out.add([a.tag, b.class, b.left.outer.word]);
        out.add([a.class, a.left.outer.word, b.class, b.left.labels[0]]);
    }
    out.add([b1.word]);
    out.add([b2.word]);
    out.add([b0.word, b1.word]);
    out.add([s0.tag, b0.tag, b1.tag]);
    out.add([s0.tag, b0.word, b1.tag]);
    out.add([s0.word, b0.class, b1.class]);
    out.add([s0.class, b0.class, b1.word]);
    out.add([b0.tag, b1.tag, b2.tag]);
    out.add([s0.class, b0.class, b1.class, b2.class]);
    out.add([s0.class, b0.class, b1.class, b2.class, b3.class]);
    out.add([s1.tag, s0.tag, b0.tag]);
    out.add([s1.class, s0.class, b0.word]);
    out.add([s1.class, s0.word, b0.class]);
    out.add([s1.word, s0.class, b0.word]);
    out.add([s1.class, s0.class, b0.tag, b1.tag]);
    out.add([s1.class, s0.class, b0.word, b1.class, b2.class]);
    out.add([s1.class, s0.class, s0.left.labels[0], b0.tag]);
    out.add([s1.tag, b0.tag, b0.left.label_set]);
    out.add([s2.tag, s1.tag, s0.tag]);
    out.add([s2.class, s1.class, s0.class, b0.tag]);
    out.add([s2.class, s1.class, s0.class, s0.left.outer.word]);
    out.add([s2.word, s1.class, s0.left.outer.word]);
    out.add([s0.tag, s0.right.outer.word, b0.tag]);
    out.add([s1.class, s1.right.outer.word, s0.class]);
}

pub fn label_features(nodes: &[Node], state: &State, arc: (usize, usize), out: &mut Features) {
    let [head, word] = [arc.0, arc.1].map(|index| subtree(nodes, state, index));
    let side = u32::from(arc.1 < arc.0);
    let [before, after] = [arc.1.wrapping_sub(1), arc.1 + 1].map(|index| node(nodes, index));
    let second = node(nodes, state.left[arc.1].outer[1]);
    out.clear();
    out.add([side, word.word]);
    out.add([side, word.tag]);
    out.add([side, head.tag]);
    out.add([side, head.word, word.class]);
    out.add([side, head.tag, word.tag]);
    out.add([side, head.tag, word.word]);
    out.add([head.word, word.word]);
    out.add([side, head.class, word.class, distance(arc.0, arc.1)]);
    out.add([side, head.class, word.class, word.left.label_set]);
    out.add([side, word.tag, word.right.label_set]);
    out.add([side, head.class, word.class, word.left.labels[0]]);
    out.add([side, head.class, word.left.outer.word]);
    out.add([head.word, word.left.outer.word]);
    out.add([word.class, second.word]);
    out.add([side, word.class, word.right.outer.tag]);
    out.add([side, head.tag, word.class, head.left.label_set]);
    out.add([side, head.class, word.class, head.right.label_set]);
    out.add([side, head.tag, word.class, head.left.outer.word]);
    out.add([side, word.tag, before.tag]);
    out.add([side, word.tag, after.tag]);
    out.add([side, word.class, after.word]);
    out.add([side, word.tag, head.tag, node(nodes, state.next).tag]);
    out.add([side, word.tag, node(nodes, arc.0 + 1).tag]);
}
