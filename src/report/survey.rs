//! What the plots show, counted over an even sample of a run's files.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::columns::for_each_row;
use crate::error::Result;
use crate::store::publish::Manifest;
use crate::text::Word;

/// Files are taken until they hold about so many targets.
const MOST_TARGETS: usize = 300_000;
const REJECTS_SHOWN: usize = 20;
const CHANGES_SHOWN: usize = 12;

#[derive(Default)]
pub struct Surveyed {
    pub form: Word,
    pub pos: Word,
    pub method: Word,
    pub substitutes: usize,
    pub first: Word,
    pub score: Option<f32>,
    pub probability: Option<f32>,
}

#[derive(Default)]
pub struct Survey {
    pub targets: FxHashMap<i64, Surveyed>,
    /// How many first substitutes each source proposed.
    pub sources: BTreeMap<String, u64>,
}

pub struct Agreement {
    /// The surveyed targets that have a substitute in both runs.
    pub shared: u64,
    pub same: u64,
    /// A few of the others: the word, and its first substitute then and now.
    pub changes: Vec<[Word; 3]>,
}

impl Survey {
    pub fn take(manifest: &Manifest) -> Result<Self> {
        let files = manifest.table("targets")?.into_iter().zip(manifest.table("substitutes")?);
        let mut survey = Self::default();
        // The tasks of a chunk take its words in turn, so a fixed stride could meet the same words each time.
        let (mut files, mut random) = (files.collect::<Vec<_>>(), fastrand::Rng::with_seed(0));
        random.shuffle(&mut files);
        for (targets, substitutes) in files {
            if survey.targets.len() >= MOST_TARGETS {
                break;
            }
            for_each_row(
                &targets,
                ["target_id", "form", "pos", "method"],
                |[id, form, pos, method]| {
                    let [form, pos, method] = [form, pos, method].map(|value| value.text().into());
                    survey
                        .targets
                        .insert(id.int(), Surveyed { form, pos, method, ..Surveyed::default() });
                },
            )?;
            let names = ["target_id", "rank", "form", "score", "probability", "sources"];
            for_each_row(&substitutes, names, |[id, rank, form, score, probability, sources]| {
                let Some(target) = survey.targets.get_mut(&id.int()) else { return };
                target.substitutes += 1;
                if rank.int() == 1 {
                    (target.first, target.score, target.probability) =
                        (form.text().into(), score.float(), probability.float());
                    sources
                        .texts()
                        .into_iter()
                        .for_each(|source| *survey.sources.entry(source).or_default() += 1);
                }
            })?;
        }
        Ok(survey)
    }

    pub fn agreement_with(&self, other: &Manifest) -> Result<Agreement> {
        let (mut shared, mut changes) = (0, BTreeMap::new());
        for file in other.table("substitutes")? {
            for_each_row(&file, ["target_id", "rank", "form"], |[id, rank, form]| {
                let ours = (rank.int() == 1).then(|| self.targets.get(&id.int())).flatten();
                let Some(ours) = ours.filter(|ours| ours.substitutes > 0) else { return };
                shared += 1;
                if ours.first != form.text() {
                    changes.insert(
                        id.int(),
                        [ours.form.clone(), form.text().into(), ours.first.clone()],
                    );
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

#[derive(Default)]
pub struct Rejects {
    /// The files with the most, and how many each has.
    pub by_source: Vec<(String, u64)>,
    /// The place and the reason of the first.
    pub first: Vec<[String; 2]>,
}

impl Rejects {
    pub fn of(manifest: &Manifest) -> Result<Self> {
        let (mut counts, mut first) = (BTreeMap::<String, u64>::new(), Vec::new());
        for file in manifest.table("rejects")? {
            for_each_row(&file, ["source", "line", "reason"], |[source, line, reason]| {
                *counts.entry(source.text().into()).or_default() += 1;
                if first.len() < REJECTS_SHOWN {
                    first.push([format!("{}:{}", source.text(), line.int()), reason.text().into()]);
                }
            })?;
        }
        let mut by_source = Vec::from_iter(counts);
        by_source.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        by_source.truncate(REJECTS_SHOWN / 2);
        Ok(Self { by_source, first })
    }
}
