//! The first stage: one task per input file cuts it into chunks, which later tasks can read at will.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::runner::{Piece, Runner, map_on_threads, record};
use crate::corpus::{self, Chunk, Fault, Origin, Record, Source};
use crate::error::{At, Blame, Error, Result};
use crate::progress::Unit;
use crate::store::{Fingerprint, Stage};

const SPLIT: Stage = Stage { name: "split", version: 1 };
/// Of zstd's quick levels, since a compressed file is split by one reader.
const COMPRESSION_LEVEL: i32 = -1;

/// It serialises as its content and place, so a task is redone only if its own chunk changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChunkFile {
    pub origin: Origin,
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
    fn write(Chunk { origin, bytes }: &Chunk, file: PathBuf) -> Result<Self> {
        zstd::bulk::compress(bytes, COMPRESSION_LEVEL)
            .and_then(|packed| fs::write(&file, packed))
            .at(&file)?;
        Ok(Self {
            origin: origin.clone(),
            content: Fingerprint::of_bytes(bytes),
            bytes: bytes.len() as u64,
            file,
            source_path: PathBuf::new(),
        })
    }

    pub fn read(&self) -> Result<Chunk> {
        let bytes =
            zstd::bulk::decompress(&fs::read(&self.file).at(&self.file)?, self.bytes as usize)
                .blame(&self.file)?;
        if Fingerprint::of_bytes(&bytes) != self.content {
            return Err(Error::invalid(&self.file, "damaged; delete it and run again"));
        }
        Ok(Chunk { origin: self.origin.clone(), bytes })
    }

    /// For lists of counts or scores, where a skipped line would falsify the rest: any fault is an error.
    pub fn for_each_line(&self, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
        self.read()?.records().try_for_each(|record| {
            let fault = match record {
                Record::Paragraph { line, text, .. } => corpus::refuse_carriage_return(line, text)
                    .and_then(|()| visit(text).map_err(|reason| Fault { line, reason }))
                    .err(),
                Record::Rejected(fault) => Some(fault),
                Record::Annotated(_) => None,
            };
            fault.map_or(Ok(()), |fault| {
                Err(Error::input(&self.source_path, fault.line, fault.reason))
            })
        })
    }

    pub fn rejected(&self, faults: &[Fault]) -> Rejected {
        let first = faults
            .first()
            .map(|fault| format!("{}:{}: {}", self.origin.source, fault.line, fault.reason));
        Rejected { count: faults.len() as u64, first }
    }
}

pub fn split_all(runner: &Runner, sources: &[Source]) -> Result<Vec<ChunkFile>> {
    let name = |number: usize| format!("{number}.zst");
    let meter = runner.meter(SPLIT.name, sources);
    // With fewer files than threads, the spare ones help to compress.
    let threads_each = (runner.workers / sources.len().max(1)).max(1);
    let by_source = map_on_threads(runner.workers, sources, |source| {
        let inputs = (&source.name, source.format, Fingerprint::of_file(&source.path)?);
        let task = runner.workspace.run(SPLIT, &inputs, |out: &Path| {
            let mut chunks = Vec::new();
            corpus::split_in_groups(std::slice::from_ref(source), threads_each, |group| {
                let numbered: Vec<_> = (chunks.len()..).zip(group).collect();
                chunks.extend(map_on_threads(threads_each, &numbered, |(number, chunk)| {
                    ChunkFile::write(chunk, out.join(name(*number)))
                })?);
                Ok(())
            })?;
            Ok(chunks)
        })?;
        record(&*meter, task.reused, 1);
        let placed = |(number, chunk): (usize, &ChunkFile)| ChunkFile {
            file: task.path(&name(number)),
            source_path: source.path.clone(),
            ..chunk.clone()
        };
        Ok(task.summary.iter().enumerate().map(placed).collect::<Vec<_>>())
    })?;
    Ok(by_source.concat())
}

/// Records that could not be read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rejected {
    pub count: u64,
    pub first: Option<String>,
}

impl Rejected {
    pub fn total<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            count: sum.count + part.count,
            first: sum.first.or_else(|| part.first.clone()),
        })
    }

    /// Warns of rejected records. It is an error if nothing else was read.
    pub fn report(&self, sentences: u64, runner: &Runner) -> Result<()> {
        match &self.first {
            Some(first) if sentences == 0 => {
                Err(Error::Unusable(format!("nothing in the input could be read: {first}")))
            }
            None if sentences == 0 => Err(Error::Unusable("the input holds no text".into())),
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
