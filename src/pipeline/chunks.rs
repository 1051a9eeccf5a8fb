//! The first stage: one task per input file cuts it into chunks, which later tasks can read at will.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::runner::{Piece, Runner, map_on_threads, record};
use crate::corpus::{self, Chunk, ChunkFacts, Fault, Paragraph, Record, Source};
use crate::error::{At, Blame, Error, Result};
use crate::progress::Unit;
use crate::store::{Fingerprint, Format, Stage, Task};

const SPLIT: Stage = Stage { name: "split", version: 2 };
const FORMAT: Format = Format { tag: b"chunks", name: "chunk", version: 1 };
/// Of zstd's quick levels, since a compressed file is split by one reader.
const COMPRESSION_LEVEL: i32 = -1;

/// It serialises as its source and content, so a task is redone only if its own chunk changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChunkFile {
    pub source: String,
    pub facts: ChunkFacts,
    content: Fingerprint,
    bytes: u64,
    #[serde(skip)]
    file: PathBuf,
    #[serde(skip)]
    source_path: PathBuf,
}

impl Piece for ChunkFile {
    const UNIT: Unit = Unit::Bytes;

    fn size(&self) -> u64 {
        self.bytes
    }
}

impl Piece for Source {
    const UNIT: Unit = Unit::Items("files");

    fn size(&self) -> u64 {
        1
    }
}

impl ChunkFile {
    fn write(Chunk { source, bytes, facts }: &Chunk, file: PathBuf) -> Result<Self> {
        zstd::bulk::compress(bytes, COMPRESSION_LEVEL)
            .and_then(|packed| fs::write(&file, [FORMAT.header(), packed].concat()))
            .at(&file)?;
        Ok(Self {
            source: source.clone(),
            facts: *facts,
            content: Fingerprint::of_bytes(bytes),
            bytes: bytes.len() as u64,
            file,
            source_path: PathBuf::new(),
        })
    }

    pub fn read(&self) -> Result<Chunk> {
        let stored = fs::read(&self.file).at(&self.file)?;
        let packed = FORMAT.content(&stored, &self.file)?;
        let bytes = zstd::bulk::decompress(packed, self.bytes as usize).blame(&self.file)?;
        if Fingerprint::of_bytes(&bytes) != self.content {
            return Err(Error::invalid(&self.file, "damaged; delete it and run again"));
        }
        Ok(Chunk { source: self.source.clone(), facts: self.facts, bytes })
    }

    /// For lists of counts or scores, where a skipped line would falsify the rest: any fault is an error.
    pub fn for_each_line(&self, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
        self.read()?.records().try_for_each(|record| {
            let fault = match record {
                Record::Paragraph(Paragraph { line, text, .. }) => {
                    corpus::refuse_carriage_return(line, text)
                        .and_then(|()| visit(text).map_err(|reason| Fault { line, reason }))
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

    pub fn rejected(&self, faults: &[Fault]) -> Rejected {
        let first =
            faults.first().map(|fault| format!("{}:{}: {}", self.source, fault.line, fault.reason));
        Rejected { count: faults.len() as u64, among: self.facts.records, first }
    }
}

pub fn split_all(runner: &Runner, sources: &[Source]) -> Result<Vec<ChunkFile>> {
    let meter = runner.meter(SPLIT.name, sources);
    // With fewer files than threads, the spare ones help to compress.
    let threads_each = (runner.workers / sources.len().max(1)).max(1);
    let by_source = map_on_threads(runner.workers, sources, |source| {
        let task = match source.is_stream() {
            true => split_stream(runner, source, threads_each)?,
            false => split(runner, source, threads_each)?,
        };
        record(&*meter, task.reused, 1);
        Ok(placed(&task, source))
    })?;
    Ok(by_source.concat())
}

/// The chunks of `source`, if an earlier run made them.
pub fn find_chunks(runner: &Runner, source: &Source) -> Result<Option<Vec<ChunkFile>>> {
    Ok(runner.workspace.find(SPLIT, &inputs(source)?)?.map(|task| placed(&task, source)))
}

fn inputs(source: &Source) -> Result<impl Serialize> {
    Ok((&source.name, &source.reading, Fingerprint::of_file(&source.path)?))
}

fn file_name(number: usize) -> String {
    format!("{number}.chunk")
}

fn placed(task: &Task<Vec<ChunkFile>>, source: &Source) -> Vec<ChunkFile> {
    let placed = |(number, chunk): (usize, &ChunkFile)| ChunkFile {
        file: task.path(&file_name(number)),
        source_path: source.path.clone(),
        ..chunk.clone()
    };
    task.summary.iter().enumerate().map(placed).collect()
}

fn split(runner: &Runner, source: &Source, threads: usize) -> Result<Task<Vec<ChunkFile>>> {
    let modified =
        || fs::metadata(&source.path).and_then(|file| Ok((file.len(), file.modified()?))).ok();
    let before = modified();
    runner.workspace.run(SPLIT, &inputs(source)?, |out: &Path| {
        let mut chunks = Vec::new();
        corpus::split_in_groups(std::slice::from_ref(source), threads, |group| {
            chunks.extend(map_on_threads(
                threads,
                (chunks.len()..).zip(&group),
                |(number, chunk)| ChunkFile::write(chunk, out.join(file_name(number))),
            )?);
            Ok(())
        })?;
        // The chunks would be filed under the hash of other content.
        if modified() != before {
            return Err(Error::invalid(&source.path, "changed while it was being read; run again"));
        }
        Ok(chunks)
    })
}

/// A task is named after its input, so what can be read only once is first copied.
fn split_stream(runner: &Runner, source: &Source, threads: usize) -> Result<Task<Vec<ChunkFile>>> {
    let scratch = runner.workspace.scratch();
    let folder = tempfile::tempdir_in(&scratch).at(&scratch)?;
    let copy = Source { path: folder.path().join("stream"), ..source.clone() };
    let mut stream = corpus::open_raw(&source.path)?;
    fs::File::create(&copy.path)
        .and_then(|mut file| std::io::copy(&mut stream, &mut file))
        .at(&copy.path)?;
    split(runner, &copy, threads).map_err(|error| match error {
        Error::Input { path, line, reason } if path == copy.path => {
            Error::input(source.name.as_ref(), line, reason)
        }
        Error::Usage(reason) => {
            Error::Usage(reason.replace(&*copy.path.to_string_lossy(), &source.name))
        }
        error => error,
    })
}

/// Records that could not be read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rejected {
    pub count: u64,
    /// The records in all.
    pub among: u64,
    pub first: Option<String>,
}

impl Rejected {
    pub fn total<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            count: sum.count + part.count,
            among: sum.among + part.among,
            first: sum.first.or_else(|| part.first.clone()),
        })
    }

    /// Warns of rejected records. It is an error if they are over the budget, or nothing else was read.
    pub fn report(&self, sentences: u64, runner: &Runner) -> Result<()> {
        match &self.first {
            Some(first) if sentences == 0 => {
                Err(Error::Unusable(format!("nothing in the input could be read: {first}")))
            }
            None if sentences == 0 => Err(Error::Unusable("the input holds no text".into())),
            Some(first) if self.count > runner.reject_budget.allowed(self.among) => {
                Err(Error::Unusable(format!(
                    "{} of the input's {} records cannot be read, which is more than --max-rejects allows. The first: {first}",
                    self.count, self.among
                )))
            }
            Some(first) => {
                runner.progress.warn(&format!(
                    "{} of the input's records were set aside. The first: {first}",
                    self.count
                ));
                Ok(())
            }
            None => Ok(()),
        }
    }
}
