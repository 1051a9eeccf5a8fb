//! Holds `eval` to the public scorers of SemEval 2007, GAP and SWORDS, quirks included, since
//! published figures depend on them.
//!
//! One test compares with what those scorers print for the real datasets. The others need no data:
//! each case isolates one rule, and its figures were worked out by hand.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_close};

/// `LEXSUB_DATA` names the folder that `docs/training.md` describes.
#[test]
#[ignore = "needs LEXSUB_DATA"]
fn the_public_scorers_figures_are_met() {
    let data = PathBuf::from(std::env::var_os("LEXSUB_DATA").expect("LEXSUB_DATA is not set"));
    let (test, trial) = ("ls07/lst_test.gold", "ls07/lst_trial.gold");
    // Each figure is the scorer's percentage and, where it prints one, its number of items.
    #[rustfmt::skip]
    let cases = [
        (test, "ls07_test.best", "", json!({ "best": [21.28, 1696], "best_precision": [22.06, 1636], "best_mode": [21.30, 1230], "best_mode_precision": [21.98, 1192] })),
        (test, "ls07_test.oot", "", json!({ "oot": [76.98], "oot_precision": [79.81], "oot_mode": [77.80], "oot_mode_precision": [80.29] })),
        (trial, "ls07_trial.best", "", json!({ "best": [20.59], "best_mode": [22.66] })),
        (trial, "ls07_trial.oot", "", json!({ "oot": [54.38], "oot_mode": [55.17] })),
        (test, "ls07_test.ranked", "", json!({ "gap": [55.54, 1688] })),
        (test, "ls07_test.ranked", "--keep-multiwords", json!({ "gap": [53.17, 1703] })),
        ("swords/swords-v1.1_dev.json.gz", "swords_dev.result.json", "", json!({ "lenient_fa": [23.93], "lenient_fc": [55.04], "strict_fa": [22.87], "strict_fc": [50.34] })),
    ];
    for (gold, answers, flags, figures) in cases {
        let (sandbox, gold, answers) =
            (Sandbox::new(), data.join(gold), data.join("scorer-cases").join(answers));
        sandbox.run(&format!(
            "eval `{}` --answers `{}` {flags} --report r.json",
            gold.display(),
            answers.display()
        ));
        let measures = &sandbox.read_json("r.json")["measures"];
        for (name, expected) in figures.as_object().unwrap() {
            assert_close(&measures[name]["value"], &expected[0], 0.01);
            assert!(expected[1].is_null() || measures[name]["items"] == expected[1], "{name}");
        }
    }
}

/// Runs `eval`, and checks the percentage of each measure that `expected` names.
#[track_caller]
fn assert_measures(sandbox: &Sandbox, arguments: &str, expected: Value) {
    sandbox.run(&format!("eval {arguments} --report r.json"));
    let measures = &sandbox.read_json("r.json")["measures"];
    for (name, percentage) in expected.as_object().unwrap() {
        assert_close(&measures[name]["value"], percentage, 1e-9);
    }
}

/// Writes a file with a line for each item. `line` gets the item's name and id, and its entry.
fn write_items(sandbox: &Sandbox, name: &str, entries: &[&str], line: fn(&str, &str) -> String) {
    let lines = entries.iter().zip(1..).map(|(entry, id)| line(&format!("big.a {id}"), entry));
    sandbox.write(name, lines.collect::<Vec<_>>().join("\n"));
}

/// Scores the same guesses as both `best` and `oot` answers. Each slice has an entry per item.
#[track_caller]
fn assert_semeval(gold: &[&str], guesses: &[&str], expected: Value) {
    let sandbox = Sandbox::new();
    write_items(&sandbox, "a.gold", gold, |item, gold| format!("{item} :: {gold}"));
    write_items(&sandbox, "a.best", guesses, |item, guesses| format!("{item} :: {guesses}"));
    write_items(&sandbox, "a.oot", guesses, |item, guesses| format!("{item} ::: {guesses}"));
    assert_measures(&sandbox, "a.gold --answers a", expected);
}

#[test]
fn semeval_drops_gold_with_the_letters_pn_and_items_with_a_single_vote() {
    let gold = ["pn 5;shrapnel 4;large 3;huge 1"];
    assert_semeval(&gold, &["large"], json!({ "best": 75, "best_mode": 100 }));
    // Only the last item counts for `best`, but all four count for P@1.
    let gold = ["large 1", "pn 2;large 1", "huge 1", "large 2"];
    assert_semeval(&gold, &["no", "no", "no", "large"], json!({ "best": 100, "p_at_1": 25 }));
}

#[test]
fn semeval_reads_only_the_end_of_a_gold_entry_and_ignores_a_single_letter() {
    let gold = ["x 5;11.27 kilograms 3;large 1"];
    assert_semeval(&gold, &["27 kilograms"], json!({ "best": 75, "best_mode": 100, "p_at_1": 0 }));
    assert_semeval(&gold, &["x"], json!({ "best": 0, "best_mode": 0, "p_at_1": 100 }));
}

#[test]
fn the_semeval_mode_is_the_first_entry_unless_another_ties_with_it() {
    assert_semeval(&["large 1;huge 3"], &["large"], json!({ "best": 25, "best_mode": 100 }));
    // The first item has no mode, so its wrong guess is not counted.
    let gold = ["large 2;huge 2", "large 3;huge 1"];
    assert_semeval(&gold, &["huge", "large"], json!({ "best": 62.5, "best_mode": 100 }));
    let expected = json!({ "best": 50, "best_mode": 0, "oot": 100, "oot_mode": 100 });
    assert_semeval(&["large 3;huge 1"], &["huge;large"], expected);
}

#[test]
fn semeval_rewrites_hyphens_and_apostrophes_but_keeps_case() {
    let gold = ["nonstop 2;nonzero 1;other 1"];
    assert_semeval(&gold, &["non-stop;non zero"], json!({ "oot": 75 }));
    let expected = json!({ "best": 75, "best_mode": 100, "p_at_1": 0 });
    assert_semeval(&["well lit 3;dim 1"], &["well-lit"], expected);
    // A hyphenated gold entry earns its votes, but never matches as the mode.
    let expected = json!({ "best": 75, "best_mode": 0, "oot_mode": 0, "p_at_1": 100 });
    assert_semeval(&["well-lit 3;dim 1"], &["well-lit"], expected);
    // Only the first apostrophe is removed, on either side.
    let gold = ["o'clock 2;dont 1;rock'n'roll 1"];
    assert_semeval(&gold, &["oclock;don't;rocknroll"], json!({ "oot": 75 }));
    assert_semeval(&["Large 3;huge 1"], &["large;huge"], json!({ "oot": 25 }));
}

#[test]
fn oot_takes_ten_guesses_and_neither_fault_of_the_semeval_scorer_is_copied() {
    let gold = "large 3;huge 1";
    assert_semeval(&[gold], &["a;b;c;d;e;f;g;h;i;huge;large"], json!({ "oot": 25, "oot_mode": 0 }));
    // The public scorer counts a repeated guess twice.
    assert_semeval(&[gold], &["huge;huge"], json!({ "oot": 25 }));
    // The public scorer answers the second item with the first one's guess.
    let expected = json!({ "best": 37.5, "best_precision": 75, "oot": 37.5, "oot_precision": 75 });
    assert_semeval(&[gold, gold], &["large", ""], expected);
}

/// Each ranking is `word score` pairs with semicolons between them.
#[track_caller]
fn assert_gap(gold: &[&str], rankings: &[&str], flags: &str, expected: f64) {
    let sandbox = Sandbox::new();
    write_items(&sandbox, "a.gold", gold, |item, gold| format!("{item} :: {gold}"));
    write_items(&sandbox, "a.ranked", rankings, |item, ranking| {
        format!("RESULT\t{item}\t{}", ranking.replace(';', "\t"))
    });
    assert_measures(&sandbox, &format!("a.gold --answers a {flags}"), json!({ "gap": expected }));
}

#[test]
fn gap_drops_multiwords_keeps_ties_in_order_and_has_none_of_the_semeval_rules() {
    let gold = ["large 3;very big 2;huge 1", "well-built 2"];
    let rankings = ["king-size 4;very big 3;huge 2;large 1", "well-built 1"];
    // The second item is left with no gold, and is skipped.
    assert_gap(&gold, &rankings, "", 100.0 * (1.0 + 4.0 / 2.0) / (3.0 + 4.0 / 2.0));
    let first = (2.0 / 2.0 + 3.0 / 3.0 + 6.0 / 4.0) / (3.0 + 5.0 / 2.0 + 6.0 / 3.0);
    assert_gap(&gold, &rankings, "--keep-multiwords", 100.0 * (first + 1.0) / 2.0);

    assert_gap(&["large 3;huge 1"], &["large 1;huge 1"], "", 100.0);
    assert_gap(&["large 3;huge 1"], &["huge 1;large 1"], "", 60.0);
    assert_gap(&["shrapnel 1"], &["small 2;shrapnel 1"], "", 50.0);
}

/// One SWORDS target, the noun "cars".
struct SwordsTarget<'a> {
    /// Each judged word with a letter for each of its labels: True, False or Unsure.
    judged: &'a [(&'a str, &'a str)],
    /// The system's words with their scores.
    guesses: &'a [(&'a str, usize)],
}

#[track_caller]
fn assert_swords(targets: &[SwordsTarget], expected: Value) {
    let mut dataset = json!({ "contexts": { "c": { "context": "She sold cars." } } });
    let mut answers = json!({});
    let label = |letter| ["TRUE", "FALSE", "UNSURE"]["TFU".find(letter).unwrap()];
    for (number, target) in targets.iter().enumerate() {
        let id = format!("t{number}");
        dataset["targets"][&id] =
            json!({ "context_id": "c", "target": "cars", "offset": 9, "pos": "NOUN" });
        for (word, labels) in target.judged {
            let key = format!("{id} {word}");
            dataset["substitutes"][&key] = json!({ "target_id": id, "substitute": word });
            dataset["substitute_labels"][&key] = labels.chars().map(label).collect();
        }
        answers["substitutes"][&id] = json!(target.guesses);
    }
    let sandbox = Sandbox::new();
    sandbox.write("swords.json", dataset.to_string());
    sandbox.write("result.json", answers.to_string());
    assert_measures(&sandbox, "swords.json --answers result.json", expected);
}

/// F as a percentage: the harmonic mean of `hits / guesses` and `hits / gold`.
fn f_score(hits: u32, guesses: u32, gold: u32) -> f64 {
    200.0 * f64::from(hits) / f64::from(guesses + gold)
}

#[test]
fn swords_finds_a_tenth_of_true_labels_conceivable_and_over_half_acceptable() {
    let judged = &[
        ("auto", "TTFUUU"),
        ("van", "TF"),
        ("bus", "TFFFFFFFFF"),
        ("tree", "TFFFFFFFFFF"),
        // With no label left, this word counts as unjudged.
        ("cab", "UU"),
    ];
    let guesses = &[("auto", 3), ("tree", 2), ("cab", 1)];
    let expected = json!({
        "lenient_fa": f_score(1, 2, 1), "lenient_fc": f_score(1, 2, 3),
        "strict_fa": f_score(1, 3, 1), "strict_fc": f_score(1, 3, 3),
    });
    assert_swords(&[SwordsTarget { judged, guesses }], expected);
}

#[test]
fn swords_pools_words_by_lemma_drops_the_target_and_sums_over_targets() {
    // Pooled, "vehicle" has three true labels of five, and "van" one of four.
    let first = SwordsTarget {
        judged: &[
            ("vehicles", "TTT"),
            ("Vehicle", "FF"),
            ("vans", "T"),
            ("van", "FFF"),
            ("car", "T"),
        ],
        guesses: &[("cars", 3), ("vehicle", 2), ("vehicles", 1)],
    };
    let second = SwordsTarget { judged: &[("auto", "T"), ("bus", "T")], guesses: &[("tree", 1)] };
    let expected = json!({ "strict_fa": f_score(1, 2, 3), "lenient_fc": f_score(1, 1, 4) });
    assert_swords(&[first, second], expected);
}

#[test]
fn swords_takes_ten_guesses_and_at_most_ten_gold_words() {
    let words: Vec<_> = (0..12).map(|number| format!("word{number}")).collect();
    let judged: Vec<_> =
        words.iter().map(|word| (word.as_str(), "T")).chain([("van", "F")]).collect();
    // The best ten are "van", which keeps its better score, an unjudged word and eight gold words.
    let mut guesses = vec![("van", 0), ("vans", 99), ("zebra", 98)];
    guesses.extend(words.iter().map(String::as_str).zip(1..));
    let expected = json!({ "strict_fa": f_score(8, 10, 10), "lenient_fa": f_score(9, 10, 10) });
    assert_swords(&[SwordsTarget { judged: &judged, guesses: &guesses }], expected);
}
