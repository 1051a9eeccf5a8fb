//! The decoder against what transformers computed: see `scripts/make_tiny_models.py`.

use serde_json::{Value, json};

use crate::common::{Sandbox, assert_close, fixture};

pub fn expected(model: &str) -> Value {
    serde_json::from_slice(&std::fs::read(fixture(model).join("expected.json")).unwrap()).unwrap()
}

/// The proposals and scores for `slots`, with the settings of the model's fixture.
pub fn decode(sandbox: &Sandbox, model: &str, slots: &Value, flags: &str) -> Value {
    let mut settings = expected(model)["settings"].take();
    settings["model"] = json!(fixture(model));
    sandbox.write("request.json", json!({ "settings": settings, "slots": slots }).to_string());
    sandbox.json(&format!("probe decode request.json {flags}"))["slots"].take()
}

#[test]
fn the_cpu_backend_agrees_with_transformers() {
    for model in ["tiny-t5", "tiny-t5-tied", "tiny-bart"] {
        let expected = expected(model);
        assert_close(
            &decode(&Sandbox::new(), model, &expected["slots"], "--device cpu"),
            &expected["answers"],
            1e-4,
        );
    }
}

#[test]
fn a_result_depends_on_neither_its_batch_nor_the_threads() {
    let (sandbox, slots) = (Sandbox::new(), expected("tiny-t5")["slots"].take());
    let together = decode(&sandbox, "tiny-t5", &slots, "--threads 3");
    for (at, slot) in slots.as_array().unwrap().iter().enumerate() {
        assert_eq!(decode(&sandbox, "tiny-t5", &json!([slot]), "--threads 1")[0], together[at]);
    }
}

#[test]
fn the_device_is_named_with_its_reason() {
    let sandbox = Sandbox::new();
    sandbox.add_model("tiny-t5");
    let suggest = "suggest `A [big] dog` --model tiny-t5";
    sandbox.says(suggest, 0, "Device: cpu");
    sandbox.says(suggest, 0, ", since ");
    sandbox.says(&format!("{suggest} --device cuda"), 1, "--device cuda: no usable GPU: ");
}

#[test]
fn a_broken_model_is_an_error_that_names_the_file() {
    let sandbox = Sandbox::new();
    sandbox.add_model("tiny-bart");
    let config = std::fs::read_to_string(fixture("tiny-bart/config.json")).unwrap();
    let suggest = "suggest `A [big] dog` --model tiny-bart";
    sandbox.write("tiny-bart/config.json", config.replace("\"d_model\": 20", "\"d_model\": 40"));
    sandbox.says(suggest, 1, "has shape [307, 20], but config.json implies [307, 40]");
    sandbox.write("tiny-bart/config.json", config.replace("\"bart\"", "\"gpt2\""));
    sandbox.says(suggest, 1, "config.json: unknown variant `gpt2`, expected `t5` or `bart`");
    sandbox.write("tiny-bart/config.json", &config);
    sandbox.write("tiny-bart/model.safetensors", "short");
    sandbox.says(suggest, 1, "tiny-bart/model.safetensors: ");
}
