//! Tests `lexsub sql` on the n-grams, the thesaurus and several runs at once, and runs every query
//! of `docs/sql.md`.

use std::collections::BTreeMap;

use crate::common::Sandbox;

const LINES: [&str; 4] =
    ["the big dog barked", "the large dog barked", "the big cat slept", "he had a large idea"];

/// A sandbox whose folder `out` holds a run over [`LINES`], each repeated five times.
fn with_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("corpus.txt", (LINES.join("\n") + "\n").repeat(5));
    sandbox.run("run --input corpus.txt --layout sentences --method fast --out out");
    sandbox
}

#[test]
fn filters_on_the_ngrams_give_what_counting_by_hand_does() {
    let (sandbox, mut counts) = (with_run(), BTreeMap::<Vec<_>, u64>::new());
    for line in LINES {
        let words: Vec<_> = ["<S>"].into_iter().chain(line.split(' ')).chain(["</S>"]).collect();
        (1..=5)
            .flat_map(|n| words.windows(n))
            .for_each(|ngram| *counts.entry(ngram.into()).or_default() += 5);
    }
    type Predicate = fn(&[&str]) -> bool;
    let filters: [(&str, Predicate); 10] = [
        ("true", |_| true),
        ("ngram = 'the big'", |words| words == ["the", "big"]),
        ("ngram IN ('the', 'the big dog', 'no such', 'dog', 'The')", |words| {
            matches!(words, ["the"] | ["the", "big", "dog"] | ["dog"])
        }),
        ("ngram LIKE 'the b%'", |words| matches!(words, ["the", "big", ..])),
        ("ngram LIKE 'b%' AND n < 2", |words| matches!(words, ["big"] | ["barked"])),
        ("w1 = 'the' AND w3 = 'dog'", |words| matches!(words, ["the", _, "dog", ..])),
        ("w1 IN ('the', 'a') AND w2 = 'large' AND n <= 3", |words| {
            matches!(words, ["the" | "a", "large"] | ["the" | "a", "large", _])
        }),
        ("(w1 = 'the' AND n <= 2) OR ngram LIKE 'the big %' OR ngram = 'the big'", |words| {
            matches!(words, ["the"] | ["the", _] | ["the", "big", ..])
        }),
        ("w2 = 'dog' OR w1 = 'cat'", |words| matches!(words, [_, "dog", ..] | ["cat", ..])),
        ("NOT ngram = 'the' AND 2 > n", |words| words.len() == 1 && words != ["the"]),
    ];
    for (filter, predicate) in filters {
        let mut expected: Vec<_> = counts
            .iter()
            .filter(|(words, _)| predicate(words))
            .map(|(words, count)| format!("{},{count}", words.join(" ")))
            .collect();
        let mut found =
            sandbox.sql("out", &format!("SELECT ngram, count FROM ngrams WHERE {filter}"));
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "{filter}");
    }
    assert!(sandbox.run("sql out --format csv").contains(&format!("ngrams,{}\n", counts.len())));
    let plan = sandbox
        .run("sql out `EXPLAIN FORMAT INDENT SELECT count FROM ngrams WHERE ngram = 'the big'`");
    assert!(plan.contains(r#"words: ["the", "big"]"#), "{plan}");
}

#[test]
fn functions_look_into_the_resources() {
    let sandbox = with_run();
    let counts = "SELECT ngram_count('The big'), ngram_count('big the'), ngram_count(NULL), ngram_count('a b c d e f')";
    assert_eq!(sandbox.sql("out", counts), ["10,0,,"]);
    assert_eq!(
        sandbox.sql("out", "SELECT neighbour, rank FROM neighbours_of('Big', 'a')"),
        ["large,1"]
    );
    assert_eq!(sandbox.sql("out", "SELECT count(*) FROM neighbours_of('unseen', 'a')"), ["0"]);
    assert_eq!(
        sandbox.sql(
            "out",
            "SELECT DISTINCT neighbours_of(lemma, pos) FROM targets WHERE lemma = 'large'"
        ),
        ["[big]"]
    );
    sandbox.says("sql out `SELECT neighbours_of('big', 'x')`", 1, "is not n, v, a or r");
}

#[test]
fn the_view_rewrites_the_sentence_and_its_article() {
    let sandbox = Sandbox::new();
    let span = r#"{"text": "Zoë had a large idea.", "char_start": 10, "char_end": 15, "candidates": ["enormous", "big"]}"#;
    sandbox.write("spans.jsonl", span);
    sandbox.run("run --spans spans.jsonl --method fast --out out");
    assert_eq!(
        sandbox.sql("out", "SELECT rewritten FROM in_context ORDER BY 1"),
        ["Zoë had a big idea.", "Zoë had an enormous idea."]
    );
}

#[test]
fn a_file_of_statements_compares_two_runs() {
    let sandbox = with_run();
    sandbox
        .run("run --input corpus.txt --layout sentences --method fast --max-targets 7 --out few");
    let statements = "\u{feff}-- a note; with a semicolon\r\nCREATE VIEW shared AS SELECT target_id FROM targets JOIN old.targets USING (target_id);\r\nSELECT count(*) AS n FROM shared;\r\nSELECT count(DISTINCT target_id) AS m FROM old.in_context";
    sandbox.write("q.sql", statements);
    assert_eq!(sandbox.run("sql out --attach old=few --file q.sql --format csv"), "n\n7\nm\n7\n");
    let mut piped = sandbox.command("sql out --attach old=few --format spreadsheet");
    let piped = piped.stdin(std::fs::File::open(sandbox.path("q.sql")).unwrap()).output().unwrap();
    assert_eq!(String::from_utf8(piped.stdout).unwrap(), "\u{feff}n\n7\nm\n7\n");
    sandbox.says("sql out --attach public=few", 2, "is taken");
    sandbox.says(
        "sql out `COPY (SELECT 1) TO 'few/../out/targets/x.parquet'`",
        2,
        "must not write into",
    );
    sandbox.run("sql out `COPY (SELECT 1 AS a) TO 'one.csv'`");
    assert_eq!(std::fs::read_to_string(sandbox.path("one.csv")).unwrap(), "a\n1\n");
    let both = sandbox.json("sql out `SELECT t.form, s.form FROM targets t JOIN substitutes s USING (target_id) LIMIT 1`");
    assert_ne!(both["form"].as_str().unwrap(), both["form_2"].as_str().unwrap());
    sandbox.says("sql out `DROP TABLE targets`", 2, "cannot be changed");
    sandbox.says("sql out `DELETE FROM targets`", 2, "cannot be changed");
}

#[test]
fn every_query_of_the_cookbook_gives_rows() {
    let sandbox = Sandbox::with_sample_files();
    sandbox.write("corpus/dogs.txt", (LINES.join(".\n") + ".\n").repeat(5));
    sandbox.write("corpus/broken.jsonl", "{\"text\": \"A bright boy.\"}\n{\"text\n");
    sandbox.run("run --input corpus --method fast --out results");
    sandbox.run("run --input corpus --method ngram --out old");
    sandbox.run("run --input corpus --method fast --resources results --out more");
    let blocks = include_str!("../../../docs/sql.md").split("```sql\n").skip(1);
    let queries: Vec<_> = blocks.filter_map(|block| block.split("```").next()).collect();
    assert!(queries.len() >= 10);
    for query in queries {
        sandbox.write("query.sql", query);
        for folder in ["results", "more"] {
            let rows =
                sandbox.run(&format!("sql {folder} --attach old=old --file query.sql --json"));
            assert!(rows.starts_with('{'), "{folder}: {query}");
        }
    }
}

#[test]
fn a_join_that_outgrows_the_memory_limit_spills() {
    let sandbox = Sandbox::with_sample_files();
    sandbox.run("run --input corpus --method fast --out results");
    // Each side is 400 MB.
    let side = "(SELECT value, repeat(CAST(value % 10 AS TEXT), 1000) AS wide FROM range(400000))";
    let query =
        format!("SELECT count(*) FROM {side} a JOIN {side} b USING (value) WHERE a.wide = b.wide");
    let answer = sandbox
        .run(&format!("sql results `{query}` --memory-limit 320MiB --threads 1 --format csv"));
    assert_eq!(answer.lines().last(), Some("400000"));
}

#[test]
fn in_context_has_the_rows_of_a_join_of_its_three_tables() {
    let sandbox = Sandbox::with_sample_files();
    // With a second file of sentences before those that a filter wants, the search must move on.
    sandbox.write("corpus/0.txt", "The old ship sank quickly.\n");
    sandbox.write("corpus/z.txt", "We had an idea, and a big plan.\n");
    sandbox.run("run --input corpus --method fast --out out");
    let join = "(SELECT target_id, source, t.form AS word, t.lemma, pos, rank, s.form AS substitute, \
        probability, text FROM targets t JOIN sentences USING (sentence_id) \
        JOIN substitutes s USING (target_id))";
    for (columns, filter) in [
        ("target_id, source, word, lemma, pos, rank, substitute, probability, text", "true"),
        ("count(*)", "true"),
        ("substitute", "rank = 2 AND pos = 'a'"),
        ("text, substitute", "lemma = 'plan' AND probability > 0"),
        ("word, rank", "source LIKE '%0.txt'"),
        ("word, source", "length(word) > length(substitute) OR text LIKE 'We %'"),
    ] {
        let rows = |from: &str| {
            let query = format!("SELECT {columns} FROM {from} WHERE {filter}");
            let mut rows = sandbox.sql("out", &query);
            rows.sort();
            rows
        };
        assert!(!rows(join).is_empty(), "{filter}");
        assert_eq!(rows("in_context"), rows(join), "{filter}");
    }
}

#[test]
fn several_sorts_share_the_memory_limit() {
    let sandbox = with_run();
    // Each sort has 150 MB, so the first to finish could keep most of the memory.
    let side = "(SELECT value, repeat(CAST(value % 10 AS TEXT), 1000) AS wide FROM range(150000))";
    let query = format!(
        "SELECT count(*) FROM {side} a JOIN {side} b USING (value) JOIN {side} c USING (value) \
        WHERE a.wide = b.wide AND a.wide = c.wide"
    );
    let answer =
        sandbox.run(&format!("sql out `{query}` --memory-limit 320MiB --threads 2 --format csv"));
    assert_eq!(answer.lines().last(), Some("150000"));
}
