//! The part of a stage that one member of a job array does.

use std::str::FromStr;

use crate::error::Result;

/// Share `index` of `count` equal shares, written `I/N` after `--shard`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArrayShare {
    index: usize,
    count: usize,
}

impl ArrayShare {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// The indexes of the partitions that belong to this share.
    pub fn of(self, partitions: usize) -> std::ops::Range<usize> {
        partitions * self.index / self.count..partitions * (self.index + 1) / self.count
    }
}

impl FromStr for ArrayShare {
    type Err = String;

    /// N counts as 0, so that an array may be numbered from 0 or from 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.parse::<u32>().ok().map(|number| number as usize);
        match text.split_once('/').map(|(index, count)| (number(index), number(count))) {
            Some((Some(index), Some(count @ 1..))) if index <= count => {
                Ok(Self { index: index % count, count })
            }
            _ => Err("give I/N, as in 0/3, with I from 0 to N-1 or from 1 to N".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_numbered_either_way_cover_every_piece_once() {
        for (first, partitions) in [(0, 1), (0, 7), (1, 2), (1, 9)] {
            let share = |index| format!("{index}/3").parse::<ArrayShare>().unwrap().of(partitions);
            let mut taken: Vec<_> = (first..first + 3).flat_map(share).collect();
            taken.sort();
            assert_eq!(taken, Vec::from_iter(0..partitions));
        }
        assert!(["4/3", "0/0", "1", "-1/3"].iter().all(|text| text.parse::<ArrayShare>().is_err()));
    }
}
