//! Tests the table `records`, the offsets into a record, and the keys that follow it.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, Decimal128Array, Int16Array, ListArray, RecordBatch, StringArray,
    TimestampMillisecondArray,
};
use serde_json::{Value, json};

use crate::common::Sandbox;

const UNTIDY: &str = "😀  The children\twere happy and the whole of the town had a\r\nbig   party.\r\n\r\nÉmile bought a house. ";

fn rows(sandbox: &Sandbox, query: &str) -> Vec<Value> {
    let lines = sandbox.run(&format!("sql out `{query}` --json"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn offsets_are_those_of_the_text_as_it_was_given() {
    let span = json!({ "id": "r", "text": UNTIDY, "char_start": 60, "char_end": 63 });
    assert_eq!(String::from_iter(UNTIDY.chars().skip(60).take(3)), "big");
    for (flag, name, content) in [
        ("--input", "a.jsonl", json!({ "id": "r", "text": UNTIDY }).to_string()),
        ("--input", "a.csv", format!("id,text\r\nr,\"{UNTIDY}\"\r\n")),
        ("--spans", "spans.jsonl", span.to_string()),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, content);
        sandbox.run(&format!("run {flag} {name} --method fast --out out"));
        let found = rows(
            &sandbox,
            "SELECT c.*, record_text FROM in_context c JOIN records USING (record_id)",
        );
        for row in &found {
            let at = |name: &str| row[format!("record_{name}")].as_u64().unwrap() as usize;
            let by_chars =
                String::from_iter(UNTIDY.chars().take(at("char_end")).skip(at("char_start")));
            assert_eq!([&by_chars, &UNTIDY[at("byte_start")..at("byte_end")]], [&row["word"]; 2]);
            assert!(row["record_text"] == UNTIDY && row["record"] == "r", "{row}");
        }
        // The wrapped sentence is whole.
        let big = found.iter().find(|row| row["word"] == "big").unwrap();
        assert!(big["text"].as_str().unwrap().contains("had a big"), "{big}");
    }
}

#[test]
fn a_long_record_is_read_whole_across_chunks() {
    let sandbox = Sandbox::new();
    let filler = format!("{}. ", "x".repeat(5000)).repeat(500);
    sandbox.write("a.txt", format!("A big dog came. {filler}A big dog left."));
    assert_eq!(
        sandbox.json("run --input a.txt --method fast --out out")["stages"]["annotate"]["tasks"],
        2
    );
    let query = "SELECT record_byte_start FROM targets WHERE form = 'big' ORDER BY 1";
    assert_eq!(sandbox.sql("out", query), ["2".into(), (18 + filler.len()).to_string()]);
    let counts = "SELECT (SELECT count(*) FROM records) AS records, count(*), ngram_count('big') FROM tokens WHERE length(form) >= 5000";
    assert_eq!(sandbox.sql("out", counts), ["1,500,2"]);
}

#[test]
fn keys_follow_a_record_that_moves() {
    let sandbox = Sandbox::new();
    let keyed = |input: &str| {
        sandbox.run(&format!("run --input {input} --method fast --out out --max-drop 1"));
        let keys = sandbox.sql("out", "SELECT target_key, form FROM targets");
        assert_eq!(
            BTreeSet::from_iter(keys.iter().map(|row| row.split(',').next())).len(),
            keys.len()
        );
        BTreeSet::from_iter(keys)
    };
    sandbox.write("a.csv", "id,text\n1,A big dog came. A big dog came.\n2,A big dog came.\n");
    let before = keyed("a.csv");
    // The records are in another file and order, and one has a new first sentence.
    sandbox.write("b.csv", "id,text\n3,An old cat left.\n2,So it was. A big dog came.\n1,A big dog came. A big dog came.\n");
    assert!(before.len() == 9 && before.is_subset(&keyed("b.csv")));
    sandbox.write("a.txt", "A big dog came.\n");
    let before = keyed("a.txt");
    sandbox.write("a.txt", "An old cat left.\nA big dog came.\n");
    assert!(before.len() == 3 && before.is_subset(&keyed("a.txt")));
}

#[test]
fn records_that_share_an_id_are_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.csv", "id,text\n1,A dog came.\n2,A cat left.\n");
    sandbox.write("in/b.jsonl", "{\"id\":2,\"text\":\"A bird sang.\"}");
    sandbox.write("in/labelled.txt", "__label__x A dog came.\n__label__x A cat left.\n");
    sandbox.says(
        "run --input in --method fast --out out",
        0,
        "1 records have the id of another: \"2\" is at a.csv:3 and b.jsonl:1",
    );
    assert_eq!(sandbox.sql("out", "SELECT count(DISTINCT record_id) FROM records"), ["5"]);
}

#[test]
fn kept_fields_have_the_types_that_hold_all_their_values() {
    let sandbox = Sandbox::new();
    sandbox
        .write("in/a.csv", "text,label,zip,day,score\nA dog came.,1,007,2024-02-29,1\n,0,12,,2\n");
    let record =
        json!({ "text": "A cat left.", "score": 0.5, "meta": { "tags": ["a", 1], "ok": true } });
    sandbox.write("in/b.jsonl", record.to_string());
    let columns: [(&str, ArrayRef); 5] = [
        ("text", Arc::new(StringArray::from(vec!["A bird sang."]))),
        ("label", Arc::new(Int16Array::from(vec![7]))),
        ("seen", Arc::new(TimestampMillisecondArray::from(vec![1500]).with_timezone("UTC"))),
        (
            "price",
            Arc::new(Decimal128Array::from(vec![1250]).with_precision_and_scale(9, 2).unwrap()),
        ),
        (
            "ids",
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(3), None])])),
        ),
    ];
    let (batch, file) = (
        RecordBatch::try_from_iter(columns).unwrap(),
        std::fs::File::create(sandbox.path("in/c.parquet")),
    );
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(file.unwrap(), batch.schema(), None).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();

    let run = "run --input in --method fast --out out";
    sandbox.run(run);
    let stages = &sandbox
        .json(&format!("{run} --keep-fields label,zip,day,score,meta,seen,price,ids"))["stages"];
    assert_eq!(stages["substitute"]["reused"], stages["substitute"]["tasks"]);
    let query = "SELECT label, zip, day, score, meta, seen, price, ids FROM records ORDER BY record_source, record_line";
    let mut found = rows(&sandbox, query);
    found
        .iter_mut()
        .for_each(|row| row.as_object_mut().unwrap().retain(|_, value| !value.is_null()));
    let expected = json!([
        { "label": 1, "zip": "007", "day": "2024-02-29", "score": 1.0 },
        { "label": 0, "zip": "12", "score": 2.0 },
        { "score": 0.5, "meta": { "tags": ["a", "1"], "ok": true } },
        { "label": 7, "seen": "1970-01-01T00:00:01.500Z", "price": 12.5, "ids": [3, null] },
    ]);
    assert_eq!(json!(found), expected);
    assert_eq!(sandbox.sql("out", "SELECT DISTINCT arrow_typeof(day) FROM records"), ["Date32"]);
    sandbox.says(&format!("{run} --keep-fields lable"), 2, "no record has a field \"lable\"");
}
