//! Tests that corpora are read as other programs save them, and that what is left out is named.
//! `scripts/checks/make_corpus_files.py` had those programs write the files.

use std::io::Write;

use serde_json::json;

use crate::common::{Sandbox, fixture};

const SENTENCES: [&str; 3] =
    ["The old mill stood by a river.", "Fish & chips cost more now.", "Who fixed the café door?"];

fn with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&fixture("corpora"), "files");
    sandbox
}

fn sentences(sandbox: &Sandbox, input: &str) -> Vec<String> {
    let conllu = sandbox.run(&format!("annotate {input}"));
    let texts = conllu.lines().filter_map(|line| line.strip_prefix("# text = "));
    texts.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn lines(line: impl Fn(usize, &str) -> String) -> String {
    SENTENCES.iter().enumerate().map(|(number, text)| line(number, text) + "\n").collect()
}

fn tar(members: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, &content[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn every_format_gives_the_same_sentences() {
    let sandbox = with_fixtures();
    // These three are laid out as the Leipzig corpora, fastText and WikiExtractor document them.
    sandbox.write("files/leipzig.txt", lines(|number, text| format!("{number}\t{text}")));
    sandbox.write("files/fasttext.train", lines(|_, text| format!("__label__a __label__b {text}")));
    let article = |id, text: &str| {
        let text = text.replace('&', "&amp;");
        format!("<doc id=\"{id}\" url=\"u\" title=\"A \"B\"\">\nA \"B\"\n\n{text}\n\n</doc>")
    };
    sandbox.write("files/wiki_00", lines(article));
    for input in [
        "array.json",
        "array-on-one-line",
        "half-pair.jsonl",
        "long-window.jsonl.zst",
        "no-header.csv --no-header --text-field 2",
        "struct.parquet --text-field page.body.words",
        "null-columns.parquet files/null-text.parquet --id-field text",
        "null-columns.parquet --id-field id",
        "texts.zip",
        "texts.tar.gz",
        "tar-of-tars.tar.bz2",
        "crawl.warc.wet.gz",
        "spacy.conllu",
        "leipzig.txt",
        "fasttext.train",
        "wiki_00",
    ] {
        assert_eq!(sentences(&sandbox, &format!("files/{input}")), SENTENCES, "{input}");
    }
    let as_text = sentences(&sandbox, "files/fasttext.train --input-format text");
    assert!(as_text[0].starts_with("__label__a"));
}

#[test]
fn a_table_with_no_header_loses_no_row() {
    let sandbox = with_fixtures();
    sandbox.write("classes.csv", lines(|_, text| format!("\"2\",\"{text}\"")));
    sandbox.write("labels.txt", lines(|number, text| format!("{number}\t1\t{text}")));
    for input in ["files/no-header.csv", "classes.csv", "classes.csv --text-field 2", "labels.txt"]
    {
        sandbox.says(&format!("annotate {input}"), 2, "--no-header");
    }
    sandbox.write("titled.csv", format!("Title\n{}", lines(|_, text| format!("1,{text}"))));
    sandbox.says("annotate titled.csv --no-header --text-field 2", 2, "has no field \"2\"");
    assert_eq!(sentences(&sandbox, "labels.txt --no-header --text-field 3"), SENTENCES);
    sandbox.write("JOB.TOML", "input = [\"classes.csv\"]\nmethod = \"fast\"\n[reading]\nheader = false\ntext_field = \"2\"");
    assert_eq!(sandbox.json("run JOB.TOML --out out")["sentences"], 3);
}

#[test]
fn what_is_skipped_is_named_once_and_counted() {
    let sandbox = Sandbox::new();
    let rows = lines(|_, text| json!({ "text": text }).to_string());
    for name in [
        "part-0.json",
        "_temporary/0/part-0.json",
        "_temporary/1/part-0.json",
        "_committed_7",
        "README.md",
        ".part-0.json.crc",
    ] {
        sandbox.write(&format!("in/{name}"), &rows);
    }
    sandbox.write("in/_day=1/_notes.txt", "A fourth sentence.");
    sandbox.write("in/more.zip", std::fs::read(fixture("corpora/texts.zip")).unwrap());
    let skipped = [
        ".part-0.json.crc",
        "README.md",
        "_committed_7",
        "_temporary",
        "more.zip/README.md",
        "more.zip/__MACOSX",
        "more.zip/logo.png",
    ];
    // The second run reuses every task of the first.
    for _ in 0..2 {
        let outcome = sandbox.attempt("run --input in --method fast --out out --quiet --json");
        let figures: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert_eq!([&figures["sentences"], &figures["skipped"]], [7, 7]);
        for name in skipped {
            assert_eq!(
                outcome.stderr.matches(&format!(" {name} (")).count(),
                1,
                "{}",
                outcome.stderr
            );
            assert!(sandbox.manifest("out").to_string().contains(&format!("\"name\":\"{name}\"")));
        }
    }
    for input in [
        "in/README.md",
        "in/**/README.md",
        "in/_temporary/0",
        "in/part-0.json in/_committed_7 in/_temporary",
    ] {
        assert_eq!(sentences(&sandbox, input), SENTENCES, "{input}");
    }
}

#[test]
fn a_corpus_is_read_without_what_is_shipped_beside_it() {
    let sandbox = Sandbox::new();
    let numbered = lines(|number, text| format!("{number}\t{text}"));
    for table in ["sentences.txt", "words.txt", "sources.txt", "co_n.txt", "import.sql"] {
        sandbox.write(&format!("in/eng_news_2020_10K-{table}"), &numbered);
    }
    for name in ["README_zh.md", "LICENSE-CC-BY", "news.py", "logo.PNG", "_delta_log/0.json"] {
        sandbox.write(&format!("in/{name}"), "No corpus is here.");
    }
    assert_eq!(sentences(&sandbox, "in"), SENTENCES);
    sandbox.says("annotate in", 0, "the parts that it marks as removed are read too");
    sandbox.write("books/license-to-kill-words.txt", SENTENCES[0]);
    assert_eq!(sentences(&sandbox, "books"), SENTENCES[..1]);
}

#[test]
fn members_share_a_task_but_no_ids_and_their_faults_are_placed() {
    let sandbox = with_fixtures();
    let member = |number| (format!("texts/{number}.txt"), b"A small dog barked.\n\xff\n".to_vec());
    sandbox.write("many.tar", tar((0..50).map(member)));
    let figures = sandbox.json("run --input many.tar --method fast --max-targets 0 --out out");
    assert_eq!([&figures["sentences"], &figures["rejected"]], [50, 50]);
    let distinct =
        "count(DISTINCT sentence_id), count(DISTINCT document_id), max(line), max(record)";
    assert_eq!(
        sandbox.sql("out", &format!("SELECT {distinct} FROM sentences")),
        ["50,50,1,texts/9.txt"]
    );
    sandbox.says("annotate many.tar", 1, "many.tar:2: in \"texts/7.txt\": byte 1 (0xFF)");

    sandbox.run("run --input files/texts.tar.gz --method fast --out files/out");
    assert!(!sandbox.path("outside.txt").exists() && !sandbox.path("files/outside.txt").exists());
}

#[test]
fn the_limits_hold_inside_archives() {
    let sandbox = Sandbox::new();
    let one = |name: &str, content: Vec<u8>| tar([(name.to_owned(), content)]);
    let text = one("a.txt", b"Some text.".into());
    let small_bomb = zstd::encode_all(&vec![b'a'; 1 << 23][..], 1).unwrap();
    let mut zip = rawzip::ZipArchiveWriter::new(Vec::new());
    let (mut entry, config) =
        zip.new_file("a.txt").compression_method(rawzip::CompressionMethod::ZSTD).start().unwrap();
    let mut writer = config.wrap(zstd::Encoder::new(&mut entry, 1).unwrap());
    writer.write_all(&vec![b'a'; 1 << 26]).unwrap();
    let (encoder, descriptor) = writer.finish().unwrap();
    encoder.finish().unwrap();
    entry.finish(descriptor).unwrap();
    for (content, message) in [
        (tar((0..5).map(|number| (format!("{number}.zst"), small_bomb.clone()))), "over 250 times"),
        (zip.finish().unwrap(), "over 250 times"),
        (
            zstd::encode_all(&one("empty", Vec::new())[..512].repeat(70_000)[..], 1).unwrap(),
            "over 250 times",
        ),
        (one("b.tar", one("c.tar", text.clone())), "nested over 2 deep"),
        (one("a.jsonl", format!("{{\"a\":{}", "[".repeat(500)).into()), "recursion limit"),
        (one("a.pdf", b"%PDF-1.4".into()), "holds no text that lexsub reads"),
        (text[..515].into(), "cannot read the tar"),
    ] {
        sandbox.write("archive", content);
        sandbox.says("annotate archive", 1, message);
    }
}

#[test]
fn a_file_that_is_cut_short_is_never_taken_for_a_whole_one() {
    let sandbox = with_fixtures();
    let header =
        |length| format!("WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: {length}\r\n\r\n");
    let zip = std::fs::read(fixture("corpora/texts.zip")).unwrap();
    for (content, message) in [
        (&b"[{\"text\":\"A b.\"},{\"text\":\"C d.\"}"[..], "file:2: the JSON array is cut short"),
        (b"[{\"text\":\"A b.\"}] {\"text\":\"C d.\"}", "more follows the end"),
        (format!("{}A b.", header(9)).as_bytes(), "file:1: the WARC record is cut short"),
        (
            format!("{}A b.\r\n\r\nWARC/1.0\r\nWARC-T", header(4)).as_bytes(),
            "file:2: the WARC record is cut",
        ),
        (format!("{}A b.\r\n\r\n", header(2)).as_bytes(), "Content-Length of the one before"),
        (b"<doc id=\"1\" title=\"A\">\nA b.\n", "file:1: this <doc> has no </doc>"),
        (&zip[..zip.len() - 30], "damaged or cut short"),
    ] {
        sandbox.write("file", content);
        sandbox.says("annotate file", 1, message);
    }
}

#[test]
fn conllu_from_other_taggers_gets_the_right_forms_and_a_parse() {
    let sandbox = with_fixtures();
    // The tags in column 5 are those of the treebank English LinES.
    let words = "1 It it PRON PERS-SG _ _ _ _ _\n2 has have AUX PRES-AUX _ _ _ _ _\n\
                 3 started start VERB PERF Tense=Past|VerbForm=Part _ _ _ _\n";
    sandbox.write("a.conllu", words.replace(' ', "\t"));
    sandbox.run("run --input a.conllu --method fast --out out");
    assert_eq!(sandbox.sql("out", "SELECT form FROM substitutes WHERE lemma = 'begin'"), ["begun"]);
    let parse = sandbox.sql("out", "SELECT head, deprel FROM tokens ORDER BY position");
    assert_eq!(parse, ["3,nsubj", "3,aux", "0,root"]);

    // Stanza writes these heads if it has not parsed.
    let chain = "1 She she PRON PRP _ 0 _ _ _\n2 left leave VERB VBD _ 1 _ _ _\n";
    sandbox.write("stanza.conllu", chain.replace(' ', "\t"));
    assert!(sandbox.run("annotate stanza.conllu").contains("\t2\tnsubj\t"));

    let spacy = sandbox.run("annotate files/spacy.conllu");
    let heads: Vec<_> = spacy.lines().filter_map(|line| line.split('\t').nth(6)).collect();
    assert_eq!(heads.join(""), ["33404754", "4110444", "205522"].concat());
}
