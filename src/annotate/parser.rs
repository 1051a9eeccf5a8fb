//! A greedy dependency parser: one perceptron picks the move, another labels each arc.
//!
//! A word is attached only once its own subtree is whole, so the labeller sees its preposition or
//! conjunction, and the label then informs later moves. Time is linear in the sentence's length.

use serde::{Deserialize, Serialize};

use super::parser_features::{Node, label_features, move_features};
use super::perceptron::{Features, Learner, Scores, Weights, best};
use super::transitions::State;
use crate::util::progress::Meter;

const MOVE_MARGIN: i32 = 40;
const LABEL_MARGIN: i32 = 12;
const MOST_MOVE_FEATURES: usize = 380_000;
const MOST_LABEL_FEATURES: usize = 70_000;

/// The label of the root, which no other word may get.
pub const ROOT_LABEL: u8 = 0;

/// Heads and labels by word. The root's head is the sentence's length.
pub struct Tree {
    pub heads: Vec<usize>,
    pub labels: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct Parser {
    label_count: u8,
    moves: Weights,
    labels: Weights,
}

impl Parser {
    pub const EPOCHS: u64 = 16;

    pub fn parse(&self, nodes: &[Node]) -> Tree {
        let mut state = State::new(nodes.len());
        let mut features = Features::default();
        while let Some(mut step) = state.moves().next() {
            if state.moves().count() > 1 {
                move_features(nodes, &state, &mut features);
                step = best(&self.moves.score(&features), state.moves()).unwrap_or(step);
            }
            match state.arc(step) {
                None => state.shift(),
                Some(arc) if arc.0 == nodes.len() => state.attach(arc, ROOT_LABEL),
                Some(arc) => {
                    label_features(nodes, &state, arc, &mut features);
                    let label = best(&self.labels.score(&features), 1..self.label_count);
                    state.attach(arc, label.unwrap_or(ROOT_LABEL));
                }
            }
        }
        Tree { heads: state.heads, labels: state.labels }
    }

    pub fn train(sentences: &[(Vec<Node>, &Tree)], label_count: u8, epochs: &dyn Meter) -> Self {
        let mut training = Training {
            label_count,
            moves: Learner::default(),
            labels: Learner::default(),
            features: Features::default(),
            rng: fastrand::Rng::with_seed(1),
        };
        let mut order: Vec<_> = sentences.iter().collect();
        for epoch in 0..Self::EPOCHS {
            training.rng.shuffle(&mut order);
            order.iter().for_each(|(nodes, gold)| training.learn(nodes, gold, epoch > 0));
            epochs.advance(1);
        }
        Self {
            label_count,
            moves: training.moves.finish(MOST_MOVE_FEATURES),
            labels: training.labels.finish(MOST_LABEL_FEATURES),
        }
    }
}

struct Training {
    label_count: u8,
    moves: Learner,
    labels: Learner,
    features: Features,
    rng: fastrand::Rng,
}

impl Training {
    /// With `explore`, the parser follows its own mistakes, and so learns to recover from them.
    fn learn(&mut self, nodes: &[Node], gold: &Tree, explore: bool) {
        let mut state = State::new(nodes.len());
        while let Some(least) = state.moves().map(|step| state.cost(step, &gold.heads)).min() {
            move_features(nodes, &state, &mut self.features);
            self.features.drop_some(&mut self.rng);
            let scores = self.moves.score(&self.features);
            let is_right = |step: &u8| state.cost(*step, &gold.heads) == least;
            let Some(right) = best(&scores, state.moves().filter(is_right)) else { return };
            let wrong = best(&scores, state.moves().filter(|step| !is_right(step)));
            let guess =
                correct(&mut self.moves, &self.features, &scores, right, wrong, MOVE_MARGIN);
            let step = if explore && self.rng.f32() < 0.9 { guess } else { right };
            match state.arc(step) {
                None => state.shift(),
                Some(arc) if arc.0 == nodes.len() => state.attach(arc, ROOT_LABEL),
                Some(arc) => {
                    let label = self.learn_label(nodes, &state, arc, gold);
                    state.attach(arc, label);
                }
            }
        }
    }

    fn learn_label(
        &mut self,
        nodes: &[Node],
        state: &State,
        arc: (usize, usize),
        gold: &Tree,
    ) -> u8 {
        label_features(nodes, state, arc, &mut self.features);
        self.features.drop_some(&mut self.rng);
        let scores = self.labels.score(&self.features);
        let labels = 1..self.label_count;
        if gold.heads[arc.1] != arc.0 {
            return best(&scores, labels).unwrap_or(ROOT_LABEL);
        }
        let right = gold.labels[arc.1];
        let wrong = best(&scores, labels.filter(|&label| label != right));
        correct(&mut self.labels, &self.features, &scores, right, wrong, LABEL_MARGIN)
    }
}

/// Updates unless `right` leads by the margin, and returns the class that the learner preferred.
fn correct(
    learner: &mut Learner,
    features: &Features,
    scores: &Scores,
    right: u8,
    wrong: Option<u8>,
    margin: i32,
) -> u8 {
    let Some(wrong) = wrong else { return right };
    let lead = scores[usize::from(right)] - scores[usize::from(wrong)];
    if lead < margin {
        learner.update(features, right, wrong);
    }
    if lead > 0 { right } else { wrong }
}
