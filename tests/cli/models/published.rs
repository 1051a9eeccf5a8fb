//! Tests models as their authors publish them: each architecture in its method, and the messages
//! for files that need converting or a prompt.

use std::fs;

use serde_json::json;

use crate::common::Sandbox;

/// The first ten substitutes that `eval` gives one item, with `flags`.
fn substitutes(sandbox: &Sandbox, flags: &str) -> String {
    let text = "The old ferry left the port.";
    let item = json!({ "text": text, "char_start": 4, "char_end": 7, "substitutes": ["aged"] });
    sandbox.write("item.jsonl", item.to_string());
    sandbox.run(&format!("eval item.jsonl --task generate --save-answers a.oot {flags}"));
    let line = fs::read_to_string(sandbox.path("a.oot")).unwrap();
    line.split_once(":::").unwrap().1.trim().to_owned()
}

#[test]
fn eval_runs_parals_with_each_paraphraser_and_the_baseline_with_xlnet() {
    let sandbox = Sandbox::new();
    let mut answers = Vec::new();
    for model in ["tiny-marian", "tiny-fsmt", "tiny-pegasus"] {
        sandbox.add_model(model);
        // A seeded paraphraser may never end a word.
        let models = format!(
            "--model {model} --set bartscore.model={model} --set paraphraser.finish_words=false"
        );
        answers.push(substitutes(&sandbox, &format!("--method parals-star {models}")));
    }
    sandbox.add_model("tiny-xlnet");
    answers.push(substitutes(&sandbox, "--method xlnet --set masked.model=tiny-xlnet"));
    for (at, answer) in answers.iter().enumerate() {
        assert!(answer.contains(';') && !answers[..at].contains(answer), "{answers:?}");
    }
}

#[test]
fn xlnet_is_refused_a_mask() {
    let sandbox = Sandbox::new();
    sandbox.add_model("tiny-xlnet");
    let flags = "--method xlnet --set masked.model=tiny-xlnet --set masked.views=['blank']";
    sandbox.says(&format!("suggest `A [big] dog` {flags}"), 2, "XLNet, which reads no mask");
}

#[test]
fn a_model_in_another_format_names_the_command_that_converts_it() {
    for (ours, theirs) in
        [("model.safetensors", "pytorch_model.bin"), ("tokenizer.json", "spiece.model")]
    {
        let sandbox = Sandbox::new();
        let suggest = &format!("suggest `A [big] dog` {}", sandbox.tiny_fused("tiny-t5"));
        let folder = sandbox.path("tiny-t5");
        fs::rename(folder.join(ours), folder.join(theirs)).unwrap();
        sandbox.says(suggest, 1, &format!("has no {ours}"));
        sandbox.says(suggest, 1, "`scripts/convert_checkpoint.py tiny-t5 --out FOLDER`");
        fs::rename(folder, sandbox.path("my t5")).unwrap();
        sandbox.says(&suggest.replace("tiny-t5", "`my t5`"), 1, ".py 'my t5' --out");
    }
}

#[test]
fn only_a_t5_that_is_not_flan_and_has_no_prompt_of_its_own_gets_a_warning() {
    let sandbox = Sandbox::new();
    let warns = |flags: &str| {
        let outcome = sandbox.attempt(&format!("suggest `A [big] dog` {flags}"));
        assert!(outcome.stdout.contains("big"), "{}", outcome.stderr);
        outcome.stderr.contains("gets FLAN-T5's prompt")
    };
    let flags = sandbox.tiny_fused("tiny-t5");
    assert!(warns(&flags));
    assert!(!warns(&format!("{flags} --set `paraphraser.prompt='paraphrase: '`")));
    assert!(!warns(&sandbox.tiny_fused("tiny-bart")));
    fs::rename(sandbox.path("tiny-t5"), sandbox.path("tiny-flan-t5")).unwrap();
    assert!(!warns(&flags.replace("tiny-t5", "tiny-flan-t5")));
    for other in ["flan/t5-paws", "flanagan-t5"] {
        sandbox.copy(&sandbox.path("tiny-flan-t5"), other);
        assert!(warns(&flags.replace("tiny-t5", other)), "{other}");
    }
}
