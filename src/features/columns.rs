//! Where each group's features stand among the columns of a method.
//!
//! A method's columns are those of its groups, in the order of its file. Within a group, the
//! features that it computes come first, and then the smoothed copies of some of them.

use std::sync::LazyLock;

use super::group::AnyGroup;
use super::groups::GroupId;
use super::pool_features::PoolFeatures;
use super::row::FeatureDefinition;
use super::smoothing::smoothed_definition;

/// The layout of one group's columns.
pub struct GroupColumns {
    /// How many features the group computes itself.
    pub computed: usize,
    /// The indexes, among those, of the features that get a smoothed copy.
    pub smoothed: Vec<usize>,
    definitions: Vec<FeatureDefinition>,
}

impl GroupColumns {
    fn of(group: &dyn AnyGroup) -> Self {
        let mut definitions = group.definitions();
        let computed = definitions.len();
        let mut smoothed = Vec::new();
        for name in group.smoothed() {
            let column = definitions.iter().position(|(feature, _)| feature == name);
            smoothed.push(column.expect("a group smooths only features of its own"));
            definitions.push(smoothed_definition(name));
        }
        Self { computed, smoothed, definitions }
    }
}

impl GroupId {
    pub(super) fn columns(self) -> &'static GroupColumns {
        static COLUMNS: LazyLock<Vec<GroupColumns>> =
            LazyLock::new(|| GroupId::ALL.iter().map(|id| GroupColumns::of(id.get())).collect());
        &COLUMNS[self as usize]
    }

    /// The number of its numeric features.
    pub fn width(self) -> usize {
        self.columns().definitions.len()
    }
}

/// The numeric features of `groups`, in the order of their columns.
pub fn definitions(groups: &[GroupId]) -> Vec<FeatureDefinition> {
    groups.iter().flat_map(|group| group.columns().definitions.clone()).collect()
}

impl PoolFeatures {
    /// For ablation: these features of `groups`, as if the group `removed` had found no evidence.
    pub fn without(&self, groups: &[GroupId], removed: GroupId) -> Self {
        let before = groups.iter().take_while(|&&group| group != removed);
        let start: usize = before.map(|group| group.width()).sum();
        let mut rest = self.clone();
        for row in &mut rest.rows {
            row[start..][..removed.width()].fill(None);
        }
        let names = removed.get().category_names();
        for categories in rest.own_categories.iter_mut().chain([&mut rest.categories]) {
            categories
                .retain(|one| !one.split_once('=').is_some_and(|(name, _)| names.contains(&name)));
        }
        rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_one_thing_in_every_group() {
        let mut meanings = std::collections::BTreeMap::new();
        for (name, description) in definitions(GroupId::ALL) {
            assert!(!name.is_empty() && !description.is_empty(), "{name:?} is undocumented");
            assert_eq!(*meanings.entry(name).or_insert(description.clone()), description);
        }
    }

    #[test]
    fn ablation_blanks_one_group_and_leaves_the_others() {
        let groups = [GroupId::Bartscore, GroupId::Pos, GroupId::DelexWordnet];
        let features = PoolFeatures {
            penalties: Vec::new(),
            rows: vec![vec![Some(1.0); 5]],
            categories: vec!["tag=JJ".into(), "pattern=D[J]N".into()],
            own_categories: vec![vec!["hypernym=animal.n.1".into()]],
        };
        let rest = features.without(&groups, GroupId::DelexWordnet);
        assert_eq!(rest.rows, [[Some(1.0), None, None, None, None]]);
        assert_eq!((rest.categories.len(), rest.own_categories_of(0).len()), (2, 0));
        let rest = features.without(&groups, GroupId::Pos);
        assert_eq!(rest.rows, features.rows);
        assert_eq!((rest.categories.len(), rest.own_categories_of(0).len()), (0, 1));
    }
}
