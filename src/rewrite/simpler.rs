//! The rules of `--simpler`: which words are rare, and which substitutes are simpler and still mean
//! the same.
//!
//! The commonest substitute of a rare word is often its hypernym ("sword", "weapon"), which fits
//! the sentence and says less. So WordNet must also have the two as synonyms. The rules were chosen
//! on the `dev` sample of `benches/jobs/simpler.py`.

use crate::candidates::{Candidate, Target};
use crate::lexicon::{Lexicon, RelativeKind, Relatives};
use crate::patterns::WordPatterns;
use crate::text::Pos;

/// A substitute is at least this many times as common as its target.
const LEAST_GAIN: f32 = 2.0;
/// A longer word is seldom an easier one.
const MOST_EXTRA_LETTERS: usize = 2;

/// Whether the target has fewer than `limit` uses in a million tokens.
pub fn is_rare(target: &Target, limit: f32) -> bool {
    // A noun in -ing names an activity, and its commoner synonyms a thing: "drinking", "drink".
    let is_activity = target.pos == Pos::Noun && target.lemma.ends_with("ing");
    !is_activity && WordPatterns::embedded().per_million(&target.lemma) < limit
}

/// The test for the substitutes of one rare target.
pub struct SimplerWords<'a> {
    target: &'a Target<'a>,
    relatives: Relatives<'a>,
    least_per_million: f32,
}

impl<'a> SimplerWords<'a> {
    pub fn new(target: &'a Target, limit: f32, lexicon: &'a Lexicon) -> Self {
        let entry = lexicon.entry(&target.lemma, target.pos);
        let own = WordPatterns::embedded().per_million(&target.lemma);
        let relatives = entry.map(|entry| lexicon.relatives(entry)).unwrap_or_default();
        Self { target, relatives, least_per_million: limit.max(LEAST_GAIN * own) }
    }

    pub fn admit(&self, Candidate { lemma, form, .. }: &Candidate) -> bool {
        let is_a = |kind: RelativeKind| {
            self.relatives.get(lemma.as_str()).is_some_and(|one| one.shares[kind as usize] > 0.0)
        };
        // A verb's hypernym mostly leaves out only the manner: "utilize", "use".
        let means_the_same = is_a(RelativeKind::Synonym)
            || is_a(RelativeKind::Similar)
            || self.target.pos == Pos::Verb && is_a(RelativeKind::Hypernym);
        means_the_same
            && !lemma.contains([' ', '-'])
            && form.len() <= self.target.token().form.len() + MOST_EXTRA_LETTERS
            && WordPatterns::embedded().per_million(lemma) >= self.least_per_million
    }
}
