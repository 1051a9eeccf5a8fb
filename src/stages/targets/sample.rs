//! Samples targets evenly, for `--max-targets`. Ids are hashes, so all targets up to some id are a
//! uniform sample, and only that id has to be found.

use super::list::{TargetsTask, read_targets};
use crate::exec::Runner;
use crate::store::tasks::{Stage, TaskResult, TaskStore};

const SAMPLE: Stage = Stage { name: "sample targets", version: 2 };

/// The id up to which there are `most` targets. With `only_for_refine`, only those that pass the
/// filter of the `refine` method count.
pub fn greatest_id(
    runner: &Runner,
    lists: &[TargetsTask],
    most: Option<usize>,
    only_for_refine: bool,
) -> TaskResult<i64> {
    let total: u64 = lists
        .iter()
        .map(|list| if only_for_refine { list.summary.wanted } else { list.summary.all })
        .sum();
    let Some(most) = most.filter(|&most| (most as u64) < total) else { return Ok(i64::MAX) };
    let Some(last) = most.checked_sub(1) else { return Ok(-1) };
    // To bound the memory, each chunk reports only its ids below a bound. The bound is six standard
    // deviations above the expected one, and is raised if that was not enough.
    let mut share = (most as f64 + 6.0 * (most as f64).sqrt() + 20.0) / total as f64;
    loop {
        let bound = (share * i64::MAX as f64) as i64;
        let below = |list: &TargetsTask, tasks: TaskStore| {
            tasks.run_without_files(SAMPLE, &(list, bound, only_for_refine), || {
                let targets = read_targets(list)?.into_iter();
                let ids =
                    targets.filter(|one| one.is_for_refine || !only_for_refine).map(|one| one.id);
                Ok(ids.filter(|&id| id <= bound).collect::<Vec<_>>())
            })
        };
        let mut ids = runner.each(SAMPLE, lists, below)?.concat();
        if ids.len() > last {
            return Ok(*ids.select_nth_unstable(last).1);
        } else if bound == i64::MAX {
            return Ok(bound);
        }
        share *= 4.0;
    }
}
