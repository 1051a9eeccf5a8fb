//! Reads a sample of a run's targets with their first substitutes, for the report's plots and for
//! its comparison with another run.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::store::publish::Manifest;
use crate::store::tables::for_each_row;
use crate::text::Word;

/// Whole files are read until the sample holds at least this many targets.
const MAX_TARGETS: usize = 300_000;

const CHANGES_SHOWN: usize = 12;

/// A target, with the form, score and probability of its first substitute.
#[derive(Default)]
pub struct SampledTarget {
    pub form: Word,
    pub pos: Word,
    pub method: Word,
    /// The number of the target's substitutes.
    pub substitutes: usize,
    pub first: Word,
    pub score: Option<f32>,
    pub probability: Option<f32>,
}

#[derive(Default)]
pub struct TargetSample {
    /// The targets by their ids.
    pub targets: FxHashMap<i64, SampledTarget>,
    /// For each candidate source, the number of first substitutes that it proposed.
    pub sources: BTreeMap<String, u64>,
}

/// How far two runs agree on the first substitutes of the sampled targets.
pub struct Agreement {
    /// The number of sampled targets that have a substitute in both runs.
    pub shared: u64,
    /// The number of shared targets whose first substitute is the same.
    pub same: u64,
    /// A few of the shared targets whose first substitute differs.
    pub changes: Vec<ChangedSubstitute>,
}

/// A target word, and its first substitute in the earlier run and in the reported one.
pub struct ChangedSubstitute {
    pub word: Word,
    pub before: Word,
    pub now: Word,
}

impl TargetSample {
    pub fn read(manifest: &Manifest) -> Result<Self> {
        let files = manifest.table("targets")?.into_iter().zip(manifest.table("substitutes")?);
        let mut sample = Self::default();
        // The files are shuffled. A chunk's words are dealt to its tasks in turn, so every n-th
        // file could hold the same words each time.
        let mut files: Vec<_> = files.collect();
        fastrand::Rng::with_seed(0).shuffle(&mut files);
        for (targets, substitutes) in files {
            if sample.targets.len() >= MAX_TARGETS {
                break;
            }
            let names = ["target_id", "form", "pos", "method"];
            for_each_row(&targets, names, |[id, form, pos, method]| {
                let [form, pos, method] = [form, pos, method].map(|value| value.text().into());
                sample.targets.insert(
                    id.int(),
                    SampledTarget { form, pos, method, ..SampledTarget::default() },
                );
            })?;
            let names = ["target_id", "rank", "form", "score", "probability", "sources"];
            for_each_row(&substitutes, names, |[id, rank, form, score, probability, sources]| {
                let Some(target) = sample.targets.get_mut(&id.int()) else { return };
                target.substitutes += 1;
                if rank.int() == 1 {
                    target.first = form.text().into();
                    target.score = score.float();
                    target.probability = probability.float();
                    for source in sources.texts() {
                        *sample.sources.entry(source).or_default() += 1;
                    }
                }
            })?;
        }
        Ok(sample)
    }

    /// Compares the sample with the run in `other`, whose `substitutes` table is read in full.
    pub fn agreement_with(&self, other: &Manifest) -> Result<Agreement> {
        let (mut shared, mut changes) = (0, BTreeMap::new());
        for file in other.table("substitutes")? {
            for_each_row(&file, ["target_id", "rank", "form"], |[id, rank, form]| {
                let target = (rank.int() == 1).then(|| self.targets.get(&id.int())).flatten();
                let Some(target) = target.filter(|target| target.substitutes > 0) else { return };
                shared += 1;
                if target.first != form.text() {
                    let change = ChangedSubstitute {
                        word: target.form.clone(),
                        before: form.text().into(),
                        now: target.first.clone(),
                    };
                    changes.insert(id.int(), change);
                }
            })?;
        }
        Ok(Agreement {
            shared,
            same: shared - changes.len() as u64,
            changes: changes.into_values().take(CHANGES_SHOWN).collect(),
        })
    }
}
