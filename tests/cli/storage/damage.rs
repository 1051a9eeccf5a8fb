//! Damages each file of an output folder in turn. `verify` must name the file, and no command that
//! reads it may crash, hang or panic, with the one exception of [`is_reported_by_dependency`].
//!
//! A damaged file keeps its size and an old modification time, as after corruption on the disk, so
//! only a checksum or the reader of its format can notice.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant, UNIX_EPOCH};

use fastrand::Rng;

use super::versions::{RUN_AGAIN, with_version_1};
use crate::common::{Sandbox, files_under, fixture, is_thorough};

/// A command that takes longer than this on the ten sentences of the fixture has hung.
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Bit flips that get past the checks of a file's format, and make a reader that trusts the content
/// panic. Each is the start and the end of a file's path, the byte and the bit.
const HARD_CASES: [(&str, &str, usize, u8); 12] = [
    // The Arrow schema in a Parquet file's footer, and the length of that footer.
    ("sentences/", ".parquet", 1917, 1),
    ("_work/tasks/annotate", "/tokens.parquet", 2699, 4),
    ("sentences/", ".parquet", 2008, 7),
    // Nodes of the n-gram trie.
    ("ngrams/", ".shard", 76, 6),
    ("ngrams/", ".shard", 152, 3),
    // Stored ids and offsets that index another array.
    ("_work/tasks/count-pairs", "/relations", 49, 5),
    ("_work/tasks/merge-pairs", "/groups", 51, 7),
    ("_work/tasks/prune-contexts", "/contexts", 45, 6),
    ("_work/tasks/invert-contexts", "/postings", 19, 1),
    ("_work/tasks/invert-contexts", "/postings", 21, 7),
    ("_work/tasks/merge-lemmas", "/words.renumbering", 30, 1),
    ("_work/tasks/merge-words", "/renumbering", 49, 4),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Damage {
    /// Inverts the last eight bytes, where Parquet and our indexes say how to find their parts.
    /// This reaches a reader's error handling every time, which a random place seldom does.
    InvertEnd,
    FlipBit {
        byte: usize,
        bit: u8,
    },
    Truncate {
        length: usize,
    },
}

impl Damage {
    fn apply(self, path: &Path) {
        let mut bytes = fs::read(path).unwrap();
        match self {
            Self::InvertEnd => bytes.iter_mut().rev().take(8).for_each(|byte| *byte = !*byte),
            Self::FlipBit { byte, bit } => bytes[byte] ^= 1 << bit,
            Self::Truncate { length } => bytes.truncate(length),
        }
        fs::write(path, bytes).unwrap();
        File::options().write(true).open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
}

/// SQL and lookups in a published index read only a part of each file, and so skip its checksum.
/// The crates that parse those files can panic on damage, which must end as our error that points
/// to `verify`. A panic in our own code is never accepted.
fn is_reported_by_dependency(line: &str, code: Option<i32>, stderr: &str) -> bool {
    let skips_checksums = ["sql ", "ngrams ", "thesaurus ", "suggest "];
    let parsers = ["/fst-", "/parquet-", "/arrow-", "/bytes-"];
    let mut panics = stderr.lines().filter(|line| line.contains("panicked at")).peekable();
    skips_checksums.iter().any(|command| line.starts_with(command))
        && panics.peek().is_some()
        && panics.all(|panic| parsers.iter().any(|parser| panic.contains(parser)))
        && code == Some(1)
        && stderr.contains("`lexsub verify DIR`")
}

/// Runs a command, and returns whether it succeeded. An `Err` describes a panic, crash or hang.
fn succeeds(sandbox: &Sandbox, line: &str) -> Result<bool, String> {
    let log = sandbox.path("stderr.log");
    let mut command = sandbox.command(line);
    // This keeps Rust's own panic hook, which reports a panic on any thread, even one that tokio or
    // DataFusion then turns into an error. Our hook would print nothing.
    command.env("RUST_BACKTRACE", "1");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log).unwrap());
    let (mut child, start) = (command.spawn().unwrap(), Instant::now());
    while child.try_wait().unwrap().is_none() && start.elapsed() < TIME_LIMIT {
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    let status = child.wait().unwrap();
    let stderr = String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned();
    // The second phrase is in the error that the binary makes of a panic on its main thread.
    let has_panicked = stderr.contains("panicked at") || stderr.contains("please report this");
    let has_panicked = has_panicked && !is_reported_by_dependency(line, status.code(), &stderr);
    if has_panicked || !matches!(status.code(), Some(0..=2)) {
        let is_telling = |line: &&str| !line.starts_with(' ') || line.contains("lexsub::");
        let lines: Vec<_> = stderr.trim().lines().filter(is_telling).take(6).collect();
        return Err(format!("`{line}` ended with {status}:\n{}", lines.join("\n")));
    }
    Ok(status.success())
}

/// The damage to try on the files that `is_chosen` accepts, by their paths in the output folder.
///
/// Each file gets its end inverted, and its [`HARD_CASES`]. Of the random flips and truncations, a
/// thorough run takes all, and any other run takes `sample_size`.
fn cases(
    original: &Path,
    is_chosen: fn(&str) -> bool,
    sample_size: usize,
) -> Vec<(String, Damage)> {
    let (root, mut random) = (original.join("out"), Rng::with_seed(7));
    let (mut always, mut sampled) = (Vec::new(), Vec::new());
    for path in files_under(&root) {
        let file = path.strip_prefix(&root).unwrap().to_str().unwrap();
        if !is_chosen(file) || file.ends_with("lexsub.lock") {
            continue;
        }
        let length = fs::read(&path).unwrap().len();
        // All receipts have one reader, which checks their checksum before it parses them.
        let is_receipt = file.ends_with("task.json");
        let list = if is_receipt { &mut sampled } else { &mut always };
        list.push((file.to_owned(), Damage::InvertEnd));
        for (start, end, byte, bit) in HARD_CASES {
            if file.starts_with(start) && file.ends_with(end) {
                always.push((file.to_owned(), Damage::FlipBit { byte, bit }));
            }
        }
        let flips = if is_receipt { 1 } else { 20 };
        for _ in 0..flips {
            let flip = Damage::FlipBit { byte: random.usize(..length), bit: random.u8(..8) };
            sampled.push((file.to_owned(), flip));
        }
        sampled.push((file.to_owned(), Damage::Truncate { length: random.usize(..length) }));
    }
    assert!(always.len() > 10, "the fixture's files were not found");
    if !is_thorough() {
        // Truncations are few, so they are sampled apart from the rest.
        let is_truncation = |case: &(_, _)| matches!(case.1, Damage::Truncate { .. });
        let (truncations, others): (Vec<_>, Vec<_>) = sampled.into_iter().partition(is_truncation);
        sampled = random.choose_multiple(truncations, sample_size / 4);
        sampled.extend(random.choose_multiple(others, sample_size - sample_size / 4));
    }
    [always, sampled].concat()
}

/// Returns a fresh copy of `original`, in `v1`, in which `file` is damaged.
fn with_damaged(original: &Path, file: &str, damage: Damage) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(original, "v1");
    damage.apply(&sandbox.path("v1/out").join(file));
    let outcome = sandbox.attempt("verify v1/out");
    let said = outcome.stdout + &outcome.stderr;
    let is_named = said.contains(file) && !said.contains("please report this");
    assert!(outcome.code == Some(1) && is_named, "{file}, {damage:?}: {said}");
    sandbox
}

/// The commands that read a published file. `rerank` comes last, since it rewrites the folder.
fn readers_of(file: &str) -> Vec<String> {
    let suggest = "suggest `The [big] dog barked.` --method fast --resources v1/out";
    let (report, export) = ("report v1/out", "export v1/out --out exported");
    let rerank = "rerank v1/out --ranker v1/ranker.json";
    let folder = file.split('/').next().unwrap();
    let select = &format!("sql v1/out `SELECT * FROM {folder}` --format json");
    let readers: &[&str] = match folder {
        "manifest.json" => &["sql v1/out", suggest, report, export, rerank, RUN_AGAIN],
        "ngrams" => &[
            "ngrams get v1/out `the big dog`",
            "ngrams export v1/out --out exported",
            "ngrams merge v1/out v1/out --out merged",
            select,
            suggest,
        ],
        "thesaurus" => &[
            "thesaurus similar v1/out big --pos a",
            "thesaurus export v1/out --out exported",
            "sql v1/out `SELECT * FROM neighbours_of('big', 'a')`",
            suggest,
        ],
        _ => &[select, report, export, rerank],
    };
    readers.iter().map(|line| line.to_string()).collect()
}

#[test]
fn no_reader_panics_on_a_damaged_published_file() {
    let mut failures = Vec::new();
    for (file, damage) in cases(&fixture("version-1"), |file| !file.starts_with("_work"), 8) {
        let sandbox = with_damaged(&fixture("version-1"), &file, damage);
        let outcomes: Vec<_> =
            readers_of(&file).iter().map(|line| succeeds(&sandbox, line)).collect();
        if damage == Damage::InvertEnd && outcomes.iter().all(|outcome| *outcome == Ok(true)) {
            failures.push(format!("{file}: no command noticed the damage"));
        }
        let panics = outcomes.into_iter().filter_map(Result::err);
        failures.extend(panics.map(|panic| format!("{file}, {damage:?}: {panic}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// Guards the test above, which would pass if its commands failed for another reason than damage.
#[test]
fn every_reader_succeeds_on_the_undamaged_folder() {
    for file in ["manifest.json", "ngrams", "thesaurus", "tokens"] {
        let sandbox = with_version_1();
        for line in readers_of(file) {
            assert_eq!(succeeds(&sandbox, &line), Ok(true), "{line}");
        }
    }
}

#[test]
fn no_resumed_run_panics_on_a_damaged_work_file() {
    // A run would not read the fixture's own tasks, whose stages have changed since.
    let current = with_version_1();
    fs::remove_dir_all(current.path("v1/out")).unwrap();
    current.run(RUN_AGAIN);
    let (original, mut failures) = (current.path("v1"), Vec::new());
    for (file, damage) in cases(&original, |file| file.starts_with("_work"), 8) {
        let sandbox = with_damaged(&original, &file, damage);
        // A run reads a task's files only to compute another task, so all the others are removed.
        for task in fs::read_dir(sandbox.path("v1/out/_work/tasks")).unwrap() {
            let task = task.unwrap().path();
            if !sandbox.path("v1/out").join(&file).starts_with(&task) {
                fs::remove_dir_all(task).unwrap();
            }
        }
        let outcome = succeeds(&sandbox, RUN_AGAIN);
        let is_repaired = || sandbox.attempt("verify v1/out").code == Some(0);
        let must_be_repaired =
            file.ends_with("task.json") || matches!(damage, Damage::Truncate { .. });
        // Most tables are only published by a run, and not read.
        // Nor are the ids of records that have none.
        let is_read = !file.ends_with(".parquet") && !file.contains("write-records");
        let must_be_noticed = damage == Damage::InvertEnd && is_read;
        let failure = match outcome {
            Err(panic) => panic,
            Ok(has_succeeded) if must_be_repaired && !(has_succeeded && is_repaired()) => {
                "its task was not done again".into()
            }
            Ok(true) if must_be_noticed && !is_repaired() => "the run did not notice".into(),
            Ok(_) => continue,
        };
        failures.push(format!("{file}, {damage:?}: {failure}"));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
