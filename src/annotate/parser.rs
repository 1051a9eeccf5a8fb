//! The dependency parser. It is greedy and transition-based: one perceptron picks each move, and
//! another labels each arc.
//!
//! A word is attached only once its own subtree is complete, so the labeller sees its preposition
//! or conjunction, and the label then informs later moves. Time is linear in the sentence's length.

use serde::{Deserialize, Serialize};

use super::parser_features::{TaggedWord, label_features, move_features};
use super::perceptron::{ClassScores, HashedFeatures, PerceptronTrainer, PerceptronWeights, best};
use super::transitions::{DependencyArc, ParserState};
use crate::util::progress::Meter;

/// Training updates the weights unless the correct class wins by these margins.
const MOVE_MARGIN: i32 = 40;
const LABEL_MARGIN: i32 = 12;
/// The numbers of features that the trained model keeps.
const MAX_MOVE_FEATURES: usize = 380_000;
const MAX_LABEL_FEATURES: usize = 70_000;

/// The label of the root, which no other word may get.
pub const ROOT_LABEL: u8 = 0;

/// The head and the label of each word. The root's head is the sentence's length.
pub struct DependencyTree {
    pub heads: Vec<usize>,
    pub labels: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct DependencyParser {
    label_count: u8,
    moves: PerceptronWeights,
    labels: PerceptronWeights,
}

impl DependencyParser {
    pub const EPOCHS: u64 = 16;

    pub fn parse(&self, sentence: &[TaggedWord]) -> DependencyTree {
        let mut state = ParserState::new(sentence.len());
        let mut features = HashedFeatures::default();
        while let Some(mut step) = state.moves().next() {
            if state.moves().count() > 1 {
                move_features(sentence, &state, &mut features);
                step = best(&self.moves.score(&features), state.moves()).unwrap_or(step);
            }
            match state.arc(step) {
                None => state.shift(),
                Some(arc) if arc.head == sentence.len() => state.attach(arc, ROOT_LABEL),
                Some(arc) => {
                    label_features(sentence, &state, arc, &mut features);
                    let label = best(&self.labels.score(&features), 1..self.label_count);
                    state.attach(arc, label.unwrap_or(ROOT_LABEL));
                }
            }
        }
        DependencyTree { heads: state.heads, labels: state.labels }
    }

    pub fn train(
        sentences: &[(Vec<TaggedWord>, &DependencyTree)],
        label_count: u8,
        epochs: &dyn Meter,
    ) -> Self {
        let mut trainer = ParserTrainer {
            label_count,
            moves: PerceptronTrainer::default(),
            labels: PerceptronTrainer::default(),
            features: HashedFeatures::default(),
            rng: fastrand::Rng::with_seed(1),
        };
        let mut order: Vec<_> = sentences.iter().collect();
        for epoch in 0..Self::EPOCHS {
            trainer.rng.shuffle(&mut order);
            order.iter().for_each(|(sentence, gold)| trainer.learn(sentence, gold, epoch > 0));
            epochs.advance(1);
        }
        Self {
            label_count,
            moves: trainer.moves.finish(MAX_MOVE_FEATURES),
            labels: trainer.labels.finish(MAX_LABEL_FEATURES),
        }
    }
}

struct ParserTrainer {
    label_count: u8,
    moves: PerceptronTrainer,
    labels: PerceptronTrainer,
    features: HashedFeatures,
    rng: fastrand::Rng,
}

impl ParserTrainer {
    /// Trains on one sentence. With `explore`, the parser mostly follows its own mistakes, and so
    /// learns to recover from them.
    fn learn(&mut self, sentence: &[TaggedWord], gold: &DependencyTree, explore: bool) {
        let mut state = ParserState::new(sentence.len());
        while let Some(min_cost) = state.moves().map(|step| state.cost(step, &gold.heads)).min() {
            move_features(sentence, &state, &mut self.features);
            self.features.apply_dropout(&mut self.rng);
            let scores = self.moves.score(&self.features);
            let is_correct = |step: &u8| state.cost(*step, &gold.heads) == min_cost;
            let Some(correct) = best(&scores, state.moves().filter(is_correct)) else { return };
            let wrong = best(&scores, state.moves().filter(|step| !is_correct(step)));
            let guess = update_unless_ahead(
                &mut self.moves,
                &self.features,
                &scores,
                correct,
                wrong,
                MOVE_MARGIN,
            );
            let step = if explore && self.rng.f32() < 0.9 { guess } else { correct };
            match state.arc(step) {
                None => state.shift(),
                Some(arc) if arc.head == sentence.len() => state.attach(arc, ROOT_LABEL),
                Some(arc) => {
                    let label = self.learn_label(sentence, &state, arc, gold);
                    state.attach(arc, label);
                }
            }
        }
    }

    /// Returns the predicted label of `arc`, and trains the labeller if the arc is in the gold
    /// tree.
    fn learn_label(
        &mut self,
        sentence: &[TaggedWord],
        state: &ParserState,
        arc: DependencyArc,
        gold: &DependencyTree,
    ) -> u8 {
        label_features(sentence, state, arc, &mut self.features);
        self.features.apply_dropout(&mut self.rng);
        let scores = self.labels.score(&self.features);
        let labels = 1..self.label_count;
        if gold.heads[arc.dependent] != arc.head {
            return best(&scores, labels).unwrap_or(ROOT_LABEL);
        }
        let correct = gold.labels[arc.dependent];
        let wrong = best(&scores, labels.filter(|&label| label != correct));
        update_unless_ahead(&mut self.labels, &self.features, &scores, correct, wrong, LABEL_MARGIN)
    }
}

/// Updates the learner unless `correct` leads `wrong` by the margin. Returns the class that the
/// learner preferred.
fn update_unless_ahead(
    learner: &mut PerceptronTrainer,
    features: &HashedFeatures,
    scores: &ClassScores,
    correct: u8,
    wrong: Option<u8>,
    margin: i32,
) -> u8 {
    let Some(wrong) = wrong else { return correct };
    let lead = scores[usize::from(correct)] - scores[usize::from(wrong)];
    if lead < margin {
        learner.update(features, correct, wrong);
    }
    if lead > 0 { correct } else { wrong }
}
