//! Tests what `export` and `rerank` say and leave alone, on the way to a ranker of one's own and back.

use serde_json::json;

use crate::common::{Sandbox, fixture};

#[test]
fn export_accounts_for_every_item() {
    let sandbox = Sandbox::new();
    let item = |word: &str, substitutes: &[&str]| {
        let text = format!("The {word} came.");
        json!({ "text": text, "char_start": 4, "char_end": 4 + word.len(), "pos": "n", "substitutes": substitutes }).to_string() + "\n"
    };
    let items = [
        item("child", &["kid"]),
        item("child", &[]),
        item("child", &["zzz"]),
        item("xqzvw", &["kid"]),
    ];
    sandbox.write("labels.jsonl", items.concat());
    let summary = sandbox.json("export labels.jsonl --method fast --out table --no-svm");
    let counts = ["queries", "without_gold", "without_candidates", "without_votes"]
        .map(|name| summary[name].clone());
    assert_eq!(counts, [2, 1, 1, 1]);
    assert!(
        sandbox.path("table/features.parquet").exists()
            && !sandbox.path("table/features.svm").exists()
    );
    assert!(
        sandbox
            .run("export labels.jsonl --method fast --out more")
            .contains("1 items are left out: no candidate was found")
    );
}

#[test]
fn rerank_can_write_elsewhere_and_warns_of_lost_probabilities() {
    let sandbox = Sandbox::new();
    sandbox.run("run --method fast --features all --out out");
    let before = sandbox.published("out");
    let names = "pos_code wn_count wn_senses";
    let trees = std::fs::read_to_string(fixture("trees.txt")).unwrap();
    let renamed = trees.lines().map(|line| {
        if line.starts_with("feature_names=") {
            format!("feature_names={names}\n")
        } else {
            format!("{line}\n")
        }
    });
    sandbox.write("trees.txt", String::from_iter(renamed));
    sandbox.says("rerank out --ranker trees.txt --out other", 0, "`probability` is now null");
    assert!(sandbox.published("out") == before);
    sandbox.run("verify other");
    assert_eq!(
        sandbox.sql("other", "SELECT count(probability), count(*) > 0 FROM in_context"),
        ["0,true"]
    );
    sandbox.says("synonyms other", 2, "chosen by probability");
    sandbox.says("rerank out --ranker trees.txt --out other", 2, "is not empty");
}
