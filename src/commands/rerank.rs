//! `lexsub rerank`: orders a run's stored candidates with another ranker, and publishes the new
//! `substitutes` and `explanations`. It needs no model and no corpus.

use std::path::Path;

use serde::Serialize;

use super::stored_run::{StoredCandidate, StoredPart, StoredRun};
use crate::config::{Limits, RankerChoice};
use crate::engine::one_per_lemma;
use crate::error::{IoContext, Result};
use crate::exec::Runner;
use crate::rank::Ranker;
use crate::stages::substitute::{CandidateRow, ExplanationWriter, RERANKING};
use crate::store::io::{Fingerprint, require_local};
use crate::store::publish::{Manifest, Publication};
use crate::store::tables::{self, TableWriter};
use crate::store::tasks::{EarlyExit, Stage};
use crate::util::progress::Progress;
use crate::util::threads::map_on_threads;

const RERANK: Stage = Stage { name: "rerank", version: 2 };

/// The result of a reranking, which is printed and recorded in the manifest.
#[derive(Serialize)]
pub struct Reranked {
    pub method: String,
    pub ranker: String,
    ranker_content: Fingerprint,
    pub targets: u64,
}

/// Replaces the `substitutes` of one method's targets in `folder`, or else in a copy of it at `out`.
pub fn rerank(
    folder: &Path,
    out: Option<&Path>,
    ranker: &str,
    method: Option<&str>,
    limits: &Limits,
    progress: &dyn Progress,
) -> Result<Reranked> {
    // Opening the runner would create the folder, so first check that it is an output folder.
    require_local(folder)?;
    let original = Manifest::read_with_lock(folder)?;
    let features = StoredRun::open(folder, method)?.features;
    let (model, ranker_content) = RankerChoice::Trained(ranker.into()).load(&features)?;
    out.map_or(Ok(()), |out| original.copy_to(out))?;
    drop(original);
    if !matches!(model, Ranker::MaxEnt(_)) {
        progress.warn(&format!(
            "{ranker} gives scores but no probabilities, so `probability` is now null and `lexsub synonyms` cannot use this folder; a ranker from `lexsub train ranker` gives both"
        ));
    }
    let folder = out.unwrap_or(folder);
    let runner = Runner::open(folder, limits, progress)?;
    let stored = StoredRun::open(folder, method)?;
    let tasks = map_on_threads(runner.workers, &stored.parts, |part| {
        let files =
            [&part.targets, &part.features, &part.substitutes].map(|file| file.digest.checksum);
        let inputs = (files, &stored.method, ranker_content, stored.substitutes);
        runner
            .local_tasks()
            .run(RERANK, &inputs, |out| rerank_part(&stored, part, &model, out))
            .map_err(EarlyExit::into_error)
    })?;
    let mut publication = Publication::default();
    for table in ["substitutes", "explanations"] {
        tasks.iter().try_for_each(|task| publication.add_table(table, task))?;
    }
    let targets = tasks.iter().map(|task| task.summary).sum();
    let reranked =
        Reranked { method: stored.method, ranker: ranker.into(), ranker_content, targets };
    tables::SENSE_TABLES.into_iter().for_each(|table| publication.retract(table));
    publication.describe(RERANKING, &reranked)?;
    publication.publish(&runner.workspace, false, progress).map(|()| reranked)
}

/// Reranks the files of one task, or copies them if another method wrote them. Returns the number
/// of targets that it reranked.
fn rerank_part(stored: &StoredRun, part: &StoredPart, ranker: &Ranker, out: &Path) -> Result<u64> {
    let (table, mut targets) = (tables::substitutes(), 0);
    let mut substitutes = TableWriter::create(out, &table)?;
    let mut explanations = ExplanationWriter::create(out, ranker, &stored.features)?;
    let is_ours = stored.read(part, |target| {
        targets += 1;
        let order = ranker.rank(target.pos, &target.features);
        let mut best = one_per_lemma(order, |at| &target.candidates[at].lemma);
        best.truncate(stored.substitutes);
        if let Some(sentence) = target.explained_in {
            explanations.push([target.id, sentence], target.pos, &target.features, &best)?;
        }
        (1..).zip(best).try_for_each(|(rank, scored)| {
            let StoredCandidate { lemma, form, article, sources } = &target.candidates[scored.at];
            let sources: Vec<_> = sources.iter().map(|source| source.as_str()).collect();
            let written =
                CandidateRow { lemma, form, article: article.as_deref(), sources: &sources };
            substitutes.push(written.ranked(target.id, rank, scored))
        })
    })?;
    substitutes.finish()?;
    explanations.finish()?;
    for (old, table) in [(&part.substitutes, table), (&part.explanations, tables::explanations())]
        .iter()
        .filter(|_| !is_ours)
    {
        std::fs::copy(old.fetch()?, out.join(table.file_name())).at(&old.location)?;
    }
    Ok(targets)
}
