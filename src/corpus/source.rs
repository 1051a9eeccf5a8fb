//! Finds the input files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::open::STANDARD_INPUT;
use super::{InputFormat, Reading};
use crate::error::{At, Error, Result};
use crate::store::is_own_output;
use crate::text::is_listed;

/// Formats that would be misread as prose, so are refused by name.
const UNSUPPORTED: &str = "7z doc docx epub htm html odt pdf rtf tar tgz xls xlsx xml zip";
const COMPRESSIONS: &str = "gz zst zstd bz2 xz";
const WILDCARDS: [char; 3] = ['*', '?', '['];

#[derive(Clone, Debug)]
pub struct Source {
    /// The path below the input root. Ids are hashed from it, so moving a corpus changes none.
    pub name: String,
    pub path: PathBuf,
    /// With the format that the name tells, if it does.
    pub reading: Reading,
}

impl Source {
    pub fn new(name: String, path: PathBuf, reading: &Reading) -> Result<Self> {
        let lower = name.to_lowercase();
        let extension = lower
            .rsplit('.')
            .take(lower.matches('.').count())
            .find(|part| !is_listed(COMPRESSIONS, part));
        let format = match extension {
            _ if reading.format.is_some() => reading.format,
            Some("conllu" | "conll") => Some(InputFormat::Conllu),
            Some("jsonl" | "ndjson" | "json") => Some(InputFormat::Jsonl),
            Some("csv" | "tsv" | "tab") => Some(InputFormat::Csv),
            Some("parquet" | "pq") => Some(InputFormat::Parquet),
            Some(extension) if is_listed(UNSUPPORTED, extension) => {
                return Err(Error::Usage(format!(
                    "{}: cannot read .{extension} files; give text, JSON Lines, CSV, Parquet or CoNLL-U, \
                     and leave other files out with a pattern such as 'corpus/**/*.txt'",
                    path.display()
                )));
            }
            _ => None,
        };
        Ok(Self { name, path, reading: Reading { format, ..reading.clone() } })
    }

    /// Whether it can be read only once, as standard input and pipes can.
    pub fn is_stream(&self) -> bool {
        self.path == Path::new(STANDARD_INPUT) || !self.path.is_file()
    }

    /// Going by its name.
    pub fn is_compressed(&self) -> bool {
        self.reading.format == Some(InputFormat::Parquet)
            || self
                .name
                .rsplit_once('.')
                .is_some_and(|(_, extension)| is_listed(COMPRESSIONS, extension))
    }

    /// Files of counts or scores. Within a folder, only those that are `wanted` are taken.
    pub fn lists(inputs: &[PathBuf], wanted: impl Fn(&Path) -> bool) -> Result<Vec<Self>> {
        let files = find_files(inputs, &wanted)?.into_iter();
        Ok(files.map(|(name, path)| Self { name, path, reading: Reading::lines() }).collect())
    }

    /// The corpus files that `inputs` name, in the order of their names. An input is a file, a
    /// folder, a pattern, or `-`.
    pub fn discover(inputs: &[PathBuf], reading: &Reading) -> Result<Vec<Self>> {
        reading.encoding()?;
        let mut by_name = BTreeMap::new();
        for (name, path) in find_files(inputs, &|_| true)? {
            if let Some(other) =
                by_name.insert(name.clone(), Self::new(name, path.clone(), reading)?)
            {
                return Err(Error::Usage(format!(
                    "{} and {} would share the source name {:?}, and so their ids; give a folder \
                     that holds both as the input",
                    other.path.display(),
                    path.display(),
                    other.name
                )));
            }
        }
        Ok(by_name.into_values().collect())
    }
}

/// Each file's name below its input, and its path.
fn find_files(
    inputs: &[PathBuf],
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    for input in inputs {
        let refuse =
            |reason: &dyn std::fmt::Display| Error::Usage(format!("{}: {reason}", input.display()));
        let (written, mut inside) = (input.to_string_lossy(), Vec::new());
        let root = match fs::metadata(input) {
            _ if written == STANDARD_INPUT => {
                found.push(("stdin".into(), input.clone()));
                continue;
            }
            Ok(metadata) if metadata.is_dir() => {
                walk(input, &mut inside).map(|()| input.as_path())?
            }
            Ok(_) => {
                found.push((
                    input.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                    input.clone(),
                ));
                continue;
            }
            Err(_) if written.contains(WILDCARDS) => {
                let options =
                    glob::MatchOptions { require_literal_leading_dot: true, ..<_>::default() };
                for path in glob::glob_with(&written, options).map_err(|cause| refuse(&cause))? {
                    take(path.map_err(|cause| refuse(&cause))?, &mut inside)?;
                }
                let is_plain = |folder: &&Path| !folder.to_string_lossy().contains(WILDCARDS);
                input.ancestors().find(is_plain).unwrap_or(input)
            }
            Err(cause) => return Err(refuse(&cause)),
        };
        let name = |path: &Path| {
            let below = path.strip_prefix(root).unwrap_or(path).iter();
            below.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
        };
        let inside: BTreeMap<_, _> = inside
            .into_iter()
            .filter(|path| wanted(path))
            .map(|path| (name(&path), path))
            .collect();
        if inside.is_empty() {
            return Err(refuse(&"holds no file that this command reads"));
        }
        found.extend(inside);
    }
    Ok(found)
}

fn walk(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder).at(folder)? {
        let entry = entry.at(folder)?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            take(entry.path(), found)?;
        }
    }
    Ok(())
}

fn take(path: PathBuf, found: &mut Vec<PathBuf>) -> Result<()> {
    if is_own_output(&path) {
        return Ok(());
    }
    let metadata = fs::metadata(&path).at(&path)?;
    if metadata.is_dir() {
        walk(&path, found)?;
    } else if metadata.is_file() {
        found.push(path);
    }
    Ok(())
}
