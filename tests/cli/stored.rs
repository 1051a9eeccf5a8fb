//! What lexsub stored: in each format version, and damaged.

use std::fs;
use std::path::PathBuf;

use crate::common::{Sandbox, fixture};

/// `tests/fixtures/README.md` says how it was made.
fn with_version_1() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&fixture("version-1"), "v1");
    sandbox
}

fn files_under(folder: PathBuf) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_under(path) } else { vec![path] }).collect();
    files.sort();
    files
}

#[test]
fn version_1_opens_whole() {
    let sandbox = with_version_1();
    sandbox.run("verify v1/out");
    // The corpus has "the big dog" and "the large dog" five times each.
    assert_eq!(sandbox.run("ngrams get v1/out `the big dog`"), "the big dog\t5\n");
    assert!(sandbox.run("thesaurus similar v1/out big --pos a").starts_with("large\t"));
    let query = "SELECT DISTINCT s.text FROM sentences s JOIN targets t USING (sentence_id) JOIN substitutes USING (target_id) WHERE t.form = 'big'";
    assert_eq!(sandbox.sql("v1/out", query), ["The big dog barked."]);
    assert_eq!(sandbox.json("rerank v1/out --ranker v1/ranker.json")["targets"], 30);
    let stages =
        &sandbox.json("run --input v1/corpus.txt --method v1/method.toml --out v1/out")["stages"];
    assert!(stages["annotate"]["reused"] == 1 && stages["index n-grams"]["reused"] == 1);
}

#[test]
fn a_newer_index_or_ranker_is_refused_by_name() {
    let sandbox = with_version_1();
    let ranker = fs::read_to_string(sandbox.path("v1/ranker.json")).unwrap();
    sandbox.write("new.json", ranker.replace("\"version\":1", "\"version\":2"));
    sandbox.says(
        "rerank v1/out --ranker new.json",
        1,
        "ranker format version 2, but this lexsub reads version 1",
    );
    for path in ["ngrams", "thesaurus"]
        .into_iter()
        .flat_map(|index| files_under(sandbox.path("v1/out").join(index)))
    {
        let (original, mut newer) = (fs::read(&path).unwrap(), fs::read(&path).unwrap());
        newer[12] = 2;
        fs::write(&path, newer).unwrap();
        fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        sandbox.says(
            "suggest `A [big] dog` --method fast --resources v1/out",
            1,
            "format version 2, but",
        );
        fs::write(&path, original).unwrap();
    }
}

#[test]
fn damage_to_any_file_is_caught_and_ends_in_no_panic() {
    let (sandbox, mut random) = (with_version_1(), fastrand::Rng::with_seed(7));
    let rounds = if std::env::var_os("LEXSUB_THOROUGH").is_some() { 10 } else { 1 };
    for path in
        files_under(sandbox.path("v1/out")).iter().filter(|path| !path.ends_with("lexsub.lock"))
    {
        let (original, name) =
            (fs::read(path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        let readers: &[_] = match path.parent().unwrap().file_name().unwrap().to_str().unwrap() {
            _ if path.iter().any(|part| part == "_work") => &[],
            "ngrams" => &["ngrams get v1/out `the big dog`".to_owned()],
            "thesaurus" => &["thesaurus similar v1/out big --pos a".to_owned()],
            "out" => &["sql v1/out".to_owned()],
            table => &[format!("sql v1/out `SELECT * FROM {table}` --format json")],
        };
        for is_cut in [false, true].repeat(rounds) {
            let (mut damaged, at) = (original.clone(), random.usize(..original.len()));
            damaged[at] ^= 1 << random.u8(..8);
            damaged.truncate(if is_cut { at } else { usize::MAX });
            fs::write(path, damaged).unwrap();
            // As with rot on the disk, nothing shows from the outside.
            fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            let outcome = sandbox.attempt("verify v1/out");
            assert!(
                outcome.code == Some(1) && (outcome.stdout + &outcome.stderr).contains(name),
                "{name} at {at}"
            );
            for outcome in readers.iter().map(|reader| sandbox.attempt(reader)) {
                assert!(
                    matches!(outcome.code, Some(0..=2)) && !outcome.stderr.contains("panicked"),
                    "{}",
                    outcome.stderr
                );
            }
        }
        fs::write(path, original).unwrap();
    }
}
