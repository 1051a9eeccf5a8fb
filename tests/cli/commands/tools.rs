//! Tests the small commands (`suggest` on standard input, `init`, `fetch`, `doctor` and `report`),
//! and that the library gives the same results as the binary.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::common::{Outcome, Sandbox};

#[test]
fn each_line_of_standard_input_gets_one_line_of_json() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("suggest --method fast --json --top 2 --explain");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(b"\xef\xbb\xbfA [big] dog.\r\n\nOne [ too many.\n\xff\nIt was [cold].")
        .unwrap();
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    let answers: Vec<Vec<Value>> =
        outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers.iter().map(Vec::len).collect::<Vec<_>>(), [1, 0, 0, 0, 1]);
    assert!(
        outcome.code == Some(1)
            && outcome.stderr.contains("standard input:3:")
            && outcome.stderr.contains("standard input:4: not UTF-8")
    );
    assert_eq!(
        answers[0][0],
        sandbox.json("suggest `A [big] dog.` --method fast --top 2 --explain")[0]
    );
    assert_eq!(answers[4][0]["byte_start"], 7);
    assert_eq!(answers[4][0]["substitutes"][0]["explanation"].as_array().unwrap().len(), 4);
}

#[test]
fn a_new_job_file_runs_as_it_is_and_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("init");
    assert!(sandbox.json("run job.toml")["targets"].as_u64() > Some(50));
    sandbox.says("run job.toml --out gs://bucket/out", 2, "only s3://");
    let edited = std::fs::read_to_string(sandbox.path("job.toml")).unwrap() + "# A note.\n";
    sandbox.write("job.toml", &edited);
    sandbox.says("init", 2, "exists already");
    assert_eq!(std::fs::read_to_string(sandbox.path("job.toml")).unwrap(), edited);
    assert_eq!(sandbox.run("fetch job.toml"), "This job needs no model.\n");
    sandbox.says("fetch", 1, "HF_HUB_OFFLINE is set");
}

#[test]
fn the_doctor_names_the_remedy_for_a_missing_model() {
    let findings = Sandbox::new().json("doctor");
    let models: Vec<_> = findings
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["subject"] == "model")
        .collect();
    // `fused` has four, and `one-pass` one.
    assert_eq!(models.len(), 5);
    assert!(models.iter().all(|model| model["remedy"].as_str().unwrap().contains("lexsub fetch")));
}

#[test]
fn a_report_keeps_corpus_text_as_text_and_is_not_read_back() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "corpus/<b>.jsonl",
        "{\"text\": \"The <script>alert(1)</script> tag is a bright idea.\"}\n{<i>\n",
    );
    let run = "run --input corpus --method fast --out corpus/out";
    sandbox.run(run);
    assert_eq!(sandbox.run("report corpus/out"), "corpus/out/report.html\n");
    assert_eq!(sandbox.json(run)["files"], 1);
    sandbox.run("report corpus/out");
    let page = std::fs::read_to_string(sandbox.path("corpus/out/report.html")).unwrap();
    assert!(
        page.contains("The &lt;")
            && page.contains("&lt;b&gt;.jsonl:2")
            && page.contains("Change against")
    );
    assert_eq!(page.matches("<script").count(), 1);
    sandbox.write("mine.html", "mine");
    sandbox.says("report corpus/out --out mine.html", 2, "is no report of lexsub's");
}

#[test]
fn the_library_gives_what_the_command_does() {
    let sandbox = Sandbox::with_sample_files();
    let job = lexsub::Job::from_toml("method = 'fast'")
        .unwrap()
        .add_input(sandbox.path("corpus"))
        .out(sandbox.path("ours"));
    assert_eq!(
        sandbox.json("run --input corpus --method fast --out theirs")["targets"],
        job.run().unwrap().targets
    );
    assert!(sandbox.published("ours") == sandbox.published("theirs"));

    let suggester =
        lexsub::Suggester::new("fast", &lexsub::Resources::open(sandbox.path("ours")).unwrap())
            .unwrap();
    let found =
        std::thread::scope(|scope| scope.spawn(|| suggester.suggest("A [big] dog.", 10)).join())
            .unwrap()
            .unwrap();
    assert_eq!(
        serde_json::to_string(&found).unwrap() + "\n",
        sandbox.run("suggest `A [big] dog.` --method fast --resources theirs --json")
    );
    assert!(lexsub::Job::from_toml("").unwrap().run().unwrap_err().is_usage());
    assert!(lexsub::Job::from_toml("metod = 'fast'").unwrap_err().is_usage());
}
