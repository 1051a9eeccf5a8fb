//! Turns the sorted n-gram records of a shard into the keys of its fst, summing counts and applying
//! the cut-offs on the way.
//!
//! One fst holds all orders as a trie. An n-gram's count is known only after all that extend it, so
//! its key ends in the greatest byte, [`END`], and keys are written in order with nothing buffered.
//!
//! An fst gives every path the least value below it, so an n-gram whose count equals that least
//! value needs no key of its own. Most n-grams occur once and have one continuation, so this leaves
//! out about half of the keys.

use std::io;

use super::files::NgramTotals;
use super::fst_writer::FstWriter;
use super::key::{END, Ngram, code};
use super::settings::{MAX_ORDER, NgramSettings};
use crate::store::index::ContainerWriter;

pub struct TrieWriter<'a> {
    fst: FstWriter<&'a mut ContainerWriter>,
    min_counts: [u64; MAX_ORDER],
    /// The n-gram that was added last.
    current: Ngram,
    /// The prefixes of `current`, shortest first, whose counts may still grow.
    open: Vec<OpenPrefix>,
    /// The fst key of `current`.
    key: Vec<u8>,
    totals: NgramTotals,
}

impl<'a> TrieWriter<'a> {
    pub fn new(fst: FstWriter<&'a mut ContainerWriter>, settings: &NgramSettings) -> Self {
        let min_counts = std::array::from_fn(|at| settings.min_count_of(at + 1));
        let (current, open, key, totals) = Default::default();
        Self { fst, min_counts, current, open, key, totals }
    }

    /// Adds a count to `ngram` and, unless it is for that n-gram `alone`, to its prefixes. N-grams
    /// must come in ascending order.
    pub fn add(&mut self, ngram: Ngram, alone: bool, count: u64) -> io::Result<()> {
        self.close_down_to(self.current.shared(&ngram))?;
        for at in self.open.len()..ngram.order() {
            self.open.push(OpenPrefix { key_start: self.key.len(), count: 0, min_below: None });
            self.key.extend(code(ngram.word(at)));
        }
        self.current = ngram;
        let first = if alone { self.open.len() - 1 } else { 0 };
        self.open[first..]
            .iter_mut()
            .for_each(|node| node.count = node.count.saturating_add(count));
        Ok(())
    }

    /// Writes the keys of the open prefixes that are longer than `depth` words.
    fn close_down_to(&mut self, depth: usize) -> io::Result<()> {
        while self.open.len() > depth
            && let Some(node) = self.open.pop()
        {
            let at = self.open.len();
            if at == 0 {
                self.totals.tokens = self.totals.tokens.saturating_add(node.count);
            }
            let value = if node.count >= self.min_counts[at] { node.count } else { 0 };
            self.totals.ngrams[at] += u64::from(value > 0);
            let min = match node.min_below {
                None if value == 0 => None,
                None => {
                    self.fst.insert(&self.key, value)?;
                    Some(value)
                }
                Some(below) if below == value => Some(value),
                Some(below) => {
                    self.key.push(END);
                    self.fst.insert(&self.key, value)?;
                    Some(value.min(below))
                }
            };
            self.key.truncate(node.key_start);
            if let (Some(min), Some(parent)) = (min, self.open.last_mut()) {
                parent.min_below = Some(parent.min_below.map_or(min, |other| other.min(min)));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<NgramTotals> {
        self.close_down_to(0)?;
        self.fst.finish()?;
        Ok(self.totals)
    }
}

struct OpenPrefix {
    /// The byte of the key at which the prefix's last word starts.
    key_start: usize,
    count: u64,
    /// The least value among the keys that extend this n-gram.
    min_below: Option<u64>,
}
