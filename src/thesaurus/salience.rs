//! Keeps the most significant contexts of each word.

use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::dependencies::split_key;
use super::index::{CONTEXTS_FORMAT, Context};
use super::pairs::{Group, Pairs};
use super::{CONTEXTS_FILE, ThesaurusSettings};
use crate::error::Result;
use crate::store::index::{RaggedArrayWriter, Shard};
use crate::store::io::Format;

pub(super) const CUTOFFS_FILE: &str = "cutoffs";
pub(super) const CUTOFFS_FORMAT: Format =
    Format { tag: b"cutoff", name: "context cut-offs", version: 1 };

/// Orders a word's contexts: by falling score, then by the rank of the other word, then of the relation.
pub(super) type Precedence = [u32; 3];

/// What tells whether a word kept a context, without searching its list.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cutoff {
    pub count: u64,
    pub last_kept: Precedence,
    pub pos: u32,
}

pub(super) struct Judge<'a> {
    pub pairs: &'a Pairs,
    pub settings: &'a ThesaurusSettings,
}

impl Judge<'_> {
    pub fn admits(&self, context: &Group) -> bool {
        let most = self.settings.max_words_per_context;
        most == 0 || context.members <= most
    }

    #[inline]
    pub fn score(&self, word_count: u64, context: &Group, together: u32) -> Option<f32> {
        if together < self.settings.min_pair_count || !self.admits(context) {
            return None;
        }
        self.settings.measure.score(self.pairs.total, word_count, context.count, together.into())
    }

    #[inline]
    pub fn precedence(&self, context: &Context) -> Precedence {
        // The bits of positive floats are in the order of their values.
        let word = self.pairs.words.ranks()[context.word as usize];
        [!context.score.to_bits(), word, self.pairs.relations.ranks()[context.relation as usize]]
    }
}

/// Returns the number of words that got an entry.
pub fn select_contexts(
    pairs: &Pairs,
    shard: Shard,
    settings: &ThesaurusSettings,
    out: &Path,
) -> Result<u64> {
    let judge = Judge { pairs, settings };
    let most = usize::from(settings.contexts);
    let mut contexts = RaggedArrayWriter::create(&out.join(CONTEXTS_FILE), CONTEXTS_FORMAT)?;
    let mut cutoffs = RaggedArrayWriter::create(&out.join(CUTOFFS_FILE), CUTOFFS_FORMAT)?;
    let mut best: Vec<(Precedence, Context)> = Vec::new();
    let trim = |best: &mut Vec<(Precedence, Context)>| {
        if best.len() > most {
            best.select_nth_unstable_by_key(most, |scored| scored.0);
            best.truncate(most);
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
        for (_, &Group { relation, .. }, members) in pairs.groups(word) {
            for member in members.iter().filter(|member| member.count >= settings.min_pair_count) {
                let group = pairs.context(relation, member.word);
                if let Some(score) =
                    group.and_then(|(.., group)| judge.score(count, group, member.count))
                {
                    let context = Context { word: member.word, relation, score };
                    best.push((judge.precedence(&context), context));
                }
                if best.len() == 4 * most {
                    trim(&mut best);
                }
            }
        }
        trim(&mut best);
        best.sort_unstable_by_key(|scored| scored.0);
        if let Some(&(last_kept, _)) = best.last() {
            contexts.extend(row, &best.iter().map(|scored| scored.1).collect::<Vec<_>>())?;
            cutoffs.extend(row, &[Cutoff { count, last_kept, pos: pos as u32 }])?;
            entries += 1;
        }
    }
    contexts.finish()?;
    cutoffs.finish()?;
    Ok(entries)
}
