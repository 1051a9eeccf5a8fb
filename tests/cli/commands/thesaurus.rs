//! Tests `lexsub thesaurus`: building, querying, and exchanging JoBimText's files.

use crate::common::Sandbox;

/// CoNLL-U with a sentence for each `verb noun` pair, in which `label` links the noun to the verb.
fn treebank(pairs: &str, label: &str) -> String {
    let sentence = |(verb, noun)| {
        format!("1 {verb} {verb} VERB VB _ 0 root _ _\n2 {noun} {noun} NOUN NN _ 1 {label} _ _\n\n")
    };
    pairs
        .split(", ")
        .filter_map(|pair| pair.split_once(' '))
        .map(sentence)
        .collect::<String>()
        .replace(' ', "\t")
}

const PAIRS: &str =
    "drink tea, brew tea, spill tea, drink coffee, brew coffee, spill ink, drive car, park car";

#[test]
fn neighbours_share_contexts_and_survive_jobimtext() {
    let sandbox = Sandbox::new();
    sandbox.write("a.conllu", treebank(PAIRS, "obj"));
    sandbox.run("thesaurus build a.conllu --out built --min-word-count 1");
    assert_eq!(sandbox.run("thesaurus similar built Tea --pos n"), "coffee\t2\nink\t1\n");
    sandbox.says("thesaurus similar built tea --pos v", 1, "no entry for the lemma \"tea\"");

    sandbox.run("thesaurus export built --out files");
    let read = |name: &str| std::fs::read_to_string(sandbox.path(name)).unwrap();
    assert!(read("files/neighbours.tsv").contains("tea#NN\tcoffee#NN\t2\ntea#NN\tink#NN\t1\n"));
    assert!(read("files/contexts.tsv").contains("ink#NN\tspill#VB#-obj\t"));
    sandbox.run("thesaurus import files/neighbours.tsv files/contexts.tsv --out imported");
    sandbox.run("thesaurus export imported --out again");
    assert_eq!(
        [read("again/neighbours.tsv"), read("again/contexts.tsv")],
        [read("files/neighbours.tsv"), read("files/contexts.tsv")]
    );
}

#[test]
fn import_ranks_by_score_and_reports_what_it_leaves_out() {
    let sandbox = Sandbox::new();
    sandbox.write("dt/part-0", "car#NN\tcar#NN\t900\ncar#NN\tbus#NN\t40\ncar#NN\tFord#NP\t70\nCar#NN\tBus#NN\t3\ncar#NN\ttruck#NN\t55.5\n");
    sandbox.write("dt/_SUCCESS", "");
    sandbox.says("thesaurus import dt --out out", 0, "warning: left out 1 lines");
    assert_eq!(sandbox.run("thesaurus similar out car --pos n"), "truck\t55.5\nbus\t40\n");
    sandbox.write("dt/part-1", "car\tbus\t1\n");
    sandbox.says("thesaurus import dt --out out", 1, "part-1:1: \"car\" has no part of speech");
}

#[test]
fn contexts_with_stanford_names_count_as_those_with_universal_ones() {
    let sandbox = Sandbox::new();
    sandbox.write("text.txt", "She drove the car to the station.");
    sandbox.write("neighbours", "car#NN\ttruck#NN\t5\nstation#NN\tdepot#NN\t5\n");
    let query = "SELECT form FROM features WHERE dt_dependency_share > 0 ORDER BY form";
    // The pairs of names are from the conversion table of Universal Dependencies for English.
    for (out, object, oblique) in [("universal", "obj", "obl:to"), ("stanford", "dobj", "prep_to")]
    {
        sandbox.write(
            "contexts",
            format!("truck#NN\tdrive#VB#-{object}\t9\ndepot#NN\tdrive#VB#-{oblique}\t9\n"),
        );
        sandbox.run(&format!("thesaurus import neighbours contexts --out {out}"));
        sandbox.run(&format!(
            "run --input text.txt --resources {out} --method fast --features all --out out"
        ));
        assert_eq!(sandbox.sql("out", query), ["depot", "truck"], "{out}");
    }
}

#[test]
fn the_label_scheme_is_recorded_and_a_mixture_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("stanza.conllu", treebank(PAIRS, "obj"));
    sandbox.write("spacy.conllu", treebank(PAIRS, "dobj"));
    assert_eq!(
        sandbox.json("thesaurus build spacy.conllu --out out")["label_schemes"],
        serde_json::json!({ "stanford": "spacy.conllu" })
    );
    sandbox.says(
        "thesaurus build spacy.conllu stanza.conllu --out out",
        0,
        "mixes dependency labels",
    );
}

#[test]
fn commands_fill_one_folder_with_the_same_bytes_whatever_the_limits() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", crate::common::SAMPLE.repeat(5));
    sandbox.run("ngrams build a.txt --out parts --threads 1 --memory-limit 320MiB --temp-dir .");
    sandbox
        .run("thesaurus build a.txt --out parts --threads 1 --memory-limit 320MiB --discard-work");
    sandbox.run("run --input a.txt --out parts --resources parts --method fast --max-targets 3");
    sandbox.run("run --input a.txt --out whole --threads 3 --method fast --max-targets 3");
    for index in ["ngrams", "thesaurus"] {
        assert!(
            sandbox.index_bytes("parts", index) == sandbox.index_bytes("whole", index),
            "{index}"
        );
    }
    assert_eq!(sandbox.manifest("parts")["tables"], sandbox.manifest("whole")["tables"]);
}
