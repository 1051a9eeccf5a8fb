//! Even samples of the targets. Ids are hashes, so a sample is all targets up to some id.

use super::list::{TargetsTask, read_targets};
use crate::exec::Runner;
use crate::store::tasks::{Stage, TaskResult, TaskStore};

const SAMPLE: Stage = Stage { name: "sample targets", version: 2 };

/// The greatest id among the `most` smallest of all targets, or of those that the second method wants.
pub fn greatest_id(
    runner: &Runner,
    lists: &[TargetsTask],
    most: Option<usize>,
    only_wanted: bool,
) -> TaskResult<i64> {
    let total: u64 = lists
        .iter()
        .map(|list| if only_wanted { list.summary.wanted } else { list.summary.all })
        .sum();
    let Some(most) = most.filter(|&most| (most as u64) < total) else { return Ok(i64::MAX) };
    let Some(last) = most.checked_sub(1) else { return Ok(-1) };
    // Each chunk reports only the ids below a bound, which nearly always takes in enough of them.
    let mut share = (most as f64 + 6.0 * (most as f64).sqrt() + 20.0) / total as f64;
    loop {
        let bound = (share * i64::MAX as f64) as i64;
        let below = |list: &TargetsTask, tasks: TaskStore| {
            tasks.remember(SAMPLE, &(list, bound, only_wanted), || {
                let found =
                    read_targets(list)?.into_iter().filter(|found| found.is_wanted || !only_wanted);
                Ok(found.map(|found| found.id).filter(|&id| id <= bound).collect::<Vec<_>>())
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
