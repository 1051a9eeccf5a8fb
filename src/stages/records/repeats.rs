//! Finds the ids that occur more than once among many tasks. Each task stores its ids in order, and
//! a task of this stage looks at one range of values in all those files.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::exec::Runner;
use crate::store::index::{Container, ContainerWriter, Shard};
use crate::store::io::Format;
use crate::store::tasks::{Stage, Task, TaskResult, fetch_each};

const CHECK: Stage = Stage { name: "check ids", version: 1 };
const FORMAT: Format = Format { tag: b"idlist", name: "list of ids", version: 1 };
const FILE: &str = "ids";
/// The ids that one task sorts in memory, at 16 bytes each.
const IDS_PER_TASK: u64 = 1 << 22;
const EXAMPLES: usize = 10;

/// Stores a task's `ids`, which must be hashes, and returns their number.
pub fn write_ids(folder: &Path, mut ids: Vec<i64>) -> Result<u64> {
    ids.sort_unstable();
    let mut file = ContainerWriter::create(&folder.join(FILE), FORMAT)?;
    file.array(&ids)?;
    file.finish().map(|()| ids.len() as u64)
}

/// A summary that knows how many ids its task gave to [`write_ids`].
pub trait IdCount: Sync {
    fn ids(&self) -> u64;
}

#[derive(Default, Serialize, Deserialize)]
pub struct Repeats {
    /// The occurrences beyond the first of each id.
    pub count: u64,
    /// A few of the ids, each with the indexes of two tasks that have it, which may be the same.
    pub examples: Vec<(i64, [usize; 2])>,
}

pub fn find_repeats<S: IdCount>(runner: &Runner, tasks: &[Task<S>]) -> TaskResult<Repeats> {
    let total: u64 = tasks.iter().map(|task| task.summary.ids()).sum();
    let count = total.div_ceil(IDS_PER_TASK) as usize;
    let shards: Vec<_> = (0..count).map(|index| Shard { index, count }).collect();
    let check = |&Shard { index, count }: &Shard, _: &Path| {
        let shard_of = |id: &i64| ((*id as u128 * count as u128) >> 63) as usize;
        let mut own = Vec::new();
        for (task, folder) in fetch_each(tasks, |task| task.fetch_only(&[FILE]))?.iter().enumerate()
        {
            let ids = Container::open(&folder.join(FILE), FORMAT)?.array::<i64>(0)?;
            let [start, end] =
                [index, index + 1].map(|at| ids.partition_point(|id| shard_of(id) < at));
            own.extend(ids[start..end].iter().map(|&id| (id, task)));
        }
        own.sort_unstable();
        let repeated = own.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1);
        Ok(Repeats {
            count: repeated.clone().map(|same| same.len() as u64 - 1).sum(),
            examples: repeated
                .take(EXAMPLES)
                .map(|same| (same[0].0, [same[0].1, same[1].1]))
                .collect(),
        })
    };
    let mut all = Repeats::default();
    for Task { summary, .. } in runner.tasks(CHECK, &shards, |&shard| (tasks, shard), check)? {
        all.count += summary.count;
        all.examples.extend(summary.examples.into_iter().take(EXAMPLES - all.examples.len()));
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::progress::Silent;

    impl IdCount for u64 {
        fn ids(&self) -> u64 {
            // As many as take three tasks, so that the ranges of values are tested too.
            IDS_PER_TASK
        }
    }

    #[test]
    fn an_id_is_found_again_within_a_task_and_in_another() {
        let folder = tempfile::tempdir().unwrap();
        let runner = Runner::open(folder.path(), &<_>::default(), &Silent).unwrap();
        let third = i64::MAX / 3;
        let lists =
            [vec![i64::MAX, 0, third + 1], vec![third, 5, 5, 5], vec![third + 1, i64::MAX, 1]];
        let tasks = lists.map(|ids| {
            runner.local_tasks().run(CHECK, &ids, |out| write_ids(out, ids.clone())).unwrap()
        });
        let repeats = find_repeats(&runner, &tasks).unwrap();
        assert_eq!(repeats.count, 4);
        assert_eq!(repeats.examples, [(5, [1, 1]), (third + 1, [0, 2]), (i64::MAX, [0, 2])]);
    }
}
