//! Tests training a ranker with `train ranker`, exporting features to train one elsewhere, and
//! applying one to a finished run with `rerank`.

use std::fs;

use super::eval::with_items;
use crate::common::{Sandbox, fixture};

#[test]
fn a_trained_ranker_is_used_and_refuses_other_features() {
    let sandbox = with_items();
    for loss in ["pointwise", "listwise"] {
        let figures = sandbox.json(&format!("train ranker --method own.toml --data items.preprocessed --loss {loss} --folds 3 --out own.json"));
        assert!(figures[0]["p_at_1"].as_f64().unwrap() > 50.0, "{figures}");
        assert_eq!(
            sandbox.json("suggest `We saw the [couch].` --method own.toml")[0]["substitutes"][0]["lemma"],
            "sofa"
        );
    }
    sandbox.says(
        "suggest `A [big] dog` --method fast --ranker own.json",
        1,
        "not trained on the method's feature sim_cosine",
    );
    sandbox.says(
        "suggest `A [big] dog` --method ngram --ranker own.json",
        1,
        "needs the feature wn_target_senses",
    );
    sandbox.says(
        "eval items.preprocessed --method own.toml --folds 8",
        2,
        "8 folds need as many lemmas",
    );
    sandbox.says("train ranker --method own.toml --data items.preprocessed --exclude-sentences items.preprocessed --out x", 1, "no training item");
}

#[test]
fn folds_train_the_shortlists_ranker_too() {
    let sandbox = with_items();
    let shortlist = "shortlist = { size = 1, features = ['wordnet'], ranker = 'first.json' }";
    let method = fs::read_to_string(sandbox.path("own.toml")).unwrap();
    sandbox.write("own.toml", format!("{method}\n{shortlist}"));
    // Neither ranker's file exists, and a shortlist of one leaves the choice to the first of them.
    let eval = "eval items.preprocessed --method own.toml --task generate";
    sandbox.says(eval, 1, ".json");
    let figures = sandbox.json(&format!("{eval} --folds 3"));
    assert!(figures["p_at_1"].as_f64().unwrap() > 50.0, "{figures}");
}

#[test]
fn an_export_keeps_groups_together_and_missing_apart_from_zero() {
    let sandbox = with_items();
    sandbox.run("export items.preprocessed --method fast --out table --folds 3");
    let read = |name: &str| fs::read_to_string(sandbox.path("table").join(name)).unwrap();
    let (rows, columns) = (read("features.svm"), read("columns.txt"));
    let rows: Vec<Vec<_>> = rows.lines().map(|line| line.split(' ').collect()).collect();
    let groups: Vec<_> = rows.chunk_by(|a, b| a[1] == b[1]).collect();
    assert!(
        (1..).zip(&groups).all(|(query, rows)| rows[0][1] == format!("qid:{query}"))
            && groups.len() == 7
    );
    assert_eq!(
        groups.iter().map(|rows| format!("{}\n", rows.len())).collect::<String>(),
        read("features.svm.query")
    );
    assert!(groups.iter().all(|rows| rows.iter().filter(|row| row[0] == "3").count() == 1));
    let value = |row: &[&str], name| {
        let index = format!("{}:", 1 + columns.lines().position(|column| column == name).unwrap());
        row.iter().find_map(|cell| cell.strip_prefix(&index)).map(String::from)
    };
    assert_eq!(
        [value(&rows[0], "pos_code"), value(&rows[0], "ng_longest")],
        [Some("0".into()), None]
    );
    sandbox.run("export items.preprocessed --method fast --out dense --missing nan");
    let dense = fs::read_to_string(sandbox.path("dense/features.svm")).unwrap();
    let first: Vec<_> = dense.lines().next().unwrap().split(' ').collect();
    assert_eq!(value(&first, "ng_longest_scaled").unwrap(), "nan");
    sandbox.says("export items.preprocessed --method fast --out table", 2, "is not empty");
}

/// `tests/fixtures/trees.txt` gives 1 to a candidate of over six letters, and 2 more if it has no
/// count in WordNet; 4 more if its n-gram frequency is missing.
#[test]
fn stored_features_are_reranked_as_a_new_run_would_rank_them() {
    let sandbox = Sandbox::new();
    let trees = fs::read_to_string(fixture("trees.txt")).unwrap();
    sandbox.write("trees.txt", &trees);
    sandbox.run("run --method fast --out top");
    sandbox.says("rerank top --ranker trees.txt", 2, "run with --features all");
    sandbox.says("export top --out table", 2, "run with --features all");
    sandbox.run("run --method fast --out out --features all --discard-work");
    let query =
        "SELECT target_id, rank, form, article, score, probability FROM substitutes ORDER BY 1, 2";
    let first = sandbox.sql("out", query);
    sandbox.run("rerank out --ranker trees.txt");
    let as_expected = "SELECT DISTINCT probability IS NULL AND score = CAST(wn_letters > 6 AS INT) * (1 + 2 * CAST(coalesce(wn_count, 0) = 0 AS INT)) + 4 * CAST(ng_log_frequency IS NULL AS INT) FROM substitutes LEFT JOIN features USING (target_id, lemma)";
    assert_eq!(sandbox.sql("out", as_expected), ["true"]);
    assert_ne!(sandbox.sql("out", query), first);
    sandbox.run("run --method fast --out direct --ranker trees.txt");
    let scores = "SELECT target_id, rank, score FROM substitutes ORDER BY 1, 2";
    assert_eq!(sandbox.sql("out", scores), sandbox.sql("direct", scores));

    sandbox.run("rerank out --ranker fast");
    let best = |rows: Vec<String>| {
        rows.iter().map(|row| row.split(',').take(4).collect::<String>()).collect::<Vec<_>>()
    };
    assert_eq!(best(sandbox.sql("out", query)), best(first));
    assert_eq!(
        sandbox.json("export out --out table")["rows"].to_string(),
        sandbox.sql("out", "SELECT count(*) FROM features")[0]
    );
    sandbox.write("trees.txt", trees.replace("wn_count", "bleurt"));
    sandbox.says(
        "rerank out --ranker trees.txt",
        1,
        "trees.txt:5: the ranker needs the feature bleurt",
    );
    sandbox.write("trees.txt", trees.replace("right_child=1 -3", "right_child=0 -3"));
    sandbox.says("rerank out --ranker trees.txt", 1, "this tree is damaged");
}
