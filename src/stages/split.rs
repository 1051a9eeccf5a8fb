//! The first stage. One task for each input file cuts it into chunks, which are stored in one
//! format whatever the file's, so that later tasks can read them in any order.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::rejects::RejectCounts;
use crate::corpus::{
    self, BadRecord, Chunk, ChunkInfo, InputFile, LocalFile, Paragraph, Record, SkippedFiles,
};
use crate::error::{Error, IoContext, ParseContext, Result};
use crate::exec::{Partition, Runner};
use crate::store::io::{Fingerprint, Format, StoredFile, remote};
use crate::store::tasks::{EarlyExit, Stage, Task, TaskResult, TaskStore};
use crate::util::progress::Unit;
use crate::util::threads::map_on_threads;

const HASH: Stage = Stage { name: "hash files", version: 1 };
pub const SPLIT: Stage = Stage { name: "split", version: 3 };
const FORMAT: Format = Format { tag: b"chunks", name: "chunk", version: 2 };
/// One of zstd's fast levels, since a compressed input file is split by a single reader.
const COMPRESSION_LEVEL: i32 = -1;

/// A stored chunk. It serialises as its file's name and its content's hash, so a later task is
/// redone only if its own chunk changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChunkFile {
    pub source: String,
    pub facts: ChunkInfo,
    #[serde(default, skip_serializing_if = "SkippedFiles::is_empty")]
    pub skipped: SkippedFiles,
    content: Fingerprint,
    bytes: u64,
    #[serde(skip)]
    file: Option<StoredFile>,
    #[serde(skip)]
    source_path: PathBuf,
}

impl Partition for ChunkFile {
    const UNIT: Unit = Unit::Bytes;

    fn size(&self) -> u64 {
        self.bytes
    }
}

impl Partition for InputFile {
    const UNIT: Unit = Unit::Items("files");

    fn size(&self) -> u64 {
        1
    }
}

impl ChunkFile {
    fn write(Chunk { source, bytes, info, skipped }: &Chunk, file: PathBuf) -> Result<Self> {
        zstd::bulk::compress(bytes, COMPRESSION_LEVEL)
            .and_then(|packed| fs::write(&file, [FORMAT.header(), packed].concat()))
            .at(&file)?;
        Ok(Self {
            source: source.clone(),
            facts: *info,
            skipped: skipped.clone(),
            content: Fingerprint::of_bytes(bytes),
            bytes: bytes.len() as u64,
            file: None,
            source_path: PathBuf::new(),
        })
    }

    pub fn read(&self) -> Result<Chunk> {
        let file =
            self.file.as_ref().ok_or_else(|| Error::internal("a chunk has no file"))?.fetch()?;
        let stored = fs::read(file).at(file)?;
        let packed = FORMAT.content(&stored, file)?;
        let bytes = zstd::bulk::decompress(packed, self.bytes as usize).or_invalid(file)?;
        if Fingerprint::of_bytes(&bytes) != self.content {
            return Err(Error::invalid(file, "damaged; delete it and run again"));
        }
        Ok(Chunk { source: self.source.clone(), info: self.facts, bytes, ..Chunk::default() })
    }

    /// Visits each line of a list of counts or scores. A skipped line would falsify the rest, so
    /// any bad line is an error.
    pub fn for_each_line(&self, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
        self.read()?.records().try_for_each(|record| {
            let fault = match record {
                Record::Paragraph(Paragraph { line, text, .. }) => {
                    corpus::refuse_carriage_return(line, text)
                        .and_then(|()| visit(text).map_err(|reason| BadRecord { line, reason }))
                        .err()
                }
                Record::Rejected(fault) => Some(fault),
                Record::Annotated(_) => None,
            };
            fault.map_or(Ok(()), |fault| {
                Err(Error::input(&self.source_path, fault.line, fault.reason))
            })
        })
    }

    pub fn rejected(&self, faults: &[BadRecord]) -> RejectCounts {
        let first =
            faults.first().map(|fault| format!("{}:{}: {}", self.source, fault.line, fault.reason));
        RejectCounts { count: faults.len() as u64, among: self.facts.records, first }
    }
}

pub fn split_all(runner: &Runner, sources: &[InputFile]) -> TaskResult<Vec<ChunkFile>> {
    split_within(SPLIT, runner, sources)
}

/// Like [`split_all`], but a job array counts the tasks as part of `stage`.
pub fn split_within(
    stage: Stage,
    runner: &Runner,
    sources: &[InputFile],
) -> TaskResult<Vec<ChunkFile>> {
    let meter = runner.meter(SPLIT.name, sources);
    // With fewer files than threads, the spare ones help to compress.
    let threads_each = (runner.workers / sources.len().max(1)).max(1);
    let by_source = runner.each(stage, sources, |source, tasks| {
        let task = split(tasks, source, threads_each)?;
        runner.record(&*meter, task.reused, tasks, 1);
        Ok(with_paths(&task, source)?)
    })?;
    let (chunks, mut skipped) = (by_source.concat(), SkippedFiles::default());
    chunks.iter().for_each(|chunk| skipped.extend(&chunk.skipped));
    skipped.report(runner.progress);
    Ok(chunks)
}

/// For a dry run: the chunks of `source`, if an earlier run made them.
pub fn find_chunks(runner: &Runner, source: &InputFile) -> Result<Option<Vec<ChunkFile>>> {
    // An object is not downloaded just to see whether it is new.
    if remote::is_remote(&source.path)
        && !runner.local_tasks().is_done(HASH, &(&source.name, &source.stamp))?
    {
        return Ok(None);
    }
    match split(runner.local_tasks(), source, 1) {
        Err(EarlyExit::Pending(_)) => Ok(None),
        task => with_paths(&task.map_err(EarlyExit::into_error)?, source).map(Some),
    }
}

fn file_name(number: usize) -> String {
    format!("{number}.chunk")
}

/// The task's chunks, with the paths that its receipt does not store.
fn with_paths(task: &Task<Vec<ChunkFile>>, source: &InputFile) -> Result<Vec<ChunkFile>> {
    let with_paths = |(number, chunk): (usize, &ChunkFile)| {
        Ok(ChunkFile {
            file: Some(task.file(&file_name(number))?),
            source_path: source.path.clone(),
            ..chunk.clone()
        })
    };
    task.summary.iter().enumerate().map(with_paths).collect()
}

/// The task is named after the file's content, so touching or copying a file redoes nothing.
fn split(tasks: TaskStore, source: &InputFile, threads: usize) -> TaskResult<Task<Vec<ChunkFile>>> {
    let (scratch, copy) = (tasks.workspace.scratch(), OnceCell::new());
    let local = || match copy.get() {
        Some(local) => Ok(local),
        None => LocalFile::of(source, &scratch).map(|local| copy.get_or_init(|| local)),
    };
    let hash = || local()?.read(|local| Fingerprint::of_file(&local.path));
    let content = match &source.stamp {
        Some(stamp) => tasks.run_without_files(HASH, &(&source.name, stamp), hash)?,
        None => hash()?,
    };
    tasks.run(SPLIT, &(&source.name, &source.reading, content), |out: &Path| {
        let mut chunks = Vec::new();
        local()?.read(|local| {
            corpus::split_in_groups(std::slice::from_ref(local), threads, |group| {
                let write = |(number, chunk)| ChunkFile::write(chunk, out.join(file_name(number)));
                chunks.extend(map_on_threads(threads, (chunks.len()..).zip(&group), write)?);
                Ok(())
            })
        })?;
        Ok(chunks)
    })
}
