//! Tests `lexsub synonyms`. `scripts/checks/check_synonyms.py` has Lucene read its files.

use serde_json::Value;

use crate::common::Sandbox;

const TEXT: &str = "\
Doctors often use magnetic resonance imaging (MRI) for a torn meniscus.
Costochondritis, also known as chest wall syndrome, is harmless.
They frequently find costochondritis or chest wall syndrome.
He had high blood pressure, and she had hypertension.
The World Health Organization (WHO) agrees.
";

#[test]
fn words_and_terms_are_found_with_the_figures_of_the_tables() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", TEXT.repeat(6));
    sandbox.run("run --input a.txt --method fast --out out");
    let file = sandbox.run("synonyms out --min-probability 0.5");
    for line in [
        "magnetic resonance imaging, MRI",
        "costochondritis, chest wall syndrome",
        "high blood pressure, hypertension",
        "often, frequently",
    ] {
        assert!(file.lines().any(|own| own == line), "{line} is not in:\n{file}");
    }
    assert!(!file.contains("WHO"), "{file}");

    sandbox.run("synonyms out --min-probability 0.5 --out pairs.parquet");
    let pair = "SELECT * FROM p WHERE term = 'often' AND synonym = 'frequently'";
    let found = sandbox.json(&format!(
        "sql out `CREATE EXTERNAL TABLE p STORED AS PARQUET LOCATION 'pairs.parquet'; {pair}`"
    ));
    for (column, word, substitute) in
        [("forward", "often", "frequently"), ("backward", "frequently", "often")]
    {
        let query = format!(
            "SELECT avg(probability) FROM in_context WHERE word = '{word}' AND substitute = '{substitute}'"
        );
        let mean: Value = sandbox.sql("out", &query)[0].parse().unwrap();
        crate::common::assert_close(&found[column], &mean, 0.003);
    }
    assert!(found["occurrences"] == 6 && found["mutual"] == true, "{found}");
    sandbox.says("synonyms out --min-support 100", 0, "no pair has enough support");
}
