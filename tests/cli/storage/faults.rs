//! Kills a run or fills its disk at a chosen step, through the preloaded `faults.c`.
//!
//! With `LEXSUB_THOROUGH` set, the tests try ten points of each stage and every commit step, and
//! print how many that was.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::common::{Outcome, SAMPLE, Sandbox, is_thorough};

const RUN: &str = "run --input corpus --method fast --max-targets 60";

static PRELOAD: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faults.so");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/storage/faults.c");
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "-o"])
        .args([&library, &source])
        .arg("-ldl")
        .status();
    assert!(built.unwrap().success(), "faults.c did not build");
    library
});

fn with_corpus(files: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for (number, paragraph) in SAMPLE.split("\n\n").take(files).enumerate() {
        sandbox.write(&format!("corpus/{number}.txt"), format!("{paragraph}\n").repeat(3));
    }
    sandbox
}

/// Runs the job with one of the variables of `faults.c` set. It uses one thread, so that the steps
/// come in the same order each time.
fn run_with(sandbox: &Sandbox, variable: &str, value: &str) -> Outcome {
    let mut command = sandbox.command(&format!("{RUN} --out out --threads 1"));
    command.env("LD_PRELOAD", &*PRELOAD).env(variable, value).output().unwrap().into()
}

/// A system call that changes the output folder.
#[derive(Debug)]
struct Step {
    call: String,
    /// The stage of the next task to be committed, or "publish" after the last one.
    stage: String,
}

/// Runs the job to its end, and returns its steps.
fn steps(sandbox: &Sandbox) -> Vec<Step> {
    assert_eq!(run_with(sandbox, "LEXSUB_FAULT_LOG", "steps.log").code, Some(0));
    let (log, mut stage) = (fs::read_to_string(sandbox.path("steps.log")).unwrap(), "publish");
    let mut steps = Vec::new();
    for (call, path) in log.lines().rev().filter_map(|line| line.split_once(' ')) {
        let task = path.strip_prefix("out/_work/tasks/").and_then(|task| task.rsplit_once('-'));
        stage = task.filter(|_| call == "rename").map_or(stage, |task| task.0);
        steps.insert(0, Step { call: call.into(), stage: stage.into() });
    }
    steps
}

#[test]
fn a_run_killed_at_any_step_resumes_to_the_same_bytes() {
    let sandbox = with_corpus(3);
    let (steps, whole) = (steps(&sandbox), sandbox.published("out"));
    let (mut by_stage, mut random) = (BTreeMap::<_, Vec<_>>::new(), fastrand::Rng::with_seed(7));
    for (at, step) in steps.iter().enumerate() {
        by_stage.entry(step.stage.as_str()).or_default().push(at);
    }
    assert!(by_stage.len() > 12, "{by_stage:?}");
    let mut points: Vec<_> =
        by_stage.values().flat_map(|all| random.choose_multiple(all.iter().copied(), 10)).collect();
    if !is_thorough() {
        points = random.choose_multiple(points, 4);
        points.extend(random.choose_multiple(by_stage["publish"].iter().copied(), 2));
    }
    for (&point, threads) in points.iter().zip([2, 3, 5].into_iter().cycle()) {
        fs::remove_dir_all(sandbox.path("out")).unwrap();
        assert_eq!(run_with(&sandbox, "LEXSUB_KILL_AT", &point.to_string()).code, None);
        sandbox.run(&format!("{RUN} --out out --threads {threads}"));
        assert!(sandbox.published("out") == whole, "after a kill at step {point}");
    }
    let in_commits =
        points.iter().filter(|&&at| ["fsync", "rename", "link"].contains(&steps[at].call.as_str()));
    println!(
        "{} kills in {} stages, {} inside commits",
        points.len(),
        by_stage.len(),
        in_commits.count()
    );
}

#[test]
fn a_full_disk_at_any_commit_step_leaves_one_whole_output() {
    let sandbox = with_corpus(1);
    sandbox.run(&format!("{RUN} --out old"));
    sandbox.write("corpus/new.txt", "A wholly different story begins.");
    let start_over = || sandbox.copy(&sandbox.path("old"), "out");
    start_over();
    let (steps, [old, new]) = (steps(&sandbox), ["old", "out"].map(|out| sandbox.published(out)));
    let commits =
        (0..steps.len()).filter(|&at| steps[at].call != "write" || steps[at].stage == "publish");
    let points = fastrand::Rng::with_seed(7)
        .choose_multiple(commits, if is_thorough() { steps.len() } else { 8 });
    for &point in &points {
        start_over();
        let outcome = run_with(&sandbox, "LEXSUB_FAIL_AT", &point.to_string());
        let has_new_manifest =
            sandbox.manifest("out")["tables"] != sandbox.manifest("old")["tables"];
        // The run may still succeed, since it copies a file that it fails to link.
        assert!(
            outcome.stderr.contains("No space left") || outcome.code == Some(0) && has_new_manifest,
            "{}",
            outcome.stderr
        );
        sandbox.run("verify out");
        let found = sandbox.published("out");
        let is_whole = if has_new_manifest {
            new.iter().all(|(name, bytes)| found[name] == *bytes)
        } else {
            found == old
        };
        assert!(is_whole, "after step {point}, {:?}", steps[point]);
    }
    println!("{} failed steps", points.len());
}

#[test]
fn sigterm_stops_a_run_and_leaves_no_scratch_files() {
    let sandbox = with_corpus(1);
    let (steps, whole) = (steps(&sandbox), sandbox.published("out"));
    let point =
        steps.iter().position(|step| step.call == "write" && step.stage == "substitute").unwrap();
    fs::remove_dir_all(sandbox.path("out")).unwrap();
    let outcome = run_with(&sandbox, "LEXSUB_TERM_AT", &point.to_string());
    assert!(
        outcome.code == Some(143)
            && outcome.stderr.contains("Stopped.")
            && !outcome.stderr.contains("error")
    );
    assert!(
        !sandbox.path("out/_work/scratch").exists() && !sandbox.path("out/manifest.json").exists()
    );
    let stages = &sandbox.json(&format!("{RUN} --out out"))["stages"];
    assert!(stages["annotate"]["reused"] == 1 && stages["substitute"]["reused"] == 0);
    assert!(sandbox.published("out") == whole);
}
