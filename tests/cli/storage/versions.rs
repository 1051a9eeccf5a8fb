//! Tests that this release reads every stored format at version 1, and refuses a newer version.

use std::fs;

use crate::common::{Sandbox, files_under, fixture};

/// The run that made the fixture's output folder.
pub const RUN_AGAIN: &str =
    "run --input v1/corpus.txt --method v1/method.toml --features all --out v1/out";

/// A sandbox with a copy of the version 1 fixture in `v1`. `tests/fixtures/README.md` says how the
/// fixture was made.
pub fn with_version_1() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&fixture("version-1"), "v1");
    sandbox
}

/// The first release misread some formats and took the words of a headline for names, so its text
/// is read and annotated again.
#[test]
fn a_run_brings_a_folder_of_version_1_up_to_date() {
    let sandbox = with_version_1();
    let stages = &sandbox.json(RUN_AGAIN)["stages"];
    assert!(stages["split"]["reused"] == 0 && stages["annotate"]["reused"] == 0, "{stages}");
    sandbox.run(&RUN_AGAIN.replace("v1/out", "fresh"));
    assert!(sandbox.published("v1/out") == sandbox.published("fresh"));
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
    sandbox.run("run --input v1/corpus.txt --method v1/method.toml --resources v1/out --out other");
    assert_eq!(sandbox.sql("other", query), ["The big dog barked."]);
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
    let indexes =
        ["v1/out/ngrams", "v1/out/thesaurus"].map(|name| files_under(&sandbox.path(name)));
    for path in indexes.concat() {
        let (original, mut newer) = (fs::read(&path).unwrap(), fs::read(&path).unwrap());
        // The version follows the magic bytes and the format's tag.
        newer[12] = 2;
        fs::write(&path, newer).unwrap();
        // An old modification time keeps the checksum from being checked first.
        fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        sandbox.says(
            "suggest `A [big] dog` --method fast --resources v1/out",
            1,
            "format version 2, but",
        );
        fs::write(&path, original).unwrap();
    }
}
