//! Tests `lexsub senses`, on a word whose two senses are given different candidates.

use serde_json::json;

use crate::common::Sandbox;

const RUN: &str = "run --spans spans.jsonl --method fast --out out";

fn with_two_senses() -> Sandbox {
    let sandbox = Sandbox::new();
    let span = |at: usize| {
        let (place, candidates) =
            if at < 6 { ("lends <b>", ["lender", "firm"]) } else { ("floods", ["shore", "edge"]) };
        json!({ "text": format!("The bank {place} {at}."), "char_start": 4, "char_end": 8, "candidates": candidates }).to_string() + "\n"
    };
    sandbox.write("spans.jsonl", String::from_iter((0..10).map(span)));
    sandbox.run(RUN);
    sandbox
}

#[test]
fn a_word_s_occurrences_are_grouped_by_their_substitutes() {
    let sandbox = with_two_senses();
    let senses = sandbox.json("senses out Banks");
    for (at, count, substitute, example) in
        [(0, 6, "lender", "The [bank] lends"), (1, 4, "shore", "The [bank] floods")]
    {
        assert!(senses[at]["occurrences"] == count && senses[at]["sense"] == at + 1, "{senses}");
        assert!(senses[at]["substitutes"].as_array().unwrap().contains(&json!(substitute)));
        assert!(senses[at]["examples"][0].as_str().unwrap().starts_with(example));
    }
    sandbox.says("senses out river", 1, "has no substitutes for \"river\"");
    sandbox.says("senses bank", 2, "a word goes after the folder");
}

#[test]
fn the_tables_last_until_the_next_run_and_show_in_the_report() {
    let sandbox = with_two_senses();
    sandbox.run("senses out");
    let query = "SELECT sense, min(line), max(line), max(share) FROM target_senses JOIN targets USING (target_id) JOIN sentences USING (sentence_id) JOIN senses USING (lemma, pos, sense) GROUP BY sense ORDER BY sense";
    assert_eq!(sandbox.sql("out", query), ["1,1,6,0.6", "2,7,10,0.4"]);
    sandbox.run("report out");
    let page = std::fs::read_to_string(sandbox.path("out/report.html")).unwrap();
    assert!(page.contains("bank (n)") && page.contains("The [bank] lends &lt;b&gt;"));
    sandbox.run(RUN);
    sandbox.says("sql out `SELECT * FROM senses`", 2, "not found");
    sandbox.run("verify out");
}
