//! `lexsub doctor`: reports on the build, the CPU, the GPUs and the model cache, and says what to
//! do about anything that is missing.

use indicatif::HumanBytes;
use serde::Serialize;

use crate::cli::options::CommonOptions;
use crate::config::{MethodOverrides, MethodVariants};
use crate::error::Result;
use crate::model::{GpuInventory, ModelFiles, has_fast_int8};

#[derive(Serialize)]
struct Finding {
    subject: String,
    found: String,
    /// What the user can do, or `None` if nothing is missing.
    remedy: Option<String>,
}

fn finding(subject: &str, found: impl Into<String>, remedy: Option<&str>) -> Finding {
    Finding { subject: subject.into(), found: found.into(), remedy: remedy.map(String::from) }
}

/// Prints the findings. A missing part is not an error, since lexsub works without any of them.
pub fn diagnose(common: &CommonOptions) -> Result<()> {
    let findings: Vec<_> = [check_build(), check_cpu(common)]
        .into_iter()
        .chain(check_gpus())
        .chain(check_models()?)
        .collect();
    common.print(&findings, |findings| {
        let describe = |Finding { subject, found, remedy }: &Finding| match remedy {
            None => format!("ok       {subject:<12} {found}\n"),
            Some(remedy) => format!("missing  {subject:<12} {found}\n{:22}{remedy}\n", ""),
        };
        findings.iter().map(describe).collect()
    })
}

fn check_build() -> Finding {
    let features = [
        ("sql", cfg!(feature = "sql")),
        ("s3", cfg!(feature = "s3")),
        ("cluster", cfg!(feature = "cluster")),
    ];
    let built: Vec<_> =
        features.iter().filter(|(_, is_present)| *is_present).map(|(name, _)| *name).collect();
    let found = format!("{}, with the features [{}]", env!("CARGO_PKG_VERSION"), built.join(", "));
    let remedy = cfg!(debug_assertions)
        .then_some("This is a debug build, which is slower; build with --release.");
    finding("lexsub", found, remedy)
}

fn check_cpu(common: &CommonOptions) -> Finding {
    #[cfg(target_arch = "x86_64")]
    let features = [
        ("AVX2", is_x86_feature_detected!("avx2")),
        ("FMA", is_x86_feature_detected!("fma")),
        ("AVX-512", is_x86_feature_detected!("avx512f")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let features = [("NEON", cfg!(target_feature = "neon"))];
    let features: Vec<_> =
        features.iter().filter(|(_, is_present)| *is_present).map(|(name, _)| *name).collect();
    let precision = if has_fast_int8() { "int8" } else { "f32" };
    let found = format!(
        "{}, {} threads, [{}]; models run in {precision}",
        std::env::consts::ARCH,
        common.limits().threads(),
        features.join(", ")
    );
    finding(
        "CPU",
        found,
        features
            .is_empty()
            .then_some("Models are slow without vector instructions; --method fast needs none."),
    )
}

fn check_gpus() -> Vec<Finding> {
    let GpuInventory { driver, blas, gpus } = GpuInventory::detect();
    let Some([major, minor]) = driver else {
        let remedy = "Models run on the CPU. An NVIDIA GPU from Ampere on needs a driver for CUDA 12.8 or later, and cuBLAS.";
        return vec![finding("GPU driver", "no libcuda", Some(remedy))];
    };
    let is_old = [major, minor] < [12, 8];
    let mut findings = vec![
        finding(
            "GPU driver",
            format!("for CUDA {major}.{minor}"),
            is_old.then_some("Install a driver for CUDA 12.8 or later."),
        ),
        match blas {
            Some(path) => finding("cuBLASLt", path.display().to_string(), None),
            None => finding(
                "cuBLASLt",
                "no libcublasLt that the driver can run",
                Some("Run `pip install nvidia-cublas-cu12`, or put cuBLAS on LD_LIBRARY_PATH."),
            ),
        },
    ];
    if gpus.is_empty() {
        findings.push(finding(
            "GPU",
            "the driver sees none",
            Some("See what nvidia-smi says, and whether CUDA_VISIBLE_DEVICES hides it."),
        ));
    }
    findings.extend(gpus.into_iter().enumerate().map(|(number, gpu)| match gpu {
        Ok(name) => finding(&format!("cuda:{number}"), name, None),
        Err(cause) => finding(
            &format!("cuda:{number}"),
            cause.to_string(),
            Some("Until that is put right, use --device cpu."),
        ),
    }));
    findings
}

fn check_models() -> Result<Vec<Finding>> {
    let cache = match ModelFiles::cache() {
        Ok(cache) => cache,
        Err(cause) => {
            return Ok(vec![finding(
                "model cache",
                cause.to_string(),
                Some("Set HF_HOME to a folder for the models."),
            )]);
        }
    };
    let nearest = cache.ancestors().find(|folder| folder.exists()).unwrap_or(".".as_ref());
    let remedy = tempfile::tempfile_in(nearest)
        .err()
        .map(|_| "It cannot be written to; for downloads, set HF_HOME to another folder.");
    let mut findings = vec![finding("model cache", cache.display().to_string(), remedy)];
    for method in ["fused", "one-pass"] {
        let remedy =
            format!("`lexsub fetch --method {method}` downloads it, as does its first run.");
        for name in MethodVariants::load(method, &MethodOverrides::default())?.model_names() {
            findings.push(match ModelFiles::cached(name) {
                Some(files) => {
                    finding("model", format!("{name} ({})", HumanBytes(files.weight_bytes)), None)
                }
                None => finding("model", name, Some(&remedy)),
            });
        }
    }
    Ok(findings)
}
