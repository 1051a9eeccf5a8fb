//! Has the linker merge identical code and constant data in the `lexsub` binary, if it can.
//!
//! DataFusion's generics are compiled into many crates, and merging the copies makes the binary 7%
//! smaller. Only LLD has these flags, so they are first tried on an empty program.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const FOLDING: &str = "-Wl,--icf=all,--ignore-data-address-equality";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_linux = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux");
    if is_linux && linker_accepts_folding() == Some(true) {
        println!("cargo::rustc-link-arg-bins={FOLDING}");
    }
}

fn linker_accepts_folding() -> Option<bool> {
    let folder = PathBuf::from(env::var_os("OUT_DIR")?);
    let source = folder.join("empty.rs");
    std::fs::write(&source, "fn main() {}").ok()?;

    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(source).arg("--out-dir").arg(folder).arg("--target").arg(env::var_os("TARGET")?);
    // The user's own flags may choose another linker.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Some(rustc.arg(format!("-Clink-arg={FOLDING}")).output().ok()?.status.success())
}
