//! The models that a command needs.
//!
//! Finding a model and a device can fail, so that comes before any long work. Loading comes last,
//! and not at all if nothing is left to compute. A model that two methods name is loaded once.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Method, Variants};
use crate::candidates::Source;
use crate::decode::{BartScore, Bleurt, Loaded, Masked, Models, Paraphraser, Similarity};
use crate::error::{Error, Result};
use crate::features::Group;
use crate::model::{
    Device, DeviceChoice, DeviceKind, Encoder, HeadKind, Model, ModelFiles, Placement, Precision,
};
use crate::progress::Progress;
use crate::store::{Key, Memo};

/// Raised whenever the same question to the same weights would get another answer.
const ANSWERS_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Paraphraser,
    Masked,
    Similarity,
    Bartscore,
    Bleurt,
}

fn roles(method: &Method) -> impl Iterator<Item = (Role, &String)> {
    use Group::{Bartscore, ContextSimilarity, Proposals, WordSimilarity};
    let Method { paraphraser, masked, similarity, bartscore, bleurt, .. } = method;
    let if_used =
        |name, sources: &[Source], groups: &[Group]| method.uses(sources, groups).then_some(name);
    let roles = [
        (
            Role::Paraphraser,
            if_used(&paraphraser.model, &[Source::Paraphraser], &[Proposals, Group::Paraphraser]),
        ),
        (
            Role::Masked,
            if_used(&masked.model, &[Source::Masked, Source::Embeddings], &[Group::Masked]),
        ),
        (Role::Similarity, if_used(&similarity.model, &[], &[WordSimilarity, ContextSimilarity])),
        (Role::Bartscore, if_used(&bartscore.model, &[], &[Bartscore])),
        (Role::Bleurt, bleurt.model.as_ref().and_then(|name| if_used(name, &[], &[Group::Bleurt]))),
    ];
    roles.into_iter().filter_map(|(role, name)| Some((role, name?)))
}

impl Method {
    pub fn needs_model(&self) -> bool {
        roles(self).next().is_some()
    }
}

impl Variants {
    /// Each once.
    pub fn model_names(&self) -> indexmap::IndexSet<&String> {
        roles(&self.generating).chain(roles(&self.given)).map(|(_, name)| name).collect()
    }
}

/// What the answers of a method's models depend on.
#[derive(Clone, Serialize)]
pub struct ModelIdentity {
    revisions: BTreeMap<Role, String>,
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

pub struct Library {
    /// The CPU, or each GPU. Empty if there is no model.
    placements: Vec<Placement>,
    files: BTreeMap<String, ModelFiles>,
    memo: Memo,
    /// By their place among the placements, and their name.
    decoders: BTreeMap<(usize, String), Arc<Loaded<Model>>>,
    encoders: BTreeMap<(usize, Role, String), Arc<Loaded<Encoder>>>,
}

impl Library {
    /// Finds the models of `methods`, and downloads those that are not in the cache.
    pub fn find<'a>(
        methods: impl IntoIterator<Item = &'a Method>,
        device: &DeviceChoice,
        precision: Precision,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::place(methods, &|| Placement::choose(device, precision, progress), progress)
    }

    /// For a process that needs to know the models, but leaves running them to others.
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
        let (mut placements, mut files, mut lacks_bleurt) = (Vec::new(), BTreeMap::new(), false);
        for method in methods {
            lacks_bleurt |= method.uses(&[], &[Group::Bleurt]) && method.bleurt.model.is_none();
            for (_, name) in roles(method) {
                if placements.is_empty() {
                    placements = choose()?;
                }
                if !files.contains_key(name) {
                    files.insert(name.clone(), ModelFiles::resolve(name, progress)?);
                }
            }
        }
        if lacks_bleurt {
            progress.warn(
                "no BLEURT checkpoint is named, so the method runs without that term; \
                 --set bleurt.model=FOLDER adds it",
            );
        }
        let (memo, decoders, encoders) = Default::default();
        Ok(Self { placements, files, memo, decoders, encoders })
    }

    /// Has the models that are loaded from now on keep their answers in `memo`.
    pub fn remember_in(&mut self, memo: Memo) {
        self.memo = memo;
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// `None` for a method that needs no model.
    pub fn identity(&self, method: &Method) -> Option<ModelIdentity> {
        let revision =
            |(role, name)| Some((role, self.files.get::<String>(name)?.revision.clone()));
        let revisions = roles(method).filter_map(revision).collect();
        Some(ModelIdentity {
            revisions,
            placement: *self.placements.first().filter(|_| method.needs_model())?,
        })
    }

    /// The weights, more copies of the embeddings, and two batches' keys, values and logits, for each device.
    pub fn memory_bytes(&self) -> u64 {
        let weights: u64 = self.files.values().map(|files| files.weight_bytes * 3 / 2).sum();
        (weights + (1 << 30)) * self.placements.len() as u64
    }

    /// The method's models on the first device.
    pub fn load(&mut self, method: &Method) -> Result<Models> {
        self.load_on(0, method)
    }

    /// A copy of them on each device.
    pub fn load_everywhere(&mut self, method: &Method) -> Result<Vec<Models>> {
        let devices = if method.needs_model() { self.placements.len() } else { 1 };
        (0..devices).map(|at| self.load_on(at, method)).collect()
    }

    fn load_on(&mut self, at: usize, method: &Method) -> Result<Models> {
        let on_gpu = self.placements.get(at).is_some_and(|one| one.device == DeviceKind::Cuda);
        let mut models = Models { on_gpu, ..Models::default() };
        for (role, name) in roles(method) {
            match role {
                Role::Paraphraser => {
                    let settings = method.paraphraser.clone();
                    models.paraphraser =
                        Some(Paraphraser { model: self.decoder(at, name)?, settings });
                }
                Role::Bartscore => {
                    let settings = method.bartscore.clone();
                    models.bartscore = Some(BartScore { model: self.decoder(at, name)?, settings });
                }
                Role::Masked => {
                    let model = self.encoder(at, role, name, HeadKind::Masked)?;
                    models.masked = Some(Masked { model, settings: method.masked.clone() });
                }
                Role::Similarity => {
                    let model = self.encoder(at, role, name, HeadKind::None)?;
                    models.similarity = Some(Similarity::new(model, method.similarity.clone()));
                }
                Role::Bleurt => {
                    models.bleurt =
                        Some(Bleurt(self.encoder(at, role, name, HeadKind::Regression)?))
                }
            }
        }
        Ok(models)
    }

    fn decoder(&mut self, at: usize, name: &String) -> Result<Arc<Loaded<Model>>> {
        let key = (at, name.clone());
        if !self.decoders.contains_key(&key) {
            self.decoders.insert(key.clone(), self.read(at, name, Model::load)?);
        }
        Ok(self.decoders[&key].clone())
    }

    fn encoder(
        &mut self,
        at: usize,
        role: Role,
        name: &String,
        head: HeadKind,
    ) -> Result<Arc<Loaded<Encoder>>> {
        let key = (at, role, name.clone());
        if !self.encoders.contains_key(&key) {
            let model = self.read(at, name, |files, device| Encoder::load(files, device, head))?;
            self.encoders.insert(key.clone(), model);
        }
        Ok(self.encoders[&key].clone())
    }

    fn read<M>(
        &self,
        at: usize,
        name: &String,
        load: impl FnOnce(&ModelFiles, Device) -> Result<M>,
    ) -> Result<Arc<Loaded<M>>> {
        let (files, placement) = (self.files.get(name).zip(self.placements.get(at)))
            .ok_or_else(|| Error::internal(format!("the model {name} was never looked for")))?;
        let &Placement { device, precision, .. } = placement;
        let key =
            Key::default().and((ANSWERS_VERSION, &files.revision, device as u8, precision as u8));
        Ok(Arc::new(Loaded {
            model: load(files, placement.open()?)?,
            key,
            memo: self.memo.clone(),
        }))
    }
}
