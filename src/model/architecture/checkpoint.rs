//! Reads named tensors from a model's safetensors file as `f32`, and checks each against the shape
//! that the architecture expects.

use std::fs::File;
use std::path::Path;

use half::{bf16, f16};
use memmap2::Mmap;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::error::{Error, IoContext, ParseContext, Result};

pub struct ModelCheckpoint<'a> {
    path: &'a Path,
    tensors: SafeTensors<'a>,
}

impl ModelCheckpoint<'_> {
    /// Memory-maps the file for as long as `read` runs.
    pub fn with<T>(path: &Path, read: impl FnOnce(&ModelCheckpoint) -> Result<T>) -> Result<T> {
        // SAFETY: like any reader of the file, we rely on its not being rewritten while we load it.
        let map = unsafe { Mmap::map(&File::open(path).at(path)?) }.at(path)?;
        read(&ModelCheckpoint { path, tensors: SafeTensors::deserialize(&map).or_invalid(path)? })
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
