//! Reads the candidates and features of a finished run back from its Parquet files, a target at a
//! time, for `lexsub rerank` and `lexsub export`.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use rustc_hash::FxHashMap;

use crate::config::FeatureRows;
use crate::error::{Error, Result};
use crate::features::PoolFeatures;
use crate::stages::substitute::{RANKED_TABLES, RunDetails, SUBSTITUTION, last_explained};
use crate::store::io::{StoredFile, require_local};
use crate::store::publish::Manifest;
use crate::store::tables::{self, for_each_batch};
use crate::text::{Pos, Word};

/// The files of a finished run, and the one of its methods that is to be read.
pub struct StoredRun {
    pub method: String,
    pub features: Vec<String>,
    pub substitutes: usize,
    /// The number of the method's targets.
    pub targets: u64,
    pub parts: Vec<StoredPart>,
}

/// The files of one ranking task, whose targets all have the same method.
pub struct StoredPart {
    pub targets: StoredFile,
    pub features: StoredFile,
    pub substitutes: StoredFile,
    pub explanations: StoredFile,
}

pub struct StoredTarget {
    pub id: i64,
    /// The id of the target's sentence, if that is in the sample of `explanations`.
    pub explained_in: Option<i64>,
    pub lemma: Word,
    pub pos: Pos,
    pub candidates: Vec<StoredCandidate>,
    pub features: PoolFeatures,
}

pub struct StoredCandidate {
    pub lemma: Word,
    pub form: Word,
    pub article: Option<Word>,
    pub sources: Vec<Word>,
}

impl StoredRun {
    /// `method` may be left out if only one ranked any targets.
    pub fn open(folder: &Path, method: Option<&str>) -> Result<Self> {
        require_local(folder)?;
        let manifest = Manifest::read(folder)?;
        let RunDetails { mut methods, layout } = manifest
            .details(SUBSTITUTION)?
            .ok_or_else(|| Error::invalid(folder, "holds no features; `lexsub run` writes them"))?;
        let refuse = |reason: String| Err(Error::Usage(format!("{} {reason}", folder.display())));
        // A ranker scales each feature within the whole pool, so the top rows alone would give it
        // other values.
        if layout.features != FeatureRows::All {
            return refuse(
                "does not hold the features of every candidate; run with --features all".into(),
            );
        }
        methods.retain(|one| one.targets > 0);
        methods.dedup_by(|a, b| a.name == b.name);
        let names = methods.iter().map(|one| one.name.as_str()).collect::<Vec<_>>().join(" and ");
        methods.retain(|one| method.is_none_or(|name| name == one.name));
        let chosen = match methods.pop() {
            Some(chosen) if methods.is_empty() => chosen,
            _ if names.is_empty() => return refuse("holds no targets".into()),
            _ => return refuse(format!("holds the targets of {names}; name one with --method")),
        };
        let [targets, features, substitutes, explanations] =
            RANKED_TABLES.map(|table| manifest.table(table));
        let parts = targets?.into_iter().zip(features?).zip(substitutes?).zip(explanations?);
        let parts = parts.map(|(((targets, features), substitutes), explanations)| StoredPart {
            targets,
            features,
            substitutes,
            explanations,
        });
        Ok(Self {
            method: chosen.name,
            features: chosen.features,
            substitutes: layout.substitutes,
            targets: chosen.targets,
            parts: parts.collect(),
        })
    }

    /// Visits the part's targets that have candidates. Returns whether they are this method's.
    pub fn read(
        &self,
        part: &StoredPart,
        mut visit: impl FnMut(StoredTarget) -> Result<()>,
    ) -> Result<bool> {
        let (mut words, path) = (FxHashMap::default(), part.features.fetch()?);
        for_each_batch(part.targets.fetch()?, &tables::targets(), |batch| {
            let [ids, sentences] = [0, 1].map(|at| batch.column(at).as_primitive::<Int64Type>());
            let [lemmas, tags, methods] = [8, 9, 10].map(|at| batch.column(at).as_string::<i32>());
            for row in (0..batch.num_rows()).filter(|&row| methods.value(row) == self.method) {
                let word = Pos::from_letter(tags.value(row))
                    .map(|pos| (Word::new(lemmas.value(row)), pos, sentences.value(row)));
                words.extend(word.map(|word| (ids.value(row), word)));
            }
            Ok(())
        })?;
        if words.is_empty() {
            return Ok(false);
        }
        let last = last_explained(words.values().map(|word| word.2));
        let mut open: Option<StoredTarget> = None;
        for_each_batch(path, &tables::candidates(), |batch| {
            let column = |name: &str| batch.column_by_name(name)?.as_primitive_opt::<Float32Type>();
            let columns: Option<Vec<_>> = self.features.iter().map(|name| column(name)).collect();
            let penalties = column(tables::PENALTY);
            let columns =
                columns.ok_or_else(|| Error::invalid(path, "lacks a column of its method"))?;
            for (row, &id) in
                batch.column(0).as_primitive::<Int64Type>().values().iter().enumerate()
            {
                open.take_if(|target| target.id != id).map_or(Ok(()), &mut visit)?;
                let (lemma, pos, sentence) = words
                    .get(&id)
                    .cloned()
                    .ok_or_else(|| Error::invalid(path, "names an unknown target"))?;
                let (candidates, features) = Default::default();
                let target = open.get_or_insert(StoredTarget {
                    id,
                    explained_in: (sentence <= last).then_some(sentence),
                    lemma,
                    pos,
                    candidates,
                    features,
                });
                target.candidates.push(candidate(batch, row));
                target.features.own_categories.push(list(batch, 5, row));
                target.features.penalties.extend(penalties.map(|column| column.value(row)));
                target.features.rows.push(
                    columns
                        .iter()
                        .map(|column| column.is_valid(row).then(|| column.value(row)))
                        .collect(),
                );
            }
            Ok(())
        })?;
        open.map_or(Ok(()), visit).map(|()| true)
    }
}

fn candidate(batch: &RecordBatch, row: usize) -> StoredCandidate {
    let [lemma, form, article] = [1, 2, 3].map(|at| batch.column(at).as_string::<i32>());
    StoredCandidate {
        lemma: lemma.value(row).into(),
        form: form.value(row).into(),
        article: article.is_valid(row).then(|| article.value(row).into()),
        sources: list(batch, 4, row),
    }
}

fn list(batch: &RecordBatch, column: usize, row: usize) -> Vec<Word> {
    let items = batch.column(column).as_list::<i32>().value(row);
    items.as_string::<i32>().iter().flatten().map(Word::new).collect()
}
