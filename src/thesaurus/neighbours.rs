//! The join: words are similar by the number of kept contexts that they share.

use std::path::Path;

use super::dependencies::split_key;
use super::index::{CONTEXTS_FORMAT, Context, NEIGHBOURS_FORMAT, Neighbour};
use super::pairs::Pairs;
use super::salience::{CUTOFFS_FILE, CUTOFFS_FORMAT, Cutoff, Judge};
use super::{CONTEXTS_FILE, NEIGHBOURS_FILE, ThesaurusSettings};
use crate::error::Result;
use crate::store::index::{RaggedArray, RaggedArrayWriter, Shard, WordId};
use crate::store::io::Format;

const POSTINGS_FILE: &str = "postings";
const POSTINGS_FORMAT: Format = Format { tag: b"postng", name: "context postings", version: 1 };

/// A posting is a word's id below its part of speech, so each part of speech is one sorted stretch.
const POS_SHIFT: u32 = 30;

/// Lists, for each context in `shard`, the words that kept it. `selections` are the folders that
/// [`super::select_contexts`] wrote.
pub fn invert_contexts(
    pairs: &Pairs,
    selections: &[&Path],
    shard: Shard,
    settings: &ThesaurusSettings,
    out: &Path,
) -> Result<()> {
    let judge = Judge { pairs, settings };
    let cutoffs = RaggedArray::<Cutoff>::open_all(selections, CUTOFFS_FILE, CUTOFFS_FORMAT)?;
    let mut postings = RaggedArrayWriter::create(&out.join(POSTINGS_FILE), POSTINGS_FORMAT)?;
    let mut keepers = Vec::new();
    for (_, word) in pairs.words_of(shard) {
        // A context of one word makes no two words similar.
        let shared =
            pairs.groups(word).filter(|(_, group, _)| group.members > 1 && judge.admits(group));
        for (number, group, members) in shared {
            let relation = pairs.inverse(group.relation);
            keepers.clear();
            keepers.extend(members.iter().filter_map(|member| {
                let (shard, row) = Shard::locate(member.word, shard.count);
                let cutoff = cutoffs[shard].row(row).first()?;
                let score = judge.score(cutoff.count, group, member.count)?;
                let kept = judge.precedence(&Context { word, relation, score }) <= cutoff.last_kept;
                kept.then_some(cutoff.pos << POS_SHIFT | member.word)
            }));
            keepers.sort_unstable();
            postings.extend(number, &keepers)?;
        }
    }
    postings.finish()
}

/// `selection` is this shard's folder from [`super::select_contexts`], and `inversions` are all
/// folders from [`invert_contexts`].
pub fn find_neighbours(
    pairs: &Pairs,
    selection: &Path,
    inversions: &[&Path],
    shard: Shard,
    settings: &ThesaurusSettings,
    out: &Path,
) -> Result<()> {
    let contexts = RaggedArray::<Context>::open(&selection.join(CONTEXTS_FILE), CONTEXTS_FORMAT)?;
    let postings = RaggedArray::<u32>::open_all(inversions, POSTINGS_FILE, POSTINGS_FORMAT)?;
    let mut neighbours = RaggedArrayWriter::create(&out.join(NEIGHBOURS_FILE), NEIGHBOURS_FORMAT)?;
    let mut tally = Tally::default();
    for (row, word) in pairs.words_of(shard).filter(|&(row, _)| !contexts.row(row).is_empty()) {
        let Some((_, pos)) = split_key(pairs.words.word(word)) else { continue };
        for context in contexts.row(row) {
            let Some((shard, number, _)) = pairs.context(context.relation, context.word) else {
                continue;
            };
            let keepers = postings[shard].row(number);
            let [start, end] = [pos as u32, pos as u32 + 1]
                .map(|pos| keepers.partition_point(|keeper| keeper >> POS_SHIFT < pos));
            tally.add(&keepers[start..end]);
        }
        neighbours
            .extend(row, &tally.take_best(word, settings.neighbours.into(), pairs.words.ranks()))?;
    }
    neighbours.finish()
}

/// Shared contexts by word. Frequent words have small ids, so the counters stay few and in cache.
#[derive(Default)]
struct Tally {
    shared: Vec<u16>,
    touched: Vec<WordId>,
}

impl Tally {
    /// `keepers` are sorted postings of one part of speech.
    #[inline]
    fn add(&mut self, keepers: &[u32]) {
        let id = |keeper: &u32| keeper & ((1 << POS_SHIFT) - 1);
        let Some(limit) = keepers.last().map(|last| id(last) as usize + 1) else { return };
        if self.shared.len() < limit {
            self.shared.resize(limit, 0);
        }
        // Whether a word is new cannot be predicted, so it is noted without a branch.
        let mut touched = self.touched.len();
        self.touched.resize(touched + keepers.len(), 0);
        for word in keepers.iter().map(id) {
            let shared = &mut self.shared[word as usize];
            self.touched[touched] = word;
            touched += usize::from(*shared == 0);
            *shared += 1;
        }
        self.touched.truncate(touched);
    }

    /// The `most` words, other than `own`, by falling count and then by rank. Clears the tally.
    fn take_best(&mut self, own: WordId, most: usize, ranks: &[u32]) -> Vec<Neighbour> {
        let mut best: Vec<(u64, WordId)> = Vec::with_capacity(4 * most);
        let mut worst_kept = u64::MAX;
        for word in self.touched.drain(..) {
            let key = u64::from(!std::mem::take(&mut self.shared[word as usize])) << 32;
            if key < worst_kept && word != own {
                best.push((key | u64::from(ranks[word as usize]), word));
                if best.len() == 4 * most {
                    worst_kept = best.select_nth_unstable(most).1.0;
                    best.truncate(most);
                }
            }
        }
        best.sort_unstable();
        best.truncate(most);
        best.into_iter()
            .map(|(key, word)| Neighbour { word, score: f32::from(!((key >> 32) as u16)) })
            .collect()
    }
}
