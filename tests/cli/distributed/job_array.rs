//! Tests job arrays, in which separate processes each do a share of one stage.

use std::process::Stdio;

use crate::common::Sandbox;

/// Does each stage of `run` with three processes at once, and then publishes with `--finish`.
pub fn run_as_array(sandbox: &Sandbox, run: &str) {
    for stage in sandbox.run(&format!("{run} --list-stages")).lines() {
        let start = |index| {
            sandbox
                .command(&format!("{run} --stage {stage} --shard {index}/3"))
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        };
        assert!(
            [0, 1, 2].map(start).iter_mut().all(|member| member.wait().unwrap().success()),
            "{stage}"
        );
    }
    sandbox.run(&format!("{run} --finish"));
}

#[test]
fn three_members_give_the_bytes_of_one_process() {
    let sandbox = Sandbox::with_sample_files();
    sandbox.write("job.toml", "input = ['corpus']\nmethod = 'fast'\nmax_targets = 90\n[refine]\nmethod = 'delex'\nmax_targets = 20");
    sandbox.run("run job.toml --out local");
    run_as_array(&sandbox, "run job.toml --out out");
    assert!(sandbox.published("out") == sandbox.published("local"));

    sandbox.write("spans.jsonl", r#"{"text": "A bright boy.", "char_start": 2, "char_end": 8}"#);
    let marked = "run --spans spans.jsonl --method fast --resources local";
    assert_eq!(sandbox.run(&format!("{marked} --list-stages")), "find-targets\nsubstitute\n");
    sandbox.run(&format!("{marked} --out one"));
    run_as_array(&sandbox, &format!("{marked} --out three"));
    assert!(sandbox.published("three") == sandbox.published("one"));
}

#[test]
fn members_that_run_one_pass_give_the_bytes_of_one_process() {
    let sandbox = Sandbox::with_sample_files();
    let run = format!("run --input corpus {}", sandbox.tiny_one_pass());
    sandbox.run(&format!("{run} --out local"));
    run_as_array(&sandbox, &format!("{run} --out out"));
    assert!(sandbox.published("out") == sandbox.published("local"));
}

#[test]
fn a_missing_share_is_named_and_nothing_is_published() {
    let (sandbox, run) =
        (Sandbox::with_sample_files(), "run --input corpus --method fast --out out");
    assert_eq!(sandbox.json(&format!("{run} --stage split --shard 0/2"))["tasks"], 2);
    sandbox.says(
        &format!("{run} --stage annotate --shard 0/2"),
        1,
        "the stage split is not finished",
    );
    sandbox.run(&format!("{run} --stage split --shard 1/2"));
    sandbox.says(&format!("{run} --finish"), 1, "the stage annotate is not finished");
    assert!(!sandbox.path("out/manifest.json").exists());
    sandbox.says(&format!("{run} --stage parse"), 2, "it has split, annotate");
    sandbox.says(&format!("{run} --shard 0/2"), 2, "--stage");
}
