//! Holds the features and the candidates that come from a thesaurus and from WordNet to values that
//! were worked out by hand.

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_close};

const NEIGHBOURS: &str = "big#JJ large#JJ 9/big#JJ huge#JJ 5/big#JJ small#JJ 2/\
    large#JJ huge#JJ 7/large#JJ big#JJ 6/huge#JJ large#JJ 3/\
    car#NN truck#NN 9/car#NN bus#NN 8/car#NN automobile#NN 7/\
    truck#NN car#NN 1/automobile#NN car#NN 1";
const CONTEXTS: &str = "big#JJ dog#NN#-amod 4/big#JJ house#NN#-amod 3/\
    large#JJ house#NN#-amod 8/large#JJ dog#NN#-amod 2/large#JJ sum#NN#-amod 1/\
    huge#JJ bark#VB#-advmod 6";

/// Runs a method with the thesaurus above on one marked word, into the folder `out`.
fn run(method: &str, word: &str, text: &str, candidates: Option<&[&str]>) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, lines) in [("neighbours.tsv", NEIGHBOURS), ("contexts.tsv", CONTEXTS)] {
        sandbox.write(name, lines.replace(' ', "\t").replace('/', "\n"));
    }
    sandbox.run("thesaurus import neighbours.tsv contexts.tsv --out resources");
    let start = text.find(word).unwrap();
    let span = json!({
        "text": text, "char_start": start, "char_end": start + word.len(), "candidates": candidates,
    });
    sandbox.write("spans.jsonl", span.to_string());
    sandbox.write("own.toml", format!("name = 'own'\n{method}"));
    sandbox.run("run --spans spans.jsonl --method own.toml --resources resources --out out --exact-features");
    sandbox
}

/// Asserts each column of `expected`, whose values are in the alphabetical order of the candidates.
fn assert_features(group: &str, word: &str, candidates: &[&str], expected: Value) {
    let columns = expected.as_object().unwrap();
    let any = columns.keys().next().unwrap();
    let method = format!(
        "features = ['{group}']\nranker.order_by = ['{any}']\ncandidates.sources = ['wordnet']"
    );
    let sandbox = run(&method, word, "The big dog barked.", Some(candidates));
    let rows = sandbox.run("sql out `SELECT * FROM features ORDER BY lemma` --format json");
    let rows: Vec<Value> = rows.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    for (name, values) in columns {
        println!("{name}");
        assert_close(&rows.iter().map(|row| row[name].clone()).collect(), values, 1e-6);
    }
}

#[test]
fn thesaurus_features() {
    // A context's weight is the log of one plus its score.
    let [two, three, four, five, nine] = [2.0, 3.0, 4.0, 5.0, 9.0].map(f64::ln);
    let lengths = five.hypot(four) * nine.hypot(three).hypot(two);
    let expected = json!({
        "dt_neighbour": [0.5, 1, null],
        "dt_reverse_neighbour": [0, 0.5, null],
        "dt_cosine": [0, (five * three + four * nine) / lengths, null],
        // "big" has one dependency here, on "dog". The other words include "barked".
        "dt_dependency_share": [0, 1, null],
        "dt_dependency_fit": [0, 1, null],
        "dt_sentence_fit": [0.75, 0.25, null],
        "dt_like_fit": [0, 1.0 / 3f64.sqrt(), null],
        "dt_shared_neighbours_1": [1, 0, null],
        "dt_shared_neighbours_5": [1.0 / 3.0, 1.0 / 3.0, null],
        "dt_shared_contexts_1": [0, 0, null],
        "dt_shared_contexts_5": [0, 2.0 / 3.0, null],
    });
    assert_features("thesaurus", "big", &["huge", "large", "vast"], expected);
}

#[test]
fn thesaurus_features_of_the_paper() {
    let expected = json!({
        "dt_is_similar": [1, 1, null],
        "dt_sentence_fit": [0.75, 0.25, null],
        // "dog" is the second context of "large", and the sentence has four other tokens.
        "dt_shared_here_1": [0, 0, null],
        "dt_shared_here_5": [0, 0.25, null],
    });
    assert_features("delex-thesaurus", "big", &["huge", "large", "vast"], expected);
}

/// In WordNet 3.0 the noun "dog" has seven senses, and only the first was ever tagged, 42 times.
/// That sense is below "canine", above "puppy" and beside "jackal". The fifth is "frankfurter".
#[test]
fn wordnet_features() {
    // Sense n weighs its count plus 2 / n.
    let total = 42.0 + (1..=7).map(|n| 2.0 / f64::from(n)).sum::<f64>();
    let (first, fifth) = (44.0 / total, 0.4 / total);
    let expected = json!({
        "wn_target_senses": [7, 7, 7, 7],
        "wn_senses": [2, 1, 1, 2],
        "wn_letters": [6, 11, 6, 5],
        "wn_hypernym": [first, 0, 0, 0],
        "wn_synonym": [0, fifth, 0, 0],
        "wn_sibling": [0, 0, first, 0],
        "wn_hyponym": [0, 0, 0, first],
        "wn_target_sense": [1, 5, 1, 1],
        "wn_sense": [2, 1, 1, 1],
    });
    assert_features("wordnet", "dog", &["canine", "frankfurter", "jackal", "puppy"], expected);
}

#[test]
fn a_word_in_two_lists_outranks_the_head_of_one() {
    let method = "features = ['wordnet']\nranker.order_by = ['wn_words']\n\
        candidates = { sources = ['thesaurus', 'synsets'], drop = ['target'], pool = 3 }";
    let sandbox = run(method, "car", "She sold the car.", None);
    // "automobile" is third and second in the lists, whose heads are "truck" and "auto".
    let lemmas = sandbox.sql("out", "SELECT lemma FROM substitutes ORDER BY rank");
    assert_eq!(lemmas, ["automobile", "truck", "auto"]);
}

#[test]
fn only_the_best_of_the_first_ranking_reach_the_second() {
    let method = "features = ['thesaurus']\nranker.order_by = ['dt_neighbour']\n\
        candidates.sources = ['thesaurus']\n\
        shortlist = { size = 2, features = ['wordnet'], ranker.order_by = ['wn_letters'] }";
    let sandbox = run(method, "car", "She sold the car.", None);
    // "bus" is the shortest, and "truck" the nearer neighbour of the other two.
    let lemmas = sandbox.sql("out", "SELECT lemma FROM substitutes ORDER BY rank");
    assert_eq!(lemmas, ["truck", "automobile"]);
}
