//! An external merge sort that sums the counts of equal keys. The n-gram and thesaurus builds use
//! it to merge more counts than fit in memory.
//!
//! A record is `W` 64-bit words: a key, then a count. Records beyond the memory budget are spilled
//! as sorted runs to one unnamed temporary file, which the system reclaims however the process
//! ends.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::Write;

use memmap2::Mmap;

use super::budget::SortBudget;
use crate::error::{IoContext, Result};

/// Packs two ids into one integer that sorts like the pair.
pub fn pack_ids(first: u32, second: u32) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

/// Packs up to four ids into one integer that sorts like the list.
#[inline]
pub fn pack_wide(ids: &[u32]) -> u128 {
    ids.iter().fold(0, |packed, &id| packed << 32 | u128::from(id))
}

pub fn unpack_ids(packed: u64) -> [u32; 2] {
    [(packed >> 32) as u32, packed as u32]
}

/// Takes records in any order, and returns them sorted and summed from [`Self::finish`].
pub struct Sorter<'a, const W: usize> {
    budget: &'a SortBudget,
    records: Vec<[u64; W]>,
    spill: Option<File>,
    /// The number of records in each sorted run of `spill`.
    run_lengths: Vec<usize>,
}

impl<'a, const W: usize> Sorter<'a, W> {
    pub fn new(budget: &'a SortBudget) -> Self {
        Self { budget, records: Vec::new(), spill: None, run_lengths: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, record: [u64; W]) -> Result<()> {
        if self.records.len() == self.records.capacity() {
            self.make_room()?;
        }
        self.records.push(record);
        Ok(())
    }

    /// Grows the buffer if the budget allows, and otherwise spills it as a sorted run.
    #[cold]
    fn make_room(&mut self) -> Result<()> {
        let (buffered, max_records) = (self.records.len(), (self.budget.bytes / (8 * W)).max(1));
        if buffered < max_records {
            self.records.reserve_exact(buffered.max(1024).min(max_records - buffered));
            return Ok(());
        }
        self.sort();
        let folder = &self.budget.temp_dir;
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(folder).at(folder)?),
        };
        file.write_all(bytemuck::cast_slice(self.records.as_flattened())).at(folder)?;
        self.run_lengths.push(self.records.len());
        self.records.clear();
        Ok(())
    }

    fn sort(&mut self) {
        // Two words packed into a `u128` compare without a branch, unlike an array.
        const { assert!(2 <= W && W <= 4) };
        self.records.sort_unstable_by_key(|record| {
            (u128::from(record[0]) << 64 | u128::from(record[1]), if W > 3 { record[2] } else { 0 })
        });
        self.records.dedup_by(|next, kept| add_if_same_key(kept, next));
    }

    /// Visits each key once, in order, with the sum of its counts.
    pub fn finish(mut self, mut visit: impl FnMut([u64; W]) -> Result<()>) -> Result<()> {
        self.sort();
        let Some(file) = &self.spill else {
            return self.records.into_iter().try_for_each(visit);
        };
        // SAFETY: the file has no name, so nothing else can change it.
        let map = unsafe { Mmap::map(file) }.at(&self.budget.temp_dir)?;
        let mut spilled: &[[u64; W]] = bytemuck::cast_slice::<u8, u64>(&map).as_chunks().0;
        let runs = self.run_lengths.iter().filter_map(|&length| spilled.split_off(..length));
        let mut runs: Vec<_> = runs.chain([&self.records[..]]).map(<[_]>::iter).collect();
        // The k-way merge keeps the next record of each run in a min-heap.
        let heads = runs
            .iter_mut()
            .enumerate()
            .filter_map(|(run, rest)| Some(Reverse((*rest.next()?, run))));
        let mut heads: BinaryHeap<_> = heads.collect();
        let mut pending = None;
        while let Some(mut head) = heads.peek_mut() {
            let Reverse((record, run)) = *head;
            match runs[run].next() {
                Some(&next) => *head = Reverse((next, run)),
                None => drop(PeekMut::pop(head)),
            }
            if !pending.as_mut().is_some_and(|kept| add_if_same_key(kept, &record)) {
                pending.replace(record).map_or(Ok(()), &mut visit)?;
            }
        }
        pending.map_or(Ok(()), visit)
    }
}

/// Adds the count of `next` to `kept` if their keys are equal, and returns whether they are.
#[inline]
fn add_if_same_key<const W: usize>(kept: &mut [u64; W], next: &[u64; W]) -> bool {
    let same = kept[..W - 1] == next[..W - 1];
    if same {
        kept[W - 1] = kept[W - 1].saturating_add(next[W - 1]);
    }
    same
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(100))]

        #[test]
        fn equals_a_map_whatever_the_budget(
            records in prop::collection::vec([0..4u64, 0..9u64, 0..1u64 << 40], 0..200),
            bytes in 0..6000usize,
        ) {
            let budget = SortBudget { bytes, ..SortBudget::tiny() };
            let mut sorter = Sorter::new(&budget);
            let mut sums = BTreeMap::new();
            for record in records {
                sorter.push(record).unwrap();
                *sums.entry((record[0], record[1])).or_insert(0) += record[2];
            }
            let mut sorted = Vec::new();
            sorter.finish(|[a, b, sum]| { sorted.push(((a, b), sum)); Ok(()) }).unwrap();
            prop_assert_eq!(sorted, sums.into_iter().collect::<Vec<_>>());
        }
    }
}
