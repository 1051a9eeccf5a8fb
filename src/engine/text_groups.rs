//! Spreads many short texts over the threads, in groups that are large enough to fill a model's
//! batch.

use crate::error::Result;
use crate::util::progress::Meter;
use crate::util::threads::map_on_threads;

/// About 500 targets.
const GROUP_BYTES: usize = 8 << 10;

/// The results of `work` for all `texts`, in order. `meter` counts the texts.
pub fn in_groups<T: Sync, R: Send>(
    mut texts: &[T],
    bytes: impl Fn(&T) -> usize,
    meter: &dyn Meter,
    work: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    let next_group = || {
        let mut sum = 0;
        let fitting = texts.iter().take_while(|text| {
            let before = sum;
            sum += bytes(text) + 1;
            before < GROUP_BYTES
        });
        let count = fitting.count();
        texts.split_off(..count).filter(|group| !group.is_empty())
    };
    let groups: Vec<_> = std::iter::from_fn(next_group).collect();
    let counted = |group: &[T]| work(group).inspect(|_| meter.advance(group.len() as u64));
    Ok(map_on_threads(rayon::current_num_threads(), groups, counted)?
        .into_iter()
        .flatten()
        .collect())
}
