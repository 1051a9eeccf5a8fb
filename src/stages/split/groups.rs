//! Decides which input files are read by one task. Every later task and every published file
//! follows a chunk, so many small files share one, and the cost of a corpus follows its bytes.
//!
//! A file stays in the group that the last run gave it. A new file thus never has older ones ranked
//! again, and a changed one only the few that share its group.

use std::collections::{BTreeMap, BTreeSet};

use super::history::InputHistory;
use crate::corpus::InputFile;
use crate::exec::Partition;
use crate::util::progress::Unit;

/// A group ends with the file that takes it to this size, and no file in it is over half that.
const GROUP_BYTES: u64 = 256 << 10;
const GROUP_FILES: usize = 4096;
/// Up to this many new small files stay apart, where a change to one redoes no other.
const FEW_FILES: usize = 16;

pub struct FileGroup<'a>(pub Vec<&'a InputFile>);

impl Partition for FileGroup<'_> {
    const UNIT: Unit = Unit::Items("files");

    fn size(&self) -> u64 {
        self.0.len() as u64
    }
}

fn small_size(file: &InputFile) -> Option<u64> {
    file.stamp.as_ref().map(|stamp| stamp.bytes).filter(|&bytes| bytes <= GROUP_BYTES / 2)
}

impl<'a> FileGroup<'a> {
    /// All `files`, in groups that are in the order of their first files.
    pub fn all_of(files: &'a [InputFile], earlier: &InputHistory) -> Vec<Self> {
        let group_of: BTreeMap<_, _> =
            earlier.files().map(|(group, file)| (&file.name, group)).collect();
        let is_new = |file: &&InputFile| !group_of.contains_key(&file.name);
        // A chunk tells its files apart by name, and lists of counts may share one.
        let are_distinct =
            BTreeSet::from_iter(files.iter().map(|file| &file.name)).len() == files.len();
        let packs =
            are_distinct && files.iter().filter(is_new).filter_map(small_size).count() > FEW_FILES;

        let (mut groups, mut places) = (Vec::<Self>::new(), BTreeMap::new());
        // The index of the group that takes new files, and its size so far.
        let mut open: Option<(usize, u64)> = None;
        for file in files {
            let next = groups.len();
            let at = match (small_size(file), group_of.get(&file.name)) {
                (Some(_), Some(earlier)) => *places.entry(earlier).or_insert(next),
                (Some(bytes), None) if packs => {
                    open.take_if(|(at, sum)| {
                        *sum >= GROUP_BYTES || groups[*at].0.len() >= GROUP_FILES
                    });
                    let (at, sum) = open.get_or_insert((next, 0));
                    *sum += bytes;
                    *at
                }
                _ => next,
            };
            groups.extend((at == next).then(|| Self(Vec::new())));
            groups[at].0.push(file);
        }
        groups
    }
}
