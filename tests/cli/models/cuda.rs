//! Tests the CUDA backend with `kernels/shim` in place of the driver and cuBLASLt.
//!
//! The binary, its launch code and the kernels' source are the real ones, but they run on the CPU.
//! Passing is therefore no evidence that they work on a GPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::cpu::{check_scores, decode, expected};
use crate::common::{Sandbox, assert_close};

/// The folder with the shim's libraries, which are built once.
static SHIM: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shim");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels/shim/build");
    assert!(
        Command::new("sh").arg(script).arg(&folder).status().unwrap().success(),
        "the shim did not build"
    );
    folder
});

/// `thread_order` is the order in which the shim runs a block's threads, which exposes races.
fn with_shim(thread_order: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.environment = vec![
        ("LD_LIBRARY_PATH", SHIM.display().to_string()),
        ("LEXSUB_SHIM_ORDER", thread_order.into()),
    ];
    sandbox
}

/// The CPU backend's output for each test case of `probe operations`.
fn operations_on_cpu() -> Value {
    let cases = Sandbox::new().json("probe operations --device cpu");
    assert!(cases.as_array().unwrap().len() >= 6, "an operation has no case");
    cases
}

#[test]
fn every_kernel_matches_the_cpu_in_every_thread_order() {
    let on_cpu = operations_on_cpu();
    for order in ["forward", "reverse", "shuffled"] {
        assert_close(&with_shim(order).json("probe operations --device cuda"), &on_cpu, 5e-5);
    }
}

#[test]
fn the_whole_decoder_matches_the_cpu() {
    for (model, order) in [("tiny-t5", "reverse"), ("tiny-bart", "shuffled")] {
        // The last slot's long sentence would take minutes in the shim.
        let slots = json!(expected(model)["slots"].as_array().unwrap()[..5]);
        let sandbox = with_shim(order);
        assert_close(
            &decode(&sandbox, model, &slots, "--device cuda"),
            &decode(&sandbox, model, &slots, "--device cpu"),
            1e-4,
        );
    }
}

#[test]
fn marian_fsmt_and_pegasus_agree_with_transformers() {
    for model in ["tiny-marian", "tiny-fsmt", "tiny-pegasus"] {
        let expected = expected(model);
        let first = |key: &str| json!(expected[key].as_array().unwrap()[..3]);
        let ours = decode(&with_shim("shuffled"), model, &first("slots"), "--device cuda");
        assert_close(&ours, &first("answers"), 1e-4);
    }
}

#[test]
fn encoders_and_sentence_scores_agree_with_transformers() {
    check_scores(&with_shim("reverse"), 1, "--device cuda", 1e-4);
}

#[cfg(feature = "sql")]
#[test]
fn one_pass_agrees_with_the_training_code_and_transformers() {
    super::features::check_one_pass_features(&with_shim("shuffled"), "--device cuda");
}

#[test]
fn a_layer_whose_algorithm_refuses_a_batch_takes_another_and_says_so() {
    let mut sandbox = with_shim("forward");
    sandbox.environment.push(("LEXSUB_SHIM_EXACT_ALGORITHMS", "1".into()));
    sandbox.says(
        "probe product 2 3 4",
        0,
        "another algorithm for 2 rows of 3 inputs and 4 outputs",
    );
}

#[test]
fn auto_takes_a_usable_gpu() {
    with_shim("forward").says("probe product 1 1 1", 0, "Device: cuda:0 (host shim)");
}

#[test]
fn bf16_kernels_are_within_its_rounding_in_every_thread_order() {
    let on_cpu = operations_on_cpu();
    let numbers =
        |case: &Value| -> Vec<f64> { serde_json::from_value(case["output"].clone()).unwrap() };
    for order in ["forward", "reverse", "shuffled"] {
        let rounded = with_shim(order).json("probe operations --precision bf16");
        assert_eq!(rounded.as_array().unwrap().len(), on_cpu.as_array().unwrap().len());
        for (ours, exact) in rounded.as_array().unwrap().iter().zip(on_cpu.as_array().unwrap()) {
            let (name, ours, exact) = (&ours["case"]["operation"], numbers(ours), numbers(exact));
            let gap = ours.iter().zip(&exact).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
            // bf16 has eight bits of precision, but logits and embeddings stay in f32.
            let greatest = exact.iter().copied().map(f64::abs).fold(0.0, f64::max);
            let allowed =
                if ["read_out", "gather", "pool", "row_dots"].contains(&name.as_str().unwrap()) {
                    0.0..5e-5
                } else {
                    1e-4..greatest / 100.0
                };
            assert!(ours.len() == exact.len() && allowed.contains(&gap), "{name} is off by {gap}");
        }
    }
}

#[test]
fn attention_on_tensor_cores_gives_a_query_the_same_bits_beside_other_queries() {
    let cases = with_shim("forward").json("probe operations --precision bf16");
    let [.., in_order, reversed] = &cases.as_array().unwrap()[..] else { panic!() };
    let rows = |case: &Value| -> Vec<Vec<Value>> {
        let width = case["case"]["queries"]["columns"].as_u64().unwrap() as usize;
        case["output"].as_array().unwrap().chunks(width).map(Vec::from).collect()
    };
    assert!(rows(in_order).len() > 32 && rows(in_order)[0] != rows(reversed)[0]);
    assert!(rows(in_order).iter().eq(rows(reversed).iter().rev()));
}

#[test]
fn cublas_is_found_where_pip_puts_it_in_the_newest_version_that_the_driver_runs() {
    let mut sandbox = Sandbox::new();
    let packages = "venv/lib/python3.12/site-packages/nvidia";
    let [twelve, thirteen] = ["cublas/lib/libcublasLt.so.12", "cu13/lib/libcublasLt.so.13"];
    for link in
        ["driver/libcuda.so", &format!("{packages}/{twelve}"), &format!("{packages}/{thirteen}")]
    {
        std::fs::create_dir_all(sandbox.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(SHIM.join("libcuda.so"), sandbox.path(link)).unwrap();
    }
    for (driver, library) in [("13000", thirteen), ("12080", twelve)] {
        sandbox.environment = vec![
            ("LD_LIBRARY_PATH", sandbox.path("driver").display().to_string()),
            ("VIRTUAL_ENV", sandbox.path("venv").display().to_string()),
            ("LEXSUB_SHIM_CUDA", driver.into()),
        ];
        let name = library.rsplit('/').next().unwrap();
        assert!(sandbox.attempt("doctor").stdout.contains(name), "{driver}");
        sandbox.says("probe product 2 3 4 --device cuda", 0, "host shim");
    }
}

#[test]
fn bf16_models_stay_near_transformers() {
    let sandbox = with_shim("shuffled");
    for model in ["tiny-t5", "tiny-bart"] {
        let expected = expected(model);
        let ours = decode(&sandbox, model, &json!([expected["slots"][0]]), "--precision bf16");
        assert_close(&ours[0]["scores"], &expected["answers"][0]["scores"], 0.15);
    }
    check_scores(&sandbox, 1, "--precision bf16", 0.1);
}

const SMALL_METHOD: &str = "--method parals-star --model tiny-bart --set bartscore.model=tiny-bart --set paraphraser.first_tokens=8 --precision f32";

#[test]
fn a_batch_that_does_not_fit_is_split() {
    let mut sandbox = with_shim("forward");
    sandbox.add_model("tiny-bart");
    let suggest =
        format!("suggest `Old men eat big red apples.` --candidates large,small {SMALL_METHOD}");
    let unsplit = sandbox.json(&suggest);
    let mut run_with_memory = |bytes: usize| {
        sandbox.environment.push(("LEXSUB_SHIM_MEMORY", bytes.to_string()));
        sandbox.attempt(&format!("{suggest} --json"))
    };
    assert!(run_with_memory(100_000).stderr.contains("the GPU is out of memory"));
    let split = run_with_memory(280_000);
    assert!(split.stderr.contains("shim: full"));
    assert_eq!(serde_json::from_str::<Value>(&split.stdout).unwrap(), unsplit);
}

#[cfg(feature = "sql")]
#[test]
fn two_gpus_give_the_tables_of_the_cpu() {
    let sandbox = with_shim("forward");
    sandbox.add_model("tiny-bart");
    const FROM_WORDNET: &str = "--set candidates.sources=['wordnet'] --set candidates.pool=2";
    // Each file is a task.
    for (name, text) in [("a", "Old men."), ("b", "Big dogs."), ("c", "Red apples.")] {
        sandbox.write(&format!("in/{name}.txt"), text);
    }
    let run = |device: &str| {
        format!(
            "run --input in --out {} --device {device} --threads 1 {SMALL_METHOD} {FROM_WORDNET}",
            &device[..3]
        )
    };
    sandbox.says(&run("cuda:0,1"), 0, "Device: cuda:1 (host shim), in f32");
    sandbox.run(&run("cpu"));
    let rows =
        |out| sandbox.sql(out, "SELECT target_id, rank, form FROM substitutes ORDER BY 1, 2");
    assert!(rows("cud") == rows("cpu") && rows("cpu").len() > 6);
    sandbox.says(&run("cuda:2"), 1, "cuda:2: no usable GPU");
    sandbox.says(&run("cuda:first"), 2, "GPUs by number");
}
