//! Tests `lexsub ngrams`: building, querying, exporting, importing and merging an index.

use std::io::Read;

use crate::common::{SAMPLE, Sandbox};

fn unzipped(sandbox: &Sandbox, name: &str) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(sandbox.path(name)).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    text
}

#[test]
fn counts_follow_the_tokens_and_the_case_rule() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "The cat sat. I saw the cat.\n");
    sandbox.run("ngrams build a.txt --out lower");
    assert_eq!(
        sandbox.run("ngrams get lower `THE cat` `<S> i` `cat . </S>` dog"),
        "THE cat\t2\n<S> i\t1\ncat . </S>\t1\ndog\t0\n"
    );
    sandbox.run("ngrams build a.txt --out raw --keep-case --pretokenized --order 2");
    assert_eq!(sandbox.run("ngrams get raw The `sat. I`"), "The\t1\nsat. I\t1\n");
    sandbox.says("ngrams get raw `a b c`", 2, "has 3 tokens, and the index holds 1 to 2");
    sandbox.says("ngrams build a.txt --out raw --min-count 3,2", 2, "do not fall with the order");
}

#[test]
fn export_has_the_web1t_layout_and_import_reverses_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "b a b\nb a c\n");
    sandbox
        .run("ngrams build a.txt --out built --pretokenized --min-word-count 2 --min-count 1,1,2");
    sandbox.run("ngrams export built --out web1t");
    assert_eq!(
        unzipped(&sandbox, "web1t/1gms/vocab.gz"),
        "</S>\t2\n<S>\t2\n<UNK>\t1\na\t2\nb\t3\n"
    );
    assert!(unzipped(&sandbox, "web1t/1gms/vocab_cs.gz").starts_with("b\t3\n</S>\t2\n"));
    assert_eq!(
        unzipped(&sandbox, "web1t/2gms/2gm-0000.gz"),
        "<S> b\t2\n<UNK> </S>\t1\na <UNK>\t1\na b\t1\nb </S>\t1\nb a\t2\n"
    );
    assert_eq!(unzipped(&sandbox, "web1t/3gms/3gm-0000.gz"), "<S> b a\t2\n");
    assert_eq!(
        std::fs::read_to_string(sandbox.path("web1t/2gms/2gm.idx")).unwrap(),
        "2gm-0000.gz\t<S> b\n"
    );
    sandbox.says("ngrams export built --out web1t", 2, "is not empty");

    sandbox.run("ngrams import web1t --out imported");
    sandbox.run("ngrams export imported --out again");
    for file in ["1gms/vocab.gz", "2gms/2gm-0000.gz", "3gms/3gm-0000.gz"] {
        assert_eq!(
            unzipped(&sandbox, &format!("again/{file}")),
            unzipped(&sandbox, &format!("web1t/{file}"))
        );
    }
}

#[test]
fn import_sums_repeats_in_any_order_and_refuses_a_bad_line() {
    let sandbox = Sandbox::new();
    sandbox.write("counts.tsv", "of the\t5000000000\r\nzebra\t7\nOf The\t5000000001\n");
    sandbox.run("ngrams import counts.tsv --out index");
    assert_eq!(
        sandbox.run("ngrams get index `of the` zebra of"),
        "of the\t10000000001\nzebra\t7\nof\t0\n"
    );
    sandbox.write("counts.tsv", "a\t1\nb\t-2\n");
    sandbox.says(
        "ngrams import counts.tsv --out index",
        1,
        "counts.tsv:2: the count \"-2\" is not a whole number",
    );
    assert_eq!(sandbox.run("ngrams get index zebra"), "zebra\t7\n");
}

#[test]
fn a_merge_equals_building_from_both_or_is_refused() {
    let sandbox = Sandbox::new();
    let (first, second) = SAMPLE.split_once("\n\n").unwrap();
    sandbox.write("a.txt", first);
    sandbox.write("b.txt", second);
    sandbox.run("ngrams build a.txt --out a");
    sandbox.run("ngrams build b.txt --out b");
    for cutoffs in ["", "--min-count 1,2 --min-word-count 2"] {
        sandbox.run(&format!("ngrams build a.txt b.txt --out both {cutoffs}"));
        sandbox.run(&format!("ngrams merge a b --out merged {cutoffs}"));
        assert!(
            sandbox.index_bytes("merged", "ngrams") == sandbox.index_bytes("both", "ngrams"),
            "{cutoffs}"
        );
    }
    sandbox.says("ngrams merge a both --out x", 2, "both was built with a cut-off");
    sandbox.says("ngrams merge a both --out x --force", 0, "warning: both may lack n-grams");
    sandbox.run("ngrams build b.txt --out b --keep-case");
    sandbox.says(
        "ngrams merge a b --out x --force",
        2,
        "cannot merge b (order 5, lowercase false)",
    );
}
