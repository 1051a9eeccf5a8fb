//! Tests the `one-pass` method with tiny-roberta and a seeded adapter. Its features are compared
//! with a reference in `features.rs`.

use serde_json::{Value, json};

use crate::common::{SAMPLE, Sandbox, tiny_model};

const ADAPTER: &str = "adapter.safetensors";

fn lemmas_of(target: &Value) -> Vec<&str> {
    let substitutes = target["substitutes"].as_array().unwrap().iter();
    substitutes.map(|one| one["lemma"].as_str().unwrap()).collect()
}

#[test]
fn the_adapter_proposes_its_lemmas_of_the_targets_part_of_speech() {
    let sandbox = Sandbox::new();
    let flags = format!("{} --set candidates.sources=['one-pass']", sandbox.tiny_one_pass());
    let answer = sandbox.json(&format!("suggest `The ferry left [quickly].` {flags}"));
    let mut lemmas = lemmas_of(&answer[0]);
    lemmas.sort_unstable();
    // Its other adverbs are the target itself and "slowly", an antonym.
    assert_eq!(lemmas, ["fast", "rapidly"]);
}

#[test]
fn a_target_gets_the_same_result_alone_as_among_the_others_of_its_sentence() {
    let sandbox = Sandbox::new();
    let flags = sandbox.tiny_one_pass();
    let suggest = |text: &str, threads: u8| -> Vec<Value> {
        let targets = sandbox.json(&format!("suggest `{text}` {flags} --threads {threads}"));
        targets.as_array().unwrap().iter().map(|target| target["substitutes"].clone()).collect()
    };
    let together = suggest("The [old] ferry [left] the small [harbour].", 3);
    let alone = [
        "The [old] ferry left the small harbour.",
        "The old ferry [left] the small harbour.",
        "The old ferry left the small [harbour].",
    ];
    let expected = alone.map(|text| suggest(text, 1)).concat();
    assert!(expected.len() == 3 && expected.iter().all(|list| list[0].is_object()));
    assert_eq!(together, expected);
}

#[test]
fn a_changed_adapter_is_not_answered_with_the_old_rankings() {
    let sandbox = Sandbox::with_sample_files();
    let run = format!("run --input corpus --out out {}", sandbox.tiny_one_pass());
    let reused = || sandbox.json(&run)["stages"]["substitute"]["reused"].as_u64().unwrap();
    assert!(reused() == 0 && reused() > 0);
    rewrite_adapter(&sandbox, r#"[\"old\"]"#, r#"[\"new\"]"#);
    assert_eq!(reused(), 0);
}

/// `old` and `new` have the same length, which keeps the file's offsets right.
fn rewrite_adapter(sandbox: &Sandbox, old: &str, new: &str) {
    let mut bytes = std::fs::read(tiny_model("tiny-adapter").join(ADAPTER)).unwrap();
    let at = bytes.windows(old.len()).position(|found| found == old.as_bytes()).unwrap();
    bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
    sandbox.write(ADAPTER, bytes);
}

#[test]
fn an_adapter_that_does_not_fit_is_an_error_that_names_it() {
    let sandbox = Sandbox::new();
    let suggest = &format!("suggest `A [big] dog` {}", sandbox.tiny_one_pass());
    for (old, new, message) in [
        (r#"version\":1"#, r#"version\":9"#, "version 9"),
        (r#"layers\":2"#, r#"layers\":6"#, "which has 6 layers, but the model has 2"),
        (r#"rank\":8"#, r#"rank\":4"#, "has shape [8, 20]"),
        (r#"\"r\":{"#, r#"\"x\":{"#, "has no lemmas for r"),
        ("lm_head.dense.down", "my_head.dense.down", "adapts the layer my_head.dense"),
        (r#""lexsub""#, r#""others""#, "not a lexsub adapter"),
    ] {
        rewrite_adapter(&sandbox, old, new);
        sandbox.says(suggest, 1, message);
        sandbox.says(suggest, 1, ADAPTER);
    }
    sandbox.write(ADAPTER, "short");
    sandbox.says(suggest, 1, &format!("{ADAPTER}: "));
    let built_in = "suggest `A [big] dog` --method one-pass --set one_pass.model=tiny-roberta";
    sandbox.says(built_in, 1, "adapts distilbert/distilroberta-base");
}

#[test]
fn a_ranker_is_not_trained_on_what_its_adapter_saw() {
    let sandbox = Sandbox::new();
    let label = |text: &str, end: usize, substitute: &str| {
        let label =
            json!({ "text": text, "char_start": 4, "char_end": end, "substitutes": [substitute] });
        format!("{label}\n")
    };
    sandbox.write(
        "labels.jsonl",
        label("The old ferry left.", 7, "ancient") + &label("The small boat left.", 9, "little"),
    );
    let train = format!(
        "train ranker --data labels.jsonl --out ranker.json {} --set training.hidden_units=0 --fold-adapter seen.safetensors",
        sandbox.tiny_one_pass()
    );
    std::fs::copy(sandbox.path(ADAPTER), sandbox.path("seen.safetensors")).unwrap();
    sandbox.says(&train, 2, "every --fold-adapter was trained on \"old\"");
    rewrite_adapter(&sandbox, r#"[\"old\"]"#, r#"[\"new\"]"#);
    sandbox.run(&format!("{train} --fold-adapter {ADAPTER}"));
    let features = sandbox.read_json("ranker.json")["features"].take();
    assert!(features.as_array().unwrap().iter().any(|one| one["name"] == "op_log_prob"));
}

#[test]
fn a_job_file_finds_an_adapter_beside_it() {
    let sandbox = Sandbox::with_sample_files();
    sandbox.tiny_one_pass();
    let settings = "set = ['one_pass.model=../tiny-roberta', 'one_pass.adapter=own.safetensors']";
    sandbox.write("jobs/job.toml", format!("method = 'one-pass'\n{settings}"));
    std::fs::rename(sandbox.path(ADAPTER), sandbox.path("jobs/own.safetensors")).unwrap();
    let summary = sandbox.json("run jobs/job.toml --input corpus --out out --max-targets 3");
    assert_eq!(summary["targets"], 3);
}

#[test]
fn a_run_of_hours_says_what_one_pass_would_take() {
    let sandbox = Sandbox::new();
    sandbox.write("short.txt", SAMPLE);
    sandbox.write("long.txt", SAMPLE.repeat(200));
    sandbox.write("refined.toml", "method = 'fast'\n[refine]\nmethod = 'fused'");
    // The models are not at hand, so each run fails after its first messages.
    let warns = |job: &str| {
        let stderr = sandbox.attempt(&format!("run {job} --threads 1 --out out")).stderr;
        stderr.contains("hours on a typical CPU; --method one-pass would take about")
    };
    assert!(warns("--input long.txt") && warns("refined.toml --input long.txt"));
    assert!(!warns("--input short.txt") && !warns("--input long.txt --method one-pass"));
}

#[test]
fn a_dry_run_times_a_method_only_if_its_model_is_at_hand() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", SAMPLE.repeat(8));
    let ranking = |flags: &str| {
        let mut forecast = sandbox.json(&format!("run --input a.txt --out out --dry-run {flags}"));
        forecast["steps"].as_array_mut().unwrap().pop().unwrap()
    };
    let (measured, typical) = (ranking(sandbox.tiny_one_pass()), ranking("--method one-pass"));
    assert!(measured["timing"] == "measured" && typical["timing"] == "typical");
    assert!(!sandbox.path("out").exists());
    // The sample is the whole file, but its blank lines count as text.
    let targets = sandbox.json("run --input a.txt --out out --method fast")["targets"].take();
    let ratio = measured["total"].as_f64().unwrap() / targets.as_f64().unwrap();
    assert!((1.0..1.01).contains(&ratio), "{measured} for {targets}");
}
