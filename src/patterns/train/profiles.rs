//! Assembles the table, and chooses the words and pairs that are worth a place in it.

use std::cmp::Reverse;

use super::counter::{LemmaCounts, PatternCounter};
use super::{spellings, terms};
use crate::error::Result;
use crate::lexicon::{Lexicon, SimilarWords};
use crate::patterns::table::{WordPatterns, WordProfile};
use crate::text::{Pos, Word};

const MIN_USES: u32 = 2;
/// Most rare words outside WordNet are names and misspellings.
const MIN_USES_OUTSIDE_WORDNET: u32 = 40;
/// Words that are less alike than this are never proposed for each other.
const MIN_PARTNER_COSINE: f32 = 0.25;

impl PatternCounter {
    pub fn finish(&self, lexicon: &Lexicon) -> Result<WordPatterns> {
        let similar = SimilarWords::embedded()?;
        let is_kept = |(lemma, pos): &(Word, Pos), counts: &LemmaCounts| {
            let is_known = lexicon.entry(lemma, *pos).is_some() || lemma.contains(' ');
            counts.uses >= if is_known { MIN_USES } else { MIN_USES_OUTSIDE_WORDNET }
        };
        let mut kept: Vec<_> = self
            .words
            .iter()
            .enumerate()
            .filter(|(_, (key, counts))| is_kept(key, counts))
            .collect();
        kept.sort_by_key(|&(_, (key, counts))| (Reverse(counts.uses), key));

        let mut table = WordPatterns::default();
        let mut places = vec![None; self.words.len()];
        for (id, ((lemma, pos), counts)) in kept {
            let words = &mut table.words[*pos as usize];
            places[id] = u16::try_from(words.len()).ok().map(|index| (*pos, index));
            words.push(self.profile(lemma, counts));
        }

        let placed = self.pairings.iter().filter_map(|(&[a, b], counts)| {
            let ((pos, a), (_, b)) = places[a as usize].zip(places[b as usize])?;
            Some((pos, a.min(b), a.max(b), counts))
        });
        let mut placed: Vec<_> = placed.collect();
        placed.sort_unstable();
        for (pos, earlier, later, counts) in placed {
            let words = &mut table.words[pos as usize];
            let [a, b] = [earlier, later]
                .map(|at| similar[pos as usize].vector(&words[usize::from(at)].lemma));
            let is_near = match a.zip(b) {
                Some((a, b)) => a.cosine(&b) >= MIN_PARTNER_COSINE,
                None => counts.iter().sum::<u32>() > 2,
            };
            if is_near {
                let word = &mut words[usize::from(earlier)];
                word.partners.push(later);
                word.pairings.push(counts.map(|count| count.try_into().unwrap_or(u8::MAX)));
            }
        }
        table.terms = terms::find(self, lexicon, similar);
        table.spellings = spellings::find(self, lexicon);
        Ok(table)
    }

    fn profile(&self, lemma: &Word, counts: &LemmaCounts) -> WordProfile {
        let [lower, capital] = self.forms.get(lemma).copied().unwrap_or_default().map(u64::from);
        let mut frames: Vec<_> =
            counts.frames.iter().map(|(&frame, &count)| (frame, count)).collect();
        frames.sort_unstable();
        WordProfile {
            lemma: lemma.clone(),
            count: counts.uses,
            // Tens of percent are precise enough, and compress better.
            capitalized: (10 * capital / (lower + capital).max(1) * 10) as u8,
            frames,
            coordinated: counts.coordinated,
            ..WordProfile::default()
        }
    }
}
