//! Writes candidates, features and labels as Parquet and as SVMlight, for `lexsub export`, so that
//! a ranker can be trained with other tools. In the terms of learning to rank, a target is a query
//! and each of its candidates is a row.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::featurize::FeaturizedItem;
use crate::commands::export::create_export_folder;
use crate::commands::stored_run::StoredTarget;
use crate::error::{IoContext, Result};
use crate::features::{FeatureVector, PoolFeatures};
use crate::rank::{column_names, columns};
use crate::store::tables::{self, Cell, TableWriter};
use crate::text::{Pos, stable_id};

/// A label is a candidate's votes, capped at this value. NDCG's gain doubles with each label, so
/// without a cap one item with many votes would outweigh all others.
const MAX_LABEL: u32 = 4;

/// How a missing value is written in SVMlight, which has no notation for one. A zero is always
/// written.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MissingValues {
    Nan,
    Omit,
}

#[derive(Default, Serialize)]
pub struct ExportSummary {
    pub queries: u64,
    pub rows: u64,
    pub columns: usize,
    /// The items that were left out because nobody gave a substitute for them.
    pub without_gold: u64,
    /// Those that were left out because they have no candidate.
    pub without_candidates: u64,
    /// Those that are in, though none of their candidates has a vote.
    pub without_votes: u64,
}

struct RankingQuery<'a> {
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
    svm: Option<SvmFiles>,
    folds: u8,
    totals: ExportSummary,
}

struct SvmFiles {
    /// A line for each candidate.
    rows: BufWriter<File>,
    /// For each query, its number of rows.
    sizes: BufWriter<File>,
    /// For each query, its fold.
    folds: BufWriter<File>,
    missing: MissingValues,
}

impl Exporter {
    /// SVMlight is written too if `svm` says how it gives a missing value.
    pub fn create(
        folder: &Path,
        features: &[String],
        folds: u8,
        svm: Option<MissingValues>,
    ) -> Result<Self> {
        create_export_folder(folder)?;
        let (names, list) = (column_names(features), folder.join("columns.txt"));
        std::fs::write(&list, names.join("\n") + "\n").at(&list)?;
        let create = |name: &str| File::create(folder.join(name)).map(BufWriter::new).at(folder);
        let svm = svm.map(|missing| -> Result<_> {
            let [rows, sizes, folds] =
                ["", ".query", ".fold"].map(|end| create(&format!("features.svm{end}")));
            Ok(SvmFiles { rows: rows?, sizes: sizes?, folds: folds?, missing })
        });
        Ok(Self {
            folder: folder.into(),
            totals: ExportSummary { columns: names.len(), ..ExportSummary::default() },
            table: TableWriter::create(folder, &tables::export(names))?,
            svm: svm.transpose()?,
            folds,
        })
    }

    pub fn add_item(
        &mut self,
        FeaturizedItem { item, featurized, votes, .. }: &FeaturizedItem,
    ) -> Result<()> {
        let candidates = featurized.pool.iter().map(|one| one.lemma.as_str()).collect();
        let is_unvoted = !votes.is_empty() && votes.iter().all(|&votes| votes == 0);
        self.totals.without_votes += u64::from(is_unvoted);
        let (lemma, features) = (&item.lemma, &featurized.features);
        self.add(RankingQuery { item: &item.id, lemma, pos: item.pos, candidates, features, votes })
    }

    /// Adds a target of a finished run. A run has no gold, so all its labels are 0.
    pub fn add_stored(
        &mut self,
        StoredTarget { id, lemma, pos, candidates, features, .. }: &StoredTarget,
    ) -> Result<()> {
        let (item, votes) = (&id.to_string(), &vec![0; candidates.len()]);
        let candidates = candidates.iter().map(|one| one.lemma.as_str()).collect();
        self.add(RankingQuery { item, lemma, pos: *pos, candidates, features, votes })
    }

    fn add(
        &mut self,
        RankingQuery { item, lemma, pos, candidates, features, votes }: RankingQuery,
    ) -> Result<()> {
        use Cell::{Float, Int, List, Text};
        if candidates.is_empty() {
            self.totals.without_candidates += 1;
            return Ok(());
        }
        self.totals.queries += 1;
        self.totals.rows += candidates.len() as u64;
        let (query, size) = (self.totals.queries as i64, candidates.len());
        let fold = stable_id(lemma.as_bytes(), [0, 0]) % i64::from(self.folds);
        for (at, (row, &votes)) in columns(pos, &features.rows).iter().zip(votes).enumerate() {
            let label = votes.min(MAX_LABEL);
            let categories = features.categories.iter().chain(features.own_categories_of(at));
            let categories: Vec<_> = categories.map(|name| name.as_str()).collect();
            let numbers = [query, size as i64, fold, label.into(), votes.into()].map(Int);
            let words = [Text(item), Text(lemma), Text(candidates[at]), List(&categories)];
            self.table.push(
                numbers.into_iter().chain(words).chain(row.iter().map(|&value| Float(value))),
            )?;
            self.svm
                .iter_mut()
                .try_for_each(|svm| svm.write_row(label, query, row))
                .at(&self.folder)?;
        }
        let Some(SvmFiles { sizes, folds, .. }) = &mut self.svm else { return Ok(()) };
        writeln!(sizes, "{size}").and_then(|()| writeln!(folds, "{fold}")).at(&self.folder)
    }

    pub fn finish(mut self) -> Result<ExportSummary> {
        let files =
            self.svm.iter_mut().flat_map(|svm| [&mut svm.rows, &mut svm.sizes, &mut svm.folds]);
        files.into_iter().try_for_each(Write::flush).at(&self.folder)?;
        self.table.finish().map(|()| self.totals)
    }
}

impl SvmFiles {
    fn write_row(&mut self, label: u32, query: i64, row: &FeatureVector) -> io::Result<()> {
        let out = &mut self.rows;
        write!(out, "{label} qid:{query}")?;
        for (index, value) in (1..).zip(row) {
            match (value, self.missing) {
                // The value is printed as a double, so that a reader of doubles gets exactly the
                // value that lexsub ranks by.
                (Some(value), _) => write!(out, " {index}:{}", f64::from(*value))?,
                (None, MissingValues::Nan) => write!(out, " {index}:nan")?,
                (None, MissingValues::Omit) => {}
            }
        }
        writeln!(out)
    }
}
