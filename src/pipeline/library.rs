//! The models that a command needs.
//!
//! Finding a model and a device can fail, so that comes before any long work. Loading comes last,
//! and not at all if nothing is left to compute. A model that two methods name is loaded once.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::Method;
use crate::candidates::Source;
use crate::decode::{BartScore, Bleurt, Loaded, Masked, Models, Paraphraser, Similarity};
use crate::error::{Error, Result};
use crate::features::Group;
use crate::model::{
    Device, DeviceChoice, Encoder, HeadKind, Model, ModelFiles, Placement, Precision,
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

/// What the answers of a method's models depend on.
#[derive(Serialize)]
pub struct ModelIdentity {
    revisions: BTreeMap<Role, String>,
    #[serde(flatten)]
    placement: Placement,
}

pub struct Library {
    placement: Option<Placement>,
    files: BTreeMap<String, ModelFiles>,
    memo: Memo,
    decoders: BTreeMap<String, Arc<Loaded<Model>>>,
    encoders: BTreeMap<(Role, String), Arc<Loaded<Encoder>>>,
}

impl Library {
    /// Finds the models of `methods`, and downloads those that are not in the cache.
    pub fn find<'a>(
        methods: impl IntoIterator<Item = &'a Method>,
        device: DeviceChoice,
        precision: Precision,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (mut placement, mut files, mut lacks_bleurt) = (None, BTreeMap::new(), false);
        for method in methods {
            lacks_bleurt |= method.uses(&[], &[Group::Bleurt]) && method.bleurt.model.is_none();
            for (_, name) in roles(method) {
                if placement.is_none() {
                    placement = Some(Placement::choose(device, precision, progress)?);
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
        Ok(Self { placement, files, memo, decoders, encoders })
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
            placement: self.placement.filter(|_| method.needs_model())?,
        })
    }

    /// The weights, more copies of the embeddings, and a batch's keys, values and logits.
    pub fn memory_bytes(&self) -> u64 {
        self.files.values().map(|files| files.weight_bytes * 3 / 2).sum::<u64>() + (512 << 20)
    }

    pub fn load(&mut self, method: &Method) -> Result<Models> {
        let on_gpu = self.placement.is_some_and(|placement| placement.device == DeviceChoice::Cuda);
        let mut models = Models { on_gpu, ..Models::default() };
        for (role, name) in roles(method) {
            match role {
                Role::Paraphraser => {
                    let settings = method.paraphraser.clone();
                    models.paraphraser = Some(Paraphraser { model: self.decoder(name)?, settings });
                }
                Role::Bartscore => {
                    let settings = method.bartscore.clone();
                    models.bartscore = Some(BartScore { model: self.decoder(name)?, settings });
                }
                Role::Masked => {
                    let model = self.encoder(role, name, HeadKind::Masked)?;
                    models.masked = Some(Masked { model, settings: method.masked.clone() });
                }
                Role::Similarity => {
                    let model = self.encoder(role, name, HeadKind::None)?;
                    models.similarity = Some(Similarity::new(model, method.similarity.clone()));
                }
                Role::Bleurt => {
                    models.bleurt = Some(Bleurt(self.encoder(role, name, HeadKind::Regression)?))
                }
            }
        }
        Ok(models)
    }

    fn decoder(&mut self, name: &String) -> Result<Arc<Loaded<Model>>> {
        if !self.decoders.contains_key(name) {
            self.decoders.insert(name.clone(), self.read(name, Model::load)?);
        }
        Ok(self.decoders[name].clone())
    }

    fn encoder(
        &mut self,
        role: Role,
        name: &String,
        head: HeadKind,
    ) -> Result<Arc<Loaded<Encoder>>> {
        let key = (role, name.clone());
        if !self.encoders.contains_key(&key) {
            let model = self.read(name, |files, device| Encoder::load(files, device, head))?;
            self.encoders.insert(key.clone(), model);
        }
        Ok(self.encoders[&key].clone())
    }

    fn read<M>(
        &self,
        name: &String,
        load: impl FnOnce(&ModelFiles, Device) -> Result<M>,
    ) -> Result<Arc<Loaded<M>>> {
        let (files, placement) = (self.files.get(name).zip(self.placement))
            .ok_or_else(|| Error::internal(format!("the model {name} was never looked for")))?;
        let Placement { device, precision } = placement;
        let key =
            Key::default().and((ANSWERS_VERSION, &files.revision, device as u8, precision as u8));
        Ok(Arc::new(Loaded {
            model: load(files, placement.open()?)?,
            key,
            memo: self.memo.clone(),
        }))
    }
}
