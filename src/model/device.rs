//! Chooses where models run, and in which arithmetic.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::backend::cpu::{Cpu, has_fast_int8};
use super::backend::cuda::Cuda;
use crate::error::{Error, Result};
use crate::progress::Progress;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeviceChoice {
    /// A usable GPU if there is one, else the CPU.
    #[default]
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// `int8` on a CPU with AVX2, else `f32`.
    #[default]
    Auto,
    F32,
    /// The weights of dense layers in 8 bits; on the CPU only.
    Int8,
}

/// A device and a precision, of which neither is `Auto`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Placement {
    pub device: DeviceChoice,
    pub precision: Precision,
}

pub enum Device {
    Cpu(Cpu),
    Cuda(Box<Cuda>),
}

impl Placement {
    /// Says which device it took, and why.
    pub fn choose(
        choice: DeviceChoice,
        precision: Precision,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let gpu = match (choice, precision) {
            (DeviceChoice::Cuda, Precision::Int8) => {
                return Err(Error::Usage("--precision int8 needs --device cpu".into()));
            }
            (DeviceChoice::Cpu, _) | (_, Precision::Int8) => None,
            _ => Some(Cuda::open()),
        };
        let reason = match gpu {
            Some(Ok(cuda)) => {
                progress.note(&format!("Device: cuda ({}), the first GPU", cuda.name()));
                return Ok(Self { device: DeviceChoice::Cuda, precision: Precision::F32 });
            }
            Some(Err(cause)) if choice == DeviceChoice::Cuda => return Err(no_gpu(cause)),
            Some(Err(cause)) => format!("since {cause}"),
            None => "as asked".into(),
        };
        let int8 = precision == Precision::Int8 || precision == Precision::Auto && has_fast_int8();
        progress.note(&format!("Device: cpu ({}), {reason}", Cpu { int8 }.describe()));
        let precision = if int8 { Precision::Int8 } else { Precision::F32 };
        Ok(Self { device: DeviceChoice::Cpu, precision })
    }

    /// Each model has a device of its own, which on a GPU is a stream.
    pub fn open(self) -> Result<Device> {
        Ok(match self.device {
            DeviceChoice::Cuda => Device::Cuda(Box::new(Cuda::open().map_err(no_gpu)?)),
            _ => Device::Cpu(Cpu { int8: self.precision == Precision::Int8 }),
        })
    }
}

fn no_gpu(cause: impl std::fmt::Display) -> Error {
    Error::Device(format!("--device cuda: no usable GPU: {cause}"))
}
