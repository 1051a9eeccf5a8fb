//! The tasks that read a group of input files: one hashes them, and one cuts them into chunks.
//!
//! With `--bad-files keep`, a file that cannot be read does not fail its task. The task's summary
//! names it, so every process of a job comes to the same view of the input.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::chunk_file::{ChunkFile, WrittenChunk};
use super::groups::FileGroup;
use super::history::{InputHistory, ReadFile, ReadGroup, SetAsideFile};
use crate::corpus::{self, BadFiles, Chunk, InputFile, LocalFile, SkippedFiles};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Partition, Runner};
use crate::store::io::{Fingerprint, remote};
use crate::store::tasks::{EarlyExit, Stage, Task, TaskResult, TaskStore};
use crate::util::threads::map_on_threads;

const HASH: Stage = Stage { name: "hash files", version: 2 };
pub const SPLIT: Stage = Stage { name: "split", version: 4 };

/// The chunks of a run's input, and how they came about.
#[derive(Default)]
pub struct SplitInput {
    pub chunks: Vec<ChunkFile>,
    pub history: InputHistory,
    pub set_aside: Vec<SetAsideFile>,
}

#[derive(Default, Serialize, Deserialize)]
struct SplitSummary {
    chunks: Vec<WrittenChunk>,
    files: Vec<ReadFile>,
    /// The name of each file that could not be read, and why.
    faults: Vec<(String, String)>,
    /// If a file changed while it was being read, the hash of the files' stamps at that time.
    changed_under: Option<Fingerprint>,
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
    Ok(split_groups(stage, runner, sources, &InputHistory::default(), BadFiles::Fail)?.chunks)
}

/// Splits the input of a run. `earlier` is what the last run into its folder read.
pub fn split_corpus(
    runner: &Runner,
    sources: &[InputFile],
    earlier: &InputHistory,
    bad_files: BadFiles,
) -> TaskResult<SplitInput> {
    split_groups(SPLIT, runner, sources, earlier, bad_files)
}

fn split_groups(
    stage: Stage,
    runner: &Runner,
    sources: &[InputFile],
    earlier: &InputHistory,
    bad_files: BadFiles,
) -> TaskResult<SplitInput> {
    let groups = FileGroup::all_of(sources, earlier);
    let meter = runner.meter(SPLIT.name, &groups);
    // With fewer groups than threads, the spare ones help to compress.
    let threads = (runner.workers / groups.len().max(1)).max(1);
    let by_group = runner.each(stage, &groups, |group, tasks| {
        let (part, reused) = GroupReader { tasks, group, earlier, bad_files, threads }.read()?;
        runner.record(&*meter, reused, tasks, group.size());
        Ok(part)
    })?;
    let (mut input, mut skipped) = (SplitInput::default(), SkippedFiles::default());
    for part in by_group {
        input.chunks.extend(part.chunks);
        input.history.0.extend(part.history.0);
        input.set_aside.extend(part.set_aside);
    }
    input.chunks.iter().for_each(|chunk| skipped.extend(&chunk.skipped));
    skipped.report(runner.progress);
    Ok(input)
}

/// For a dry run: the chunks of `group`, if an earlier run made them.
pub fn find_chunks(
    runner: &Runner,
    group: &FileGroup,
    earlier: &InputHistory,
    bad_files: BadFiles,
) -> Result<Option<Vec<ChunkFile>>> {
    let reader = GroupReader { tasks: runner.local_tasks(), group, earlier, bad_files, threads: 1 };
    // An object is not downloaded just to see whether it is new.
    if group.0.iter().any(|file| remote::is_remote(&file.path))
        && !reader.tasks.is_done(HASH, &reader.stamps())?
    {
        return Ok(None);
    }
    match reader.read() {
        Err(EarlyExit::Pending(_)) => Ok(None),
        read => Ok(Some(read.map_err(EarlyExit::into_error)?.0.chunks)),
    }
}

struct GroupReader<'a> {
    tasks: TaskStore<'a>,
    group: &'a FileGroup<'a>,
    earlier: &'a InputHistory,
    bad_files: BadFiles,
    threads: usize,
}

impl GroupReader<'_> {
    /// Also returns whether an earlier run had done the work.
    fn read(&self) -> TaskResult<(SplitInput, bool)> {
        let task = self.split()?;
        let (mut input, first) = (SplitInput::default(), self.group.0[0]);
        let layout = Fingerprint::of_value(&(SPLIT, &first.reading.keep_fields))?;
        let paths = self.group.0.iter().map(|file| (file.name.clone(), file.path.clone()));
        let paths = Arc::new(paths.collect::<BTreeMap<_, _>>());
        let mut add = |task: &Task<SplitSummary>| {
            let files = task.summary.files.clone();
            // What came through a pipe says nothing about the next run's input.
            let is_known = !files.is_empty() && !first.is_stream();
            input.history.0.extend(is_known.then_some(ReadGroup { task: task.id, layout, files }));
            let chunks = WrittenChunk::locate(&task.summary.chunks, task, paths.clone());
            chunks.map(|chunks| input.chunks.extend(chunks))
        };
        add(&task)?;
        let mut set_aside = Vec::new();
        for (name, reason) in task.summary.faults.iter().cloned() {
            if self.bad_files == BadFiles::Fail {
                return Err(Error::Failed(reason).into());
            }
            let kept = self.earlier_rows(&name, layout)?;
            kept.iter().try_for_each(&mut add)?;
            set_aside.push(SetAsideFile { name, reason, kept: kept.is_some() });
        }
        Ok((SplitInput { set_aside, ..input }, task.reused))
    }

    fn stamps(&self) -> impl Serialize {
        Vec::from_iter(self.group.0.iter().map(|file| (&file.name, &file.stamp, &file.fault)))
    }

    /// Turns an error that is the fault of `file` into the reason for setting it aside, if that is
    /// wanted.
    fn tolerate<T>(&self, file: &InputFile, result: Result<T>) -> Result<Result<T, String>> {
        let is_its_fault = |error: &Error| match error {
            Error::Usage(_) => true,
            Error::Input { path, .. } | Error::Invalid { path, .. } => *path == file.path,
            // A failing disk or network may work again tomorrow, so that is not recorded.
            Error::Io { path, source } => {
                let is_lasting = source.raw_os_error().is_none() && !remote::is_remote(path)
                    || matches!(source.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied);
                *path == file.path && is_lasting
            }
            _ => false,
        };
        match result {
            Err(error) if self.bad_files == BadFiles::Keep && is_its_fault(&error) => {
                Ok(Err(error.to_string()))
            }
            result => result.map(Ok),
        }
    }

    /// The task is named after the files' content, so touching or copying a file redoes nothing.
    fn split(&self) -> TaskResult<Task<SplitSummary>> {
        let (files, scratch) = (&self.group.0, self.tasks.workspace.scratch());
        let copies: Vec<_> = files.iter().map(|_| OnceCell::new()).collect();
        let local = |at: usize| match copies[at].get() {
            Some(local) => Ok(local),
            None => LocalFile::of(files[at], &scratch).map(|copy| copies[at].get_or_init(|| copy)),
        };
        let hash_one = |(at, file): (usize, &&InputFile)| match &file.fault {
            Some(reason) => Ok(Err(reason.clone())),
            None => {
                let hash = |local: &InputFile| Fingerprint::of_file(&local.path);
                self.tolerate(file, local(at).and_then(|local| local.read(hash)))
            }
        };
        let hash = || files.iter().enumerate().map(hash_one).collect::<Result<Vec<_>>>();
        let contents = match files[0].is_stream() {
            true => hash()?,
            false => self.tasks.run_without_files(HASH, &self.stamps(), hash)?,
        };
        let stamps = Fingerprint::of_value(&self.stamps())?;
        let split = |out: &Path| {
            let (mut summary, mut packed) = (SplitSummary::default(), Chunk::default());
            for (at, (file, content)) in files.iter().zip(&contents).enumerate() {
                let read = match content {
                    Err(reason) => Err(reason.clone()),
                    &Ok(content) => {
                        let bytes = local(at).and_then(|local| match files.len() {
                            1 => self.write_file(local, &mut summary, out),
                            _ => self.pack_file(local, &mut packed, &mut summary, out),
                        });
                        let name = file.name.clone();
                        self.tolerate(file, bytes)?.map(|bytes| ReadFile { name, content, bytes })
                    }
                };
                match read {
                    Ok(read) => summary.files.push(read),
                    Err(reason) => {
                        if content.is_ok() && file.require_unchanged().is_err() {
                            summary.changed_under = Some(stamps);
                        }
                        summary.faults.push((file.name.clone(), reason));
                    }
                }
            }
            summary.add(&packed, out).map(|()| summary)
        };
        let read_as = files.iter().map(|file| (&file.name, &file.reading));
        let inputs = (Vec::from_iter(read_as.zip(&contents)), self.bad_files);
        let task = self.tasks.run(SPLIT, &inputs, split)?;
        match task.summary.changed_under {
            // The fault lay in the moment and not in the content, which may be the same again.
            Some(then) if then != stamps => self.tasks.run(SPLIT, &(inputs, stamps), split),
            _ => Ok(task),
        }
    }

    /// Writes the chunks of a file that has a task to itself, and returns the size of its text.
    fn write_file(&self, file: &LocalFile, summary: &mut SplitSummary, out: &Path) -> Result<u64> {
        let (mut chunks, mut counts) = (Vec::new(), FileCounts::default());
        let read = file.read(|local| {
            corpus::split_in_groups(std::slice::from_ref(local), self.threads, |group| {
                counts.add(&group);
                let write = |(number, chunk)| WrittenChunk::write(chunk, number, out);
                chunks.extend(map_on_threads(self.threads, (chunks.len()..).zip(&group), write)?);
                Ok(())
            })
        });
        let read = read.and_then(|()| self.text_bytes(file, counts));
        if read.is_ok() {
            summary.chunks = chunks;
        } else {
            std::fs::remove_dir_all(out).and_then(|()| std::fs::create_dir(out)).at(out)?;
        }
        read
    }

    /// Adds a small file to the chunk `packed`, which is written whenever it is full. Returns the size of
    /// the file's text. A file that fails adds nothing.
    fn pack_file(
        &self,
        file: &LocalFile,
        packed: &mut Chunk,
        summary: &mut SplitSummary,
        out: &Path,
    ) -> Result<u64> {
        let mut chunks = Vec::new();
        file.read(|local| {
            corpus::split_in_groups(std::slice::from_ref(local), usize::MAX, |all| {
                chunks = all;
                Ok(())
            })
        })?;
        let mut counts = FileCounts::default();
        counts.add(&chunks);
        let bytes = self.text_bytes(file, counts)?;
        for chunk in chunks {
            if !packed.has_room_for(&chunk) {
                summary.add(&std::mem::take(packed), out)?;
            }
            packed.append(chunk);
        }
        Ok(bytes)
    }

    /// The size of a file's text. Where bad files are set aside, one that has nothing to read, or
    /// little, is among them: that is what a failed export leaves.
    fn text_bytes(&self, file: &LocalFile, counts: FileCounts) -> Result<u64> {
        let FileCounts { text_bytes, records, rejects } = counts;
        let reason = match self.bad_files {
            BadFiles::Keep if records == 0 => "holds no record".into(),
            BadFiles::Keep if 2 * rejects > records => {
                format!("{rejects} of its {records} records cannot be read")
            }
            _ => return Ok(text_bytes),
        };
        file.read(|local| Err(Error::invalid(&local.path, &reason)))
    }

    /// A task with the chunks that the last run had of the file `name`, if they are still there.
    fn earlier_rows(
        &self,
        name: &str,
        layout: Fingerprint,
    ) -> TaskResult<Option<Task<SplitSummary>>> {
        let Some((at, file)) = self.earlier.files().find(|(_, file)| file.name == name) else {
            return Ok(None);
        };
        let group = &self.earlier.0[at];
        let found = self.tasks.find::<SplitSummary>(SPLIT, group.task)?;
        let Some(task) = found.filter(|_| group.layout == layout) else { return Ok(None) };
        if group.files.len() == 1 {
            return Ok(Some(task));
        }
        let extract = |out: &Path| {
            let mut summary = SplitSummary { files: vec![file.clone()], ..SplitSummary::default() };
            for stored in WrittenChunk::locate(&task.summary.chunks, &task, Arc::default())? {
                let chunk = Chunk { kept: stored.read_kept()?, ..stored.read()? };
                summary.add(&chunk.only(name)?, out)?;
            }
            Ok(summary)
        };
        self.tasks.run(SPLIT, &(group.task, name), extract).map(Some)
    }
}

/// What the chunks of one file hold.
#[derive(Default)]
struct FileCounts {
    text_bytes: u64,
    records: u64,
    rejects: u64,
}

impl FileCounts {
    fn add(&mut self, chunks: &[Chunk]) {
        for chunk in chunks {
            self.text_bytes += chunk.info.prose_bytes;
            self.records += chunk.info.records;
            self.rejects += chunk.rejects();
        }
    }
}

impl SplitSummary {
    fn add(&mut self, chunk: &Chunk, out: &Path) -> Result<()> {
        if !chunk.bytes.is_empty() {
            self.chunks.push(WrittenChunk::write(chunk, self.chunks.len(), out)?);
        }
        Ok(())
    }
}
