//! Finds the models that a command's methods need, and loads them onto devices.
//!
//! Finding a model and a device can fail, so that comes before any long work. Loading comes last,
//! and not at all if nothing is left to compute. A model that two methods name is loaded once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use crate::config::Method;
use crate::decode::{CachedModel, Checkpoint, Scorers};
use crate::error::{Error, Result};
use crate::model::{
    AdaptedEncoder, Adapter, Device, DeviceChoice, Encoder, HeadKind, ModelFiles, ModelKind,
    Placement, Precision, Seq2SeqModel,
};
use crate::store::io::{CacheKey, ModelCache};
use crate::util::progress::Progress;

/// Part of every key in the cache of model answers. Raise it when the same query to the same
/// weights would get another answer.
const ANSWERS_VERSION: u32 = 1;

/// All that a method's model outputs depend on: the checkpoints, the device and the precision.
#[derive(Clone, Serialize)]
pub struct ModelIdentity {
    /// By scorer.
    revisions: IndexMap<&'static str, String>,
    #[serde(flatten)]
    placement: Placement,
}

impl ModelIdentity {
    pub fn revisions(self) -> Vec<String> {
        self.revisions.into_values().collect()
    }

    pub fn on(&self, placement: Placement) -> Self {
        Self { placement, ..self.clone() }
    }
}

pub struct ModelLoader {
    /// The CPU, or each GPU. Empty if there is no model.
    placements: Vec<Placement>,
    files: BTreeMap<String, ModelFiles>,
    cache: ModelCache,
    /// The loaded models, by the index of their placement and their name. An encoder is also listed
    /// by its scorer, which chooses its output head.
    decoders: BTreeMap<(usize, String), Arc<CachedModel<Seq2SeqModel>>>,
    encoders: BTreeMap<(usize, &'static str, String), Arc<CachedModel<Encoder>>>,
    /// Also listed by their adapter.
    adapted: BTreeMap<(usize, String, String), Arc<CachedModel<AdaptedEncoder>>>,
}

impl ModelLoader {
    /// Finds the models of `methods`, and downloads those that are not in the cache.
    pub fn find<'a>(
        methods: impl IntoIterator<Item = &'a Method>,
        device: &DeviceChoice,
        precision: Precision,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::place(methods, &|| Placement::choose(device, precision, progress), progress)
    }

    /// Like [`Self::find`], for a process that needs the models' identity but leaves running them
    /// to others.
    pub fn for_others<'a>(
        methods: impl IntoIterator<Item = &'a Method>,
        placement: Placement,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::place(methods, &|| Ok(vec![placement]), progress)
    }

    fn place<'a>(
        methods: impl IntoIterator<Item = &'a Method>,
        choose: &dyn Fn() -> Result<Vec<Placement>>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (mut placements, mut files, mut warnings) =
            (Vec::new(), BTreeMap::<String, ModelFiles>::new(), BTreeSet::new());
        for scorer in methods.into_iter().flat_map(Method::needed_scorers) {
            let table = scorer.name();
            let Some(name) = scorer.model() else {
                warnings.insert(format!(
                    "no {} checkpoint is named, so the method runs without that term; \
                     --set {table}.model=FOLDER adds it",
                    table.to_uppercase()
                ));
                continue;
            };
            if placements.is_empty() {
                placements = choose()?;
            }
            // A model that another scorer named was resolved without its pooling.
            let kind = scorer.model_kind();
            if !files.contains_key(name) || kind == ModelKind::SentenceEncoder {
                files.insert(name.clone(), ModelFiles::resolve(name, kind, progress)?);
            }
            // Nothing in a T5's files says which prompt it was tuned with.
            if scorer.uses_default_prompt() && !is_named_flan(name) {
                let prompt = files[name].default_prompt()?;
                warnings.extend((!prompt.is_empty()).then(|| {
                    format!(
                        "{name} gets FLAN-T5's prompt, {prompt:?}, but is not named as one; give \
                         the prompt that it was tuned with, as in \
                         --set '{table}.prompt=\"paraphrase: \"'"
                    )
                }));
            }
        }
        warnings.iter().for_each(|warning| progress.warn(warning));
        let (cache, decoders, encoders, adapted) = Default::default();
        Ok(Self { placements, files, cache, decoders, encoders, adapted })
    }

    /// Makes the models that are loaded after this call keep their answers in `cache`.
    pub fn cache_answers_in(&mut self, cache: ModelCache) {
        self.cache = cache;
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// `None` for a method that needs no model.
    pub fn identity(&self, method: &Method) -> Option<ModelIdentity> {
        let revisions = method.models().filter_map(|(scorer, name)| {
            Some((scorer.name(), self.files.get(name)?.revision.clone()))
        });
        let revisions = revisions.collect();
        Some(ModelIdentity {
            revisions,
            placement: *self.placements.first().filter(|_| method.needs_model())?,
        })
    }

    /// An estimate of the memory needed for all devices: the weights, extra copies of the
    /// embeddings, and the keys, values and logits of two batches.
    pub fn memory_bytes(&self) -> u64 {
        let weights: u64 = self.files.values().map(|files| files.weight_bytes * 3 / 2).sum();
        (weights + (1 << 30)) * self.placements.len() as u64
    }

    /// Loads the method's scorers on the first device.
    pub fn load(&mut self, method: &Method) -> Result<Scorers> {
        self.load_on(0, method)
    }

    /// Loads the method's scorers on every device.
    pub fn load_everywhere(&mut self, method: &Method) -> Result<Vec<Scorers>> {
        let devices = if method.needs_model() { self.placements.len() } else { 1 };
        (0..devices).map(|at| self.load_on(at, method)).collect()
    }

    fn load_on(&mut self, device: usize, method: &Method) -> Result<Scorers> {
        let limits = self.placements.get(device).map(|one| one.limits).unwrap_or_default();
        let loaded = method.models().map(|(scorer, name)| {
            scorer.load(&mut FoundCheckpoint { loader: self, device, scorer: scorer.name(), name })
        });
        Ok(Scorers { limits, loaded: loaded.collect::<Result<_>>()? })
    }

    fn read<M>(
        &self,
        at: usize,
        name: &String,
        load: impl FnOnce(&ModelFiles, Device) -> Result<M>,
    ) -> Result<Arc<CachedModel<M>>> {
        let (files, placement) = (self.files.get(name).zip(self.placements.get(at)))
            .ok_or_else(|| Error::internal(format!("the model {name} was never looked for")))?;
        let &Placement { device, precision, limits, .. } = placement;
        let key = CacheKey::default().and((
            ANSWERS_VERSION,
            &files.revision,
            device as u8,
            precision as u8,
        ));
        Ok(Arc::new(CachedModel {
            model: load(files, placement.open()?)?,
            key,
            cache: self.cache.clone(),
            pass_rows: limits.pass_rows,
        }))
    }
}

/// One scorer's model on one device. It is read from its files unless the loader already holds it.
struct FoundCheckpoint<'a> {
    loader: &'a mut ModelLoader,
    /// An index into the loader's placements.
    device: usize,
    scorer: &'static str,
    name: &'a String,
}

impl Checkpoint for FoundCheckpoint<'_> {
    fn as_seq2seq(&mut self) -> Result<Arc<CachedModel<Seq2SeqModel>>> {
        let key = (self.device, self.name.clone());
        if !self.loader.decoders.contains_key(&key) {
            let model = self.loader.read(self.device, self.name, Seq2SeqModel::load)?;
            self.loader.decoders.insert(key.clone(), model);
        }
        Ok(self.loader.decoders[&key].clone())
    }

    fn as_encoder(&mut self, head: HeadKind) -> Result<Arc<CachedModel<Encoder>>> {
        let key = (self.device, self.scorer, self.name.clone());
        if !self.loader.encoders.contains_key(&key) {
            let model = self
                .loader
                .read(self.device, self.name, |files, device| Encoder::load(files, device, head))?;
            self.loader.encoders.insert(key.clone(), model);
        }
        Ok(self.loader.encoders[&key].clone())
    }

    fn as_adapted(&mut self, adapter: &str) -> Result<Arc<CachedModel<AdaptedEncoder>>> {
        let key = (self.device, self.name.clone(), adapter.to_owned());
        if !self.loader.adapted.contains_key(&key) {
            let adapter = Adapter::read(adapter)?;
            let load = |files: &ModelFiles, device| AdaptedEncoder::load(files, device, &adapter);
            self.loader
                .adapted
                .insert(key.clone(), self.loader.read(self.device, self.name, load)?);
        }
        Ok(self.loader.adapted[&key].clone())
    }
}

/// Whether a model's own name, without its owner, parent folders and revision, has the word "flan".
fn is_named_flan(name: &str) -> bool {
    let model = name.split_once('@').map_or(name, |(model, _)| model);
    let own_name = Path::new(model).file_name().unwrap_or_default().to_string_lossy();
    own_name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| word == "flan")
}
