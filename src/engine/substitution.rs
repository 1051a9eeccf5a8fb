//! The engine, which takes targets in annotated sentences and returns their ranked substitutes.
//!
//! For each batch it generates candidates, cuts them to a shortlist if the method has one, computes
//! their features and ranks them. `run`, `suggest` and the library call [`Engine::rank`].
//! Evaluation and training apply several rankers to the same features, so they call its two halves:
//! [`Engine::featurize`] and [`FeaturizedPool::order`].

use super::batching;
use super::device_memory::DeviceMemory;
use super::plain_text::with_plain_text;
use super::pool::{FeaturizedPool, RankedPool};
use crate::candidates::{CachedWordnet, CandidateGenerator, Pool, Target};
use crate::config::{Method, Shortlist};
use crate::decode::{ModelScores, Scorers};
use crate::error::Result;
use crate::features::{CorpusResources, FeatureExtractor, GroupId, PoolFeatures, extract_features};
use crate::lexicon::Lexicon;
use crate::rank::Ranker;

/// One method with its scorers on one device. Threads can share it.
pub struct Engine<'a> {
    pub lexicon: &'a Lexicon,
    method: &'a Method,
    scorers: &'a Scorers,
    generator: CandidateGenerator<'a>,
    extractor: FeatureExtractor<'a>,
    shortlist: Option<(&'a Shortlist, Ranker)>,
    memory: DeviceMemory,
}

impl<'a> Engine<'a> {
    pub fn new(
        method: &'a Method,
        lexicon: &'a Lexicon,
        resources: &'a CorpusResources,
        scorers: &'a Scorers,
    ) -> Result<Self> {
        let shortlist = match &method.shortlist {
            Some(shortlist) => Some((shortlist, shortlist.load_ranker()?.0)),
            None => None,
        };
        let (wordnet, thesaurus) = (CachedWordnet::new(lexicon), resources.thesaurus.as_ref());
        Ok(Self {
            lexicon,
            method,
            scorers,
            generator: CandidateGenerator::new(&method.candidates, wordnet, thesaurus),
            extractor: FeatureExtractor::new(resources),
            shortlist,
            memory: DeviceMemory::default(),
        })
    }

    /// Ranks the substitutes of any number of targets, in their order. Each item is one batch,
    /// which is computed when it is asked for.
    pub fn rank<'s, 't>(
        &self,
        ranker: &Ranker,
        targets: &'s [Target<'t>],
    ) -> impl Iterator<Item = Result<Vec<(&'s Target<'t>, RankedPool)>>> {
        self.batches(targets).map(|batch| {
            let ranked = batch.iter().zip(self.featurize(batch)?).map(|(target, featurized)| {
                let order = featurized.order(target.pos, ranker);
                (target, RankedPool { featurized, order })
            });
            Ok(ranked.collect())
        })
    }

    /// Cuts `targets` into batches of the size that suits the method and the device.
    pub fn batches<'s, 't>(
        &self,
        targets: &'s [Target<'t>],
    ) -> impl Iterator<Item = &'s [Target<'t>]> + use<'s, 't> {
        batching::batches(targets, self.method.model_use(), self.scorers.limits.rows)
    }

    /// The candidates of each target of one batch, with their features.
    pub fn featurize(&self, batch: &[Target]) -> Result<Vec<FeaturizedPool>> {
        let mut featurized = with_plain_text(batch, |batch| {
            self.memory.run_within(batch.len(), &|part| {
                let targets = &batch[part];
                let mut model_scores = self.model_scores(targets);
                let mut pools = self.generator.pools(targets, &mut model_scores)?;
                self.cut_to_shortlist(targets, &mut pools, &mut model_scores)?;
                self.with_features(targets, pools, &mut model_scores)
            })
        })?;
        for (target, FeaturizedPool { pool, .. }) in batch.iter().zip(&mut featurized) {
            self.generator.fit_to_text(target, pool);
        }
        Ok(featurized)
    }

    /// Like [`Self::featurize`], for pools that an engine with other resources has generated.
    pub fn featurize_pools(&self, batch: &[Target], pools: &[Pool]) -> Result<Vec<FeaturizedPool>> {
        with_plain_text(batch, |batch| {
            self.memory.run_within(batch.len(), &|part| {
                let (targets, pools) = (&batch[part.clone()], pools[part].to_vec());
                self.with_features(targets, pools, &mut self.model_scores(targets))
            })
        })
    }

    fn cut_to_shortlist(
        &self,
        targets: &[Target],
        pools: &mut [Pool],
        model_scores: &mut ModelScores,
    ) -> Result<()> {
        let Some((shortlist, ranker)) = &self.shortlist else { return Ok(()) };
        let features = self.features(&shortlist.features, targets, pools, model_scores)?;
        for ((target, pool), features) in targets.iter().zip(pools).zip(features) {
            let best = ranker.rank(target.pos, &features).into_iter().take(shortlist.size.get());
            *pool = best.map(|scored| pool[scored.at].clone()).collect();
        }
        Ok(())
    }

    fn with_features(
        &self,
        targets: &[Target],
        pools: Vec<Pool>,
        model_scores: &mut ModelScores,
    ) -> Result<Vec<FeaturizedPool>> {
        let features = self.features(&self.method.features, targets, &pools, model_scores)?;
        let both = pools.into_iter().zip(features);
        Ok(both.map(|(pool, features)| FeaturizedPool { pool, features }).collect())
    }

    fn features(
        &self,
        groups: &[GroupId],
        targets: &[Target],
        pools: &[Pool],
        model_scores: &mut ModelScores,
    ) -> Result<Vec<PoolFeatures>> {
        let batch = self.extractor.batch(targets, pools, &self.generator.wordnet);
        extract_features(groups, &batch, model_scores)
    }

    fn model_scores<'t>(&self, targets: &[Target<'t>]) -> ModelScores<'t>
    where
        'a: 't,
    {
        let lemmas = targets.iter().map(|target| (target.lemma.clone(), target.pos)).collect();
        ModelScores::new(self.scorers, targets.iter().map(Target::slot).collect(), lemmas)
    }
}
