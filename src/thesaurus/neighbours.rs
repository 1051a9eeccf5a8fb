//! The last two steps of a thesaurus build, a self-join through an inverted index. The first lists
//! the words that kept each context. The second goes through those lists to count, for each word,
//! the contexts that it shares with every other word.

use std::path::Path;

use super::dependencies::split_key;
use super::files::{CONTEXTS_FILE, CONTEXTS_FORMAT, NEIGHBOURS_FILE, NEIGHBOURS_FORMAT};
use super::index::{ScoredContext, ScoredNeighbour};
use super::pairs::Pairs;
use super::salience::{CUTOFFS_FILE, CUTOFFS_FORMAT, ContextCutoff, ContextScorer};
use super::settings::ThesaurusSettings;
use crate::error::Result;
use crate::store::index::{RaggedArray, RaggedArrayWriter, Shard, WordId};
use crate::store::io::Format;

const POSTINGS_FILE: &str = "postings";
const POSTINGS_FORMAT: Format = Format { tag: b"postng", name: "context postings", version: 1 };

/// A posting is a word's id with its part of speech in the bits from here up, so that in a sorted
/// list each part of speech is one run.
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
    let scorer = ContextScorer { pairs, settings };
    let cutoffs = RaggedArray::<ContextCutoff>::open_all(selections, CUTOFFS_FILE, CUTOFFS_FORMAT)?;
    let mut postings = RaggedArrayWriter::create(&out.join(POSTINGS_FILE), POSTINGS_FORMAT)?;
    let mut posting_list = Vec::new();
    for (_, word) in pairs.words_of(shard) {
        // A context of one word makes no two words similar.
        let shared =
            pairs.groups(word).filter(|(_, group, _)| group.members > 1 && scorer.admits(group));
        for (number, group, members) in shared {
            let relation = pairs.inverse(group.relation);
            posting_list.clear();
            posting_list.extend(members.iter().filter_map(|member| {
                let (shard, row) = Shard::locate(member.word, shard.count);
                let cutoff = cutoffs[shard].row(row).first()?;
                let score = scorer.score(cutoff.count, group, member.count)?;
                let kept =
                    scorer.sort_key(&ScoredContext { word, relation, score }) <= cutoff.last_kept;
                kept.then_some(cutoff.pos << POS_SHIFT | member.word)
            }));
            posting_list.sort_unstable();
            postings.extend(number, &posting_list)?;
        }
    }
    postings.finish()
}

/// Writes the neighbours of a shard's words into the folder `out`. `selection` is this shard's
/// folder from [`super::select_contexts`], and `inversions` are all the folders from
/// [`invert_contexts`].
pub fn find_neighbours(
    pairs: &Pairs,
    selection: &Path,
    inversions: &[&Path],
    shard: Shard,
    settings: &ThesaurusSettings,
    out: &Path,
) -> Result<()> {
    let contexts =
        RaggedArray::<ScoredContext>::open(&selection.join(CONTEXTS_FILE), CONTEXTS_FORMAT)?;
    let postings = RaggedArray::<u32>::open_all(inversions, POSTINGS_FILE, POSTINGS_FORMAT)?;
    let mut neighbours = RaggedArrayWriter::create(&out.join(NEIGHBOURS_FILE), NEIGHBOURS_FORMAT)?;
    let mut counts = SharedContextCounts::default();
    for (row, word) in pairs.words_of(shard).filter(|&(row, _)| !contexts.row(row).is_empty()) {
        let Some((_, pos)) = split_key(pairs.words.word(word)) else { continue };
        for context in contexts.row(row) {
            let Some((shard, number, _)) = pairs.context(context.relation, context.word) else {
                continue;
            };
            let posting_list = postings[shard].row(number);
            let [start, end] = [pos as u32, pos as u32 + 1]
                .map(|pos| posting_list.partition_point(|posting| posting >> POS_SHIFT < pos));
            counts.add(&posting_list[start..end]);
        }
        neighbours.extend(
            row,
            &counts.take_best(word, settings.neighbours.into(), pairs.words.ranks()),
        )?;
    }
    neighbours.finish()
}

/// How many contexts one word shares with each other word.
#[derive(Default)]
struct SharedContextCounts {
    /// The counts, by word id. Frequent words have small ids, so the busy counters stay in cache.
    shared: Vec<u16>,
    /// The words whose count is not 0.
    touched: Vec<WordId>,
}

impl SharedContextCounts {
    /// Counts one context for each word of a sorted `posting_list` of one part of speech.
    #[inline]
    fn add(&mut self, posting_list: &[u32]) {
        let id = |posting: &u32| posting & ((1 << POS_SHIFT) - 1);
        let Some(limit) = posting_list.last().map(|last| id(last) as usize + 1) else { return };
        if self.shared.len() < limit {
            self.shared.resize(limit, 0);
        }
        // Whether a word is new cannot be predicted, so it is noted without a branch.
        let mut touched = self.touched.len();
        self.touched.resize(touched + posting_list.len(), 0);
        for word in posting_list.iter().map(id) {
            let shared = &mut self.shared[word as usize];
            self.touched[touched] = word;
            touched += usize::from(*shared == 0);
            *shared += 1;
        }
        self.touched.truncate(touched);
    }

    /// The best neighbours of the word `own`, by descending count and then by frequency rank.
    /// Resets all counts.
    fn take_best(
        &mut self,
        own: WordId,
        max_neighbours: usize,
        ranks: &[u32],
    ) -> Vec<ScoredNeighbour> {
        // A sort key has the inverted count in its high half, and the rank in its low half.
        let mut best: Vec<(u64, WordId)> = Vec::with_capacity(4 * max_neighbours);
        let mut threshold = u64::MAX;
        for word in self.touched.drain(..) {
            let key = u64::from(!std::mem::take(&mut self.shared[word as usize])) << 32;
            if key < threshold && word != own {
                best.push((key | u64::from(ranks[word as usize]), word));
                if best.len() == 4 * max_neighbours {
                    let (_, &mut (first_dropped, _), _) = best.select_nth_unstable(max_neighbours);
                    threshold = first_dropped;
                    best.truncate(max_neighbours);
                }
            }
        }
        best.sort_unstable();
        best.truncate(max_neighbours);
        best.into_iter()
            .map(|(key, word)| ScoredNeighbour { word, score: f32::from(!((key >> 32) as u16)) })
            .collect()
    }
}
