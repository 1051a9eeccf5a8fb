//! Tests how a job chooses its targets, and which of its two methods ranks each one.

use serde_json::json;

use crate::common::{SAMPLE, Sandbox};

#[test]
fn a_second_method_takes_its_selection_and_the_columns_are_the_union() {
    let sandbox = Sandbox::new();
    sandbox.write("text.txt", SAMPLE);
    let job = "input = ['text.txt']\nmethod = 'fast'\nfeatures = 'all'\n[refine]\nmethod = 'ngram'\nmax_targets = 4\ntargets.pos = ['v']\n";
    sandbox.write("job.toml", job);
    sandbox.run("run job.toml --out both");
    sandbox.run("run --input text.txt --method fast --out plain");
    let ids = "SELECT target_id FROM targets ORDER BY 1";
    assert_eq!(sandbox.sql("both", ids), sandbox.sql("plain", ids));
    assert_eq!(
        sandbox.sql("both", "SELECT target_id FROM targets WHERE method = 'ngram' ORDER BY 1"),
        sandbox.sql("plain", "SELECT target_id FROM targets WHERE pos = 'v' ORDER BY 1 LIMIT 4")
    );
    let filled = "SELECT DISTINCT method, ng_sum_1 IS NULL, wn_letters IS NULL FROM features JOIN targets USING (target_id) ORDER BY 1";
    assert_eq!(sandbox.sql("both", filled), ["fast,true,false", "ngram,false,true"]);

    let others = "SELECT target_id, rank, s.lemma FROM substitutes s JOIN targets USING (target_id) WHERE method = 'ngram' ORDER BY 1, 2";
    let before = sandbox.sql("both", others);
    sandbox.says("rerank both --ranker fast", 2, "holds the targets of fast and ngram; name one");
    sandbox.run("rerank both --ranker fast --method fast");
    assert!(!before.is_empty() && sandbox.sql("both", others) == before);
}

#[test]
fn targets_are_chosen_by_lemma_and_by_frequency() {
    let sandbox = Sandbox::new();
    sandbox.write("text.txt", "The dog saw a dog. A dog has bitten Mary. The cat slept.\n");
    sandbox.write("lemmas.txt", "Cat\n\nbite\n");
    let chosen = |settings: &str| {
        sandbox.write("job.toml", format!("input = ['text.txt']\nmethod = 'fast'\n{settings}"));
        sandbox.run("run job.toml");
        sandbox.sql("lexsub-out", "SELECT DISTINCT form FROM targets ORDER BY 1").join(" ")
    };
    assert_eq!(
        chosen("targets = { lemmas = ['see'], lemma_file = 'lemmas.txt' }"),
        "bitten cat saw"
    );
    assert_eq!(chosen("targets.min_per_million = 100000"), "dog");
    assert_eq!(
        chosen("include = ['names']\ntargets = { pos = ['n'], max_per_million = 100000 }"),
        "Mary cat"
    );
}

#[test]
fn users_give_their_own_spans_and_candidates() {
    let sandbox = Sandbox::new();
    let spans = [
        json!({ "text": "It is late. Zoë gave up at once.", "char_start": 16, "char_end": 23 }),
        json!({ "text": "A bright boy", "char_start": 2, "char_end": 8, "candidates": ["xyzzy", "Able"] }),
        json!({ "text": "Too short", "char_start": 4, "char_end": 40 }),
    ];
    sandbox.write("spans.jsonl", spans.map(|span| span.to_string()).join("\n"));
    sandbox.says(
        "run --spans spans.jsonl --method fast --out out",
        0,
        "spans.jsonl:3: characters 4 to 40",
    );
    let targets = "SELECT line, text, char_start, lemma FROM targets JOIN sentences USING (sentence_id) ORDER BY 1";
    assert_eq!(
        sandbox.sql("out", targets),
        ["1,Zoë gave up at once.,4,give up", "2,A bright boy,2,bright"]
    );
    let given = "SELECT form, article FROM substitutes WHERE sources[1] = 'given' ORDER BY 1";
    assert_eq!(sandbox.sql("out", given), ["able,An", "xyzzy,"]);
    assert_eq!(sandbox.sql("out", "SELECT form FROM substitutes WHERE lemma = 'quit'"), ["quit"]);
}
