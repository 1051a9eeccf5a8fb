//! Reads the files that are not a corpus: job files, word lists, benchmarks and WordNet. They may
//! be compressed as a corpus may. Bytes that are not UTF-8 are read as U+FFFD, since old benchmarks
//! have a few.

use std::io::{BufRead, Read};
use std::path::Path;

use super::lines::refuse_carriage_return;
use super::open::open;
use crate::error::{Error, IoContext, Result};

pub fn read_to_string(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    open(path, None)?.read_to_end(&mut bytes).at(path)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Calls `visit` with each line that is not blank. A message that `visit` returns becomes an error
/// that names the file and the line.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
    for (number, line) in (1..).zip(open(path, None)?.split(b'\n')) {
        let line = line.map_err(|cause| Error::input(path, number, cause))?;
        let line = String::from_utf8_lossy(&line);
        if !line.trim().is_empty() {
            refuse_carriage_return(number, line.trim_end())
                .map_err(|reject| Error::input(path, number, reject.reason))?;
            visit(line.trim_end()).map_err(|reason| Error::input(path, number, reason))?;
        }
    }
    Ok(())
}
