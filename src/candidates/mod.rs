//! From a target to its pool of candidates, with what the paraphraser thinks of each.

mod filter;
mod sources;
mod target;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use sources::Source;
pub use target::{Target, is_default_target, target_id};

use crate::decode::{Paraphraser, Proposal, Score};
use crate::error::Result;
use crate::lexicon::{Lexicon, Relatives};
use crate::model::Model;
use crate::text::Word;
use crate::thesaurus::Thesaurus;

/// In reciprocal-rank fusion, a list's nth entry earns 1 / (n + this).
const FUSION_OFFSET: f32 = 10.0;
/// A list is cut to this many before the costlier ordering by similarity.
const LIST_LENGTH: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub lemma: Word,
    /// Inflected and cased to fit.
    pub form: String,
    /// Each source that proposed it, with its place in that source's list, from 1.
    pub sources: Vec<(Source, usize)>,
    pub evidence: Option<Evidence>,
}

/// What the paraphraser says of a word in the target's place.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Evidence {
    pub log_prob: f32,
    pub lookahead: f32,
    pub tokens: usize,
    /// The cosine of the two lemmas' embeddings.
    pub similarity: f32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pool {
    pub candidates: Vec<Candidate>,
    /// The evidence for the target itself, against which the candidates' is read.
    pub original: Option<Evidence>,
}

pub struct Generator<'a> {
    pub sources: &'a [Source],
    pub pool_size: usize,
    pub lexicon: &'a Lexicon,
    pub thesaurus: Option<&'a Thesaurus>,
    pub paraphraser: Option<&'a Paraphraser>,
}

pub fn relatives_of<'a>(target: &Target, lexicon: &'a Lexicon) -> Relatives<'a> {
    lexicon
        .entry(&target.lemma, target.pos)
        .map(|entry| lexicon.relatives(entry))
        .unwrap_or_default()
}

impl Generator<'_> {
    /// The targets are one batch for the paraphraser.
    pub fn pools(&self, targets: &[Target]) -> Result<Vec<Pool>> {
        let Some(paraphraser) = self.paraphraser else {
            return targets
                .iter()
                .map(|target| Ok(Pool { candidates: self.pool(target, &[])?, original: None }))
                .collect();
        };
        let mut batch = paraphraser.start(&targets.iter().map(Target::slot).collect::<Vec<_>>())?;
        let proposals = match self.sources.contains(&Source::Paraphraser) {
            true => batch.propose()?,
            false => targets.iter().map(|_| Vec::new()).collect(),
        };
        let pools = targets
            .par_iter()
            .zip(&proposals)
            .map(|(target, proposals)| self.pool(target, proposals));
        let pools = pools.collect::<Result<Vec<_>>>()?;
        let words = targets.iter().zip(&pools).map(|(target, pool)| {
            [target.token().form.as_str()]
                .into_iter()
                .chain(pool.iter().map(|candidate| candidate.form.as_str()))
                .collect()
        });
        let scores = batch.score(&words.collect::<Vec<_>>())?;

        let with_evidence =
            |((target, mut candidates), scores): ((&Target, Vec<Candidate>), Vec<Score>)| {
                let similarity = similarity_to(paraphraser.model(), target)?;
                let evidence = |&Score { log_prob, lookahead, tokens }: &Score, similarity| {
                    Some(Evidence { log_prob, lookahead, tokens, similarity })
                };
                for (candidate, score) in candidates.iter_mut().zip(&scores[1..]) {
                    candidate.evidence = evidence(score, similarity(&candidate.lemma)?);
                }
                Ok(Pool { candidates, original: evidence(&scores[0], 1.0) })
            };
        targets.par_iter().zip(pools).zip(scores).map(with_evidence).collect()
    }

    /// Fuses the sources' lists by reciprocal rank.
    fn pool(&self, target: &Target, proposals: &[Proposal]) -> Result<Vec<Candidate>> {
        let relatives = relatives_of(target, self.lexicon);
        let similarity = self
            .paraphraser
            .map(|paraphraser| similarity_to(paraphraser.model(), target))
            .transpose()?;
        // By spelling key, so that of "colour" and "color" only the first to come stays.
        let mut fused: IndexMap<Word, (f32, Candidate)> = IndexMap::new();
        for &source in self.sources {
            // A model's list is led by words that fit but mean something else, so similarity weighs more there.
            let (mut list, similarity_weight) = match source {
                Source::Wordnet => (sources::from_wordnet(&relatives), 8.0),
                Source::Thesaurus => (
                    self.thesaurus
                        .map(|thesaurus| sources::from_thesaurus(thesaurus, target))
                        .unwrap_or_default(),
                    8.0,
                ),
                Source::Paraphraser => {
                    (sources::from_proposals(proposals, target, self.lexicon), 15.0)
                }
            };
            let best_first =
                |a: &(Word, f32), b: &(Word, f32)| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0));
            list.sort_by(best_first);
            let acceptable = list.into_iter().filter(|(lemma, _)| {
                filter::is_acceptable(lemma, target, &relatives, self.lexicon)
            });
            let mut list: Vec<_> = acceptable.take(LIST_LENGTH).collect();
            if let Some(similarity) = &similarity {
                for (lemma, score) in &mut list {
                    *score += similarity_weight * similarity(lemma)?;
                }
                list.sort_by(best_first);
            }
            for (rank, (lemma, _)) in (1..).zip(list) {
                let entry = fused.entry(filter::spelling_key(&lemma));
                let (score, candidate) = entry.or_insert((
                    0.0,
                    Candidate { lemma, form: String::new(), sources: Vec::new(), evidence: None },
                ));
                if candidate.sources.iter().all(|&(other, _)| other != source) {
                    candidate.sources.push((source, rank));
                    *score += (rank as f32 + FUSION_OFFSET).recip();
                }
            }
        }
        fused.sort_by(|_, a, _, b| b.0.total_cmp(&a.0));
        let mut pool: Vec<Candidate> = Vec::new();
        for (_, candidate) in fused.into_values().take(self.pool_size) {
            // Two lemmas can share a form: "good" and "goods" in a plural's place.
            let form = target.fit(&candidate.lemma, self.lexicon);
            if pool.iter().all(|other| other.form != form) {
                pool.push(Candidate { form, ..candidate });
            }
        }
        Ok(pool)
    }
}

fn similarity_to<'a>(
    model: &'a Model,
    target: &Target,
) -> Result<impl Fn(&str) -> Result<f32> + use<'a>> {
    let own = model.embed(&target.lemma)?;
    Ok(move |lemma: &str| Ok(model.embed(lemma)?.iter().zip(&own).map(|(a, b)| a * b).sum()))
}
