//! Holds what the CUDA backend asks of the driver, against the benchmarks' driver that only counts.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::{Sandbox, tiny_model};

static DRIVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("counting-driver");
    std::fs::create_dir_all(&folder).unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/support/counting_driver.cpp");
    let mut build = Command::new("c++");
    build.args(["-std=c++17", "-shared", "-fPIC", "-o"]).arg(folder.join("libcuda.so")).arg(source);
    assert!(build.status().unwrap().success(), "the counting driver did not build");
    _ = std::os::unix::fs::symlink("libcuda.so", folder.join("libcublasLt.so.13"));
    folder
});

#[derive(Clone, Copy, Debug, Deserialize)]
struct DriverCounts {
    launches: usize,
    allocations: usize,
    waits: usize,
    downloaded: usize,
}

fn counting_sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.environment = vec![
        ("LD_LIBRARY_PATH", DRIVER.display().to_string()),
        ("LEXSUB_COUNTS", "counts.json".into()),
    ];
    sandbox
}

fn count(sandbox: &Sandbox, command: &str) -> DriverCounts {
    sandbox.run(&format!("{command} --device cuda --precision bf16 --threads 1"));
    serde_json::from_value(sandbox.read_json("counts.json")).unwrap()
}

/// The counts of a probe of so many slots, each with its own text and three candidates.
fn count_slots(kind: &str, settings: &Value, slots: usize) -> DriverCounts {
    let slot = |number: usize| {
        // The tiny tokenizers do not know every digit.
        let before = format!("{number:b} men eat ").replace('0', "a").replace('1', "e");
        let candidates = ["enormously large", "quite small", "red"];
        json!({ "before": before, "target": "big", "after": " apples.", "candidates": candidates })
    };
    let (sandbox, slots) = (counting_sandbox(), Vec::from_iter((0..slots).map(slot)));
    sandbox.write("request.json", json!({ "settings": settings, "slots": slots }).to_string());
    count(&sandbox, &format!("probe {kind} request.json"))
}

#[test]
fn of_the_sentence_encoder_only_the_originals_and_the_cosines_come_back() {
    let settings = json!({ "similarity": { "model": tiny_model("tiny-bert") } });
    let [few, many] = [1, 101].map(|slots| count_slots("score", &settings, slots));
    assert_eq!((many.launches, many.waits), (few.launches, few.waits));
    // Three embeddings of tiny-bert's 20 values for a slot, and three cosines for a candidate.
    assert_eq!(many.downloaded - few.downloaded, 100 * (3 * 20 + 3 * 3) * size_of::<f32>());
}

#[test]
fn decoding_waits_once_to_propose_and_once_to_score_however_many_rows_it_projects() {
    let settings = json!({ "model": tiny_model("tiny-bart"), "finish_words": false });
    let [none, few, many] = [0, 1, 250].map(|slots| count_slots("decode", &settings, slots));
    assert!(many.launches > few.launches, "the logits were meant to take several chunks");
    // The third is for closing the worker's stream.
    assert_eq!([few.waits, many.waits], [none.waits + 3; 2]);
}

#[test]
fn no_method_allocates_after_its_first_batch() {
    let sandbox = counting_sandbox();
    sandbox.add_model("tiny-bart");
    let parals = "--method parals-star --model tiny-bart --set bartscore.model=tiny-bart";
    for method in [&sandbox.tiny_fused("tiny-t5"), sandbox.tiny_one_pass(), parals] {
        // A long sentence fills a batch with few targets.
        let line = |number| format!("{number} men eat [big] apples{}\n", ", 1".repeat(60));
        let [short, long] = [1, 250].map(|lines| {
            sandbox.write("text.txt", (0..lines).map(line).collect::<String>());
            count(&sandbox, &format!("probe speed text.txt {method}"))
        });
        assert!(long.waits > short.waits, "{method} was meant to take several batches");
        assert_eq!(long.allocations, short.allocations, "{method}");
    }
}
