//! Reads named tensors from a model's safetensors file as `f32`, and checks each against the shape
//! that the architecture expects.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use half::{bf16, f16};
use memmap2::Mmap;
use rustc_hash::FxHashMap;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::error::{Error, IoContext, ParseContext, Result};
use crate::util::vector::add_scaled;

/// What to add to some of a model's biases, by their names.
pub type BiasChanges = FxHashMap<String, Vec<f32>>;

pub struct ModelCheckpoint<'a> {
    path: &'a Path,
    tensors: Arc<SafeTensors<'a>>,
    /// An adapter's tensors and their rank, which [`Self::read`] adds to the layers that they name.
    updates: Option<(&'a ModelCheckpoint<'a>, usize)>,
    bias_changes: BiasChanges,
}

impl<'a> ModelCheckpoint<'a> {
    /// `path` is used only in error messages.
    pub fn of_bytes(path: &'a Path, bytes: &'a [u8]) -> Result<Self> {
        let tensors = Arc::new(SafeTensors::deserialize(bytes).or_invalid(path)?);
        Ok(Self { path, tensors, updates: None, bias_changes: BiasChanges::default() })
    }

    /// This checkpoint with low-rank `updates`: the product of `LAYER.up` and `LAYER.down` is added
    /// to `LAYER.weight`, and `LAYER.bias` to its namesake.
    pub fn updated_by(&self, updates: &'a Self, rank: NonZeroUsize) -> Result<Self> {
        let mut layers =
            updates.tensors.names().into_iter().filter_map(|name| name.strip_suffix(".down"));
        if let Some(layer) = layers.find(|layer| !self.has(&format!("{layer}.weight"))) {
            let reason = format!("adapts the layer {layer}, which {} lacks", self.path.display());
            return Err(Error::invalid(updates.path, reason));
        }
        Ok(Self {
            updates: Some((updates, rank.get())),
            ..self.with_biases_changed(BiasChanges::default())
        })
    }

    pub fn with_biases_changed(&self, bias_changes: BiasChanges) -> Self {
        Self { path: self.path, tensors: self.tensors.clone(), updates: self.updates, bias_changes }
    }

    /// Memory-maps the file for as long as `read` runs.
    pub fn with<T>(path: &Path, read: impl FnOnce(&ModelCheckpoint) -> Result<T>) -> Result<T> {
        // SAFETY: like any reader of the file, we rely on its not being rewritten while we load it.
        let map = unsafe { Mmap::map(&File::open(path).at(path)?) }.at(path)?;
        read(&ModelCheckpoint::of_bytes(path, &map)?)
    }

    /// Checkpoints that came from TensorFlow call a norm's weight and bias gamma and beta.
    fn find(&self, name: &str) -> Option<TensorView<'_>> {
        let older = || name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        self.tensors.tensor(name).or_else(|_| self.tensors.tensor(&older())).ok()
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Returns the first of `names` that the file has, or else the last name. Tied tensors are
    /// saved under only one of their names.
    pub fn first_of<'n>(&self, names: &[&'n str]) -> &'n str {
        names.iter().find(|name| self.has(name)).or(names.last()).copied().unwrap_or_default()
    }

    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let mut values = self.read_stored(name, shape)?;
        if let Some(change) = self.bias_changes.get(name) {
            add_scaled(&mut values, 1.0, change);
        }
        let Some((updates, rank)) = self.updates else { return Ok(values) };
        match (name.strip_suffix(".weight"), shape) {
            (Some(layer), &[outputs, inputs]) if updates.has(&format!("{layer}.down")) => {
                let down = updates.read(&format!("{layer}.down"), &[rank, inputs])?;
                let up = updates.read(&format!("{layer}.up"), &[outputs, rank])?;
                for (row, factors) in values.chunks_mut(inputs).zip(up.chunks(rank)) {
                    for (&factor, change) in factors.iter().zip(down.chunks(inputs)) {
                        add_scaled(row, factor, change);
                    }
                }
            }
            _ if updates.has(name) => add_scaled(&mut values, 1.0, &updates.read(name, shape)?),
            _ => {}
        }
        Ok(values)
    }

    fn read_stored(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let invalid = |reason: String| Error::invalid(self.path, format!("tensor {name} {reason}"));
        let tensor = self.find(name).ok_or_else(|| invalid("is missing".into()))?;
        if tensor.shape() != shape {
            return Err(invalid(format!(
                "has shape {:?}, but config.json implies {shape:?}",
                tensor.shape()
            )));
        }
        let halves = tensor.data().as_chunks().0.iter();
        match tensor.dtype() {
            Dtype::F32 => Ok(bytemuck::pod_collect_to_vec(tensor.data())),
            Dtype::F16 => Ok(halves.map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect()),
            Dtype::BF16 => Ok(halves.map(|&bytes| bf16::from_le_bytes(bytes).to_f32()).collect()),
            other => Err(invalid(format!("is {other:?}; f32, f16 and bf16 can be read"))),
        }
    }
}
