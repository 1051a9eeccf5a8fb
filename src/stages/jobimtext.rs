//! The stages of `lexsub thesaurus import`, which builds a thesaurus from the tab-separated files
//! of JoBimText instead of from a corpus.

use std::collections::BTreeMap;
use std::path::Path;

use super::split::split_all;
use super::thesaurus::{PAIRS_PER_SHARD, ThesaurusDetails, merge_lemmas, publish};
use crate::corpus::InputFile;
use crate::error::Error;
use crate::exec::{Runner, folders};
use crate::store::index::Shard;
use crate::store::publish::Publication;
use crate::store::tasks::{Stage, TaskResult};
use crate::thesaurus::{ChunkLines, FileKind, ThesaurusSettings, jobimtext};

const READ_JOBIMTEXT: Stage = Stage { name: "read thesaurus", version: 1 };
const IMPORT: Stage = Stage { name: "sort thesaurus", version: 1 };

pub fn import(
    runner: &Runner,
    neighbours: &Path,
    contexts: Option<&Path>,
    settings: &ThesaurusSettings,
    publication: &mut Publication,
) -> TaskResult<ThesaurusDetails> {
    let mut read = Vec::new();
    for (path, kind) in [(neighbours, FileKind::Neighbours)]
        .into_iter()
        .chain(contexts.map(|path| (path, FileKind::Contexts)))
    {
        // A folder holds the parts of one file, as Hadoop and Spark write it.
        let is_part = |path: &Path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("part-"))
        };
        let chunks = split_all(runner, &InputFile::lists(&[path.to_owned()], is_part)?)?;
        read.extend(runner.tasks(
            READ_JOBIMTEXT,
            &chunks,
            |chunk| (chunk.clone(), kind),
            |chunk, out| {
                let mut lines = ChunkLines::default();
                chunk.for_each_line(|line| lines.add(line, kind))?;
                lines.write(out)
            },
        )?);
    }
    let [kept, skipped] = [0, 1].map(|at| read.iter().map(|task| task.summary[at]).sum::<u64>());
    let left_out = "are not about a noun, verb, adjective or adverb, cross parts of speech, or have no positive score";
    if kept == 0 {
        let reason =
            if skipped == 0 { "the input is empty".into() } else { format!("all {left_out}") };
        return Err(Error::Failed(format!("no lines to import: {reason}")).into());
    } else if skipped > 0 {
        runner.progress.warn(&format!("left out {skipped} lines that {left_out}"));
    }
    let vocabulary = merge_lemmas(runner, &read)?;
    let sorted = runner.tasks(
        IMPORT,
        &Shard::all_for(kept, PAIRS_PER_SHARD),
        |&shard| (vocabulary.whole.id, shard, settings),
        |&shard, out| {
            jobimtext::import_shard(
                &folders(&read)?,
                &vocabulary.fetch()?,
                shard,
                settings,
                &runner.budget,
                out,
            )
        },
    )?;
    let words = sorted.iter().map(|task| task.summary).sum();
    let details = ThesaurusDetails {
        settings: settings.clone(),
        words,
        pairs: kept,
        label_schemes: BTreeMap::new(),
    };
    publish(runner, &vocabulary.whole, &sorted, &sorted, details, publication)
}
