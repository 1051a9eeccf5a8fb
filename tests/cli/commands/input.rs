//! Tests that every input format, compression and encoding gives the same sentences, and that bad
//! records are set aside.

use std::io::Read;

use crate::common::{SAMPLE, Sandbox};

/// Writes a file and returns its CoNLL-U annotation without the ids, which depend on its name.
fn annotation(sandbox: &Sandbox, name: &str, content: &[u8]) -> String {
    sandbox.write(name, content);
    let conllu = sandbox.run(&format!("annotate {name}"));
    assert!(conllu.contains("\troot\t"), "{name} gave no sentence");
    conllu.lines().map(|line| line.split("id = ").next().unwrap().to_owned() + "\n").collect()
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
    let words = "1 The the DET DT _ 2 det _ _\n2 brave brave NOUN NNS _ 3 nsubj _ _\n3 man man VERB VBP _ 0 root _ _\n4 boats boat NOUN NNS _ 3 odd:label _ _\n";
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
        "run --input in/b.txt --method fast --out other",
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

#[test]
fn every_format_gives_the_same_sentences() {
    let sandbox = Sandbox::new();
    let documents: Vec<_> = SAMPLE.split("\n\n").map(str::trim).collect();
    let rows = |row: &dyn Fn(usize, &str) -> String| -> String {
        documents.iter().enumerate().map(|(id, text)| row(id, text) + "\n").collect()
    };
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let clean = annotation(&sandbox, "a.txt", SAMPLE.as_bytes());
    let json =
        rows(&|id, text| serde_json::json!({ "id": id, "meta": { "words": text } }).to_string());
    sandbox.write("a.jsonl", json);
    sandbox
        .run("run --input a.jsonl --text-field meta.words --method fast --max-targets 0 --out out");
    assert_eq!(
        sandbox.sql("out", "SELECT min(record), max(line) FROM sentences"),
        [format!("0,{}", documents.len())]
    );
    let query = "sql out `SELECT record AS id, text FROM sentences` --format parquet --threads 1";
    for (name, content) in [
        ("a.parquet", sandbox.command(query).output().unwrap().stdout),
        ("a.json", rows(&|_, text| serde_json::json!({ "Content": text }).to_string()).into()),
        (
            "a.csv",
            ("Our texts\r\n\r\nID;Text\r\n".to_owned()
                + &rows(&|id, text| format!("{id};{}\r", quoted(text))))
                .into(),
        ),
        (
            "a.tsv.gz",
            gzip(
                ("text\tid\n".to_owned()
                    + &rows(&|id, text| format!("{}\t{id}", text.replace('\n', " "))))
                    .as_bytes(),
            ),
        ),
    ] {
        assert_eq!(annotation(&sandbox, name, &content), clean, "{name}");
    }
}

#[test]
fn wrapped_text_is_joined_and_keeps_its_line_numbers() {
    let sandbox = Sandbox::new();
    let text = "The old captain looked out over the harbour for a long\ntime. Then he walked slowly down to the boats, where his\nmen were waiting. They sailed.";
    sandbox.write("a.txt", text);
    let lines = |flags: &str| {
        sandbox.run(&format!("run --input a.txt --method fast --max-targets 0 --out out {flags}"));
        sandbox.sql("out", "SELECT line, left(text, 4) FROM sentences ORDER BY 1, 2").join("/")
    };
    assert_eq!(lines(""), "1,The /2,Then/3,They");
    assert_eq!(lines("--layout sentences"), "1,The /2,time/3,men ");
}

#[test]
fn typography_changes_no_substitute() {
    let sandbox = Sandbox::new();
    let suggest = |text: &str| sandbox.run(&format!("suggest `{text}` --method fast"));
    let plain = suggest("The café's \"big\" rooms didn't look very clean.");
    assert!(plain.contains("large"), "{plain}");
    assert_eq!(
        suggest("The cafe\u{301}’s “big” rooms didn’t look very\u{a0}clean.")
            .replace("e\u{301}", "é"),
        plain
    );
}

#[test]
fn another_encoding_is_named_and_too_many_rejects_fail_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", [&b"A caf\xe9.\n".repeat(101)[..], "A café.".as_bytes()].concat());
    let run = "run --input a.txt --method fast --max-targets 0 --out out";
    sandbox.says(run, 1, "101 of the input's 102 records cannot be read");
    sandbox.says(&format!("{run} --max-rejects 100%"), 0, "--encoding windows-1252");
    sandbox.run(&format!("{run} --encoding windows-1252"));
    assert_eq!(
        sandbox.sql("out", "SELECT text, count(*) FROM sentences GROUP BY text"),
        ["A café.,102"]
    );
    sandbox.write("job.toml", "[reading]\ntext_feild = 'x'");
    sandbox.says(
        "run job.toml",
        2,
        "job.toml:2: unknown field `text_feild`; did you mean `text_field`?",
    );
}

#[test]
fn patterns_and_standard_input_are_read() {
    let sandbox = Sandbox::new();
    for name in ["in/a.txt", "in/sub/b.txt", "in/sub/c.pdf"] {
        sandbox.write(name, "Dogs bark.");
    }
    let mut command = sandbox.command("run --input in/**/*.txt - --method fast --out out");
    let piped = command.stdin(std::fs::File::open(sandbox.path("in/a.txt")).unwrap());
    assert!(piped.output().unwrap().status.success());
    assert_eq!(
        sandbox.sql("out", "SELECT source FROM sentences ORDER BY 1"),
        ["a.txt", "stdin", "sub/b.txt"]
    );
}
