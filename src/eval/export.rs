//! Writes candidates and features for other learners, as Parquet and as SVMlight.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::cases::Case;
use crate::commands::export::create_export_folder;
use crate::commands::stored_run::StoredTarget;
use crate::error::{IoContext, Result};
use crate::features::{FeatureVector, PoolFeatures};
use crate::rank::{column_names, columns};
use crate::store::tables::{self, Cell, TableWriter};
use crate::text::{Pos, stable_id};

/// Gains that double with each label would let one well-voted item outweigh all others.
const GREATEST_LABEL: u32 = 4;

/// How SVMlight, which has no word for it, says that a value is missing. A zero is always written.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    Nan,
    Omit,
}

#[derive(Serialize)]
pub struct Exported {
    pub queries: u64,
    pub rows: u64,
    pub columns: usize,
}

struct Query<'a> {
    item: &'a str,
    lemma: &'a str,
    pos: Pos,
    candidates: Vec<&'a str>,
    features: &'a PoolFeatures,
    votes: &'a [u32],
}

pub struct Exporter {
    folder: PathBuf,
    table: TableWriter,
    /// The rows; then for each query its number of rows, and its fold.
    svmlight: [BufWriter<File>; 3],
    folds: u8,
    missing: Missing,
    totals: Exported,
}

impl Exporter {
    pub fn create(folder: &Path, features: &[String], folds: u8, missing: Missing) -> Result<Self> {
        create_export_folder(folder)?;
        let (names, list) = (column_names(features), folder.join("columns.txt"));
        std::fs::write(&list, names.join("\n") + "\n").at(&list)?;
        let create = |name: &str| File::create(folder.join(name)).map(BufWriter::new).at(folder);
        Ok(Self {
            folder: folder.into(),
            totals: Exported { queries: 0, rows: 0, columns: names.len() },
            table: TableWriter::create(folder, &tables::export(names))?,
            svmlight: [
                create("features.svm")?,
                create("features.svm.query")?,
                create("features.svm.fold")?,
            ],
            folds,
            missing,
        })
    }

    pub fn add_case(&mut self, Case { item, featurized, votes, .. }: &Case) -> Result<()> {
        let candidates = featurized.pool.iter().map(|one| one.lemma.as_str()).collect();
        let (lemma, features) = (&item.lemma, &featurized.features);
        self.add(Query { item: &item.id, lemma, pos: item.pos, candidates, features, votes })
    }

    /// A run has no labels, so all are 0.
    pub fn add_stored(
        &mut self,
        StoredTarget { id, lemma, pos, candidates, features, .. }: &StoredTarget,
    ) -> Result<()> {
        let (item, votes) = (&id.to_string(), &vec![0; candidates.len()]);
        let candidates = candidates.iter().map(|one| one.lemma.as_str()).collect();
        self.add(Query { item, lemma, pos: *pos, candidates, features, votes })
    }

    fn add(
        &mut self,
        Query { item, lemma, pos, candidates, features, votes }: Query,
    ) -> Result<()> {
        use Cell::{Float, Int, List, Text};
        if candidates.is_empty() {
            return Ok(());
        }
        self.totals.queries += 1;
        self.totals.rows += candidates.len() as u64;
        let (query, size) = (self.totals.queries as i64, candidates.len());
        let fold = stable_id(lemma.as_bytes(), [0, 0]) % i64::from(self.folds);
        for (at, (row, &votes)) in columns(pos, &features.rows).iter().zip(votes).enumerate() {
            let label = votes.min(GREATEST_LABEL);
            let categories = features.categories.iter().chain(features.own_categories_of(at));
            let categories: Vec<_> = categories.map(|name| name.as_str()).collect();
            let numbers = [query, size as i64, fold, label.into(), votes.into()].map(Int);
            let words = [Text(item), Text(lemma), Text(candidates[at]), List(&categories)];
            self.table.push(
                numbers.into_iter().chain(words).chain(row.iter().map(|&value| Float(value))),
            )?;
            self.write_line(label, query, row).at(&self.folder)?;
        }
        let [_, sizes, folds] = &mut self.svmlight;
        writeln!(sizes, "{size}").and_then(|()| writeln!(folds, "{fold}")).at(&self.folder)
    }

    fn write_line(&mut self, label: u32, query: i64, row: &FeatureVector) -> io::Result<()> {
        let out = &mut self.svmlight[0];
        write!(out, "{label} qid:{query}")?;
        for (index, value) in (1..).zip(row) {
            match (value, self.missing) {
                // In full, so that a reader of doubles gets the very value that we rank by.
                (Some(value), _) => write!(out, " {index}:{}", f64::from(*value))?,
                (None, Missing::Nan) => write!(out, " {index}:nan")?,
                (None, Missing::Omit) => {}
            }
        }
        writeln!(out)
    }

    pub fn finish(mut self) -> Result<Exported> {
        self.svmlight.iter_mut().try_for_each(Write::flush).at(&self.folder)?;
        self.table.finish().map(|()| self.totals)
    }
}
