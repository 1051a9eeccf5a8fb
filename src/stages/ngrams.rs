//! The stages that build the n-gram index: count each chunk, merge the vocabularies, and sort each
//! shard into a trie. The counts can come from text, from Web 1T files, or from other indexes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::rejects::RejectCounts;
use super::resources::{NGRAMS, open_ngrams};
use super::split::{ChunkFile, split_all};
use super::vocabulary::VocabularyTasks;
use crate::annotate::segment_paragraph;
use crate::corpus::{InputFile, Record};
use crate::error::Error;
use crate::exec::Runner;
use crate::ngrams::{
    self, COUNT_FILES, ChunkNgrams, CountsSource, NgramIndex, NgramSettings, NgramTotals,
    SHARD_FILE, VOCABULARY_FILE, WORDS_FILE, web1t,
};
use crate::store::index::Shard;
use crate::store::publish::{Manifest, Publication};
use crate::store::tasks::{Stage, Task, TaskResult};

pub const COUNT: Stage = Stage { name: "count n-grams", version: 2 };
const READ_WEB1T: Stage = Stage { name: "read n-grams", version: 1 };
const READ_INDEX: Stage = Stage { name: "read index", version: 1 };
pub const VOCABULARY: Stage = Stage { name: "merge words", version: 2 };
pub const BUILD: Stage = Stage { name: "index n-grams", version: 1 };
const RECORDS_PER_SHARD: u64 = 1 << 20;

/// The manifest's description of the index.
#[derive(Serialize, Deserialize)]
pub struct NgramDetails {
    pub settings: NgramSettings,
    /// Whether counts may be missing: some were imported, or merged from an index with a cut-off.
    imported: bool,
    /// The (n-gram, count) records that the chunks wrote, which decide the number of shards.
    records: u64,
    #[serde(flatten)]
    pub totals: NgramTotals,
}

#[derive(Default, Serialize, Deserialize)]
struct NgramCountSummary {
    records: u64,
    rejected: RejectCounts,
}

/// Builds the index of a corpus. With `pretokenized`, each line is a sentence, with spaces between
/// its tokens.
pub fn build(
    runner: &Runner,
    sources: &[InputFile],
    settings: &NgramSettings,
    pretokenized: bool,
    publication: &mut Publication,
) -> TaskResult<NgramDetails> {
    let chunks = split_all(runner, sources)?;
    let (details, rejected) = from_chunks(runner, &chunks, settings, pretokenized, publication)?;
    rejected.report(details.records, runner)?;
    Ok(details)
}

pub fn from_chunks(
    runner: &Runner,
    chunks: &[ChunkFile],
    settings: &NgramSettings,
    pretokenized: bool,
    publication: &mut Publication,
) -> TaskResult<(NgramDetails, RejectCounts)> {
    let inputs =
        |chunk: &ChunkFile| (chunk.clone(), settings.order, settings.lowercase, pretokenized);
    let counted = runner.tasks(COUNT, chunks, inputs, |chunk, out| {
        let (mut counts, mut faults) = (ChunkNgrams::new(settings), Vec::new());
        for record in chunk.read()?.records() {
            match record {
                Record::Text(record) if pretokenized && !record.is_first_part() => {}
                Record::Text(record) if pretokenized => record.paragraphs().for_each(|paragraph| {
                    counts.add_sentence(paragraph.text.split_ascii_whitespace())
                }),
                Record::Text(record) => record.paragraphs().for_each(|paragraph| {
                    segment_paragraph(&paragraph, |spans| {
                        counts.add_sentence(spans.iter().map(|span| &paragraph.text[span.clone()]))
                    })
                }),
                Record::Annotated(sentence) => {
                    counts.add_sentence(sentence.tokens.iter().map(|token| token.form.as_str()))
                }
                Record::Rejected(fault) => faults.push(fault),
            }
        }
        Ok(NgramCountSummary { records: counts.write(out)?, rejected: chunk.rejected(&faults) })
    })?;
    let details = index(runner, &counted, &[], settings, false, publication)?;
    Ok((details, RejectCounts::total(counted.iter().map(|task| &task.summary.rejected))))
}

/// Builds an index from folders in the Web 1T layout, or from single files of counts.
pub fn import(
    runner: &Runner,
    inputs: &[PathBuf],
    settings: &NgramSettings,
    publication: &mut Publication,
) -> TaskResult<NgramDetails> {
    let chunks = split_all(runner, &InputFile::lists(inputs, web1t::holds_counts)?)?;
    let counted = runner.tasks(
        READ_WEB1T,
        &chunks,
        |chunk| (chunk.clone(), settings.order, settings.lowercase),
        |chunk, out| {
            let mut counts = ChunkNgrams::new(settings);
            chunk.for_each_line(|line| web1t::add_line(line, &mut counts))?;
            Ok(NgramCountSummary { records: counts.write(out)?, ..NgramCountSummary::default() })
        },
    )?;
    if counted.iter().all(|task| task.summary.records == 0) {
        return Err(Error::Failed("the input lists no n-grams".into()).into());
    }
    index(runner, &counted, &[], settings, true, publication)
}

/// Sums the indexes in `folders`. The order and the case rule are theirs; the cut-offs of
/// `settings` apply to the sum. With `force`, indexes that were cut off are summed as they are.
pub fn merge(
    runner: &Runner,
    folders: &[PathBuf],
    settings: &NgramSettings,
    force: bool,
    publication: &mut Publication,
) -> TaskResult<NgramDetails> {
    let (mut counted, mut indexes, mut imported) = (Vec::new(), Vec::<NgramIndex>::new(), false);
    for folder in folders {
        let (index, content_hash) = open_ngrams(folder)?;
        let details = Manifest::read(folder)?.details::<NgramDetails>(NGRAMS)?;
        let (own, name) = (index.settings(), folder.display());
        if let Some(first) = indexes.first().map(NgramIndex::settings)
            && (first.order, first.lowercase) != (own.order, own.lowercase)
        {
            return Err(Error::Usage(format!(
                "cannot merge {name} (order {}, lowercase {}) with {} (order {}, lowercase {})",
                own.order,
                own.lowercase,
                folders[0].display(),
                first.order,
                first.lowercase
            ))
            .into());
        }
        let is_imported = details.as_ref().is_none_or(|details| details.imported);
        if !own.is_exact() && !force {
            return Err(Error::Usage(format!(
                "{name} was built with a cut-off, so the sum would be below the true counts; build it without, or pass --force"
            )).into());
        } else if !own.is_exact() || is_imported {
            runner.progress.warn(&format!("{name} may lack n-grams that were cut off, so the sums can be below the true counts"));
            imported = true;
        }
        let records = details.map_or(index.totals().tokens, |details| details.records);
        let write = |out: &Path| {
            index
                .write_words(out)
                .map(|()| NgramCountSummary { records, ..NgramCountSummary::default() })
        };
        let task = runner.local_tasks().run(READ_INDEX, &(content_hash, records), write)?;
        if counted.iter().any(|earlier: &Task<_>| earlier.id == task.id) {
            runner
                .progress
                .warn(&format!("{name} equals an index before it, so its counts are added twice"));
        }
        counted.push(task);
        indexes.push(index);
    }
    let own = indexes.first().map_or(settings, NgramIndex::settings);
    let settings = NgramSettings { order: own.order, lowercase: own.lowercase, ..settings.clone() };
    index(runner, &counted, &indexes, &settings, imported, publication)
}

/// The two stages after counting. When indexes are merged, `indexes` has the one behind each of
/// `counted`; otherwise it is empty.
fn index(
    runner: &Runner,
    counted: &[Task<NgramCountSummary>],
    indexes: &[NgramIndex],
    settings: &NgramSettings,
    imported: bool,
    publication: &mut Publication,
) -> TaskResult<NgramDetails> {
    let vocabulary = VocabularyTasks::merge(
        runner,
        (VOCABULARY, settings.min_word_count),
        (counted, &[WORDS_FILE]),
        |folders, out| ngrams::merge_vocabulary(folders, settings, out),
    )?;
    let records = counted.iter().map(|task| task.summary.records).sum();
    let count_files = if indexes.is_empty() { &COUNT_FILES[..] } else { &[] };
    let shards = runner.tasks(
        BUILD,
        &Shard::all_for(records, RECORDS_PER_SHARD),
        |&shard| (vocabulary.whole.id, shard, settings),
        |&shard, out| {
            runner.with_shard_of(counted, (count_files, shard), |folders| {
                ngrams::build_shard(
                    &counts_in(folders, indexes),
                    &vocabulary.fetch()?,
                    shard,
                    settings,
                    &runner.budget,
                    out,
                )
            })
        },
    )?;
    publication.add_index(NGRAMS, &vocabulary.whole, VOCABULARY_FILE)?;
    shards.iter().try_for_each(|shard| publication.add_index(NGRAMS, shard, SHARD_FILE))?;
    let details = NgramDetails {
        settings: settings.clone(),
        imported,
        records,
        totals: shards.iter().map(|shard| shard.summary).sum(),
    };
    publication.describe(NGRAMS, &details)?;
    Ok(details)
}

fn counts_in<'a>(folders: &[&'a Path], indexes: &'a [NgramIndex]) -> Vec<CountsSource<'a>> {
    folders
        .iter()
        .enumerate()
        .map(|(at, folder)| CountsSource { folder, index: indexes.get(at) })
        .collect()
}
