//! Tests the main job: the tables that `run` publishes, its settings and usage errors, and the
//! basic output of `suggest` and `sql`.

use crate::common::{SAMPLE, Sandbox};

#[test]
fn the_sample_fills_every_table_and_the_suggested_query_works() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.attempt(&format!("run {}", sandbox.tiny_fused("tiny-bart")));
    assert!(
        outcome.code == Some(0) && outcome.stderr.contains("--max-targets"),
        "{}",
        outcome.stderr
    );
    let suggested =
        outcome.stdout.lines().last().unwrap().replace('"', "`").replacen("lexsub ", "", 1);
    assert_eq!(sandbox.run(&format!("{suggested} --format csv")).lines().count(), 21);

    let listing = sandbox.run("sql lexsub-out --format csv");
    let names: Vec<_> =
        listing.lines().skip(1).map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "contexts explanations features in_context neighbours ngrams records rejects sentences substitutes targets tokens"
    );
    assert!(listing.contains(&format!("sentences,{}\n", SAMPLE.matches('.').count())));
    let sql = |query: &str| sandbox.sql("lexsub-out", query);
    let unmatched = "SELECT count(*) FROM substitutes FULL JOIN features USING (target_id, lemma) WHERE rank IS NULL OR para_log_prob IS NULL";
    assert_eq!(sql(unmatched), ["0"]);
    let disordered = "SELECT count(*) FROM substitutes a JOIN substitutes b USING (target_id) WHERE a.rank < b.rank AND a.score < b.score";
    assert_eq!(sql(disordered), ["0"]);
    let forms = "SELECT s.form FROM targets t JOIN substitutes s USING (target_id) WHERE t.form = 'Doctors' AND s.lemma = 'physician'";
    assert_eq!(sql(forms), ["Physicians"]);
}

#[test]
fn offsets_hold_in_bytes_and_in_characters() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "Zoë’s 😀 cafe\u{301} sells cheap bread.  It closes early.\n");
    sandbox.run("run --input a.txt --method fast --out `my [out] 100%`");
    let rows = sandbox.sql("my [out] 100%", "SELECT text, form, byte_start, byte_end, char_start, char_end FROM targets JOIN sentences USING (sentence_id)");
    assert!(rows.len() >= 4);
    for row in &rows {
        let cells: Vec<_> = row.split(',').collect();
        let [start, end, char_start, char_end] =
            [2, 3, 4, 5].map(|at| cells[at].parse::<usize>().unwrap());
        assert_eq!(&cells[0][start..end], cells[1]);
        assert_eq!(cells[0].chars().take(char_end).skip(char_start).collect::<String>(), cells[1]);
    }
}

#[test]
fn max_targets_keeps_the_smallest_ids_with_their_results() {
    let sandbox = Sandbox::new();
    sandbox.run("run --method fast --out all");
    sandbox.run("run --method fast --out some --max-targets 7 --resources all --features all --substitutes 2");
    let ids = "SELECT target_id FROM targets ORDER BY 1";
    assert_eq!(sandbox.sql("some", ids), sandbox.sql("all", ids)[..7]);
    let best = "SELECT target_id, form, score FROM substitutes WHERE rank <= 2 ORDER BY 1, rank";
    assert_eq!(sandbox.sql("some", best), sandbox.sql("all", best)[..14]);
    assert!(sandbox.sql("some", "SELECT lemma FROM features").len() > 70);

    sandbox.run("run --method fast --out none --max-targets 0");
    assert_eq!(sandbox.sql("none", "SELECT count(score) FROM substitutes"), ["0"]);
}

#[test]
fn flags_override_a_job_file_whose_paths_are_its_own() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs/text.txt", SAMPLE);
    sandbox.write("jobs/job.toml", "input = ['text.txt']\nout = 'result'\nmethod = 'fast'\nmax_targets = 3\n[ngrams]\norder = 2\n");
    assert_eq!(sandbox.json("run jobs/job.toml --max-targets 5")["targets"], 5);
    assert_eq!(
        sandbox.manifest("jobs/result")["parts"]["ngrams"]["details"]["settings"]["order"],
        2
    );
}

#[test]
fn bad_settings_are_usage_errors() {
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", "method = 'fast'\nmax_target = 3\n");
    sandbox.write("data.pdf", "");
    sandbox.says("run job.toml", 2, "job.toml:2: unknown field `max_target`");
    sandbox.write("job.toml", "input = []\n");
    sandbox.says("run job.toml", 2, "job.toml:1: `input` names no file");
    sandbox.says("run data.csv", 2, "a corpus goes after --input");
    sandbox.says("run --method best", 2, "unknown method \"best\"; choose fused, one-pass, fast");
    sandbox.says("run --method fast --input missing.txt", 2, "missing.txt: ");
    sandbox.says("run --method fast --input data.pdf", 2, "cannot read .pdf files");
    sandbox.says("run --method fast --memory-limit 100MiB", 2, "needs at least 320MiB");
    sandbox.says("suggest `A [big dog` --method fast", 2, "do not pair up");
    sandbox.says("suggest `[The] dog` --method fast", 2, "[The] is not a noun");
    assert!(!sandbox.path("lexsub-out").exists());
    sandbox.write(
        "own.toml",
        "name = 'x'\ncandidates.sources = ['wordnet']\nfeatures = ['ngrams']\nranker = 'fast'\n",
    );
    sandbox.says(
        "run --method own.toml",
        1,
        "needs the feature wn_target_senses, which the method lacks",
    );
    sandbox.says("run --method fast --set candidates.poll=3", 2, "unknown field `poll`");
}

#[test]
fn a_marked_phrase_is_a_noun_only_if_its_head_is() {
    let sandbox = Sandbox::new();
    for (text, pos) in [
        ("We will leave [as soon as possible].", "r"),
        ("Please reply [as soon as you can].", "r"),
        ("They ran [much too quickly].", "r"),
        ("She sold the [old wooden boat].", "n"),
        ("He ate a [hot dog].", "n"),
    ] {
        assert_eq!(
            sandbox.json(&format!("suggest `{text}` --method fast"))[0]["pos"],
            pos,
            "{text}"
        );
    }
}

#[test]
fn suggestions_fit_their_slot() {
    let found = Sandbox::new().json("suggest `She [bought] two [cars].` --method fast --top 3");
    let forms = |at: usize| {
        found[at]["substitutes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["form"].as_str().unwrap())
            .collect::<Vec<_>>()
    };
    assert!(forms(0).contains(&"purchased") && forms(1).contains(&"automobiles"), "{found}");
}

#[test]
fn text_stays_text_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "=SUM(A1,\"x\") is a simple formula\n");
    sandbox.run("run --input a.txt --method fast --out out");
    let query = |format: &str| {
        sandbox.run(&format!("sql out `SELECT text, -line AS n FROM sentences` --format {format}"))
    };
    assert_eq!(query("csv"), "text,n\n\"=SUM(A1,\"\"x\"\") is a simple formula\",-1\n");
    assert_eq!(
        query("spreadsheet"),
        "\u{feff}text,n\n\"'=SUM(A1,\"\"x\"\") is a simple formula\",-1\n"
    );
    assert_eq!(query("json"), "{\"text\":\"=SUM(A1,\\\"x\\\") is a simple formula\",\"n\":-1}\n");
    let parquet =
        sandbox.command("sql out `SELECT * FROM tokens` --format parquet").output().unwrap().stdout;
    assert!(parquet.starts_with(b"PAR1") && parquet.ends_with(b"PAR1"));
    sandbox.says("sql out `SELECT nothing FROM tokens`", 2, "No field named nothing");
}
