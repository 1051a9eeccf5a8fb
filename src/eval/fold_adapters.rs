//! Featurises training items with adapters that never saw them.
//!
//! An adapter is nearly always right about the items that it was trained on, so a ranker that
//! learned from those features would trust it too much on new text.

use super::dataset::{Dataset, Item};
use super::featurize::{EvalContext, FeaturizedItem, PoolKind};
use crate::config::Method;
use crate::error::{Error, Result};
use crate::features::CorpusResources;
use crate::model::Adapter;

/// Like [`EvalContext::featurize_items`], but each item is read with the first of `adapters` that
/// was not trained on its lemma. With no adapters, the method's own is used.
pub fn featurize_held_out<'d>(
    context: &mut EvalContext,
    adapters: &[String],
    method: &Method,
    dataset: &'d Dataset,
    items: &[&'d Item],
    pools: PoolKind,
    resources: &[&CorpusResources],
) -> Result<Vec<Vec<FeaturizedItem<'d>>>> {
    if adapters.is_empty() {
        return context.featurize_items(method, dataset, items, pools, resources);
    }
    let mut left: Vec<_> = items.iter().copied().enumerate().collect();
    let mut by_resources = vec![Vec::new(); resources.len()];
    for adapter in adapters {
        let seen = Adapter::read(adapter)?.description()?.labelled_lemmas;
        let (indexes, items): (Vec<_>, Vec<_>) =
            left.extract_if(.., |(_, item)| !seen.contains(&item.lemma)).unzip();
        if items.is_empty() {
            continue;
        }
        let mut method = method.clone();
        method.one_pass.adapter.clone_from(adapter);
        let featurized = context.featurize_items(&method, dataset, &items, pools, resources)?;
        for (all, more) in by_resources.iter_mut().zip(featurized) {
            all.extend(indexes.iter().copied().zip(more));
        }
    }
    if let Some((_, item)) = left.first() {
        let (dataset, lemma) = (&dataset.name, &item.lemma);
        return Err(Error::Usage(format!(
            "{dataset}: every --fold-adapter was trained on {lemma:?}"
        )));
    }
    Ok(by_resources.into_iter().map(in_order).collect())
}

/// Sorts `items` by their indexes, and drops those.
pub fn in_order<T>(mut items: Vec<(usize, T)>) -> Vec<T> {
    items.sort_by_key(|&(at, _)| at);
    items.into_iter().map(|(_, item)| item).collect()
}
