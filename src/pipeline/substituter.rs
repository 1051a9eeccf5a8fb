//! From targets to ranked candidates. `run`, `suggest`, `eval` and training all go through here.

use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashSet;

use super::Method;
use crate::candidates::{Candidate, Generator, Pool, Target, Wordnet};
use crate::decode::{Consultation, Models};
use crate::error::{Error, Result};
use crate::features::{Extractor, Features, Group, Resources};
use crate::lexicon::Lexicon;
use crate::rank::{Ranker, Scored};
use crate::text::{Pos, Word};

/// Targets whose n-gram lookups are sorted together when no model sets the batch.
const BATCH_WITHOUT_MODEL: usize = 64;
/// What a batch is charged: for a target's tree of candidates, and for each word of a sentence, which
/// is about one and a half tokens in both the source and the output.
const ROWS_PER_TARGET: usize = 200;
const ROWS_PER_WORD: usize = 3;

pub struct Substituter<'a> {
    method: &'a Method,
    pub lexicon: &'a Lexicon,
    models: &'a Models,
    generator: Generator<'a>,
    extractor: Extractor<'a>,
    first_ranker: Option<Ranker>,
    /// Batches share the device, except one that did not fit.
    device: RwLock<()>,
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
            device: RwLock::default(),
        })
    }

    /// Cuts `targets` into what to give the other methods at once.
    pub fn batches<'s, 't>(
        &self,
        mut targets: &'s [Target<'t>],
    ) -> impl Iterator<Item = &'s [Target<'t>]> + use<'s, 't> {
        let budget = self.method.needs_model().then(|| self.models.row_budget());
        std::iter::from_fn(move || {
            let size = budget.map_or(BATCH_WITHOUT_MODEL, |rows| fitting(targets, rows));
            targets.split_off(..size.min(targets.len())).filter(|batch| !batch.is_empty())
        })
    }

    pub fn describe(&self, targets: &[Target]) -> Result<Vec<Described>> {
        self.within_device(targets.len(), &|part| self.describe_at_once(&targets[part]))
    }

    /// A batch that the device has no room for is done in parts, while no other is under way.
    fn within_device(&self, count: usize, describe: Describe) -> Result<Vec<Described>> {
        let shared = self.device.read().unwrap_or_else(PoisonError::into_inner);
        match describe(0..count) {
            Err(Error::DeviceFull) => {
                drop(shared);
                let _alone = self.device.write().unwrap_or_else(PoisonError::into_inner);
                in_halves(0..count, describe)
            }
            described => described,
        }
    }

    fn describe_at_once(&self, targets: &[Target]) -> Result<Vec<Described>> {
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
        self.describe_pools(targets, pools, &mut consultation)
    }

    /// Describes pools that were drawn with other resources.
    pub fn describe_again(&self, targets: &[Target], pools: Vec<Pool>) -> Result<Vec<Described>> {
        self.within_device(targets.len(), &|part| {
            let (targets, pools) = (&targets[part.clone()], pools[part].to_vec());
            self.describe_pools(targets, pools, &mut self.consult(targets))
        })
    }

    fn describe_pools(
        &self,
        targets: &[Target],
        pools: Vec<Pool>,
        consultation: &mut Consultation,
    ) -> Result<Vec<Described>> {
        let features = self.extract(&self.method.features, targets, &pools, consultation)?;
        let described = pools.into_iter().zip(features);
        Ok(described.map(|(pool, features)| Described { pool, features }).collect())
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

/// Describes the targets at these places of a batch.
type Describe<'a> = &'a dyn Fn(Range<usize>) -> Result<Vec<Described>>;

fn in_halves(whole: Range<usize>, describe: Describe) -> Result<Vec<Described>> {
    let middle = whole.start + whole.len().div_ceil(2);
    let halves = [whole.start..middle, middle..whole.end].into_iter();
    let halves = halves.filter(|half| !half.is_empty()).map(|half| match describe(half.clone()) {
        Err(Error::DeviceFull) if half.len() > 1 => in_halves(half, describe),
        described => described,
    });
    Ok(halves.collect::<Result<Vec<_>>>()?.concat())
}

/// How many of `targets` fit in so many rows. A sentence that is cut is encoded twice, so only one
/// that fills a batch by itself is.
fn fitting(targets: &[Target], mut rows: usize) -> usize {
    let (most, mut count) = ((rows / ROWS_PER_TARGET).max(1), 0);
    for own in targets.chunk_by(|a, b| std::ptr::eq(a.sentence, b.sentence)) {
        let cost = own.len() * ROWS_PER_TARGET + own[0].sentence.tokens.len() * ROWS_PER_WORD;
        match rows.checked_sub(cost) {
            Some(left) => (rows, count) = (left, count + own.len()),
            None if count == 0 => return own.len().min(most),
            None => break,
        }
    }
    count
}
