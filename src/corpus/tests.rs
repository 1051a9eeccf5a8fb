//! Tests of each format's reader, on records as people and other programs write them.

use std::io::Read;

use super::records::CHUNK_BYTES;
use super::*;
use crate::error::Result;

/// Reads `content` as a file called `name`. Returns each record as `line document text`, with
/// documents lettered in their order.
fn read(
    name: &str,
    content: &[u8],
    reading: &ReadOptions,
    chunk_bytes: usize,
) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut seen) = (folder.path().join(name), Vec::new());
    std::fs::write(&path, content).unwrap();
    let mut documents = indexmap::IndexSet::new();
    let mut letter = |id| char::from(b'A' + documents.insert_full(id).0 as u8 % 26);
    formats::split(&InputFile::new(name.into(), path, reading)?, chunk_bytes, &mut |chunk| {
        for record in chunk.records() {
            match record {
                Record::Text(one) => seen.extend(one.paragraphs().map(|paragraph| {
                    format!("{} {} {}", one.line, letter(one.document_id), paragraph.text)
                })),
                Record::Annotated(one) => {
                    seen.push(format!("{} {} {}", one.line, letter(one.document_id), one.text))
                }
                Record::Rejected(fault) => seen.push(format!("{} ! {}", fault.line, fault.reason)),
            }
        }
        Ok(())
    })?;
    Ok(seen)
}

fn records(name: &str, content: impl AsRef<[u8]>) -> String {
    read(name, content.as_ref(), &ReadOptions::default(), CHUNK_BYTES)
        .map_or_else(|error| error.to_string(), |all| all.join("/"))
}

#[test]
fn records_do_not_depend_on_the_cuts() {
    let word = |form| format!("1\t{form}\t_\tX\tX\t_\t0\troot\t_\t_\n");
    let [a, b, c, d] = ["a", "b", "c", "d"].map(word);
    let treebank = format!("{a}\n{b}\n\n# note\n# newdoc\n{c}\n{d}");
    for (name, content, expected) in [
        ("x.txt", "a\nb\n\n \nc\r\nd", "1 A a/2 A b/5 B c/6 B d"),
        ("unnamed", &treebank, "1 A a/3 A b/6 B c/10 B d"),
        ("x.csv", "id,text\n1,\"a\nb\"\n2,c\n2,d", "2 A a/2 A b/4 B c/5 B d"),
        ("unnamed", "{\"text\":\"a\\nb\"}\n\n{\"Text\":\"c\"}", "1 A a/1 A b/3 B c"),
    ] {
        for size in 1..10 {
            assert_eq!(
                read(name, content.as_bytes(), &ReadOptions::default(), size).unwrap().join("/"),
                expected
            );
        }
    }
}

#[test]
fn a_bad_record_is_set_aside_alone() {
    for (name, content, fault) in [
        ("x.txt", &b"a\ncaf\xe9\nb\n"[..], "2 ! byte 4 (0xE9) is not UTF-8"),
        ("x.jsonl", b"{\"text\":\"a\"}\n{\"text\":\n{\"text\":\"b\"}", "2 ! not a JSON object"),
        (
            "x.jsonl",
            b"{\"text\":\"a\"}\n{\"text\":1}\n{\"text\":\"b\"}",
            "2 ! the field \"text\" is not a string",
        ),
        ("x.csv", b"text,n\na,1\nc,d,2\nb,3", "3 ! has 3 fields, and the header has 2"),
        ("x.csv", b"text,n\na,1\n\"c\n\xe9\nd\",2\nb,3", "3 ! byte 1 (0xE9)"),
    ] {
        let found = records(name, content);
        let found: Vec<_> = found.split('/').collect();
        assert!(
            found.len() == 3 && found[1].starts_with(fault) && found[2].ends_with(" b"),
            "{found:?}"
        );
    }
    let long = [b"a\n", &vec![b'x'; lines::MAX_RECORD_BYTES + 1][..], b"\nb"].concat();
    assert_eq!(records("x.txt", long), "1 A a/2 ! the line is longer than 16 MiB/3 A b");
}

#[test]
fn a_stray_quote_swallows_no_rows() {
    assert_eq!(records("x.csv", "n,text\n1,\"a\n2,b\n3,\"c, d\""), "2 A \"a/3 B b/4 C c, d");
    assert_eq!(
        records("x.tsv", "n\ttext\n1\t\"a\n2\tb\"\n3\t\"c,\" d"),
        "2 A \"a/3 B b\"/4 C \"c,\" d"
    );
    assert_eq!(records("x.csv", "text\na, \"\"b\n\"c \"\"d\"\"\""), "2 A a, \"\"b/3 B c \"d\"");
}

#[test]
fn the_header_is_found_below_a_title_and_doubt_is_an_error() {
    assert_eq!(records("x.csv", "Text;;\n\nID; Text ;\n7;a, b;\n;;\n"), "4 A a, b");
    assert!(
        records("x.csv", "text,body\na,b")
            .ends_with("both \"text\" and \"body\" could be the text; choose with --text-field")
    );
    assert!(records("x.jsonl", "{\"prose\":\"a\"}").contains("which of \"prose\" is the text?"));
    assert!(records("x.json", "{\n\"text\":\"a\"\n}").contains("is neither JSON Lines nor"));
}

#[test]
fn a_row_is_never_taken_for_the_header() {
    assert!(
        records("x.csv", "id,tweet,type\n1,a,post\n2,b,comment\n3,c,post").contains("is the text?")
    );
    for headless in ["Fine.\t1\nNo style, content, or wit.\t0", "1,Fine.\n2,Text,me\n3,a,b"] {
        assert!(records("x.csv", headless).contains("--no-header"), "{headless}");
    }
    assert_eq!(records("x.csv", "text\na\n\nLike, comment, go"), "2 A a/4 B Like, comment, go");
    assert_eq!(records("x.csv", "Survey,,\nType:,Review,\n,,\nid,text,score\n1,a,5"), "5 A a");
    assert_eq!(records("x.csv", "id,text,\"How\nso?\"\n1,a,b"), "3 A a");
}

#[test]
fn what_other_programs_write_is_read() {
    assert_eq!(records("x.tsv", "text\tn\n\"a\nb\"\t1\nc\t2"), "2 A a/2 A b/4 B c");
    assert_eq!(records("x.txt", "id\ttext\r1\ta\r2\tb\r"), "2 A a/3 B b");
    assert_eq!(records("x.txt", r#"{ "text": "NaN \" NaN", "n": NaN }"#), "1 A NaN \" NaN");
    // Spark's default for `escape` is a backslash. In RFC 4180 that is an ordinary character.
    let escapes = ["text,n", r#""a \"b\", c\\ \"d\"",1"#, r#""C:\",2"#, r#""\""e""",3"#].join("\n");
    assert_eq!(records("x.csv", escapes), r#"2 A a "b", c\ "d"/3 B C:\/4 C \"e""#);
    assert_eq!(records("x.txt", "__label__1\u{a0}a b"), "1 A a b");
    let titled = records("x.txt", format!("Title\n{}", "7\ta\n".repeat(9)));
    assert!(titled.starts_with("1 ! does not start with a number and a tab/2 A a/"), "{titled}");
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n";
    assert!(records("x.parquet", pointer).contains("git lfs pull"));
    assert!(records("x.json", r#"{"data":[{"text":"a"}]}"#).contains("jq .data"));
    let article = "<doc id=\"1\" title=\"A\">\nSection::::B.\n&lt;templatestyles src=\"s\" /&gt;\n\
                   c &lt;a href=\"D\"&gt;d&lt;/a&gt; &lt; e\n</doc>";
    assert_eq!(records("wiki_00", article), "2 A B./4 A c d < e");
    assert!(records("x.csv", "id,text,,\n1,a, b, c").starts_with("2 ! has 4 fields"));
    let joined = records("x.conllu", "\n# text = a\r1\ta\t_\tX\tX\t_\t0\troot\t_\t_\r");
    assert!(joined.starts_with("2 ! holds a bare carriage return"), "{joined}");
}

#[test]
fn a_truncated_archive_or_a_bomb_is_an_error() {
    let text = "Some words on a line.\n".repeat(50);
    let packed = |mut packer: Box<dyn Read + '_>| {
        let mut bytes = Vec::new();
        packer.read_to_end(&mut bytes).map(|_| bytes).unwrap()
    };
    let archives = [
        packed(Box::new(flate2::read::GzEncoder::new(text.as_bytes(), <_>::default()))),
        packed(Box::new(bzip2::read::BzEncoder::new(text.as_bytes(), <_>::default()))),
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
        include_bytes!("../../tests/fixtures/fifty-lines.xz").into(),
    ];
    let count = |archive: &[u8]| {
        read("x", archive, &ReadOptions::default(), CHUNK_BYTES).ok().map(|all| all.len())
    };
    for archive in archives {
        assert_eq!([count(&archive), count(&archive.repeat(2))], [Some(50), Some(100)]);
        assert!((5..archive.len()).all(|length| count(&archive[..length]).is_none()));
    }
    let bomb = zstd::encode_all(std::io::repeat(b'a').take(1 << 26), 1).unwrap();
    assert!(records("x", bomb).contains("unpacks to over 250 times its size"));
}
