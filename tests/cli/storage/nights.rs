//! Tests of a job that runs night after night with nobody watching: what a night redoes, and what it
//! does about input that is missing or bad.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use crate::common::{SAMPLE, Sandbox};

const RUN: &str = "run --input corpus --method fast --out out";

fn done_now(summary: &Value, stage: &str) -> u64 {
    let [tasks, reused] =
        ["tasks", "reused"].map(|name| summary["stages"][stage][name].as_u64().unwrap_or(0));
    tasks - reused
}

fn targets_by_file(sandbox: &Sandbox) -> Vec<String> {
    sandbox.sql("out", "SELECT source, count(*) FROM targets JOIN sentences USING (sentence_id) GROUP BY source ORDER BY source")
}

fn write_small_files(sandbox: &Sandbox, numbers: std::ops::Range<usize>) {
    numbers.for_each(|at| {
        sandbox
            .write(&format!("corpus/{at:05}.txt"), format!("The big dog found {at} old bones.\n"))
    });
}

#[test]
fn resources_are_built_again_only_once_enough_has_changed() {
    let (sandbox, run) =
        (Sandbox::with_sample_files(), format!("{RUN} --refresh-after 10% --keep-rankings"));
    sandbox.run(&run);
    let first = sandbox.index_bytes("out", "ngrams");
    sandbox.write("corpus/new.txt", "A zebra grazed quietly.");
    let night = sandbox.json(&run);
    assert_eq!(
        ["annotate", "substitute", "count n-grams", "merge words"]
            .map(|stage| done_now(&night, stage)),
        [1, 1, 0, 0]
    );
    assert!(
        sandbox.index_bytes("out", "ngrams") == first
            && night["changes"]["new"] == json!(["new.txt"])
    );

    sandbox.write("corpus/more.txt", SAMPLE);
    let night = sandbox.json(&run);
    assert_eq!(
        ["annotate", "substitute", "count n-grams", "merge words"]
            .map(|stage| done_now(&night, stage)),
        [1, 1, 2, 1]
    );
    assert_eq!(sandbox.run("ngrams get out zebra"), "zebra\t1\n");
    let ranked =
        &sandbox.manifest("out")["parts"]["substitution"]["details"]["methods"][0]["ranked_with"];
    let files = |at: usize| {
        Vec::from_iter(ranked[at]["targets"].as_object().unwrap().keys().cloned()).join(" ")
    };
    assert_eq!([files(0), files(1)], ["0.txt 1.txt 2.txt 3.txt new.txt", "more.txt"]);
    // Other settings do not wait for the corpus to change.
    sandbox.write("job.toml", "[ngrams]\norder = 3");
    assert_eq!(done_now(&sandbox.json(&format!("{run} job.toml")), "merge words"), 1);
}

#[test]
fn work_does_not_pile_up() {
    let sandbox = Sandbox::with_sample_files();
    let tasks_after = |night: usize| {
        sandbox.write("corpus/today.txt", format!("The zebra grazed for {night} hours."));
        sandbox.run(&format!("{RUN} --refresh-after 50% --keep-rankings"));
        fs::read_dir(sandbox.path("out/_work/tasks")).unwrap().count()
    };
    let counts = [0, 1, 2, 3].map(tasks_after);
    assert_eq!(counts[1], counts[3], "{counts:?}");
}

#[test]
fn a_night_that_would_drop_much_of_the_corpus_stops() {
    let sandbox = Sandbox::with_sample_files();
    sandbox.write("corpus/disk/a.txt", SAMPLE.repeat(3));
    sandbox.run(RUN);
    let before = sandbox.published("out");
    fs::rename(sandbox.path("corpus/disk/a.txt"), sandbox.path("a.txt")).unwrap();
    sandbox.says(RUN, 1, "would drop 50% of the text that the last one read (gone: disk/a.txt)");
    assert!(sandbox.published("out") == before);
    fs::copy(sandbox.path("a.txt"), sandbox.path("corpus/disk/a.txt")).unwrap();
    assert_eq!(done_now(&sandbox.json(RUN), "substitute"), 0);
    // A renamed file is no loss, and an emptied one is.
    fs::rename(sandbox.path("corpus/disk/a.txt"), sandbox.path("corpus/b.txt")).unwrap();
    assert!(sandbox.run(RUN).contains("New: b.txt\nRemoved: disk/a.txt\n"));
    sandbox.write("corpus/b.txt", "");
    sandbox.says(RUN, 1, "(changed: b.txt)");
    assert!(sandbox.run(&format!("{RUN} --max-drop 100%")).contains("Changed: b.txt\n"));
}

#[test]
fn a_bad_file_is_set_aside_and_keeps_its_rows() {
    let (sandbox, run) =
        (Sandbox::with_sample_files(), format!("{RUN} --bad-files keep --refresh-after 50%"));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), <_>::default());
    packed.write_all(SAMPLE.as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    sandbox.write("corpus/a.txt.gz", &packed);
    sandbox.write("corpus/linked.txt", "A zebra grazed quietly.");
    sandbox.run(&run);
    let before = targets_by_file(&sandbox);

    sandbox.write("corpus/a.txt.gz", &packed[..packed.len() / 2]);
    sandbox.write("corpus/empty.parquet", "");
    sandbox.write("corpus/meta.json", "{\n  \"rows\": 3\n}");
    sandbox.write("corpus/scan.pdf", "%PDF-");
    fs::remove_file(sandbox.path("corpus/linked.txt")).unwrap();
    std::os::unix::fs::symlink("nowhere", sandbox.path("corpus/linked.txt")).unwrap();
    sandbox.says(RUN, 1, "linked.txt");
    for _ in 0..2 {
        let outcome = sandbox.attempt(&run);
        assert!(
            outcome.code == Some(3)
                && outcome.stderr.contains("a.txt.gz is set aside, and its earlier rows stay"),
            "{}",
            outcome.stderr
        );
        assert!(
            outcome
                .stdout
                .contains("Set aside: a.txt.gz, empty.parquet, linked.txt, meta.json, scan.pdf\n")
        );
        assert_eq!(targets_by_file(&sandbox), before);
    }
    let changes = &sandbox.manifest("out")["parts"]["substitution"]["details"]["changes"];
    let kept = changes["set_aside"].as_array().unwrap().iter().map(|file| file["kept"] == true);
    assert_eq!(Vec::from_iter(kept), [true, false, true, false, false]);
}

#[test]
fn a_file_with_little_or_nothing_to_read_is_a_bad_file() {
    let (sandbox, run) = (Sandbox::with_sample_files(), format!("{RUN} --bad-files keep"));
    sandbox.write("corpus/a.jsonl", "{\"text\": \"A zebra grazed quietly.\"}\n");
    sandbox.run(&run);
    let before = targets_by_file(&sandbox);
    sandbox.write("corpus/a.jsonl", "");
    sandbox.write("corpus/latin.txt", b"A caf\xe9 opened.\n".repeat(150));
    sandbox.says(&run, 3, "a.jsonl is set aside, and its earlier rows stay");
    sandbox.says(&run, 3, "150 of its 150 records cannot be read");
    assert_eq!(targets_by_file(&sandbox), before);
}

#[test]
fn a_night_without_a_refresh_still_tidies_the_work_of_the_resources() {
    let (sandbox, run) = (Sandbox::with_sample_files(), format!("{RUN} --refresh-after 50%"));
    sandbox.run(&run);
    let pattern = sandbox.path("out/_work/tasks/count-pairs-*/pairs");
    fs::remove_file(glob::glob(pattern.to_str().unwrap()).unwrap().next().unwrap().unwrap())
        .unwrap();
    sandbox.run(&run);
    sandbox.run("verify out");
    sandbox.run(&format!("{run} --discard-work"));
    assert_eq!(fs::read_dir(sandbox.path("out/_work/tasks")).map_or(0, Iterator::count), 0);
}

#[test]
fn a_file_that_is_still_being_written_is_set_aside() {
    let (sandbox, run) = (Sandbox::with_sample_files(), format!("{RUN} --bad-files keep"));
    sandbox.write("corpus/log.txt", "A zebra grazed quietly.\n");
    sandbox.run(&run);
    let before = targets_by_file(&sandbox);
    let mut log = fs::File::options().append(true).open(sandbox.path("corpus/log.txt")).unwrap();
    log.write_all(b"\n").unwrap();
    let mut child = sandbox.command(&run).stdout(std::process::Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        log.write_all(b"\n").unwrap();
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(targets_by_file(&sandbox), before);
    assert!(sandbox.run(&run).contains("Changed: log.txt"));
}

#[test]
fn small_files_share_tasks_and_keep_their_own_rows() {
    let (sandbox, run) = (Sandbox::new(), format!("{RUN} --keep-rankings --bad-files keep"));
    write_small_files(&sandbox, 100..400);
    assert_eq!(done_now(&sandbox.json(&run), "annotate"), 1);
    let before = targets_by_file(&sandbox);
    assert!(before.len() == 300 && before[0] == "00100.txt,5", "{before:?}");
    // New files, wherever their names sort, have no old one ranked again.
    write_small_files(&sandbox, 0..20);
    write_small_files(&sandbox, 500..520);
    let night = sandbox.json(&run);
    assert!(
        night["stages"]["substitute"]["tasks"] == 2 && done_now(&night, "substitute") == 1,
        "{night}"
    );

    let whole = targets_by_file(&sandbox);
    sandbox.write("corpus/00200.txt", b"\x1f\x8b\x08 cut short");
    sandbox.says(&run, 3, "00200.txt is set aside, and its earlier rows stay");
    assert_eq!(targets_by_file(&sandbox), whole);
}

/// A few new files a night stay apart, so the fifth night has more chunks than one task merges.
#[test]
fn many_chunks_give_the_resources_of_one_and_are_queried_with_few_open_files() {
    let sandbox = Sandbox::new();
    for night in 0..5 {
        write_small_files(&sandbox, 16 * night..16 * (night + 1));
        let summary = sandbox.json(&format!("{RUN} --keep-rankings"));
        assert_eq!(summary["stages"]["sum words"]["tasks"].as_u64(), (night == 4).then_some(4));
    }
    sandbox.run("run --input corpus --method fast --max-targets 0 --out whole");
    for index in ["ngrams", "thesaurus"] {
        assert!(
            sandbox.index_bytes("out", index) == sandbox.index_bytes("whole", index),
            "{index}"
        );
    }
    let script = "ulimit -n 64; exec \"$0\" sql out 'SELECT count(DISTINCT source) FROM in_context' --format csv --threads 2";
    let mut shell = std::process::Command::new("sh");
    let output = shell
        .args(["-c", script, env!("CARGO_BIN_EXE_lexsub")])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    assert!(output.stdout.ends_with(b"\n80\n"), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_top_features_are_rounded_unless_they_are_wanted_exact() {
    let sandbox = Sandbox::new();
    sandbox.run("run --method fast --out out");
    sandbox.run("run --method fast --out exact --exact-features");
    let query = "SELECT max(error / greatest) FROM (SELECT max(abs(a.sim_vector - b.sim_vector)) AS error, max(abs(b.sim_vector)) AS greatest, bool_and(a.wn_letters = b.wn_letters) AS same FROM features a JOIN exact.features b USING (target_id, form) GROUP BY target_id) WHERE same";
    let worst: f64 = sandbox
        .run(&format!("sql out --attach exact=exact `{query}` --format csv"))
        .lines()
        .last()
        .unwrap()
        .parse()
        .unwrap();
    assert!(0.0 < worst && worst < 1.0 / 32.0, "{worst}");
}
