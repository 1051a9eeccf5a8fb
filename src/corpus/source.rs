//! Finding the input files and opening them as UTF-8 bytes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum InputFormat {
    Text,
    Conllu,
}

impl InputFormat {
    /// A chunk ends at the first record boundary past this size, which is about 400,000 tokens.
    pub fn chunk_bytes(self) -> usize {
        match self {
            Self::Text => 2 << 20,
            Self::Conllu => 16 << 20,
        }
    }
}

/// Formats that would be misread as prose, so are refused by name.
const UNSUPPORTED: &[&str] = &[
    "7z", "bz2", "csv", "doc", "docx", "htm", "html", "json", "jsonl", "parquet", "pdf", "tar",
    "tgz", "tsv", "xlsx", "xml", "xz", "zip",
];

#[derive(Clone, Debug)]
pub struct Source {
    /// The path below the input root. Ids are hashed from it, so moving a corpus changes none.
    pub name: String,
    pub path: PathBuf,
    pub format: InputFormat,
}

impl Source {
    pub fn new(name: String, path: PathBuf) -> Result<Self> {
        let lower = name.to_lowercase();
        let plain = lower.trim_end_matches(".gz").trim_end_matches(".zst");
        let format = match plain.rsplit_once('.').map(|(_, extension)| extension) {
            Some("conllu" | "conll") => InputFormat::Conllu,
            Some(extension) if UNSUPPORTED.contains(&extension) => {
                return Err(Error::Usage(format!(
                    "{}: cannot read .{extension} files; give plain text or CoNLL-U (.conllu), \
                     as they are or as .gz or .zst",
                    path.display()
                )));
            }
            _ => InputFormat::Text,
        };
        Ok(Self { name, path, format })
    }

    /// Files of counts or scores. Within a folder, only those that are `wanted` are taken.
    pub fn lists(inputs: &[PathBuf], wanted: impl Fn(&Path) -> bool) -> Result<Vec<Self>> {
        let files = find_files(inputs, &wanted)?;
        Ok(files
            .into_iter()
            .map(|(name, path)| Self { name, path, format: InputFormat::Text })
            .collect())
    }

    /// The corpus files that `inputs` name, folders included, in the order of their names.
    pub fn discover(inputs: &[PathBuf]) -> Result<Vec<Self>> {
        let found =
            find_files(inputs, &|_| true)?.into_iter().map(|(name, path)| Self::new(name, path));
        let found = found.collect::<Result<Vec<_>>>()?;
        let mut by_name = BTreeMap::new();
        for source in found {
            let path = source.path.clone();
            if let Some(other) = by_name.insert(source.name.clone(), source) {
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
        let metadata = fs::metadata(input).map_err(|cause| refuse(&cause))?;
        if metadata.is_file() {
            found.push((
                input.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                input.clone(),
            ));
            continue;
        } else if !metadata.is_dir() {
            return Err(refuse(&"not a file or a folder"));
        }
        let mut inside = Vec::new();
        walk(input, "", &mut inside)?;
        inside.retain(|(_, path)| wanted(path));
        if inside.is_empty() {
            return Err(refuse(&"holds no file that this command reads"));
        }
        inside.sort();
        found.extend(inside);
    }
    Ok(found)
}

fn walk(folder: &Path, prefix: &str, found: &mut Vec<(String, PathBuf)>) -> Result<()> {
    for entry in fs::read_dir(folder).at(folder)? {
        let entry = entry.at(folder)?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if name.starts_with('.') || crate::store::is_own_output(&path) {
            continue;
        }
        let metadata = fs::metadata(&path).at(&path)?;
        if metadata.is_dir() {
            walk(&path, &format!("{prefix}{name}/"), found)?;
        } else if metadata.is_file() {
            found.push((format!("{prefix}{name}"), path));
        }
    }
    Ok(())
}

/// Opens a file, undoing gzip or zstd and honouring a byte-order mark.
pub fn open(path: &Path) -> Result<impl BufRead + use<>> {
    let decompressed = File::open(path).and_then(decompress).at(path)?;
    let decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(decompressed);
    Ok(BufReader::with_capacity(1 << 16, decoded))
}

fn decompress(file: File) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::new(file);
    Ok(match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        // The second pattern is the skippable frame with which parallel zstd starts.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(file)?)
        }
        _ => Box::new(file),
    })
}
