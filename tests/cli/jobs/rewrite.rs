//! Tests `lexsub rewrite` as a command: where it writes, what it lists, and what it refuses. The
//! formats and the choice of words have their tests beside their code.

use std::fs;

use serde_json::Value;

use crate::common::Sandbox;

const TABLE: &str =
    "id,text,label\r\nr1,\"The children, quickly, bought a big house.\",1\r\nr2,,0\r\n";

#[test]
fn copies_are_written_with_a_list_of_their_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", TABLE);
    let summary = sandbox.json(
        "rewrite a.csv --out new/b.csv --method fast --copies 2 --keep-original --protect child",
    );
    assert!(
        summary["records"] == 2 && summary["copies"] == 4 && summary["unchanged"] == 2,
        "{summary}"
    );
    let mut reader = csv::Reader::from_path(sandbox.path("new/b.csv")).unwrap();
    let rows: Vec<[String; 3]> = reader.deserialize().map(Result::unwrap).collect();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|[id, _, label]| format!("{id}{label}"))),
        ["r11", "r11", "r11", "r20", "r20", "r20"]
    );

    let mut expected = vec![rows[0][1].clone(); 3];
    for line in fs::read_to_string(sandbox.path("new/b.csv.changes.jsonl")).unwrap().lines().rev() {
        let change: Value = serde_json::from_str(line).unwrap();
        assert!(
            change["source"] == "a.csv"
                && change["line"] == 2
                && change["record"] == "r1"
                && change["old"] != "children"
        );
        let at = |name: &str| change[name].as_u64().unwrap() as usize;
        expected[at("copy")]
            .replace_range(at("char_start")..at("char_end"), change["new"].as_str().unwrap());
    }
    assert_eq!(Vec::from_iter(rows[..3].iter().map(|row| row[1].clone())), expected);
    assert!(expected[0] != expected[1] && expected[1] != expected[2]);
}

#[test]
fn a_folder_comes_back_under_the_same_names() {
    let sandbox = Sandbox::new();
    sandbox.write("in/deep/a.csv", TABLE);
    sandbox.write("in/b.txt", b"A big dog.\ncaf\xe9\n");
    sandbox.says("rewrite in --out new --share 0", 0, "b.txt:2: byte 4 (0xE9) is not UTF-8");
    for name in ["deep/a.csv", "b.txt"] {
        let [old, new] =
            ["in", "new"].map(|folder| fs::read(sandbox.path(folder).join(name)).unwrap());
        assert_eq!(old, new);
    }
    assert_eq!(sandbox.run("rewrite in/deep/a.csv --share 0"), TABLE);
}

#[test]
fn what_cannot_work_is_refused_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", TABLE);
    for (flags, message) in [
        ("--out a.csv", "is an input"),
        ("--out b.jsonl", "would be in the format of a.csv"),
        ("--out b.csv --share 30", "not a share"),
        ("--out b.csv --simpler --copies 2", "makes one copy"),
        ("--out b.zip", "give it that extension"),
        ("--out b.csv --protect-pattern (", "pattern to protect"),
        ("--out b.csv --span-field ents", "holds no span label"),
    ] {
        sandbox.says(&format!("rewrite a.csv --method fast {flags}"), 2, message);
    }
    sandbox.says("rewrite a.csv --method ngram --out b.csv", 2, "chooses by probability");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn a_protected_word_may_be_listed_in_any_inflection() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "The child bought a big car.\n");
    let rewrite = "rewrite a.txt --method fast --share 100% --min-probability 0.2 --copies 4";
    let protected = sandbox.run(&format!("{rewrite} --protect `children,buying,bigger cars`"));
    assert_eq!(protected, "The child bought a big car.\n".repeat(4));
    assert!(!sandbox.run(rewrite).contains("The child bought a big car."));
}

#[test]
fn offsets_that_will_not_move_get_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", r#"{"text": "A big car.", "words": [{"start": 6, "end": 9}]}"#);
    sandbox.says("rewrite a.jsonl --method fast --out new/", 0, "a.jsonl:1: the field `words`");
    assert!(sandbox.path("new/a.jsonl").is_file());
}
