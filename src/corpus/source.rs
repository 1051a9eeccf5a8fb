//! The input files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::find::find_files;
use super::reading::{InputFormat, ReadOptions};
use crate::error::{Error, Result};
use crate::text::is_listed;

/// Formats that would be misread as prose, so are refused by name.
const UNSUPPORTED: &str = "7z doc docx epub htm html odt pdf rtf tar tgz xls xlsx xml zip";
const COMPRESSIONS: &str = "gz zst zstd bz2 xz";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    /// The path below the input root. Ids are hashed from it, so moving a corpus changes none.
    pub name: String,
    pub path: PathBuf,
    /// With the format that the name tells, if it does.
    pub reading: ReadOptions,
    /// `None` if it can be read only once, as standard input and pipes can.
    pub stamp: Option<Stamp>,
}

/// What changes whenever a file's content does, so that an unchanged file need not be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    /// The time of the last write, or an object's version.
    pub(super) written: String,
    /// The time of the last change of any kind, which no program can set back.
    pub(super) changed: Option<[i64; 2]>,
}

impl InputFile {
    pub fn new(name: String, path: PathBuf, reading: &ReadOptions) -> Result<Self> {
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
        Ok(Self { name, path, reading: ReadOptions { format, ..reading.clone() }, stamp: None })
    }

    pub fn is_stream(&self) -> bool {
        self.stamp.is_none()
    }

    /// An error if it was written to since it was found.
    pub fn require_unchanged(&self) -> Result<()> {
        let Some(then) = &self.stamp else { return Ok(()) };
        match Stamp::of(&self.path)? {
            Some(now) if (now.bytes, &now.written) == (then.bytes, &then.written) => Ok(()),
            _ => Err(Error::invalid(&self.path, "changed while it was being read; run again")),
        }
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
        Ok(files
            .map(|(name, (path, stamp))| Self { name, path, reading: ReadOptions::lines(), stamp })
            .collect())
    }

    /// The corpus files that `inputs` name, in the order of their names. An input is a file, a
    /// folder, a pattern, or `-`.
    pub fn discover(inputs: &[PathBuf], reading: &ReadOptions) -> Result<Vec<Self>> {
        reading.encoding()?;
        let mut by_name = BTreeMap::new();
        for (name, (path, stamp)) in find_files(inputs, &|_| true)? {
            if let Some(other) = by_name
                .insert(name.clone(), Self { stamp, ..Self::new(name, path.clone(), reading)? })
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
