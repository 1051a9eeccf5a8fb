//! Tests running again into the same folder: after a kill, after a change to the corpus, and while
//! a query reads it.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{SAMPLE, Sandbox};

const RUN: &str = "run --input corpus --model tiny-t5 --set masked.model=tiny-roberta --set similarity.model=tiny-bert --max-targets 40";

/// A user's own file, which is named like a published one.
const USER_FILE: &str = "targets/d41d8cd98f00b204e9800998ecf8427e.parquet";

fn with_corpus() -> Sandbox {
    let sandbox = Sandbox::with_sample_files();
    sandbox.tiny_fused("tiny-t5");
    sandbox
}

/// The finished tasks by name, each with the time at which its receipt was written.
fn tasks(sandbox: &Sandbox, out: &str) -> BTreeMap<String, std::time::SystemTime> {
    let folders =
        fs::read_dir(sandbox.path(out).join("_work/tasks")).into_iter().flatten().flatten();
    folders
        .filter_map(|task| {
            Some((
                task.file_name().into_string().ok()?,
                task.path().join("task.json").metadata().ok()?.modified().ok()?,
            ))
        })
        .collect()
}

#[test]
fn a_killed_run_resumes_to_the_same_bytes() {
    let sandbox = with_corpus();
    sandbox.run(&format!("{RUN} --out whole"));
    let all = tasks(&sandbox, "whole").len();

    let mut kills = 0;
    for (goal, threads) in (2..all).step_by(4).chain([all]).zip([1, 3, 2].into_iter().cycle()) {
        let mut command = sandbox.command(&format!("{RUN} --out broken --threads {threads}"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() && tasks(&sandbox, "broken").len() < goal {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        child.kill().unwrap();
        kills += usize::from(!child.wait().unwrap().success());
    }
    assert!(kills > 0, "every run ended before it could be killed");

    let before = tasks(&sandbox, "broken");
    sandbox.run(&format!("{RUN} --out broken"));
    assert_eq!(tasks(&sandbox, "broken"), before, "finished tasks were done again");
    assert!(sandbox.published("broken") == sandbox.published("whole"));
}

#[test]
fn a_changed_corpus_gives_the_tables_of_a_fresh_run_and_spares_other_files() {
    let sandbox = with_corpus();
    sandbox.run(&format!("{RUN} --out old"));
    let before = tasks(&sandbox, "old");
    fs::remove_file(sandbox.path("corpus/0.txt")).unwrap();
    sandbox.write("corpus/1.txt", "A wholly different story begins.");
    sandbox.write(&format!("old/{USER_FILE}"), "mine");
    sandbox.run(&format!("{RUN} --out old --max-drop 100%"));
    sandbox.run(&format!("{RUN} --out fresh --discard-work"));

    let mut updated = sandbox.published("old");
    assert_eq!(updated.remove(USER_FILE).unwrap(), b"mine");
    assert!(updated == sandbox.published("fresh"));
    let kept = tasks(&sandbox, "old")
        .into_iter()
        .filter(|(name, time)| name.starts_with("annotate") && before.get(name) == Some(time));
    assert_eq!(kept.count(), 2);
    assert!(tasks(&sandbox, "fresh").is_empty());
}

#[test]
fn a_foreign_or_newer_manifest_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("mine/_work/scratch/notes.txt", "mine");
    sandbox.says("run --method fast --out mine", 1, "_work: not made by lexsub");
    assert_eq!(fs::read(sandbox.path("mine/_work/scratch/notes.txt")).unwrap(), b"mine");
    sandbox.write("site/manifest.json", r#"{"name": "an app"}"#);
    sandbox.says("run --method fast --out site", 1, "not written by lexsub");
    assert_eq!(sandbox.manifest("site"), json!({ "name": "an app" }));
    sandbox.write("site/manifest.json", r#"{"format": "lexsub output", "version": 2}"#);
    sandbox.says(
        "run --method fast --out site",
        1,
        "manifest format version 2, but this lexsub reads version 1",
    );
    assert_eq!(sandbox.manifest("site")["version"], 2);
}

#[test]
fn a_new_file_is_the_only_one_read_and_old_rankings_can_stay() {
    let sandbox = Sandbox::new();
    let run = "run --input corpus --method fast --out out";
    sandbox.write("corpus/old.txt", SAMPLE);
    sandbox.run(run);
    let (old, first) = (sandbox.published("out"), sandbox.manifest("out"));
    sandbox.write("corpus/new.txt", "Dogs barked.");

    let forecast = sandbox.json(&format!("{run} --dry-run"));
    assert!(forecast["files_to_read"] == 1 && forecast["steps"][0]["pending"] == 3, "{forecast}");
    assert!(sandbox.published("out") == old);

    let stages = &sandbox.json(&format!("{run} --keep-rankings"))["stages"];
    for stage in ["split", "annotate", "count n-grams", "count pairs", "substitute"] {
        assert!(stages[stage]["tasks"] == 2 && stages[stage]["reused"] == 1, "{stage}: {stages}");
    }
    let details = |manifest: &Value| manifest["parts"]["substitution"]["details"].clone();
    let [before, now] = [&first, &sandbox.manifest("out")].map(details);
    let new = json!({ "resources": now["resources"]["content"], "targets": { "new.txt": 2 } });
    assert_eq!(
        now["methods"][0]["ranked_with"],
        json!([new, before["methods"][0]["ranked_with"][0]])
    );
    assert!(
        sandbox
            .run(&format!("{run} --keep-rankings --dry-run"))
            .contains("Nothing is left to compute")
    );

    assert_eq!(sandbox.json(run)["stages"]["substitute"]["reused"], 1);
    sandbox.run("run --input corpus --method fast --out fresh");
    assert!(sandbox.published("out") == sandbox.published("fresh"));
    sandbox.run("run --input corpus --out never --dry-run");
    assert!(!sandbox.path("never").exists());
}

#[cfg(all(unix, feature = "sql"))]
#[test]
fn a_query_under_way_keeps_its_tables() {
    use std::io::{BufRead, BufReader};
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", SAMPLE);
    let tokens =
        sandbox.json("run --input a.txt --method fast --out out")["tokens"].as_u64().unwrap();
    // The query fills the pipe, and then stays open until the test reads on.
    let query = "sql out `SELECT a.form, b.form AS other FROM tokens a, tokens b` --format json";
    let mut query = sandbox.command(query).stdout(Stdio::piped()).spawn().unwrap();
    let mut rows = BufReader::new(query.stdout.take().unwrap()).lines();
    rows.next();

    sandbox.write("a.txt", "Dogs bark.");
    let run = "run --input a.txt --method fast --out out --max-drop 100%";
    let mut writer =
        sandbox.command(run).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(writer.stderr.take().unwrap()).lines();
    assert!(notes.any(|note| note.unwrap().starts_with("Waiting for a query")));
    sandbox.says(run, 1, "another lexsub is writing to this folder");
    assert_eq!(1 + rows.count() as u64, tokens * tokens);
    assert!(query.wait().unwrap().success() && writer.wait().unwrap().success());
    assert_eq!(sandbox.sql("out", "SELECT text FROM sentences"), ["Dogs bark."]);
}
