//! From targets to ranked candidates. `run`, `suggest` and training all go through here.

use serde::Serialize;

use super::Method;
use crate::candidates::{Candidate, Generator, Pool, Target};
use crate::decode::Paraphraser;
use crate::error::Result;
use crate::features::{self, Features, Resources};
use crate::lexicon::Lexicon;
use crate::model::{Device, DeviceChoice, Model, ModelFiles, Precision};
use crate::progress::Progress;
use crate::rank::Ranker;

/// Targets whose n-gram lookups are sorted together when no model sets the batch.
const BATCH_WITHOUT_MODEL: usize = 64;

/// A model that has been found and given a device. Both can fail, so they come before any long work;
/// loading comes last, and not at all if nothing is left to decode.
pub struct ModelPlan {
    files: ModelFiles,
    device: Device,
    precision: Precision,
}

/// What a model's results depend on.
#[derive(Clone, Serialize)]
pub struct ModelIdentity {
    revision: String,
    device: DeviceChoice,
    precision: Precision,
}

impl ModelPlan {
    /// `None` for a method that needs no model.
    pub fn new(
        method: &Method,
        device: DeviceChoice,
        precision: Precision,
        progress: &dyn Progress,
    ) -> Result<Option<Self>> {
        let plan = || {
            Ok(Self {
                precision,
                device: Device::open(device, progress)?,
                files: ModelFiles::resolve(&method.paraphraser.model, progress)?,
            })
        };
        method.needs_model().then(plan).transpose()
    }

    pub fn identity(&self) -> ModelIdentity {
        ModelIdentity {
            revision: self.files.revision.clone(),
            device: self.device.kind(),
            precision: self.precision,
        }
    }

    /// The weights, two more copies of the embeddings, and a batch's keys, values and logits.
    pub fn memory_bytes(&self) -> u64 {
        self.files.weight_bytes * 3 / 2 + (512 << 20)
    }

    pub fn load(self, method: &Method) -> Result<Paraphraser> {
        Ok(Paraphraser::new(Model::load(&self.files, self.device)?, method.paraphraser.clone()))
    }
}

#[derive(Clone, Copy)]
pub struct Substituter<'a> {
    pub method: &'a Method,
    pub lexicon: &'a Lexicon,
    pub resources: &'a Resources,
    pub paraphraser: Option<&'a Paraphraser>,
}

pub struct Ranked {
    pub pool: Pool,
    pub features: Features,
    /// Places in the pool with their scores, the best first.
    pub order: Vec<(usize, f32)>,
}

impl Ranked {
    pub fn best_first(&self) -> impl Iterator<Item = (&Candidate, f32)> {
        self.order.iter().map(|&(at, score)| (&self.pool.candidates[at], score))
    }
}

impl Substituter<'_> {
    /// How many targets to give the other methods at once.
    pub fn batch_size(&self) -> usize {
        self.paraphraser.map_or(BATCH_WITHOUT_MODEL, Paraphraser::batch_size)
    }

    pub fn pools(&self, targets: &[Target]) -> Result<Vec<Pool>> {
        let Self { method, lexicon, resources, paraphraser } = *self;
        Generator {
            sources: &method.sources,
            pool_size: method.pool,
            lexicon,
            thesaurus: resources.thesaurus.as_ref(),
            paraphraser,
        }
        .pools(targets)
    }

    pub fn features(&self, targets: &[Target], pools: &[Pool]) -> Vec<Features> {
        features::extract(&self.method.features, targets, pools, self.lexicon, self.resources)
    }

    pub fn rank(&self, ranker: &Ranker, targets: &[Target]) -> Result<Vec<Ranked>> {
        let pools = self.pools(targets)?;
        let features = self.features(targets, &pools);
        let ranked = |((target, pool), features): ((&Target, _), _)| Ranked {
            order: ranker.rank(target.pos, &features),
            pool,
            features,
        };
        Ok(targets.iter().zip(pools).zip(features).map(ranked).collect())
    }
}
