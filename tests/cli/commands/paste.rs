//! Tests that a substitute can be pasted into its sentence: one test for each kind of fault.

use serde_json::Value;

use crate::common::Sandbox;

/// The targets that `fast` finds in `text`, each with all of its substitutes.
fn suggest(sandbox: &Sandbox, text: &str, flags: &str) -> Vec<Value> {
    let answer = sandbox.json(&format!("suggest `{text}` --method fast --top 100 {flags}"));
    answer.as_array().unwrap().clone()
}

fn column<'a>(target: &'a Value, name: &str) -> Vec<&'a str> {
    let substitutes = target["substitutes"].as_array().unwrap().iter();
    substitutes.map(|substitute| substitute[name].as_str().unwrap_or("")).collect()
}

fn offers(target: &Value, word: &str) -> bool {
    ["lemma", "form"].iter().any(|name| column(target, name).contains(&word))
}

/// Each case is a sentence with one target, and a word that only `rules` keep out.
#[track_caller]
fn assert_dropped_by(rules: &str, cases: &[(&str, &str)]) {
    let sandbox = Sandbox::new();
    let text = cases.iter().map(|case| case.0).collect::<Vec<_>>().join(" ");
    let with = suggest(&sandbox, &text, "");
    let without = suggest(&sandbox, &text, &format!("--set candidates.allow=[{rules}]"));
    assert_eq!(with.len(), cases.len());
    let outcomes = cases.iter().zip(&with).zip(&without);
    let wrong = outcomes
        .filter(|(((_, word), with), without)| offers(with, word) || !offers(without, word));
    assert_eq!(wrong.map(|((case, _), _)| case).collect::<Vec<_>>(), [] as [&(_, _); 0]);
}

#[test]
fn no_slur_is_offered_for_a_neutral_word() {
    let cases = [
        ("The hotel has rooms for [disabled] guests.", "handicapped"),
        ("She reported on [racial] tension.", "negro"),
        ("The film is about a [prostitute].", "whore"),
        ("He fell on his [buttocks].", "arse"),
    ];
    assert_dropped_by("'offensive'", &cases);
}

#[test]
fn no_opposite_or_sibling_is_offered() {
    let cases = [
        ("The river lies to the [east].", "west"),
        ("My [uncle] repairs clocks.", "aunt"),
        ("The lease runs for a [year].", "month"),
        ("He was caught with [heroin].", "cocaine"),
        ("She wore a [green] coat.", "blue"),
        ("The lane is a [mile] long.", "kilometer"),
        ("They [seldom] go out.", "often"),
        ("We met in the [summer].", "winter"),
        ("He [rarely] writes.", "usually"),
        ("We waited three [hours].", "minute"),
        ("She came [early].", "later"),
    ];
    assert_dropped_by("'contrast','antonym'", &cases);
}

#[test]
fn a_substitute_takes_the_complements_of_its_target() {
    let cases = [
        ("The kit [consists] of four tools.", "comprise"),
        ("He [referred] to the map.", "mention"),
        ("The baker [increased] the price.", "rise"),
        ("She [said] that the road was shut.", "tell"),
        ("They [reached] the village at noon.", "arrive"),
        ("That is a good [suggestion].", "advice"),
        ("She [told] me that it was shut.", "say"),
        ("He is [capable] of more.", "up to"),
    ];
    assert_dropped_by("'frame'", &cases);
}

#[test]
fn a_penalty_lowers_a_score_and_survives_reranking() {
    let sandbox = Sandbox::new();
    sandbox
        .write("text.txt", "The train arrived at the station. We discussed the plan for an hour.");
    sandbox.run("run --input text.txt --method fast --features all --substitutes 40 --out out");
    let query = "SELECT s.target_id || s.lemma || rank FROM substitutes s JOIN features USING (target_id, form) WHERE penalty > 0 ORDER BY 1";
    let penalised = sandbox.sql("out", query);
    assert!(!penalised.is_empty());
    sandbox.run("rerank out --ranker fast");
    assert_eq!(sandbox.sql("out", query), penalised);

    let score = |flags| {
        suggest(&sandbox, "We had [heavy] rain.", flags)[0]["substitutes"][0]["score"].as_f64()
    };
    assert!(score("") < score("--set candidates.allow=['expression']"));
}

#[test]
fn a_fixed_expression_is_not_broken() {
    let cases = [
        ("The roads were, for the most [part], empty.", "portion"),
        ("A rival [took] over the bank.", "get"),
        ("The drug has no side [effects].", "result"),
        ("On the other [hand], it is cheap.", "paw"),
        ("She teaches at a [high] school.", "tall"),
        ("We meet once in a [while].", "time"),
        ("We [ran] out of milk.", "go"),
        ("She [turned] the offer down.", "flip"),
    ];
    assert_dropped_by("'expression','frame','contrast'", &cases);
}

#[test]
fn only_forms_in_use_are_offered() {
    let cases = [
        ("She has many [publications].", "publishings"),
        ("He read the [latest] report.", "pastest"),
        ("It is the [oldest] house here.", "most ago"),
    ];
    assert_dropped_by("'uninflectable','frame','contrast'", &cases);
}

#[test]
fn a_form_has_the_number_capitals_and_article_that_its_place_needs() {
    let sandbox = Sandbox::new();
    for (text, lemma, article, form) in [
        ("We sat two [exams].", "quiz", "", "quizzes"),
        ("He [minded] the baby.", "babysit", "", "babysat"),
        ("The [finalists] shook hands.", "runner-up", "", "runners-up"),
        ("The [police] are here.", "officer", "", "officers"),
        ("Those [sheep] are thin.", "ewe", "", "ewes"),
        ("Both [aircraft] were lost.", "plane", "", "planes"),
        ("She had a [scan].", "MRI", "an", "MRI"),
        ("Turn the [TV] off.", "television", "", "television"),
        ("That was a [HUGE] help.", "big", "", "BIG"),
        ("It was a ([small]) win.", "honest", "an", "honest"),
        ("It is an “[odd]” rule.", "unique", "a", "unique"),
    ] {
        let target = &suggest(&sandbox, text, &format!("--candidates {lemma}"))[0];
        assert_eq!([column(target, "article"), column(target, "form")], [[article], [form]]);
    }
}

#[test]
fn spelling_follows_the_text_unless_it_is_set() {
    let sandbox = Sandbox::new();
    for (text, flags, spelling) in [
        ("My neighbour has left. The soup had a fine [taste].", "", "flavour"),
        ("My neighbor has left. The soup had a fine [taste].", "", "flavor"),
        ("The soup had a fine [taste].", "--set candidates.spelling=british", "flavour"),
    ] {
        let target = &suggest(&sandbox, text, flags)[0];
        let forms = column(target, "form").into_iter().filter(|form| form.starts_with("flavo"));
        assert_eq!(forms.collect::<Vec<_>>(), [spelling], "{text}");
    }
}

#[test]
fn users_block_words_by_a_setting_or_a_file() {
    let (sandbox, text) = (Sandbox::new(), "They sell used [cars].");
    let offered = |flags: &str| {
        let target = &suggest(&sandbox, text, flags)[0];
        ["vehicle", "automobile"].map(|word| offers(target, word))
    };
    assert_eq!(offered(""), [true, true]);
    assert_eq!(offered("--set candidates.block=['Vehicle']"), [false, true]);
    sandbox.write("words.txt", "\u{feff}automobiles \r\n\r\nvehicle");
    assert_eq!(offered("--set candidates.block_file=words.txt"), [false, false]);
    sandbox.says("suggest `A [car]` --method fast --set candidates.block_file=no.txt", 1, "no.txt");
}

#[test]
fn the_words_of_english_prose_are_the_targets() {
    let sandbox = Sandbox::new();
    for (text, expected) in [
        ("Dear @doctor, the #party was short &amp; cheap.", "Dear short cheap"),
        ("Copy it to /var/log/mail if you don´t remember.", "Copy remember"),
        ("Le chat dort sur la table du salon. The cat sleeps.", "cat sleeps"),
        ("Angry Farmers Block Major Roads", "Angry Farmers Block Major Roads"),
        ("ANGRY FARMERS BLOCK ROADS IN FRANCE", "ANGRY FARMERS BLOCK ROADS"),
        ("A dif\u{ad}ﬁcult ques\u{200b}tion.", "dif\u{ad}ﬁcult ques\u{200b}tion"),
    ] {
        let targets = suggest(&sandbox, text, "");
        let forms: Vec<_> = targets.iter().map(|target| target["form"].as_str().unwrap()).collect();
        assert_eq!(forms.join(" "), expected);
    }
}
