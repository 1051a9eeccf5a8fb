//! The native half of the Python package, `lexsub._native` (Cargo feature `python`). The functions
//! that users call are in `python/lexsub/`, which gives them their signatures and documentation.
//!
//! `interrupt` runs all work without the GIL and lets Ctrl-C stop it. `texts` ranks and rewrites
//! lists of texts, and `table` hands their rows to Python as Arrow.

mod interrupt;
mod table;
mod texts;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::Value;

use crate::config::JobConfig;
use crate::error::{Error, Result};

/// Runs a job, and returns its summary as JSON. `settings` is a JSON object with the keys of a job
/// file, which override those of `file`.
#[pyfunction]
fn run(py: Python, file: Option<PathBuf>, settings: String) -> PyResult<String> {
    let job = move || -> Result<JobConfig> {
        let base = file.as_deref().map(JobConfig::read).transpose()?.unwrap_or_default();
        let mut job =
            serde_json::to_value(base).map_err(|cause| Error::Usage(cause.to_string()))?;
        overlay(&mut job, serde_json::from_str(&settings).map_err(Error::internal)?);
        serde_json::from_value(job).map_err(|cause| Error::Usage(cause.to_string()))
    };
    interrupt::without_gil(py, move |progress| {
        let job = job()?;
        // Without input, a job would replace the tables with those of the built-in sample.
        if job.input.is_empty() && job.spans.is_none() {
            return Err(Error::Usage("the job has no input".into()));
        }
        serde_json::to_string(&crate::commands::run::run(&job, progress)?).map_err(Error::internal)
    })
}

fn overlay(base: &mut Value, changes: Value) {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes)) => changes
            .into_iter()
            .for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value)),
        (base, value) => *base = value,
    }
}

/// Runs the command line with these arguments, and returns its exit code.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| crate::cli::main_with(arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<texts::LoadedMethod>()?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
