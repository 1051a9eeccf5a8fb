//! Sums each word's substitutes over its occurrences. A substitute that fits one sense or one phrase
//! has a low mean, so what is left holds across the corpus.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::pair::{Evidence, SynonymPair};
use crate::commands::ranked_targets::RankedFiles;
use crate::error::{Error, Result};
use crate::store::index::{SortBudget, Sorter, pack_ids, unpack_ids};
use crate::text::{Pos, Word};
use crate::util::progress::Meter;

/// An occurrence supports a substitute that has at least this probability there.
const SUPPORTING: f32 = 0.5;
/// The sorter adds one number, so a sum of probabilities, in steps of this size, lies in its low
/// [`SUM_BITS`], and the support above them.
const STEP: f32 = 1.0 / 256.0;
const SUM_BITS: u32 = 38;
/// A pair that holds one way only is often a word and its hypernym, so it needs this much more, and
/// scores this much less.
const ONE_WAY_MARGIN: f32 = 0.1;

#[derive(Clone, Copy)]
pub struct PairThresholds {
    /// The least mean probability, in both directions.
    pub min_probability: f32,
    pub min_support: u64,
}

/// One direction of a pair.
#[derive(Clone, Copy, Default)]
struct PairDirection {
    occurrences: u64,
    support: u64,
    mean: f32,
}

pub fn pairs_of_substitutes(
    run: &[RankedFiles],
    settings: PairThresholds,
    budget: &SortBudget,
    meter: &dyn Meter,
) -> Result<Vec<SynonymPair>> {
    let (mut words, mut counts) = (IndexSet::<(Word, Pos), FxBuildHasher>::default(), Vec::new());
    let mut sorter = Sorter::new(budget);
    for part in run {
        let mut sums = FxHashMap::<[u32; 2], u64>::default();
        for target in part.read(|_| true)? {
            let own = words.insert_full((target.lemma, target.pos)).0;
            counts.resize(counts.len().max(own + 1), 0);
            counts[own] += 1;
            for (lemma, probability) in target.substitutes {
                let reason =
                    "synonyms are chosen by probability, which this run's ranker does not give";
                let probability = probability.ok_or_else(|| Error::Usage(reason.into()))?;
                let pair = [own as u32, words.insert_full((lemma, target.pos)).0 as u32];
                *sums.entry(pair).or_default() += u64::from(probability >= SUPPORTING) << SUM_BITS
                    | (probability / STEP).round() as u64;
            }
        }
        // Both directions of a pair sort next to each other.
        for ([from, to], sum) in sums {
            sorter.push([pack_ids(from.min(to), from.max(to)), u64::from(from > to), sum])?;
        }
        meter.advance(1);
    }

    let (mut pairs, mut open) = (Vec::new(), None::<(u64, [u64; 2])>);
    let mut close = |(key, sums): (u64, [u64; 2])| {
        let ids = unpack_ids(key).map(|id| id as usize);
        let directions = [0, 1].map(|at| {
            let occurrences = counts.get(ids[at]).copied().unwrap_or(0);
            let sum = (sums[at] % (1 << SUM_BITS)) as f32 * STEP;
            PairDirection {
                occurrences,
                support: sums[at] >> SUM_BITS,
                mean: sum / occurrences.max(1) as f32,
            }
        });
        pairs.extend(judge(ids.map(|id| &words[id]), directions, settings));
    };
    sorter.finish(|[key, direction, sum]| {
        open.take_if(|(other, _)| *other != key).into_iter().for_each(&mut close);
        open.get_or_insert((key, [0; 2])).1[direction as usize] = sum;
        Ok(())
    })?;
    open.into_iter().for_each(close);
    Ok(pairs)
}

/// `directions` has the direction from each of the `words`.
fn judge(
    words: [&(Word, Pos); 2],
    directions: [PairDirection; 2],
    settings: PairThresholds,
) -> Option<SynonymPair> {
    let PairThresholds { min_probability, min_support } = settings;
    let holds = |at: usize, least: f32| {
        directions[at].mean >= least && directions[at].support >= min_support
    };
    let mutual = holds(0, min_probability) && holds(1, min_probability);
    let sure = |at: usize| mutual || holds(at, min_probability + ONE_WAY_MARGIN);
    let from =
        (0..2).filter(|&at| sure(at)).max_by_key(|&at| (directions[at].occurrences, words[at]))?;
    let (forward, backward) = (directions[from], directions[1 - from]);
    Some(SynonymPair {
        term: words[from].0.clone(),
        synonym: words[1 - from].0.clone(),
        pos: words[from].1.letter(),
        mutual,
        evidence: Evidence::Substitutes,
        support: if mutual { forward.support.min(backward.support) } else { forward.support },
        occurrences: forward.occurrences,
        forward: Some(forward.mean),
        backward: (backward.occurrences > 0).then_some(backward.mean),
        score: if mutual {
            forward.mean.min(backward.mean)
        } else {
            forward.mean - 2.0 * ONE_WAY_MARGIN
        },
    })
    .filter(|pair| pair.term != pair.synonym)
}
