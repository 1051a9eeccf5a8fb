//! A chunk in the folder of the task that made it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::corpus::{
    self, BadRecord, Chunk, ChunkInfo, FieldTypes, KeptFields, Record, RejectedRecord, SkippedFiles,
};
use crate::error::{Error, IoContext, ParseContext, Result};
use crate::exec::Partition;
use crate::stages::rejects::RejectCounts;
use crate::store::io::{Fingerprint, Format, StoredFile};
use crate::store::tasks::Task;
use crate::util::progress::Unit;

const FORMAT: Format = Format { tag: b"chunks", name: "chunk", version: 3 };
const KEPT_FORMAT: Format = Format { tag: b"fields", name: "kept fields", version: 1 };
/// One of zstd's fast levels, since a compressed input file is split by a single reader.
const COMPRESSION_LEVEL: i32 = -1;

/// A stored chunk. It serialises as its first file's name and its content's hash, so a later task is
/// redone only if its own chunk changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChunkFile {
    pub source: String,
    pub facts: ChunkInfo,
    #[serde(default, skip_serializing_if = "SkippedFiles::is_empty")]
    pub skipped: SkippedFiles,
    pub content: Fingerprint,
    bytes: u64,
    #[serde(skip)]
    file: Option<StoredFile>,
    /// The values of `--keep-fields`, if any record has one.
    #[serde(skip)]
    pub kept: Option<(StoredFile, FieldTypes)>,
    /// The path of each input file, by its name.
    #[serde(skip)]
    source_paths: Arc<BTreeMap<String, PathBuf>>,
}

/// What a task's receipt says about one of its chunks.
#[derive(Serialize, Deserialize)]
pub(super) struct WrittenChunk {
    chunk: ChunkFile,
    kept: Option<FieldTypes>,
}

impl Partition for ChunkFile {
    const UNIT: Unit = Unit::Bytes;

    fn size(&self) -> u64 {
        self.bytes
    }
}

fn file_names(number: usize) -> [String; 2] {
    ["chunk", "fields"].map(|extension| format!("{number}.{extension}"))
}

fn write_packed(format: Format, bytes: &[u8], file: &Path) -> Result<()> {
    zstd::bulk::compress(bytes, COMPRESSION_LEVEL)
        .and_then(|packed| fs::write(file, [format.header(), packed].concat()))
        .at(file)
}

fn read_packed(format: Format, file: &Path) -> Result<Vec<u8>> {
    zstd::decode_all(format.content(&fs::read(file).at(file)?, file)?).or_invalid(file)
}

impl WrittenChunk {
    pub fn write(chunk: &Chunk, number: usize, folder: &Path) -> Result<Self> {
        let (Chunk { source, bytes, info, skipped, kept }, [own, fields]) =
            (chunk, file_names(number));
        write_packed(FORMAT, bytes, &folder.join(own))?;
        let kept = (!kept.types.is_empty()).then_some(kept);
        kept.map_or(Ok(()), |kept| write_packed(KEPT_FORMAT, &kept.bytes, &folder.join(fields)))?;
        let chunk = ChunkFile {
            source: source.clone(),
            facts: *info,
            skipped: skipped.clone(),
            content: Fingerprint::of_bytes(bytes),
            bytes: bytes.len() as u64,
            file: None,
            kept: None,
            source_paths: Arc::default(),
        };
        Ok(Self { chunk, kept: kept.map(|kept| kept.types.clone()) })
    }

    /// The `chunks` of `task`, with the paths that its receipt does not store.
    pub fn locate<S>(
        chunks: &[Self],
        task: &Task<S>,
        source_paths: Arc<BTreeMap<String, PathBuf>>,
    ) -> Result<Vec<ChunkFile>> {
        let located = |(number, Self { chunk, kept }): (usize, &Self)| {
            let [own, fields] = file_names(number);
            Ok(ChunkFile {
                file: Some(task.file(&own)?),
                kept: kept.clone().map(|types| Ok((task.file(&fields)?, types))).transpose()?,
                source_paths: source_paths.clone(),
                ..chunk.clone()
            })
        };
        chunks.iter().enumerate().map(located).collect()
    }
}

impl ChunkFile {
    /// The chunk without its kept fields.
    pub fn read(&self) -> Result<Chunk> {
        let file =
            self.file.as_ref().ok_or_else(|| Error::internal("a chunk has no file"))?.fetch()?;
        let bytes = read_packed(FORMAT, file)?;
        if Fingerprint::of_bytes(&bytes) != self.content {
            return Err(Error::invalid(file, "damaged; delete it and run again"));
        }
        Ok(Chunk { source: self.source.clone(), info: self.facts, bytes, ..Chunk::default() })
    }

    pub fn read_kept(&self) -> Result<KeptFields> {
        let Some((file, types)) = &self.kept else { return Ok(KeptFields::default()) };
        Ok(KeptFields { bytes: read_packed(KEPT_FORMAT, file.fetch()?)?, types: types.clone() })
    }

    /// The hash of the kept fields, for the ids of the tasks that read them.
    pub fn kept_content(&self) -> Option<Fingerprint> {
        self.kept.as_ref().map(|(file, _)| file.digest.checksum)
    }

    /// Visits each line of a list of counts or scores. A skipped line would falsify the rest, so
    /// any bad line is an error.
    pub fn for_each_line(&self, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
        self.read()?.records().try_for_each(|record| {
            let fault = match record {
                Record::Text(record) if !record.is_first_part() => None,
                Record::Text(corpus::TextRecord { source, line, text, .. }) => {
                    corpus::refuse_carriage_return(line, text)
                        .and_then(|()| visit(text).map_err(|reason| BadRecord { line, reason }))
                        .map_err(|fault| RejectedRecord::new(source, fault))
                        .err()
                }
                Record::Rejected(fault) => Some(fault),
                Record::Annotated(_) => None,
            };
            fault.map_or(Ok(()), |RejectedRecord { source, line, reason }| {
                let path = self.source_paths.get(&source).map_or(source.as_ref(), PathBuf::as_path);
                Err(Error::input(path, line, reason))
            })
        })
    }

    pub fn rejected(&self, faults: &[RejectedRecord]) -> RejectCounts {
        let first = faults.first().map(RejectedRecord::to_string);
        RejectCounts { count: faults.len() as u64, among: self.facts.records, first }
    }
}
