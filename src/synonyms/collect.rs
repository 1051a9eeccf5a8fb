//! Gathers the pairs of all kinds from an output folder, and puts them in order.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::pair::SynonymPair;
use super::substitutes::{PairThresholds, pairs_of_substitutes};
use super::terms::pairs_of_terms;
use crate::commands::ranked_targets::RankedFiles;
use crate::config::Limits;
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::store::index::SortBudget;
use crate::store::io::require_local;
use crate::store::publish::Manifest;
use crate::text::lookup_form;
use crate::util::progress::{Progress, Unit};

/// Small enough that a large run takes no more memory than a small one.
const SORT_BYTES: usize = 16 << 20;

/// The pairs of the run in `folder`, the best first.
pub fn find_synonyms(
    folder: &Path,
    thresholds: PairThresholds,
    lexicon: &Lexicon,
    limits: &Limits,
    progress: &dyn Progress,
) -> Result<Vec<SynonymPair>> {
    require_local(folder)?;
    let manifest = Manifest::read_with_lock(folder)?;
    let (run, chunks) = (RankedFiles::all_in(&manifest)?, manifest.table("tokens")?.len());
    let meter =
        progress.stage("find synonyms", (run.len() + 2 * chunks) as u64, Unit::Items("files"));
    let temp_dir = limits.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
    let words = pairs_of_substitutes(
        &run,
        thresholds,
        &SortBudget { bytes: SORT_BYTES, temp_dir },
        &*meter,
    )?;
    let (terms, tokens) = pairs_of_terms(&manifest, lexicon, thresholds.min_support, &*meter)?;

    let mut pairs: Vec<_> =
        words.into_iter().chain(terms).map(|pair| pair.weighted(tokens)).collect();
    pairs.sort_by(|a, b| {
        b.score
            .total_cmp(&a.score)
            .then_with(|| (&a.term, &a.synonym, a.pos).cmp(&(&b.term, &b.synonym, b.pos)))
    });
    // A search engine knows no part of speech, so a pair is listed once, with its best evidence.
    let mut seen = FxHashSet::default();
    pairs.retain(|pair| {
        let mut both = [&pair.term, &pair.synonym].map(|term| lookup_form(term));
        both.sort();
        seen.insert(both)
    });
    Ok(pairs)
}
