//! From a target to its pool of candidates.

mod filter;
mod sources;
mod target;
mod target_rules;
mod wordnet;

use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use filter::Rule;
use sources::Offer;
pub use sources::{SIMILARITY_WEIGHT, Source, Sources, lemma_of_proposal};
pub use target::Target;
pub use target_rules::TargetKind;
pub use wordnet::Wordnet;

use crate::cache::Cache;
use crate::decode::Consultation;
use crate::error::Result;
use crate::lexicon::Inflection;
use crate::text::{Pos, Word, lookup_form, match_case};
use crate::thesaurus::Thesaurus;

/// In reciprocal-rank fusion, a list's nth entry earns 1 / (n + this).
const FUSION_OFFSET: f32 = 10.0;
const CACHED_TARGETS: usize = 1 << 13;

/// Where a method's candidates come from, and which are kept.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CandidateSettings {
    /// Each gives up to three lists, and the lists are fused by reciprocal rank.
    pub sources: Vec<Source>,
    /// How many candidates are kept. By default, all.
    pub pool: Option<std::num::NonZeroUsize>,
    /// What is never offered.
    #[serde(default = "Rule::defaults")]
    pub drop: Vec<Rule>,
    #[serde(default)]
    pub forms: Forms,
}

/// How a candidate is written in the target's place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Forms {
    /// Its lemma, inflected and cased like the target.
    #[default]
    Fitted,
    /// As a model proposed it, and otherwise fitted.
    Proposed,
    /// Its lemma.
    Lemmas,
}

#[derive(Clone)]
pub struct Candidate {
    pub lemma: Word,
    pub form: Word,
    pub sources: Sources,
}

pub type Pool = Vec<Candidate>;

/// A list that has been filtered and inflected, each offer with the key by which lists are matched.
type List = (Source, Vec<(Word, Offer)>);

pub struct Generator<'a> {
    settings: &'a CandidateSettings,
    pub wordnet: Wordnet<'a>,
    thesaurus: Option<&'a Thesaurus>,
    /// The lists that do not depend on the sentence, by lemma and form.
    lists: Cache<(Word, Word, Pos, Inflection), Vec<List>>,
}

impl<'a> Generator<'a> {
    pub fn new(
        settings: &'a CandidateSettings,
        wordnet: Wordnet<'a>,
        thesaurus: Option<&'a Thesaurus>,
    ) -> Self {
        Self { settings, wordnet, thesaurus, lists: Cache::new(CACHED_TARGETS) }
    }

    /// `consultation` is about the same `targets`.
    pub fn pools(&self, targets: &[Target], consultation: &mut Consultation) -> Result<Vec<Pool>> {
        if targets.iter().all(|target| target.given.is_some()) {
            return Ok(targets.iter().map(|target| self.given(target)).collect());
        }
        let models = consultation.models;
        let proposed = sources::consult(&self.settings.sources, consultation)?;
        let pool = |(target, proposed): (&Target, Vec<_>)| {
            if target.given.is_some() {
                return Ok(self.given(target));
            }
            let form = lookup_form(&target.token().form);
            let key = (target.lemma.clone(), form, target.pos, target.inflection);
            let standing: Arc<Vec<List>> = self.lists.try_get(key, || {
                let lists = self.settings.sources.iter().map(|&source| {
                    let offers = source.standing(target, &self.wordnet, self.thesaurus, models)?;
                    Ok(self.prepare(source, offers, target))
                });
                lists.collect::<Result<_>>()
            })?;
            let proposed = proposed.into_iter().map(|list: sources::Proposed| {
                Ok(self.prepare(list.source, list.offers(target, self.wordnet.lexicon)?, target))
            });
            let proposed = proposed.collect::<Result<Vec<_>>>()?;
            Ok(self.fuse(standing.iter().chain(&proposed), target))
        };
        // Without a model, tasks already keep the threads busy.
        match self.settings.sources.iter().any(|source| source.needs_model()) {
            true => targets.par_iter().zip(proposed).map(pool).collect(),
            false => targets.iter().zip(proposed).map(pool).collect(),
        }
    }

    /// What the user gave is ranked as it is, with no filter.
    fn given(&self, target: &Target) -> Pool {
        let lemmas: indexmap::IndexSet<_> =
            target.given.unwrap_or_default().iter().map(|word| lookup_form(word.trim())).collect();
        let candidate = |lemma: Word| {
            let form = match self.settings.forms {
                Forms::Lemmas => lemma.clone(),
                _ => match_case(&self.inflect(&lemma, target), &target.token().form).into(),
            };
            Candidate { lemma, form, sources: Sources::default() }
        };
        lemmas.into_iter().filter(|lemma| !lemma.is_empty()).map(candidate).collect()
    }

    fn inflect(&self, lemma: &str, target: &Target) -> Word {
        self.wordnet.lexicon.inflect(lemma, target.pos, target.inflection)
    }

    /// Applies the rules that need no sentence, and keeps no more than the pool could take.
    fn prepare(&self, source: Source, offers: Vec<Offer>, target: &Target) -> List {
        let CandidateSettings { drop, forms, pool, .. } = self.settings;
        let judge = filter::Judge::new(target, &self.wordnet);
        let mut seen = FxHashSet::default();
        let prepared = offers.into_iter().filter_map(|Offer { lemma, form }| {
            let form = match forms {
                Forms::Lemmas => lemma.clone(),
                Forms::Proposed if !form.is_empty() => form,
                _ => self.inflect(&lemma, target),
            };
            let key = match forms {
                Forms::Proposed => form.clone(),
                // So that of "colour" and "color" only the first to come stays.
                _ if drop.contains(&Rule::Variant) => filter::spelling_key(&lemma),
                _ => lemma.clone(),
            };
            let offer = Offer { lemma, form };
            let is_kept = !drop.iter().any(|&rule| judge.breaks(rule, &offer));
            (is_kept && seen.insert(key.clone())).then_some((key, offer))
        });
        (source, prepared.take(pool.map_or(usize::MAX, Into::into)).collect())
    }

    fn fuse<'l>(&self, lists: impl Iterator<Item = &'l List>, target: &Target) -> Pool {
        let CandidateSettings { drop, forms, pool, .. } = self.settings;
        let mut fused: IndexMap<&Word, (f32, &Offer, Sources), FxBuildHasher> = IndexMap::default();
        for (source, list) in lists {
            for (rank, (key, offer)) in (1u32..).zip(list) {
                let (score, _, sources) =
                    fused.entry(key).or_insert((0.0, offer, Sources::default()));
                *score += (rank as f32 + FUSION_OFFSET).recip();
                sources.insert(*source);
            }
        }
        let mut fused: Vec<_> = fused.into_values().collect();
        fused.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Two lemmas can share a form: "good" and "goods" in a plural's place.
        let mut written = FxHashSet::default();
        let kept = fused.into_iter().filter(|&(_, offer, sources)| {
            let breaks = |&rule| filter::breaks_here(rule, offer, sources, target, &self.wordnet);
            !drop.iter().any(breaks) && written.insert(&offer.form)
        });
        let candidates = kept.map(|(_, Offer { lemma, form }, sources)| {
            let form = match forms {
                Forms::Lemmas => form.clone(),
                _ => match_case(form, &target.token().form).into(),
            };
            Candidate { lemma: lemma.clone(), form, sources }
        });
        candidates.take(pool.map_or(usize::MAX, Into::into)).collect()
    }
}
