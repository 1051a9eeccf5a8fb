//! Runs the example of `docs/guides/adding-a-feature-group.md`.

use crate::candidates::Target;
use crate::config::{MethodOverrides, MethodVariants};
use crate::engine::Engine;

const GUIDE: &str = include_str!("../../docs/guides/adding-a-feature-group.md");

#[test]
fn the_guide_shows_the_code_that_is_tested() {
    let (_, code) = include_str!("../features/groups/spelling.rs").split_once("\n\n").unwrap();
    assert!(GUIDE.contains(code));
    let line = "mod spelling { Spelling = SpellingGroup }";
    let list = include_str!("../features/groups/mod.rs").replace("#[cfg(test)] ", "");
    assert!(GUIDE.contains(line) && list.contains(line));
}

#[test]
fn a_method_can_rank_by_the_example_group() {
    let settings = ["features = ['spelling']", "ranker = { order_by = ['sp_shared_end'] }"];
    let overrides =
        MethodOverrides { settings: settings.map(String::from).into(), ..<_>::default() };
    let method = MethodVariants::load("fast", &overrides).unwrap().given;
    assert_eq!(method.feature_names(), ["sp_length_gap", "sp_shared_end"]);

    let (lexicon, sentence) =
        (crate::lexicon::for_tests(), crate::annotate::for_tests("A bright boy."));
    let given = ["clever", "light", "smart"].map(String::from);
    let targets = [Target { given: Some(&given), ..Target::at(&sentence, 1, lexicon).unwrap() }];
    let (resources, scorers) = Default::default();
    let engine = Engine::new(&method, lexicon, &resources, &scorers).unwrap();
    let (ranker, _) = method.load_ranker().unwrap();
    let (_, ranked) = engine.rank(&ranker, &targets).next().unwrap().unwrap().remove(0);

    // "light" ends in four of the letters of "bright", and "smart" in one.
    let expected = [[0.0, 0.0], [-1.0, 4.0 / 5.0], [-1.0, 1.0 / 5.0]];
    assert_eq!(ranked.featurized.features.rows, expected.map(|row| row.map(Some)));
    let order: Vec<_> =
        ranked.best_first().map(|(candidate, _)| candidate.lemma.as_str()).collect();
    assert_eq!(order, ["light", "smart", "clever"]);
}
