//! Holds the features that come from models to values that were computed independently, by
//! `scripts/reference/make_expected_features.py` and `scripts/adapter/make_fixture.py`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::{Sandbox, TINY_ENCODERS, fixture};

const PREFIXES: [&str; 4] = ["sim_", "mlm_", "enc_", "para_"];
/// Both sides compute in f32, and the blends multiply a cosine's rounding error by 15.
const TOLERANCE: f64 = 5e-4;

#[test]
fn model_and_similarity_features_agree_with_the_python_reference() {
    let sandbox = Sandbox::new();
    sandbox.tiny_fused("tiny-t5");
    let flags = format!("--method fused-1 --model tiny-t5 {TINY_ENCODERS} --precision f32");
    let is_covered = |name: &str| PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    check_features(&sandbox, "expected-features.json", &flags, is_covered);
}

#[test]
fn one_pass_features_agree_with_the_training_code_and_transformers() {
    check_one_pass_features(&Sandbox::new(), "--device cpu");
}

pub fn check_one_pass_features(sandbox: &Sandbox, device: &str) {
    let flags = format!("{} {device} --precision f32", sandbox.tiny_one_pass());
    // The test above covers the smoothing.
    let is_covered = |name: &str| name.starts_with("op_") && !name.ends_with("_alike");
    check_features(sandbox, "models/tiny-adapter/expected.json", &flags, is_covered);
}

/// The fixture `file` must have exactly the columns for which `is_covered` is true.
fn check_features(sandbox: &Sandbox, file: &str, flags: &str, is_covered: fn(&str) -> bool) {
    let expected = std::fs::read_to_string(fixture(file)).unwrap();
    let expected: Value = serde_json::from_str(&expected).unwrap();
    let spans = expected["spans"].as_array().unwrap();
    sandbox.write("spans.jsonl", spans.iter().map(|span| format!("{span}\n")).collect::<String>());
    sandbox.run(&format!("run --spans spans.jsonl {flags} --features all --out out"));

    // The rows come in the fixture's order: by span, and then by the candidate's lemma.
    let query = "SELECT f.* FROM features f JOIN targets USING (target_id) JOIN sentences USING (sentence_id) ORDER BY line, f.lemma";
    let rows = sandbox.run(&format!("sql out `{query}` --format json"));
    let rows: Vec<Value> = rows.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    let columns = expected["columns"].as_object().unwrap();

    let is_covered = |name: &&String| is_covered(name);
    let stored = rows.iter().flat_map(|row| row.as_object().unwrap().keys()).filter(is_covered);
    assert_eq!(stored.collect::<BTreeSet<_>>(), columns.keys().filter(is_covered).collect());

    let mut differences = Vec::new();
    for (name, values) in columns {
        let values = values.as_array().unwrap();
        assert_eq!(values.len(), rows.len());
        for (row, value) in rows.iter().zip(values) {
            let agrees = match (row[name].as_f64(), value.as_f64()) {
                (Some(ours), Some(theirs)) => (ours - theirs).abs() <= TOLERANCE,
                _ => row[name] == *value,
            };
            if !agrees {
                differences.push(format!("{name} of {}: {}, not {value}", row["lemma"], row[name]));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
