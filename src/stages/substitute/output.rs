//! Writes a ranking task's part of the tables `targets`, `substitutes` and `features`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::rounding::{rounded, step_for};
use crate::candidates::{Candidate, Target};
use crate::config::FeatureRows;
use crate::engine::{FeaturizedPool, RankedPool};
use crate::error::Result;
use crate::features::FeatureDefinition;
use crate::rank::Scored;
use crate::store::tables::{self, Cell, TableWriter};

/// The rows and columns that a run's tables have.
#[derive(Clone, Serialize, Deserialize)]
pub struct OutputLayout {
    /// The most substitutes for each target.
    pub substitutes: usize,
    pub features: FeatureRows,
    /// Whether the values in `features` are rounded.
    #[serde(default)]
    pub is_rounded: bool,
    /// The numeric features of all the run's methods.
    #[serde(skip_deserializing)]
    pub columns: Vec<FeatureDefinition>,
}

/// The columns that describe a candidate in both `substitutes` and `features`.
pub struct CandidateRow<'a> {
    pub lemma: &'a str,
    pub form: &'a str,
    pub article: Option<&'a str>,
    pub sources: &'a [&'a str],
}

impl<'a> CandidateRow<'a> {
    fn cells(&self) -> [Cell<'a>; 4] {
        let article = self.article.map_or(Cell::Null, Cell::Text);
        [Cell::Text(self.lemma), Cell::Text(self.form), article, Cell::List(self.sources)]
    }

    /// The candidate's whole row of `substitutes`.
    pub fn ranked(
        &self,
        target_id: i64,
        rank: usize,
        scored: Scored,
    ) -> impl Iterator<Item = Cell<'a>> {
        let scores = [Cell::Float(Some(scored.score)), Cell::Float(scored.probability)];
        [Cell::Int(target_id), Cell::index(rank)].into_iter().chain(self.cells()).chain(scores)
    }
}

pub struct RankingWriter<'a> {
    targets: TableWriter,
    substitutes: TableWriter,
    features: TableWriter,
    layout: &'a OutputLayout,
    method: &'a str,
    /// For each column of `features`, its index among this method's features, if it has it.
    feature_indexes: Vec<Option<usize>>,
}

impl<'a> RankingWriter<'a> {
    pub fn create(
        folder: &Path,
        layout: &'a OutputLayout,
        method: &'a str,
        features: &[String],
    ) -> Result<Self> {
        let place =
            |(name, _): &FeatureDefinition| features.iter().position(|feature| feature == name);
        Ok(Self {
            targets: TableWriter::create(folder, &tables::targets())?,
            substitutes: TableWriter::create(folder, &tables::substitutes())?,
            features: TableWriter::create(
                folder,
                &tables::features(layout.columns.clone()).rounded(layout.is_rounded),
            )?,
            layout,
            method,
            feature_indexes: layout.columns.iter().map(place).collect(),
        })
    }

    pub fn push(&mut self, target: &Target, ranked: &RankedPool) -> Result<()> {
        use Cell::{Float, Int, List, Text};
        let (id, sentence, token) = (target.id(), target.sentence, target.token());
        let char_start = sentence.text[..token.span.start].chars().count();
        let char_end = char_start + token.form.chars().count();
        let place = [target.index + 1, token.span.start, token.span.end, char_start, char_end];
        let word =
            [Text(&token.form), Text(&target.lemma), Text(target.pos.letter()), Text(self.method)];
        self.targets.push(
            [Int(id), Int(sentence.id)]
                .into_iter()
                .chain(place.map(Cell::index))
                .chain(word)
                .chain([Int(target.key()), Int(sentence.record_id)])
                .chain(Cell::of_span(token.in_record)),
        )?;

        let (FeaturizedPool { pool, features }, kept) =
            (&ranked.featurized, self.layout.substitutes);
        let best = &ranked.order[..kept.min(ranked.order.len())];
        for (rank, &scored) in (1..).zip(best) {
            with_row(target, &pool[scored.at], |row| {
                self.substitutes.push(row.ranked(id, rank, scored))
            })?;
        }
        let described: Vec<_> = match self.layout.features {
            FeatureRows::Top => best.iter().map(|scored| scored.at).collect(),
            // In the pool's order, so that ranking them again breaks ties the same way.
            FeatureRows::All => (0..pool.len()).collect(),
            FeatureRows::None => Vec::new(),
        };
        let step =
            |column: usize| step_for(described.iter().filter_map(|&at| features.rows[at][column]));
        let steps = self
            .feature_indexes
            .iter()
            .map(|place| place.filter(|_| self.layout.is_rounded).map(step));
        let steps: Vec<_> = steps.collect();
        described.into_iter().try_for_each(|at| {
            let categories = features.categories.iter().chain(features.own_categories_of(at));
            let categories: Vec<_> = categories.map(|name| name.as_str()).collect();
            let (categories, row) = (List(&categories), &features.rows[at]);
            with_row(target, &pool[at], |candidate| {
                let values = self.feature_indexes.iter().zip(&steps).map(|(place, step)| {
                    let value = place.and_then(|column| row[column]);
                    Float(value.map(|value| step.map_or(value, |step| rounded(value, step))))
                });
                self.features.push(
                    [Int(id)]
                        .into_iter()
                        .chain(candidate.cells())
                        .chain([categories])
                        .chain(values)
                        .chain([Float(Some(pool[at].penalty))]),
                )
            })
        })
    }

    pub fn finish(self) -> Result<()> {
        [self.targets, self.substitutes, self.features]
            .into_iter()
            .try_for_each(TableWriter::finish)
    }
}

fn with_row<T>(target: &Target, candidate: &Candidate, write: impl FnOnce(CandidateRow) -> T) -> T {
    let Candidate { lemma, form, sources, .. } = candidate;
    write(CandidateRow {
        lemma,
        form,
        article: target.article_for(form).as_deref(),
        sources: &sources.names(),
    })
}
