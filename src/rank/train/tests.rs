//! Checks that training recovers known answers from tiny hand-made pools.

use super::*;
use crate::rank::math::sigmoid;

fn features(values: &[f32]) -> PoolFeatures {
    PoolFeatures { rows: values.iter().map(|&value| vec![Some(value)]).collect(), ..<_>::default() }
}

fn logits(cases: &[(Pos, &PoolFeatures, &[u32])], loss: Loss) -> Vec<Vec<f64>> {
    let example = |&(pos, features, votes): &_| Example {
        pos,
        features,
        votes,
        lemma: "",
        calibration_weight: 1.0,
    };
    let examples: Vec<_> = cases.iter().map(example).collect();
    let settings =
        TrainingSettings { loss, penalty: 1e-4, specific_penalty: 1e-4, ..<_>::default() };
    let model = train(&["x".into()], &examples, &settings);
    examples.iter().map(|example| model.logits(example.pos, example.features)).collect()
}

#[test]
fn with_nothing_to_go_on_the_pointwise_score_is_the_share_of_votes() {
    let logits = logits(&[(Pos::Noun, &features(&[1.0; 3]), &[6, 0, 0])], Loss::Pointwise);
    assert!((sigmoid(logits[0][0]) - 6.0 / 8.0).abs() < 1e-2);
}

#[test]
fn the_listwise_odds_are_those_of_the_votes() {
    let logits = logits(&[(Pos::Noun, &features(&[1.0, 2.0]), &[1, 3])], Loss::Listwise);
    assert!(((logits[0][1] - logits[0][0]).exp() - 3.0).abs() < 0.05);
}

#[test]
fn a_feature_can_point_opposite_ways_for_two_parts_of_speech() {
    let features = features(&[1.0, 2.0]);
    let cases = [(Pos::Noun, &features, &[0, 1][..]), (Pos::Verb, &features, &[1, 0])];
    let logits = logits(&cases, Loss::Pointwise);
    assert!(logits[0][0] < logits[0][1] && logits[1][0] > logits[1][1]);
}

#[test]
fn hidden_units_learn_what_no_linear_ranker_can_and_survive_the_file() {
    // A candidate is right if its two features are equal.
    let rows =
        [[0.0, 1.0], [1.0, 0.0], [0.0, 0.0], [1.0, 1.0]].map(|[a, b]| vec![Some(a), Some(b), None]);
    let features = PoolFeatures { rows: rows.clone().into(), ..<_>::default() };
    let lemmas: Vec<_> = (0..20).map(|number| number.to_string()).collect();
    let example = |lemma| Example {
        pos: Pos::Noun,
        features: &features,
        votes: &[0, 0, 1, 1],
        lemma,
        calibration_weight: 1.0,
    };
    let examples: Vec<_> = lemmas.iter().map(String::as_str).map(example).collect();
    let mut names = ["a", "b", "c"].map(String::from);
    let model = train(&names, &examples, &TrainingSettings { hidden_units: 8, ..<_>::default() });
    let logits = model.logits(Pos::Noun, &features);
    assert!(logits[0].max(logits[1]) + 0.5 < logits[2].min(logits[3]), "{logits:?}");

    names.rotate_left(1);
    let read = MaxEnt::parse(&model.to_json().unwrap(), "x".as_ref(), &names).unwrap();
    let rows = rows.map(|row| vec![row[1], row[2], row[0]]).into();
    let again = read.logits(Pos::Noun, &PoolFeatures { rows, ..<_>::default() });
    assert!(again.iter().zip(&logits).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn a_candidates_own_category_counts() {
    let own_categories = vec![vec![], vec!["good".into()]];
    let features = PoolFeatures { own_categories, ..features(&[1.0, 1.0]) };
    let logits =
        logits(&[(Pos::Noun, &features, &[0, 1][..]); MIN_CATEGORY_COUNT], Loss::Pointwise);
    assert!(logits[0][0] + 1.0 < logits[0][1]);
}
