//! One file of the input: its name in the output, where it is, and how to read it. Commands list
//! their inputs with [`InputFile::discover`] before any stage runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::find::{FoundFile, find_files};
use super::options::{BadFiles, InputFormat, ReadOptions};
use super::skipped::SkippedFiles;
use super::stamp::FileStamp;
use crate::error::{Error, Result};
use crate::text::is_listed;

/// The extensions of formats that would be misread as prose, and so are refused.
const UNSUPPORTED: &str =
    "7z arrow doc docx epub feather htm html odt pdf pptx rar rtf xls xlsx xml";
/// The extensions of compressed files.
const COMPRESSIONS: &str = "gz zst zstd bz2 xz tgz zip";

/// A file, an object on remote storage, or a stream. The output tables call it a source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    /// The path below the input root. Ids are hashed from it, so moving a corpus changes none.
    pub name: String,
    pub path: PathBuf,
    /// The user's options, with the format that the file's extension implies, if it implies one.
    pub reading: ReadOptions,
    /// `None` for a stream, which can be read only once, as standard input and pipes can.
    pub stamp: Option<FileStamp>,
    /// Why the file cannot be read, if that shows before it is opened and the job goes on without it.
    pub fault: Option<String>,
}

impl InputFile {
    pub fn new(name: String, path: PathBuf, reading: &ReadOptions) -> Result<Self> {
        let lower = name.rsplit('/').next().unwrap_or_default().to_lowercase();
        // The last extension that is not a compression's: "csv" in "a.csv.gz".
        let extension = lower
            .rsplit('.')
            .take(lower.matches('.').count())
            .find(|part| !is_listed(COMPRESSIONS, part));
        let format = match extension {
            _ if reading.format.is_some() => reading.format,
            // In "a.csv.zip", each member's own name gives its format.
            _ if lower.ends_with(".zip") => None,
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
        Ok(Self {
            name,
            path,
            reading: ReadOptions { format, ..reading.clone() },
            stamp: None,
            fault: None,
        })
    }

    pub fn is_stream(&self) -> bool {
        self.stamp.is_none() && self.fault.is_none()
    }

    /// Fails if the file was written to since it was found.
    pub fn require_unchanged(&self) -> Result<()> {
        let Some(then) = &self.stamp else { return Ok(()) };
        match FileStamp::of(&self.path)? {
            Some(now) if now.is_same_version(then) => Ok(()),
            _ => Err(Error::invalid(&self.path, "changed while it was being read; run again")),
        }
    }

    /// Whether the file's name says that it is compressed. Parquet counts as compressed.
    pub fn is_compressed(&self) -> bool {
        self.reading.format == Some(InputFormat::Parquet)
            || self
                .name
                .rsplit_once('.')
                .is_some_and(|(_, extension)| is_listed(COMPRESSIONS, extension))
    }

    /// Finds files in which each line is a record, such as n-gram counts or thesaurus scores.
    /// Within a folder, only the files that are `wanted` are taken.
    pub fn lists(inputs: &[PathBuf], wanted: impl Fn(&Path) -> bool) -> Result<Vec<Self>> {
        let files = find_files(inputs, &wanted)?.0.into_iter();
        let list = |(name, FoundFile { path, stamp, fault })| {
            let file = Self { name, path, reading: ReadOptions::lines(), stamp, fault: None };
            fault.map_or(Ok(file), Err)
        };
        files.map(list).collect()
    }

    /// The corpus files that `inputs` name, in the order of their names, and those that are left
    /// out. An input is a file, a folder, a pattern, or `-`.
    pub fn discover(
        inputs: &[PathBuf],
        reading: &ReadOptions,
        bad_files: BadFiles,
    ) -> Result<(Vec<Self>, SkippedFiles)> {
        reading.encoding()?;
        let mut by_name = BTreeMap::new();
        let (found, skipped) = find_files(inputs, &|_| true)?;
        for (name, FoundFile { path, stamp, fault }) in found {
            let file = match fault
                .map_or_else(|| Self::new(name.clone(), path.clone(), reading), Err)
            {
                Err(fault) if bad_files == BadFiles::Keep => {
                    let (name, path, fault) = (name.clone(), path.clone(), Some(fault.to_string()));
                    Self { name, path, reading: reading.clone(), stamp, fault }
                }
                file => Self { stamp, ..file? },
            };
            if let Some(other) = by_name.insert(name, file) {
                return Err(Error::Usage(format!(
                    "{} and {} would share the source name {:?}, and so their ids; give a folder \
                     that holds both as the input",
                    other.path.display(),
                    path.display(),
                    other.name
                )));
            }
        }
        Ok((by_name.into_values().collect(), skipped))
    }
}
