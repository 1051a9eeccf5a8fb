//! The step of a thesaurus build that scores every context of each word and keeps the most
//! significant. It also records each word's [`ContextCutoff`], from which the next step can tell
//! which words kept a context.

use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::dependencies::split_key;
use super::files::{CONTEXTS_FILE, CONTEXTS_FORMAT};
use super::index::ScoredContext;
use super::pairs::{PairGroup, Pairs};
use super::settings::ThesaurusSettings;
use crate::error::Result;
use crate::store::index::{RaggedArrayWriter, Shard};
use crate::store::io::Format;

pub(super) const CUTOFFS_FILE: &str = "cutoffs";
pub(super) const CUTOFFS_FORMAT: Format =
    Format { tag: b"cutoff", name: "context cut-offs", version: 1 };

/// The key that orders a word's contexts: by descending score, then by the frequency rank of the
/// other word, then by that of the relation.
pub(super) type ContextSortKey = [u32; 3];

/// Enough about a word to tell whether it kept a context, without searching its list.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ContextCutoff {
    /// The number of pairs that the word was seen in.
    pub count: u64,
    /// The sort key of the last context that the word kept.
    pub last_kept: ContextSortKey,
    /// The word's part of speech.
    pub pos: u32,
}

/// Scores and orders contexts. Selection and inversion share it, so that they agree exactly.
pub(super) struct ContextScorer<'a> {
    pub pairs: &'a Pairs,
    pub settings: &'a ThesaurusSettings,
}

impl ContextScorer<'_> {
    /// Whether the context is within `max_words_per_context`.
    pub fn admits(&self, context: &PairGroup) -> bool {
        let limit = self.settings.max_words_per_context;
        limit == 0 || context.members <= limit
    }

    /// The significance of `context` for a word; `None` if the pair is not to be kept.
    #[inline]
    pub fn score(&self, word_count: u64, context: &PairGroup, pair_count: u32) -> Option<f32> {
        if pair_count < self.settings.min_pair_count || !self.admits(context) {
            return None;
        }
        self.settings.measure.score(self.pairs.total, word_count, context.count, pair_count.into())
    }

    #[inline]
    pub fn sort_key(&self, context: &ScoredContext) -> ContextSortKey {
        // The bits of positive floats are in the order of their values.
        let word = self.pairs.words.ranks()[context.word as usize];
        [!context.score.to_bits(), word, self.pairs.relations.ranks()[context.relation as usize]]
    }
}

/// Writes the contexts and the cut-offs of a shard's words into the folder `out`. Returns the
/// number of words that got an entry.
pub fn select_contexts(
    pairs: &Pairs,
    shard: Shard,
    settings: &ThesaurusSettings,
    out: &Path,
) -> Result<u64> {
    let scorer = ContextScorer { pairs, settings };
    let max_contexts = usize::from(settings.contexts);
    let mut contexts = RaggedArrayWriter::create(&out.join(CONTEXTS_FILE), CONTEXTS_FORMAT)?;
    let mut cutoffs = RaggedArrayWriter::create(&out.join(CUTOFFS_FILE), CUTOFFS_FORMAT)?;
    let mut best: Vec<(ContextSortKey, ScoredContext)> = Vec::new();
    let trim = |best: &mut Vec<(ContextSortKey, ScoredContext)>| {
        if best.len() > max_contexts {
            best.select_nth_unstable_by_key(max_contexts, |&(key, _)| key);
            best.truncate(max_contexts);
        }
    };
    let mut entries = 0;
    for (row, word) in pairs.words_of(shard) {
        let count = pairs.words.count(word);
        let Some((_, pos)) =
            split_key(pairs.words.word(word)).filter(|_| count >= settings.min_word_count)
        else {
            continue;
        };
        best.clear();
        for (_, &PairGroup { relation, .. }, members) in pairs.groups(word) {
            for member in members.iter().filter(|member| member.count >= settings.min_pair_count) {
                let group = pairs.context(relation, member.word);
                if let Some(score) =
                    group.and_then(|(.., group)| scorer.score(count, group, member.count))
                {
                    let context = ScoredContext { word: member.word, relation, score };
                    best.push((scorer.sort_key(&context), context));
                }
                if best.len() == 4 * max_contexts {
                    trim(&mut best);
                }
            }
        }
        trim(&mut best);
        best.sort_unstable_by_key(|&(key, _)| key);
        if let Some(&(last_kept, _)) = best.last() {
            contexts.extend(row, &best.iter().map(|&(_, context)| context).collect::<Vec<_>>())?;
            cutoffs.extend(row, &[ContextCutoff { count, last_kept, pos: pos as u32 }])?;
            entries += 1;
        }
    }
    contexts.finish()?;
    cutoffs.finish()?;
    Ok(entries)
}
