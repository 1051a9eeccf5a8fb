//! Writes a sorted, prefix-free map from bytes to numbers as a trie in the `fst` crate's format.
//! The n-gram build writes its shards with this, and that crate reads them.
//!
//! The crate's own builder searches a table for an equal node before it writes each one. N-grams
//! share few suffixes, and a pointer to a shared one is as long as a copy, so that search takes
//! half of a build and saves next to nothing.

use std::io::{self, Write};

/// The last version of the format without a checksum. The manifest has one for the whole file.
const FST_VERSION: u64 = 2;
/// The format's common labels. A node with one edge names such a label by its position here, within
/// the node's own first byte.
const SHORT_LABELS: &[u8; 63] = b"te/oasripcnw.hlm-du012g=:bf3y5&_4v9678k%?xCDASFIBEjPTzRNM+LOqHG";
/// For each byte, its position in [`SHORT_LABELS`] from 1, or 0 if it is not there.
const SHORT_CODES: [u8; 256] = {
    let (mut codes, mut at) = ([0; 256], 0);
    while at < SHORT_LABELS.len() {
        codes[SHORT_LABELS[at] as usize] = at as u8 + 1;
        at += 1;
    }
    codes
};
/// A node with more edges carries a table from byte to edge.
const MAX_UNINDEXED_EDGES: usize = 32;
/// The address of the final node with no edges, which is never written.
const LEAF: u64 = 0;
const BUFFER_BYTES: usize = 1 << 16;

/// A node that has been written.
#[derive(Clone, Copy)]
struct WrittenNode {
    /// The position of the node's last byte, since nodes are read backwards.
    address: u64,
    /// The least value of any key below the node, which the path to the node will carry.
    min_value: u64,
}

/// An edge from a node on the open path to a node that has been written.
#[derive(Clone, Copy)]
struct ClosedEdge {
    /// The depth of the node that the edge leaves.
    depth: usize,
    label: u8,
    target: WrittenNode,
}

pub struct FstWriter<W> {
    out: W,
    buffer: Vec<u8>,
    /// The number of bytes passed on to `out`.
    flushed: u64,
    keys: u64,
    /// The last key, whose path is still open.
    key: Vec<u8>,
    value: u64,
    /// The edges that branch off that path, the shallowest first.
    edges: Vec<ClosedEdge>,
}

impl<W: Write> FstWriter<W> {
    pub fn new(out: W) -> Self {
        let buffer = [FST_VERSION, 0].map(u64::to_le_bytes).concat();
        Self { out, buffer, flushed: 0, keys: 0, key: Vec::new(), value: 0, edges: Vec::new() }
    }

    /// Adds a key. Keys must come in ascending order, and none may be empty or a prefix of another.
    #[inline]
    pub fn insert(&mut self, key: &[u8], value: u64) -> io::Result<()> {
        let shared = self.key.iter().zip(key).take_while(|(a, b)| a == b).count();
        debug_assert!(shared < key.len() && self.key.get(shared) < key.get(shared));
        self.close_below(shared);
        self.key.clear();
        self.key.extend_from_slice(key);
        self.value = value;
        self.keys += 1;
        if self.buffer.len() >= BUFFER_BYTES {
            self.out.write_all(&self.buffer)?;
            self.flushed += self.buffer.len() as u64;
            self.buffer.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.close_below(0);
        // The reader refuses a file shorter than an empty one of the next version.
        self.buffer.extend([0; 2]);
        let root = self.write_branch(0, 0);
        self.buffer.extend([self.keys, root].map(u64::to_le_bytes).concat());
        self.out.write_all(&self.buffer)
    }

    /// Writes the open nodes below `depth`, and adds the edge to them from the node at `depth`.
    #[inline]
    fn close_below(&mut self, depth: usize) {
        let mut below = WrittenNode { address: LEAF, min_value: self.value };
        for at in (depth + 1..self.key.len()).rev() {
            if self.edges.last().is_none_or(|edge| edge.depth < at) {
                below.address = self.write_single_edge(self.key[at], below.address);
                continue;
            }
            self.edges.push(ClosedEdge { depth: at, label: self.key[at], target: below });
            let first =
                self.edges.iter().rposition(|edge| edge.depth < at).map_or(0, |last| last + 1);
            let min_value = self.edges[first..]
                .iter()
                .fold(u64::MAX, |min_value, edge| min_value.min(edge.target.min_value));
            below = WrittenNode { address: self.write_branch(first, min_value), min_value };
        }
        self.edges.extend(self.key.get(depth).map(|&label| ClosedEdge {
            depth,
            label,
            target: below,
        }));
    }

    fn position(&self) -> u64 {
        self.flushed + self.buffer.len() as u64
    }

    /// Writes a node with one edge, which leads to the leaf or to the node written last. Returns
    /// the node's address.
    #[inline]
    fn write_single_edge(&mut self, label: u8, target: u64) -> u64 {
        let code = SHORT_CODES[usize::from(label)];
        if target == LEAF {
            // The address, and that it is one byte wide with no output.
            self.buffer.extend([0, 1 << 4]);
        }
        if code == 0 {
            self.buffer.push(label);
        }
        self.buffer.push(if target == LEAF { 0b1000_0000 } else { 0b1100_0000 } | code);
        self.position() - 1
    }

    /// Writes a node with the edges from `first` on, and returns its address. `carried` is the part
    /// of the values that the path to the node carries.
    fn write_branch(&mut self, first: usize, carried: u64) -> u64 {
        let start = self.position();
        let (edges, buffer) = (&self.edges[first..], &mut self.buffer);
        let backwards = || edges.iter().rev().map(|edge| edge.target);
        let outputs = backwards().map(|below| below.min_value - carried);
        let distances =
            backwards().map(|below| if below.address == LEAF { 0 } else { start - below.address });
        let output_bytes = write_packed(outputs, 0, buffer);
        let distance_bytes = write_packed(distances, 1, buffer);
        buffer.extend(edges.iter().rev().map(|edge| edge.label));
        if edges.len() > MAX_UNINDEXED_EDGES {
            let mut index = [u8::MAX; 256];
            edges
                .iter()
                .zip(0..=u8::MAX)
                .for_each(|(edge, at)| index[usize::from(edge.label)] = at);
            buffer.extend(index);
        }
        buffer.push(distance_bytes << 4 | output_bytes);
        match edges.len() {
            count @ 1..64 => buffer.push(count as u8),
            // A count of one would have fitted above, so here it stands for 256.
            256 => buffer.extend([1, 0]),
            count => buffer.extend([count as u8, 0]),
        }
        self.edges.truncate(first);
        self.position() - 1
    }
}

/// Writes all `values` in as many bytes as the greatest needs, and returns that width.
#[inline]
fn write_packed(values: impl Iterator<Item = u64> + Clone, min_width: u8, out: &mut Vec<u8>) -> u8 {
    let bits = u64::BITS - values.clone().fold(0, |all, value| all | value).leading_zeros();
    let width = min_width.max(bits.div_ceil(8) as u8);
    for value in values {
        out.extend(value.to_le_bytes());
        out.truncate(out.len() - 8 + usize::from(width));
    }
    width
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    fn check(map: BTreeMap<Vec<u8>, u64>) {
        let mut bytes = Vec::new();
        let mut writer = FstWriter::new(&mut bytes);
        map.iter().for_each(|(key, &value)| writer.insert(key, value).unwrap());
        writer.finish().unwrap();
        let read = fst::Map::new(bytes).unwrap();
        assert!(map.iter().all(|(key, &value)| read.get(key) == Some(value)));
        assert_eq!(read.len(), map.len());
        assert_eq!(read.stream().into_byte_vec(), map.into_iter().collect::<Vec<_>>());
    }

    #[test]
    fn the_fst_crate_reads_every_width_of_node_and_every_label() {
        for edges in 0..=256u64 {
            let key = |edge| [vec![7], vec![edge as u8; 3]].concat();
            check((0..edges).map(|edge| (key(edge), edge << (edge % 57))).collect());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(100))]

        #[test]
        fn the_fst_crate_reads_what_was_written(
            map in prop::collection::btree_map(
                prop::collection::vec(97..101u8, 0..9).prop_map(|key| [key, vec![255]].concat()),
                prop_oneof![0..3u64, any::<u64>()],
                0..3000,
            ),
        ) {
            check(map);
        }
    }
}
