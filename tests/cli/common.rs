//! What all the tests share: a `Sandbox`, which is a temporary folder in which to run the binary,
//! and helpers for fixtures and for comparing JSON.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// The corpus that `run` reads when it is given no input.
pub const SAMPLE: &str = include_str!("../../pipelines/sample.txt");

/// The flags that replace the two encoders of `fused` with tiny ones in the sandbox.
pub const TINY_ENCODERS: &str = "--set masked.model=tiny-roberta --set similarity.model=tiny-bert";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn tiny_model(name: &str) -> PathBuf {
    fixture("models").join(name)
}

/// Whether `LEXSUB_THOROUGH` asks for the long form of the tests that sample their cases.
pub fn is_thorough() -> bool {
    std::env::var_os("LEXSUB_THOROUGH").is_some()
}

/// The files in `folder` and its subfolders, sorted.
#[cfg(feature = "sql")]
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] })
        .collect();
    files.sort();
    files
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    /// Variables for every command, which override the defaults of [`Sandbox::command`].
    pub environment: Vec<(&'static str, String)>,
}

/// How a command ended, and what it printed.
pub struct Outcome {
    /// `None` if a signal killed the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), environment: Vec::new() }
    }

    /// A sandbox whose folder `corpus` has a file for each of the sample's four paragraphs,
    /// repeated three times.
    pub fn with_sample_files() -> Self {
        let sandbox = Self::new();
        for (number, paragraph) in SAMPLE.split("\n\n").enumerate() {
            sandbox.write(&format!("corpus/{number}.txt"), format!("{paragraph}\n").repeat(3));
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Replaces the folder `name` with a copy of `folder`.
    pub fn copy(&self, folder: &Path, name: &str) {
        _ = fs::remove_dir_all(self.path(name));
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = format!("{name}/{}", entry.file_name().display());
            if entry.path().is_dir() {
                self.copy(&entry.path(), &name)
            } else {
                self.write(&name, fs::read(entry.path()).unwrap())
            }
        }
    }

    /// The bytes of every file in the folders of the tables and indexes, whether or not the
    /// manifest lists it.
    pub fn published(&self, out: &str) -> BTreeMap<String, Vec<u8>> {
        let (manifest, mut files) = (self.manifest(out), BTreeMap::new());
        for folder in
            ["tables", "indexes"].iter().flat_map(|kind| manifest[kind].as_object().unwrap().keys())
        {
            for file in fs::read_dir(self.path(out).join(folder)).unwrap().map(Result::unwrap) {
                files.insert(
                    format!("{folder}/{}", file.file_name().display()),
                    fs::read(file.path()).unwrap(),
                );
            }
        }
        assert!(!files.is_empty(), "{out} has no published file");
        files
    }

    /// Copies a tiny model into the sandbox, under its own name.
    pub fn add_model(&self, name: &str) {
        for file in ["config.json", "tokenizer.json", "model.safetensors"] {
            self.write(&format!("{name}/{file}"), fs::read(tiny_model(name).join(file)).unwrap());
        }
    }

    /// Copies tiny models into the sandbox, and returns the flags that make `fused` use them.
    pub fn tiny_fused(&self, paraphraser: &str) -> String {
        [paraphraser, "tiny-roberta", "tiny-bert"]
            .into_iter()
            .for_each(|name| self.add_model(name));
        let one_pass = self.tiny_one_pass().trim_start_matches("--method one-pass ");
        format!("--model {paraphraser} {TINY_ENCODERS} {one_pass}")
    }

    /// Copies a tiny model and its adapter into the sandbox, and returns the flags that run
    /// `one-pass` with them.
    pub fn tiny_one_pass(&self) -> &'static str {
        self.add_model("tiny-roberta");
        self.write(
            "adapter.safetensors",
            fs::read(tiny_model("tiny-adapter/adapter.safetensors")).unwrap(),
        );
        "--method one-pass --set one_pass.model=tiny-roberta --set one_pass.adapter=adapter.safetensors"
    }

    /// Prepares the binary to run in the sandbox, with no network, GPU or shared cache. `line` is
    /// split into arguments at spaces, except within backticks.
    pub fn command(&self, line: &str) -> Command {
        let quoted = [false, true].into_iter().cycle();
        let arguments = line.split('`').zip(quoted).flat_map(|(part, quoted)| {
            if quoted { vec![part] } else { part.split_whitespace().collect() }
        });
        let mut command = Command::new(env!("CARGO_BIN_EXE_lexsub"));
        command.args(arguments).current_dir(self.folder.path());
        command
            .env("HF_HUB_OFFLINE", "1")
            .env("HF_HOME", self.path("hf"))
            .env("XDG_CACHE_HOME", self.path("caches"))
            .env_remove("HF_HUB_CACHE")
            .env_remove("HF_TOKEN")
            .env_remove("RUST_BACKTRACE");
        command.env("CUDA_VISIBLE_DEVICES", "").envs(self.environment.clone());
        command
    }

    /// Runs a command that may fail.
    pub fn attempt(&self, line: &str) -> Outcome {
        self.command(line).output().unwrap().into()
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let outcome = self.attempt(line);
        assert_eq!(outcome.code, Some(0), "{line}: {}", outcome.stderr);
        outcome.stdout
    }

    /// The output of a command that must succeed, run with `--json`.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Runs a command that must end with `code` and say `message` on standard error.
    #[track_caller]
    pub fn says(&self, line: &str, code: i32, message: &str) {
        let outcome = self.attempt(line);
        assert!(
            outcome.code == Some(code) && outcome.stderr.contains(message),
            "{line}: {:?}, {}",
            outcome.code,
            outcome.stderr
        );
    }

    /// The rows of a query as CSV, without the header.
    #[cfg(feature = "sql")]
    #[track_caller]
    pub fn sql(&self, folder: &str, query: &str) -> Vec<String> {
        self.run(&format!("sql `{folder}` `{query}` --format csv"))
            .lines()
            .skip(1)
            .map(String::from)
            .collect()
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub fn manifest(&self, folder: &str) -> Value {
        self.read_json(&format!("{folder}/manifest.json"))
    }

    /// The bytes of an index's files, in the manifest's order.
    pub fn index_bytes(&self, folder: &str, index: &str) -> Vec<Vec<u8>> {
        let read = |file: &Value| {
            fs::read(self.path(folder).join(file["path"].as_str().unwrap())).unwrap()
        };
        let files = self.manifest(folder)["indexes"][index].as_array().unwrap().clone();
        assert!(!files.is_empty(), "{folder} has no {index}");
        files.iter().map(read).collect()
    }
}

/// Asserts that two JSON values are equal, except that numbers may differ by `tolerance`.
#[track_caller]
pub fn assert_close(ours: &Value, expected: &Value, tolerance: f64) {
    match (ours, expected) {
        (Value::Number(a), Value::Number(b)) => assert!(
            (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() <= tolerance,
            "{a} is not {b}"
        ),
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_close(a, b, tolerance))
        }
        (Value::Object(a), Value::Object(b)) if a.len() == b.len() => {
            b.iter().for_each(|(key, b)| assert_close(&a[key], b, tolerance))
        }
        _ => assert_eq!(ours, expected),
    }
}
