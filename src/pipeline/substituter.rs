//! From targets to ranked candidates. `run`, `suggest`, `eval` and training all go through here.

use rustc_hash::FxHashSet;

use super::Method;
use crate::candidates::{Candidate, Generator, Pool, Target, Wordnet};
use crate::decode::{Consultation, Models};
use crate::error::Result;
use crate::features::{Extractor, Features, Group, Resources};
use crate::lexicon::Lexicon;
use crate::rank::{Ranker, Scored};
use crate::text::{Pos, Word};

/// Targets whose n-gram lookups are sorted together when no model sets the batch.
const BATCH_WITHOUT_MODEL: usize = 64;

pub struct Substituter<'a> {
    method: &'a Method,
    pub lexicon: &'a Lexicon,
    models: &'a Models,
    generator: Generator<'a>,
    extractor: Extractor<'a>,
    first_ranker: Option<Ranker>,
}

/// A target's candidates with their features.
#[derive(Clone)]
pub struct Described {
    pub pool: Pool,
    pub features: Features,
}

impl Described {
    /// The best first.
    pub fn order(&self, pos: Pos, ranker: &Ranker) -> Vec<Scored> {
        one_per_lemma(ranker.rank(pos, &self.features), |at| &self.pool[at].lemma)
    }
}

/// Of two forms of one lemma, only the better stays.
pub fn one_per_lemma<'a>(mut order: Vec<Scored>, lemma: impl Fn(usize) -> &'a Word) -> Vec<Scored> {
    let mut seen = FxHashSet::default();
    order.retain(|scored| seen.insert(lemma(scored.at)));
    order
}

pub struct Ranked {
    pub described: Described,
    pub order: Vec<Scored>,
}

impl Ranked {
    pub fn best_first(&self) -> impl Iterator<Item = (&Candidate, Scored)> {
        self.order.iter().map(|&scored| (&self.described.pool[scored.at], scored))
    }
}

impl<'a> Substituter<'a> {
    pub fn new(
        method: &'a Method,
        lexicon: &'a Lexicon,
        resources: &'a Resources,
        models: &'a Models,
    ) -> Result<Self> {
        let first = method.shortlist.as_ref().map(|first| first.load_ranker());
        let thesaurus = resources.thesaurus.as_ref();
        Ok(Self {
            method,
            lexicon,
            models,
            generator: Generator::new(&method.candidates, Wordnet::new(lexicon), thesaurus),
            extractor: Extractor::new(resources),
            first_ranker: first.transpose()?.map(|(ranker, _)| ranker),
        })
    }

    /// How many targets to give the other methods at once.
    pub fn batch_size(&self) -> usize {
        if self.method.needs_model() { self.models.batch_size() } else { BATCH_WITHOUT_MODEL }
    }

    pub fn describe(&self, targets: &[Target]) -> Result<Vec<Described>> {
        let mut consultation = self.consult(targets);
        let mut pools = self.generator.pools(targets, &mut consultation)?;
        if let Some((first, ranker)) =
            self.method.shortlist.as_ref().zip(self.first_ranker.as_ref())
        {
            let features = self.extract(&first.features, targets, &pools, &mut consultation)?;
            for ((target, pool), features) in targets.iter().zip(&mut pools).zip(features) {
                let best = ranker.rank(target.pos, &features).into_iter().take(first.size.get());
                *pool = best.map(|scored| pool[scored.at].clone()).collect();
            }
        }
        let features = self.extract(&self.method.features, targets, &pools, &mut consultation)?;
        Ok(pools
            .into_iter()
            .zip(features)
            .map(|(pool, features)| Described { pool, features })
            .collect())
    }

    /// Describes pools that were drawn with other resources.
    pub fn describe_again(&self, targets: &[Target], pools: Vec<Pool>) -> Result<Vec<Described>> {
        let features =
            self.extract(&self.method.features, targets, &pools, &mut self.consult(targets))?;
        Ok(pools
            .into_iter()
            .zip(features)
            .map(|(pool, features)| Described { pool, features })
            .collect())
    }

    pub fn rank(&self, ranker: &Ranker, targets: &[Target]) -> Result<Vec<Ranked>> {
        let ranked = |(target, described): (&Target, Described)| Ranked {
            order: described.order(target.pos, ranker),
            described,
        };
        Ok(targets.iter().zip(self.describe(targets)?).map(ranked).collect())
    }

    fn consult<'t>(&self, targets: &[Target<'t>]) -> Consultation<'t>
    where
        'a: 't,
    {
        Consultation::new(self.models, targets.iter().map(Target::slot).collect())
    }

    fn extract(
        &self,
        groups: &[Group],
        targets: &[Target],
        pools: &[Pool],
        consultation: &mut Consultation,
    ) -> Result<Vec<Features>> {
        self.extractor.extract(groups, targets, pools, &self.generator.wordnet, consultation)
    }
}
