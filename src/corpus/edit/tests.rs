//! Tests that every format is written again with only the editor's changes, and that each kind of
//! span label moves with its text.

use std::io::{Read, Write};
use std::path::Path;

use super::*;
use crate::corpus::{InputFile, ReadOptions, Record, split_in_groups};
use crate::error::Result;

/// Makes `copies` of each record, in which each free `old` is `new`.
struct Replacing {
    words: [&'static str; 2],
    copies: usize,
    passed: Vec<String>,
}

impl TextEditor for Replacing {
    fn span_fields(&self) -> &[String] {
        &[]
    }

    fn edit(&mut self, texts: &[EditableText]) -> Result<Vec<Vec<Vec<Replacement>>>> {
        let [old, new] = self.words;
        let copies = |one: &EditableText| {
            let spans = one.text.match_indices(old).map(|(at, _)| at..at + old.len());
            let replace = |span| Replacement { span, text: new.into(), lemma: "LEMMA".into() };
            vec![spans.filter(|span| one.is_free(span)).map(replace).collect(); self.copies]
        };
        Ok(texts.iter().map(copies).collect())
    }

    fn pass(&mut self, _: &str, line: u64, reason: &str) -> Result<()> {
        self.passed.push(format!("{line}: {reason}"));
        Ok(())
    }
}

fn edited(name: &str, content: &[u8], reading: &ReadOptions, editor: &mut Replacing) -> Vec<u8> {
    let (folder, mut out) = (tempfile::tempdir().unwrap(), Vec::new());
    std::fs::write(folder.path().join(name), content).unwrap();
    let file = InputFile::new(name.into(), folder.path().join(name), reading).unwrap();
    edit_file(&file, editor, &mut out, Path::new(name)).unwrap();
    out
}

fn big_to(new: &'static str, copies: usize) -> Replacing {
    Replacing { words: ["big", new], copies, passed: Vec::new() }
}

fn with_enormous(name: &str, content: &str, copies: usize) -> String {
    let editor = &mut big_to("enormous", copies);
    String::from_utf8(edited(name, content.as_bytes(), &ReadOptions::default(), editor)).unwrap()
}

const WRAPPED: &str = "It was a big day, and the people of the town came to\r\n  see the big ship that had sailed into the harbour and\r\nlay there.  \r\n\r\n";

/// In these, each "big" is in a record's text, and each "BIG" is elsewhere and stands for "big".
const FILES: [(&str, &str); 12] = [
    ("a.txt", "\u{feff}😀 big\tone \r\n\r\n\r\n  a  big\rend"),
    ("mac.txt", "A big one.\rAnother big one.\r"),
    ("wrapped.txt", WRAPPED),
    (
        "a.jsonl",
        "{\"k\":\"BIG\", \"Text\" : \"\\ud83d\\ude00\\n\\\"big\\u00e9\\ud83d big\",\"n\":NaN}\r\n\nBIG{\n{\"text\":null}",
    ),
    ("nested.jsonl", "{\"a\":{\"text\":\"BIG\"},\"b\":[\"text\",{}],\"text\":\"big \\\\ big\"}\n"),
    ("a.json", "[ {\"text\":\"big, [x]\"},\n\t{\"id\": \"BIG\",\n \"text\": \"a big\"} ]\n"),
    (
        "a.csv",
        "BIG title\n\nid;text;n\nBIG;\"a \"\"big\"\"\r\nbig\";1\r\n2;big \"q;BIG\n;;\nBIG;too;many;BIG",
    ),
    ("spark.csv", "text,n\n\"a \\\"big\\\" \\\\ big\",BIG\n"),
    ("a.tsv", "n\ttext\nBIG\t\"big one\n2\tbig\n"),
    ("numbered", "1\tA big one.\n2\t big \n"),
    ("labelled", "__label__BIG a big __label__BIG big\nbig __label__x\n"),
    (
        "wiki",
        "<doc id=\"1\" title=\"BIG\">\nBIG\n\n&quot;big &lt;a href=\"BIG\"&gt;big&lt;/a&gt; &amp; big\n</doc>\n",
    ),
];

#[test]
fn only_the_words_of_the_text_change() {
    for (name, template) in FILES {
        let content = template.replace("BIG", "big");
        let expected = template.replace("big", "enormous").replace("BIG", "big");
        assert_eq!(with_enormous(name, &content, 1), expected);
        let same = edited(name, content.as_bytes(), &ReadOptions::default(), &mut big_to("big", 1));
        assert_eq!(same, content.as_bytes(), "{name}");
    }
}

#[test]
fn each_copy_is_a_record_of_its_own() {
    for (name, content, expected) in [
        ("a.txt", "a\r\n\r\nb", "a\r\na\r\n\r\nb\r\nb"),
        ("a.csv", "text,n\n\"a\nb\",1", "text,n\n\"a\nb\",1\n\"a\nb\",1"),
        ("a.json", "[{\"text\":\"a\"} ]", "[{\"text\":\"a\"},\n{\"text\":\"a\"} ]"),
        ("a.txt", WRAPPED, &WRAPPED.replace("big", "enormous").repeat(2)),
    ] {
        assert_eq!(with_enormous(name, content, 2), expected);
    }
}

#[test]
fn an_encoding_stays() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes));
    let plain = ReadOptions::default();
    let ours = edited("a.txt", &utf16("\u{feff}😀 big\r\n"), &plain, &mut big_to("vast", 1));
    assert_eq!(ours, utf16("\u{feff}😀 vast\r\n"));
    let reading = ReadOptions { encoding: Some("windows-1252".into()), ..plain };
    let ours = edited("a.txt", b"caf\xe9 big\ncaf\xc3\xa9 big", &reading, &mut big_to("vast", 1));
    assert_eq!(ours, b"caf\xe9 vast\ncaf\xc3\xa9 vast");
}

#[test]
fn a_word_with_markup_in_it_stays() {
    let article = "<doc id=\"1\" title=\"T\">\n<a href=\"x\">b</a>ig\n</doc>\n";
    assert_eq!(with_enormous("wiki", article, 1), article);
}

#[test]
fn span_labels_move_with_their_text() {
    // The text is "é big Ann big", in which "Ann" and the second "big" are labelled.
    for (name, template) in [
        (
            "a.jsonl",
            r#"{"entities":[{"start":A,"end":B,"id":6},{"end":D.0,"start":C}],"text":"é X Ann big"}"#,
        ),
        (
            "a.jsonl",
            r#"{"text":"\u00e9 X Ann big","label":[[A, B, "PER"],["x",C,D]],"labels":[6,9]}"#,
        ),
        ("a.jsonl", r#"{"text":"é X Ann big","annotations":[{"value":{"start":A,"end":D}}]}"#),
        (
            "a.jsonl",
            r#"{"text":"é X Ann big","entities":{"start":[A,C],"end":[B,D],"type":[1,2]}}"#,
        ),
        ("a.jsonl", r#"{"text":"é X Ann big","spans":"[[A,B,\"x\"],[C,D,\"y\"]]"}"#),
        ("a.jsonl", r#"{"text":"é X Ann big","spans":[{"start":"A","end":"D"}]}"#),
        ("a.jsonl", r#"{"text":"é X Ann big","spans":[{"start\u004fffset":A,"end_offset":D}]}"#),
        ("a.jsonl", r#"{"text":"é X Ann big","label":[A,D,"x"],"labels":["x",6,9]}"#),
        ("a.jsonl", r#"{"text":"é X Ann big","answers":{"text":["Ann big"],"answer_start":[A]}}"#),
        ("a.csv", "spans,text\n\"[(A, B, 'it''s'), (C, D, 'x')]\",é X Ann big"),
        ("a.csv", "text,ents\né X Ann big,\"[{\"\"start\"\": A, \"\"end\"\": D}]\""),
    ] {
        let filled = |word: &str, shift: usize| {
            let text = template.replace("Ann", "~").replace('X', word);
            let offsets = [('A', 6), ('B', 9), ('C', 10), ('D', 13)].into_iter();
            offsets
                .fold(text, |text, (mark, at)| text.replace(mark, &(at + shift).to_string()))
                .replace('~', "Ann")
        };
        assert_eq!(with_enormous(name, &filled("big", 0), 1), filled("enormous", 5));
    }
}

#[test]
fn a_record_whose_labels_make_no_sense_is_passed_on() {
    let (content, mut editor) =
        (br#"{"text":"big","spans":[{"start":2,"end":9}]}"#, big_to("vast", 2));
    assert_eq!(edited("a.jsonl", content, &ReadOptions::default(), &mut editor), content);
    assert_eq!(editor.passed, ["1: the span label 2 to 9 is not within the text's 3 characters"]);
}

#[test]
fn conllu_and_wet_stay_consistent() {
    let block = |word: &str, lemma: &str| {
        let rest = "\t_\t_\t_\t_\t_\t_\t_";
        format!(
            "# text = A {word}'s\n1\tA\ta{rest}\n2-3\t{word}'s\t_{rest}\n2\t{word}\t{lemma}{rest}\n3\t's\t's{rest}\n\n"
        )
    };
    assert_eq!(
        with_enormous("a.conllu", &block("big", "big"), 2),
        block("enormous", "LEMMA").repeat(2)
    );
    let page = |text: &str, digest: &str| {
        let length = text.len();
        format!(
            "WARC/1.0\r\nWARC-Type: conversion\r\n{digest}Content-Length: {length}\r\n\r\n{text}\r\n\r\n"
        )
    };
    let digest = "WARC-Block-Digest: sha1:X\r\n";
    let expected = page("é enormous\n", "").repeat(2) + &page("same", digest).repeat(2);
    assert_eq!(
        with_enormous("a.wet", &(page("é big\n", digest) + &page("same", digest)), 2),
        expected
    );
}

#[test]
fn an_archive_keeps_all_its_members() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), <_>::default());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let (mut tar, long) = (tar::Builder::new(Vec::new()), "long/".repeat(30) + "b.txt.gz");
    for (name, content) in
        [("a.txt", &b"big"[..]), ("README", b"big"), ("x.bin", b"big\0"), (&long, &gzip(b"a big"))]
    {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, content).unwrap();
    }
    let packed = gzip(&tar.into_inner().unwrap());
    let ours = edited("a.tar.gz", &packed, &ReadOptions::default(), &mut big_to("vast", 1));
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(&ours[..]));
    let members = archive.entries().unwrap().map(Result::unwrap).map(|mut entry| {
        let (name, mut text) = (entry.path().unwrap().display().to_string(), String::new());
        match name.ends_with(".gz") {
            true => flate2::read::GzDecoder::new(entry).read_to_string(&mut text).unwrap(),
            false => entry.read_to_string(&mut text).unwrap(),
        };
        format!("{name}={text}")
    });
    assert_eq!(
        Vec::from_iter(members),
        ["a.txt=vast", "README=big", "x.bin=big\0", &format!("{long}=a vast")]
    );
}

/// These files were written by other programs: zip, Parquet, and each compression.
#[test]
fn the_fixtures_read_as_before_but_for_the_change() {
    let texts = |name: &str, content: &[u8], reading: &ReadOptions| {
        let (file, mut texts) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
        std::fs::write(file.path(), content).unwrap();
        let input = InputFile::new(name.into(), file.path().into(), reading)?;
        split_in_groups(&[input], 1, |chunks| {
            texts.extend(chunks.iter().flat_map(|chunk| chunk.records()).filter_map(|record| {
                match record {
                    Record::Text(record) => Some(record.text.to_owned()),
                    _ => None,
                }
            }));
            Ok(())
        })
        .map(|()| texts)
    };
    let (fixtures, mut tried) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"), Vec::new());
    let files =
        std::fs::read_dir(fixtures.join("corpora")).unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([fixtures.join("fifty-lines.xz")]).filter(|path| path.is_file()) {
        let (name, content) =
            (path.file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        let text_field = name.contains("struct").then(|| "meta.words".into());
        let reading = ReadOptions { text_field, ..ReadOptions::default() };
        let Ok(before) = texts(name, &content, &reading) else { continue };
        let mut editor = Replacing { words: ["e", "ee"], copies: 2, passed: Vec::new() };
        let after = texts(name, &edited(name, &content, &reading, &mut editor), &reading).unwrap();
        let expected = before.iter().flat_map(|text| vec![text.replace('e', "ee"); 2]);
        assert_eq!(after, Vec::from_iter(expected), "{name}");
        tried.extend(path.extension().map(|extension| extension.to_str().unwrap().to_owned()));
    }
    assert!(
        ["zip", "parquet", "xz"].iter().all(|kind| tried.contains(&kind.to_string())),
        "{tried:?}"
    );
}
