//! The CUDA backend, with `kernels/shim` standing in for the driver and cuBLASLt. The binary, its
//! launch code and the kernels are the real ones. This is no evidence of working on a GPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use crate::common::{Sandbox, assert_close};
use crate::model::{check_scores, decode, expected};

static SHIM: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shim");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels/shim/build");
    assert!(
        Command::new("sh").arg(script).arg(&folder).status().unwrap().success(),
        "the shim did not build"
    );
    folder
});

fn with_shim(thread_order: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.environment = vec![
        ("LD_LIBRARY_PATH", SHIM.display().to_string()),
        ("LEXSUB_SHIM_ORDER", thread_order.into()),
    ];
    sandbox
}

#[test]
fn every_kernel_matches_the_cpu_in_every_thread_order() {
    let on_cpu = Sandbox::new().json("probe operations --device cpu");
    for order in ["forward", "reverse", "shuffled"] {
        assert_close(&with_shim(order).json("probe operations --device cuda"), &on_cpu, 5e-5);
    }
}

#[test]
fn the_whole_decoder_matches_the_cpu() {
    for (model, order) in [("tiny-t5", "reverse"), ("tiny-bart", "shuffled")] {
        // The last slot's long sentence would take minutes in fibers.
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
fn encoders_and_sentence_scores_agree_with_transformers() {
    check_scores(&with_shim("reverse"), 1, "--device cuda");
}

#[test]
fn auto_takes_a_usable_gpu() {
    with_shim("forward").says("probe operations", 0, "Device: cuda (host shim)");
}
