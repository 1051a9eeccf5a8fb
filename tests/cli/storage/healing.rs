//! Tests that a rerun repairs what a person or a disk did to an output folder.

use std::fs;

use crate::common::{Sandbox, files_under};

const RUN: &str = "run --input corpus --method fast --out out";

#[test]
fn files_that_a_glob_would_wrongly_read_are_found_and_removed() {
    let sandbox = Sandbox::with_sample_files();
    sandbox.run(RUN);
    fs::remove_file(sandbox.path("out/manifest.json")).unwrap();
    sandbox.write("corpus/new.txt", "A zebra grazed quietly.");
    sandbox.run(RUN);
    sandbox.run("run --input corpus --method fast --out fresh");
    assert!(sandbox.published("out") == sandbox.published("fresh"));

    // A kill while publishing leaves files such as the first. The second is the user's.
    let strays =
        [format!("out/targets/{}.parquet", "a".repeat(32)), "out/tokens/mine.parquet".into()];
    let table = fs::read(&files_under(&sandbox.path("out/targets"))[0]).unwrap();
    strays.iter().for_each(|path| sandbox.write(path, &table));
    let outcome = sandbox.attempt("verify out");
    assert!(
        outcome.code == Some(1) && strays.iter().all(|path| outcome.stdout.contains(path)),
        "{}",
        outcome.stdout
    );
    sandbox.says(RUN, 0, "mine.parquet is no part of its table");
    assert_eq!(strays.map(|path| sandbox.path(&path).exists()), [false, true]);
}

#[test]
fn a_deleted_lock_is_made_again() {
    let sandbox = Sandbox::with_sample_files();
    sandbox.run(RUN);
    for lost in [&["_work/lexsub.lock"][..], &["_work/lexsub.lock", "manifest.json"]] {
        lost.iter().for_each(|name| fs::remove_file(sandbox.path("out").join(name)).unwrap());
        assert_eq!(sandbox.json(RUN)["stages"]["substitute"]["reused"], 4);
    }
}

#[test]
fn a_flipped_bit_in_a_task_has_that_task_done_again() {
    let sandbox = Sandbox::with_sample_files();
    sandbox.run(RUN);
    let path = files_under(&sandbox.path("out/_work"))
        .into_iter()
        .find(|path| path.ends_with("pairs"))
        .unwrap();
    let (mut bytes, written) =
        (fs::read(&path).unwrap(), fs::metadata(&path).unwrap().modified().unwrap());
    bytes[20] ^= 1;
    fs::write(&path, bytes).unwrap();
    fs::File::open(&path).unwrap().set_modified(written).unwrap();
    sandbox.write("corpus/new.txt", "A zebra grazed quietly.");
    sandbox.says(RUN, 0, "pairs was damaged, so it is made again");
    sandbox.run("run --input corpus --method fast --out fresh");
    assert!(sandbox.published("out") == sandbox.published("fresh"));
}

#[test]
fn a_corpus_cannot_send_commands_to_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("corpus/a\u{1b}[2J.jsonl", "{\"text\":\"A \\u001b[2J big dog.\"}\n{");
    let outcome = sandbox.attempt(RUN);
    assert!(
        outcome.stderr.contains("a [2J.jsonl:2")
            && !(outcome.stderr + &outcome.stdout).contains('\u{1b}')
    );
    assert!(sandbox.run("sql out `SELECT text FROM sentences`").contains(r"A \u{1b}[2J big dog."));
}
