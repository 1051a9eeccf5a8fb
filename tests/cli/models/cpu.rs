//! Holds the CPU backend to what transformers computed with the tiny models, which
//! `scripts/reference/make_tiny_models.py` stored. The CUDA tests reuse the helpers.

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_close, tiny_model};

const PARAPHRASERS: [&str; 6] =
    ["tiny-t5", "tiny-t5-tied", "tiny-bart", "tiny-marian", "tiny-fsmt", "tiny-pegasus"];

/// A tiny model's fixture: the slots that it was asked about, and transformers' answers.
pub fn expected(model: &str) -> Value {
    serde_json::from_slice(&std::fs::read(tiny_model(model).join("expected.json")).unwrap())
        .unwrap()
}

/// The proposals and scores for `slots`, with the settings of the model's fixture.
pub fn decode(sandbox: &Sandbox, model: &str, slots: &Value, flags: &str) -> Value {
    let mut settings = expected(model)["settings"].take();
    settings["model"] = json!(tiny_model(model));
    sandbox.write("request.json", json!({ "settings": settings, "slots": slots }).to_string());
    let answers = sandbox.json(&format!("probe decode request.json {flags}"))["slots"].take();
    assert_eq!(answers.as_array().unwrap().len(), slots.as_array().unwrap().len());
    answers
}

#[test]
fn the_cpu_backend_agrees_with_transformers() {
    for model in PARAPHRASERS {
        let expected = expected(model);
        assert_close(
            &decode(&Sandbox::new(), model, &expected["slots"], "--device cpu"),
            &expected["answers"],
            1e-4,
        );
    }
}

/// Compares every kind of score in the fixtures with transformers', on the first `count` slots.
pub fn check_scores(sandbox: &Sandbox, count: usize, flags: &str, tolerance: f64) {
    let first = |all: &Value| json!(all.as_array().unwrap()[..count]);
    let encoders = ["tiny-bert", "tiny-roberta", "tiny-bleurt", "tiny-xlnet"];
    for model in PARAPHRASERS.into_iter().chain(encoders) {
        let expected = expected(model);
        for (kind, case) in expected["scores"].as_object().unwrap() {
            let mut settings = case[0].clone();
            settings["model"] = json!(tiny_model(model));
            sandbox.write(
                "request.json",
                json!({ "settings": { kind: settings }, "slots": first(&expected["slots"]) })
                    .to_string(),
            );
            assert_close(
                &sandbox.json(&format!("probe score request.json {flags}"))[kind],
                &first(&case[1]),
                tolerance,
            );
        }
    }
}

#[test]
fn bartscore_bleurt_masked_words_and_similarity_agree_with_transformers() {
    check_scores(&Sandbox::new(), 6, "--device cpu", 1e-4);
}

#[test]
fn a_stand_in_for_bleurt_gives_a_tenth_of_its_logit() {
    let (sandbox, expected) = (Sandbox::new(), expected("tiny-bleurt"));
    let settings = json!({ "bleurt": { "stand_in": tiny_model("tiny-bleurt") } });
    let request = json!({ "settings": settings, "slots": [expected["slots"][0]] });
    sandbox.write("request.json", request.to_string());
    let logits = expected["scores"]["bleurt"][1][0].as_array().unwrap().iter();
    let tenths = Vec::from_iter(logits.map(|logit| logit.as_f64().unwrap() / 10.0));
    assert_close(&sandbox.json("probe score request.json")["bleurt"][0], &json!(tenths), 1e-5);
}

#[test]
fn int8_stays_near_f32() {
    let expected = expected("tiny-bart");
    let rounded = decode(&Sandbox::new(), "tiny-bart", &expected["slots"], "--precision int8");
    assert_ne!(
        rounded,
        decode(&Sandbox::new(), "tiny-bart", &expected["slots"], "--precision f32")
    );
    for (ours, exact) in
        rounded.as_array().unwrap().iter().zip(expected["answers"].as_array().unwrap())
    {
        assert_close(&ours["scores"], &exact["scores"], 0.15);
    }
}

#[test]
fn a_result_depends_on_neither_its_batch_nor_the_threads() {
    let (sandbox, slots) = (Sandbox::new(), expected("tiny-t5")["slots"].take());
    for precision in ["f32", "int8"] {
        let run = |slots: &Value, threads| {
            decode(
                &sandbox,
                "tiny-t5",
                slots,
                &format!("--threads {threads} --precision {precision}"),
            )
        };
        let together = run(&slots, 3);
        for (at, slot) in slots.as_array().unwrap().iter().enumerate() {
            assert_eq!(run(&json!([slot]), 1)[0], together[at]);
        }
    }
}

#[test]
fn the_device_is_named_with_its_reason() {
    let sandbox = Sandbox::new();
    let suggest = &format!("suggest `A [big] dog` {}", sandbox.tiny_fused("tiny-t5"));
    sandbox.says(suggest, 0, "Device: cpu");
    sandbox.says(suggest, 0, ", since ");
    sandbox.says(&format!("{suggest} --device cuda"), 1, "cuda:0: no usable GPU: ");
}

#[test]
fn a_broken_model_is_an_error_that_names_the_file() {
    let sandbox = Sandbox::new();
    let config = std::fs::read_to_string(tiny_model("tiny-bart/config.json")).unwrap();
    let suggest = &format!("suggest `A [big] dog` {}", sandbox.tiny_fused("tiny-bart"));
    sandbox.write("tiny-bart/config.json", config.replace("\"d_model\": 20", "\"d_model\": 40"));
    sandbox.says(suggest, 1, "has shape [307, 20], but config.json implies [307, 40]");
    sandbox.write("tiny-bart/config.json", config.replace("\"bart\"", "\"gpt2\""));
    sandbox.says(suggest, 1, "config.json: unknown variant `gpt2`, expected one of `t5`, `bart`, ");
    sandbox.write("tiny-bart/config.json", &config);
    sandbox.write("tiny-bart/model.safetensors", "short");
    sandbox.says(suggest, 1, "tiny-bart/model.safetensors: ");
}
