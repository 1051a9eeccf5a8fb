//! Killing, repeating and changing a run.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;

use crate::common::{SAMPLE, Sandbox};

const RUN: &str = "run --input corpus --model tiny-t5 --set masked.model=tiny-roberta --set similarity.model=tiny-bert --max-targets 40";

fn with_corpus() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.tiny_fused("tiny-t5");
    for (number, paragraph) in SAMPLE.split("\n\n").enumerate() {
        sandbox.write(&format!("corpus/{number}.txt"), format!("{paragraph}\n").repeat(3));
    }
    sandbox
}

/// Every file that a glob would find in the tables and indexes.
fn published(sandbox: &Sandbox, out: &str) -> BTreeMap<String, Vec<u8>> {
    let manifest = sandbox.manifest(out);
    let folders = ["tables", "indexes"]
        .into_iter()
        .flat_map(|kind| manifest[kind].as_object().unwrap().keys());
    let files = folders.flat_map(|folder| {
        fs::read_dir(sandbox.path(out).join(folder))
            .unwrap()
            .map(move |file| (folder, file.unwrap()))
    });
    files
        .map(|(folder, file)| {
            (format!("{folder}/{}", file.file_name().display()), fs::read(file.path()).unwrap())
        })
        .collect()
}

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
    assert!(published(&sandbox, "broken") == published(&sandbox, "whole"));
}

#[test]
fn a_changed_corpus_gives_the_tables_of_a_fresh_run_and_spares_other_files() {
    let sandbox = with_corpus();
    sandbox.run(&format!("{RUN} --out old"));
    let before = tasks(&sandbox, "old");
    fs::remove_file(sandbox.path("corpus/0.txt")).unwrap();
    sandbox.write("corpus/1.txt", "A wholly different story begins.");
    sandbox.write("old/targets/notes.txt", "mine");
    sandbox.run(&format!("{RUN} --out old"));
    sandbox.run(&format!("{RUN} --out fresh --discard-work"));

    let mut updated = published(&sandbox, "old");
    assert_eq!(updated.remove("targets/notes.txt").unwrap(), b"mine");
    assert!(updated == published(&sandbox, "fresh"));
    let kept = tasks(&sandbox, "old")
        .into_iter()
        .filter(|(name, time)| name.starts_with("annotate") && before.get(name) == Some(time));
    assert_eq!(kept.count(), 2);
    assert!(tasks(&sandbox, "fresh").is_empty());
}

#[test]
fn a_foreign_or_newer_manifest_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("site/manifest.json", r#"{"name": "an app"}"#);
    sandbox.says("run --method fast --out site", 1, "not written by lexsub");
    sandbox.write("site/manifest.json", r#"{"format": "lexsub output", "version": 2}"#);
    sandbox.says(
        "run --method fast --out site",
        1,
        "manifest format version 2, but this lexsub reads version 1",
    );
}
