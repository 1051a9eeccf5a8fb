//! Tests `lexsub eval`: the formats of datasets and answers, its agreement with `run`, its model
//! cache, and comparisons between systems.

use std::fs;

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_close};

/// Each pair is a target and its best substitute.
const PAIRS: &str =
    "car automobile/film movie/doctor physician/shop store/child kid/road route/gift present";

/// A sandbox with an item for each of [`PAIRS`] in `items.preprocessed` and `items.gold`, and a
/// method `own.toml` whose ranker is yet to be trained.
pub fn with_items() -> Sandbox {
    let (sandbox, mut contexts, mut gold) = (Sandbox::new(), String::new(), String::new());
    for (id, (word, substitute)) in
        PAIRS.split('/').filter_map(|pair| pair.split_once(' ')).enumerate()
    {
        contexts += &format!("{word}.n\t{id}\t3\twe saw the {word} .\n");
        gold += &format!("{word}.n {id} :: {substitute} 3;thing 1;\n");
    }
    sandbox.write("items.preprocessed", contexts);
    sandbox.write("items.gold", gold);
    let method = "name = 'own'\nfeatures = ['wordnet']\nranker = 'own.json'\ncandidates = { sources = ['wordnet'], pool = 9 }";
    sandbox.write("own.toml", method);
    sandbox
}

#[test]
fn answers_in_each_format_get_the_figures_worked_out_by_hand() {
    let sandbox = Sandbox::new();
    sandbox.write("a.gold", "big.a 1 :: large 3;huge 1;\nbig.a 2 :: great 2;huge 2;\n");
    sandbox.write("a.best", "big.a 1 :: large;small\nbig.a 2 :: \n");
    sandbox.write("a.oot", "big.a 1 ::: huge;huge\nbig.a 2 ::: great;huge\n");
    sandbox.write(
        "a.ranked",
        "RESULT\tbig.a 1\tlarge 0.1\thuge 0.5\nRESULT\tbig.a 2\tgreat 1\thuge 1\n",
    );
    let expected = json!({ "best": 18.75, "best_mode": 100, "oot": 62.5, "oot_mode": 0, "p_at_1": 50, "gap": 80 });
    assert_close(&sandbox.json("eval a.gold --answers a"), &expected, 1e-9);
    sandbox.write("twice.best", "big.a 1 :: large\nbig.a 1 :: huge\n");
    sandbox.says("eval a.gold --answers twice.best", 1, "twice.best:2: item 1 is answered twice");
    sandbox.write("other.best", "big.a 9 :: large\n");
    sandbox.says("eval a.gold --answers other.best", 1, "answers no item of a.gold");
    sandbox.says("eval a.gold --method fast", 2, "item 1 has no sentence");
}

#[test]
fn swords_and_twsi_are_read_and_scored() {
    let sandbox = Sandbox::new();
    let words =
        [("vehicles", "TTT"), ("vehicle", "FF"), ("auto", "TFF"), ("tree", "FFU"), ("car", "TTT")];
    let label = |letter| ["TRUE", "FALSE", "UNSURE"]["TFU".find(letter).unwrap()];
    let by_word = |value: &dyn Fn(&str, &str) -> Value| -> serde_json::Map<_, _> {
        words.iter().map(|(word, labels)| (word.to_string(), value(word, labels))).collect()
    };
    let swords = json!({
        "contexts": { "c": { "context": "Zoë left.\n\tShe sold her cars." } },
        "targets": { "t": { "context_id": "c", "target": "cars", "offset": 24, "pos": "NOUN" } },
        "substitutes": by_word(&|word, _| json!({ "target_id": "t", "substitute": word })),
        "substitute_labels": by_word(&|_, labels| labels.chars().map(label).collect()),
    });
    sandbox.write("swords.json", swords.to_string());
    let guesses = json!([["cars", 4], ["Zebra", 3], ["vehicles", 2], ["tree", 1]]);
    sandbox.write("result.json", json!({ "substitutes": { "t": guesses } }).to_string());
    let expected =
        json!({ "lenient_fa": 200.0 / 3.0, "lenient_fc": 50, "strict_fa": 50, "strict_fc": 40 });
    assert_close(&sandbox.json("eval swords.json --answers result.json"), &expected, 1e-9);
    assert!(sandbox.json("eval swords.json --method fast")["lenient_fc"].as_f64().unwrap() > 50.0);

    let header = "context_id\ttarget\ttarget_pos\ttarget_position\tgolden_related\tcontext";
    sandbox.write(
        "twsi.csv",
        format!(
            "{header}\n7\tcar\tn\t8,12\tautomobile:3, so, to speak:1\t\"\\\"\" Zoë cars . \"\n"
        ),
    );
    assert_eq!(sandbox.json("eval twsi.csv --method fast")["oot"], 75.0);
}

#[test]
fn own_labels_are_tidied_and_their_offsets_checked() {
    let sandbox = Sandbox::new();
    let figures = |fields: &str| {
        sandbox.write(
            "a.jsonl",
            format!(r#"{{"text": "He was a bright boy.", "char_start": 9, {fields}}}"#),
        );
        sandbox.attempt("eval a.jsonl --answers a.best --json")
    };
    sandbox.write("a.best", "bright.a 1 :: clever\n");
    let expected = "{\"best\":75.0,\"best_mode\":100.0,\"p_at_1\":100.0}\n";
    assert_eq!(
        figures(r#""char_end": 15, "substitutes": ["smart", "clever"], "votes": [1, 3]"#).stdout,
        expected
    );
    assert_eq!(
        figures(r#""char_end": 15.0, "substitutes": ["smart", " Clever", "clever", "clever "]"#)
            .stdout,
        expected
    );
    let cut = figures(r#""char_end": 14, "substitutes": ["clever"]"#).stderr;
    assert!(cut.contains("a.jsonl:1: characters 9 to 14 are not a whole word"), "{cut}");
    sandbox.write("a.best", "film.n 1 :: movie\n");
    assert!(
        figures(r#""char_end": 15, "substitutes": ["x"]"#)
            .stderr
            .contains("item 1 is bright.a, not film.n")
    );
}

#[test]
fn eval_ranks_as_run_does_and_a_second_time_asks_no_model() {
    let sandbox = Sandbox::new();
    sandbox.write("text.txt", "Bright students learn fast. The old ferry left the small port.\n");
    ["tiny-bart", "tiny-bleurt"].into_iter().for_each(|name| sandbox.add_model(name));
    let parals = "--method parals-star --model tiny-bart --set bartscore.model=tiny-t5 --set bleurt.model=tiny-bleurt";
    for method in ["--method fast", &sandbox.tiny_fused("tiny-t5"), parals] {
        sandbox.run(&format!("run --input text.txt --out out {method}"));
        let query = "SELECT target_id AS id, text, char_start, char_end, ['none'] AS substitutes, 0.01::DECIMAL(3, 2) AS unrelated FROM targets JOIN sentences USING (sentence_id)";
        sandbox.write(
            "items.parquet",
            sandbox
                .command(&format!("sql out `{query}` --format parquet"))
                .output()
                .unwrap()
                .stdout,
        );
        let eval = format!(
            "eval items.parquet --task generate --resources out {method} --cache cache --save-answers a.oot"
        );
        // A process that computes anything with a model adds a file to the cache.
        let cache_files = || fs::read_dir(sandbox.path("cache")).map_or(0, Iterator::count);
        let before = cache_files();
        sandbox.run(&eval);
        assert_eq!(cache_files() > before, method != "--method fast", "{method}");
        let saved = fs::read_to_string(sandbox.path("a.oot")).unwrap();
        let mut evaluated: Vec<_> = saved
            .lines()
            .map(|line| line.split_once(' ').unwrap().1.replace(" ::: ", ","))
            .collect();
        let mut run = sandbox.sql(
            "out",
            "SELECT target_id, string_agg(lemma, ';' ORDER BY rank) FROM substitutes GROUP BY 1",
        );
        evaluated.sort();
        run.sort();
        assert!(run.len() >= 6 && evaluated == run, "{method}: {evaluated:?} {run:?}");

        let before = cache_files();
        fs::remove_file(sandbox.path("a.oot")).unwrap();
        sandbox.run(&eval);
        assert_eq!(
            (cache_files(), fs::read_to_string(sandbox.path("a.oot")).unwrap()),
            (before, saved)
        );
    }
}

#[test]
fn saved_answers_score_the_same_and_can_be_compared_against() {
    let sandbox = with_items();
    let figures = sandbox.json("eval items.preprocessed --method fast --save-answers saved");
    assert_eq!(sandbox.json("eval items.gold --answers saved"), figures);
    sandbox.run("eval items.preprocessed --method fast --against saved --against ngram --ablate --report r.json");
    let tests = &sandbox.read_json("r.json")["comparisons"];
    assert_eq!(
        (&tests["saved"]["oot"]["difference"], &tests["saved"]["gap"]["p"]),
        (&json!(0.0), &json!(1.0))
    );
    assert_eq!(tests["without ngrams"]["best"]["difference"], 0.0);
    assert!(
        tests["without wordnet"]["gap"]["other"].is_number()
            && tests["ngram"]["best"]["p"].is_number()
    );
}

/// Szarvas et al. find 75 candidates, among which they list "brilliant" twice.
#[test]
fn bright_has_the_candidates_of_the_2013_paper() {
    let found =
        Sandbox::new().json("suggest `He was [bright] and proud.` --method ngram --top 999");
    let lemmas: Vec<_> = found[0]["substitutes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["lemma"].as_str().unwrap())
        .collect();
    assert_eq!(lemmas.len(), 75);
    assert!(
        ["intelligent", "glimmery", "polished", "happy"].iter().all(|word| lemmas.contains(word))
            && !lemmas.contains(&"clever")
    );
}
