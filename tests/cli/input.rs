//! The input formats, and their ordinary variations.

use std::io::Read;

use crate::common::{SAMPLE, Sandbox};

/// The annotation without its ids, which depend on the file's name.
fn annotation(sandbox: &Sandbox, name: &str, content: &[u8]) -> String {
    sandbox.write(name, content);
    sandbox
        .run(&format!("annotate {name}"))
        .lines()
        .map(|line| line.split("id = ").next().unwrap().to_owned() + "\n")
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, <_>::default()).read_to_end(&mut packed).unwrap();
    packed
}

#[test]
fn compression_and_encoding_change_nothing() {
    let sandbox = Sandbox::new();
    let clean = annotation(&sandbox, "a.txt", SAMPLE.as_bytes());
    let treebank = sandbox.run("annotate a.txt");
    for (name, text) in [("a.txt", SAMPLE), ("a.conllu", &treebank)] {
        let (start, end) = text.as_bytes().split_at(100);
        let windows = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        for (suffix, content) in [
            (".gz", [gzip(start), gzip(end)].concat()),
            (".zst", zstd::encode_all(text.as_bytes(), 1).unwrap()),
            ("", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("", windows.into_bytes()),
        ] {
            assert_eq!(
                annotation(&sandbox, &format!("{name}{suffix}"), &content),
                clean,
                "{name}{suffix}"
            );
        }
    }
}

#[test]
fn conllu_keeps_its_own_annotation_and_bad_records_are_set_aside() {
    let sandbox = Sandbox::new();
    // Our own tagger would make "man" a noun.
    let words = "1 The the DET DT _ 2 det _ _\n2 old old NOUN NNS _ 3 nsubj _ _\n3 man man VERB VBP _ 0 root _ _\n4 boats boat NOUN NNS _ 3 odd:label _ _\n";
    sandbox.write("in/a.conllu", format!("1 broken\n\n{words}").replace(' ', "\t"));
    sandbox.write("in/b.txt", b"caf\xe9\n");
    sandbox.says(
        "run --input in --method fast --out out",
        0,
        "warning: 2 of the input's records were set aside",
    );
    assert_eq!(
        sandbox.sql("out", "SELECT deprel FROM tokens ORDER BY position"),
        ["det", "nsubj", "root", "odd:label"]
    );
    assert_eq!(sandbox.sql("out", "SELECT pos FROM targets WHERE form = 'man'"), ["v"]);
    assert_eq!(
        sandbox.sql("out", "SELECT source, line, left(reason, 11) FROM rejects ORDER BY 1"),
        ["a.conllu,1,expected 10", "b.txt,1,byte 4 (0xE"]
    );
    sandbox.says(
        "run --input in/b.txt --method fast --out out",
        1,
        "nothing in the input could be read: b.txt:1: ",
    );
    sandbox.says("annotate in", 1, "a.conllu:1: expected 10 tab-separated fields, found 2");
}

#[test]
fn our_own_output_within_a_corpus_is_not_read_but_its_neighbours_are() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.txt", "One sentence.");
    sandbox.write("in/sub/b.txt", "Another sentence.");
    sandbox.run("run --input in/sub --method fast --out in/sub");
    sandbox.run("ngrams export in/sub --out in/web1t");
    for _ in 0..2 {
        assert_eq!(sandbox.json("run --input in --method fast --out in")["sentences"], 2);
    }
}

#[test]
fn a_sentence_longer_than_the_model_loses_no_target() {
    let sandbox = Sandbox::new();
    let models = sandbox.tiny_fused("tiny-bart");
    sandbox.write("a.txt", "the old captain and ".repeat(110) + "me");
    let summary = sandbox.json(&format!("run --input a.txt {models} --out out"));
    assert_eq!(summary["targets"], 220);
    assert_eq!(
        sandbox.sql("out", "SELECT count(DISTINCT target_id) FROM features WHERE para_total < 0"),
        ["220"]
    );
}
