//! The interface of a feature group. The groups themselves are listed in `groups/mod.rs`, and
//! `docs/guides/adding-a-feature-group.md` walks through writing one.

use super::batch::FeatureBatch;
use super::pool_features::PoolFeatures;
use super::row::{FeatureDefinition, FeatureRow};
use crate::candidates::{Pool, Target};
use crate::decode::ModelScores;
use crate::error::{Error, Result};
use crate::text::Word;

/// For each target of a batch, a row for each of its candidates.
pub type GroupRows<R> = Vec<Vec<R>>;

/// Features that are computed together, and that a method file switches on by one name.
pub trait FeatureGroup: Sync {
    /// The numeric features of one candidate; see [`feature_row!`].
    type Row: FeatureRow;

    /// One sentence for `docs/features.md` and the schema of method files.
    const SUMMARY: &str;
    /// The names of the scorers that `extract` queries.
    const SCORERS: &[&str] = &[];
    /// The features that also get a copy, `<name>_alike`, smoothed over similar candidates.
    const SMOOTHED: &[&str] = &[];
    /// The names of its categorical features: the part before the `=`.
    const CATEGORIES: &[&str] = &[];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<Self::Row>>;

    /// The categorical features of one target, each as `name=value`.
    fn categories(_batch: &FeatureBatch, _target: &Target, _pool: &Pool) -> Categories {
        Categories::default()
    }
}

#[derive(Default)]
pub struct Categories {
    /// The categories that hold for every candidate.
    pub of_target: Vec<Word>,
    /// A list for each candidate, or no lists at all.
    pub by_candidate: Vec<Vec<Word>>,
}

/// A [`FeatureGroup`] with its row type erased, so that all groups fit in one list.
pub trait AnyGroup: Sync {
    fn summary(&self) -> &'static str;
    fn scorers(&self) -> &'static [&'static str];
    fn smoothed(&self) -> &'static [&'static str];
    fn category_names(&self) -> &'static [&'static str];
    fn definitions(&self) -> Vec<FeatureDefinition>;

    /// Appends the group's values to `features`, which has an entry for each target of the batch.
    /// Fails unless every candidate gets exactly `width` values.
    fn append(
        &self,
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
        width: usize,
        features: &mut [PoolFeatures],
    ) -> Result<()>;
}

impl<G: FeatureGroup> AnyGroup for G {
    fn summary(&self) -> &'static str {
        G::SUMMARY
    }

    fn scorers(&self) -> &'static [&'static str] {
        G::SCORERS
    }

    fn smoothed(&self) -> &'static [&'static str] {
        G::SMOOTHED
    }

    fn category_names(&self) -> &'static [&'static str] {
        G::CATEGORIES
    }

    fn definitions(&self) -> Vec<FeatureDefinition> {
        G::Row::definitions("", "")
    }

    fn append(
        &self,
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
        width: usize,
        features: &mut [PoolFeatures],
    ) -> Result<()> {
        let by_target = G::extract(batch, model_scores)?;
        require::<G>(by_target.len(), features.len(), "lists of rows")?;
        for (((target, pool), rows), features) in batch.iter().zip(by_target).zip(features) {
            require::<G>(rows.len(), pool.len(), "rows for a pool")?;
            for (row, vector) in rows.iter().zip(&mut features.rows) {
                let start = vector.len();
                row.append_to(vector);
                require::<G>(vector.len() - start, width, "values for a candidate")?;
            }

            let Categories { of_target, by_candidate } = G::categories(batch, target, pool);
            features.categories.extend(of_target);
            if !by_candidate.is_empty() {
                require::<G>(by_candidate.len(), pool.len(), "lists of categories")?;
                features.own_categories.resize(pool.len(), Vec::new());
                for (all, new) in features.own_categories.iter_mut().zip(by_candidate) {
                    all.extend(new);
                }
            }
        }
        Ok(())
    }
}

#[inline]
fn require<G>(written: usize, expected: usize, what: &str) -> Result<()> {
    if written == expected {
        return Ok(());
    }
    let group = std::any::type_name::<G>();
    Err(Error::internal(format!("{group} wrote {written} {what}, not {expected}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::testing::with_batch;

    /// Declares two columns, and writes `VALUES`.
    #[derive(Clone, Default)]
    struct MiscountedRow<const VALUES: usize>;

    impl<const VALUES: usize> FeatureRow for MiscountedRow<VALUES> {
        fn definitions(_: &str, _: &str) -> Vec<FeatureDefinition> {
            vec![FeatureDefinition::default(); 2]
        }

        fn append_to(&self, vector: &mut Vec<Option<f32>>) {
            vector.extend([None; VALUES]);
        }
    }

    struct MiscountedGroup<const TARGETS: usize, const ROWS: usize, const VALUES: usize>;

    impl<const TARGETS: usize, const ROWS: usize, const VALUES: usize> FeatureGroup
        for MiscountedGroup<TARGETS, ROWS, VALUES>
    {
        type Row = MiscountedRow<VALUES>;
        const SUMMARY: &str = "";

        fn extract(_: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<Self::Row>> {
            Ok(vec![vec![MiscountedRow; ROWS]; TARGETS])
        }
    }

    #[test]
    fn too_few_or_too_many_values_are_an_error() {
        let sentence = crate::annotate::for_tests("A bright boy.");
        let outcome = |group: &dyn AnyGroup| {
            let target = Target::at(&sentence, 1, crate::lexicon::for_tests()).unwrap();
            with_batch(&<_>::default(), target, &["smart", "able"], |batch, model_scores| {
                let mut features = [PoolFeatures { rows: vec![vec![]; 2], ..<_>::default() }];
                let appended = group.append(batch, model_scores, 2, &mut features);
                appended.map_err(|error| error.to_string())
            })
        };
        assert_eq!(outcome(&MiscountedGroup::<1, 2, 2>), Ok(()));
        let faulty: [(&dyn AnyGroup, _); 6] = [
            (&MiscountedGroup::<1, 2, 1>, "wrote 1 values for a candidate, not 2"),
            (&MiscountedGroup::<1, 2, 3>, "wrote 3 values for a candidate, not 2"),
            (&MiscountedGroup::<1, 1, 2>, "wrote 1 rows for a pool, not 2"),
            (&MiscountedGroup::<1, 3, 2>, "wrote 3 rows for a pool, not 2"),
            (&MiscountedGroup::<0, 2, 2>, "wrote 0 lists of rows, not 1"),
            (&MiscountedGroup::<2, 2, 2>, "wrote 2 lists of rows, not 1"),
        ];
        for (group, complaint) in faulty {
            let message = outcome(group).unwrap_err();
            assert!(
                message.contains("MiscountedGroup") && message.ends_with(complaint),
                "{message}"
            );
        }
    }
}
