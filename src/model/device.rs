//! Turns the `--device` and `--precision` settings into the device that a model runs on.
//!
//! [`DeviceChoice`] and [`Precision`] are what the user asked for. [`Placement::choose`] resolves
//! them on this machine, and [`Placement::open`] gives the [`Device`] that a model is loaded onto.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::backend::{Arithmetic, Cpu, Cuda, FloatType, has_bf16, has_fast_int8, product_rate};
use crate::error::{Error, Result};
use crate::util::progress::Progress;

/// `auto` (the first GPU if it is usable, else the CPU), `cpu`, `cuda`, or GPUs by number, as in
/// `cuda:1` and `cuda:0,1`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(with = "String")]
pub enum DeviceChoice {
    #[default]
    Auto,
    Cpu,
    Cuda(Vec<u8>),
}

impl FromStr for DeviceChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = |list: &str| list.split(',').map(|one| one.trim().parse().ok()).collect();
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(vec![0])),
            _ => text.strip_prefix("cuda:").and_then(numbers).map(Self::Cuda).ok_or_else(|| {
                format!("{text:?} is not auto, cpu, cuda, or GPUs by number as in cuda:0,1")
            }),
        }
    }
}

impl TryFrom<String> for DeviceChoice {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<DeviceChoice> for String {
    fn from(choice: DeviceChoice) -> Self {
        match choice {
            DeviceChoice::Auto => "auto".into(),
            DeviceChoice::Cpu => "cpu".into(),
            DeviceChoice::Cuda(gpus) => {
                format!("cuda:{}", gpus.iter().map(u8::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// `bf16` on a GPU, `int8` on a CPU with AVX2 or ARM's dot products, else `f32`.
    #[default]
    Auto,
    F32,
    /// The weights of dense layers in 8 bits; on the CPU only.
    Int8,
    /// Weights and activations in 16 bits, summed in 32; on a GPU, or with `device = "cpu"` on a
    /// processor with AVX-512 BF16.
    Bf16,
}

/// The discriminants are part of the keys of cached model outputs, so they must not change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    Cpu = 1,
    Cuda = 2,
}

/// A resolved device and precision. Only the fields that affect a model's output are serialised.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Placement {
    pub device: DeviceKind,
    /// Never `Auto`.
    pub precision: Precision,
    #[serde(skip)]
    gpu: u8,
}

/// An opened backend.
pub enum Device {
    Cpu(Cpu),
    Cuda(Box<Cuda>),
}

impl Device {
    /// Measures the operations per second of a linear layer of shape `[rows, inputs, outputs]`.
    pub fn product_rate(&self, shape: [usize; 3]) -> Result<f64> {
        match self {
            Self::Cpu(cpu) => product_rate(cpu, shape),
            Self::Cuda(cuda) => product_rate(&**cuda, shape),
        }
    }
}

impl Placement {
    /// Returns one placement for the CPU, or one for each GPU. Reports the choice and its reason to
    /// `progress`.
    pub fn choose(
        choice: &DeviceChoice,
        precision: Precision,
        progress: &dyn Progress,
    ) -> Result<Vec<Self>> {
        let reason = match (choice, precision) {
            (DeviceChoice::Cuda(_), Precision::Int8) => {
                return Err(Error::Usage("--precision int8 needs --device cpu".into()));
            }
            (DeviceChoice::Cpu, Precision::Bf16) if !has_bf16() => {
                let reason = "--precision bf16 needs a GPU, or a processor with AVX-512 BF16";
                return Err(Error::Usage(reason.into()));
            }
            (DeviceChoice::Cpu, _) | (_, Precision::Int8) => "as asked".into(),
            (DeviceChoice::Cuda(gpus), _) => {
                let place = |&gpu| {
                    Self::on_gpu(gpu, precision, progress).map_err(|cause| no_gpu(gpu, cause))
                };
                return gpus.iter().map(place).collect();
            }
            (DeviceChoice::Auto, _) => match Self::on_gpu(0, precision, progress) {
                Ok(placement) => return Ok(vec![placement]),
                Err(cause) if precision == Precision::Bf16 => return Err(no_gpu(0, cause)),
                Err(cause) => format!("since {cause}"),
            },
        };
        let precision = match precision {
            Precision::Auto if has_fast_int8() => Precision::Int8,
            Precision::Auto => Precision::F32,
            asked => asked,
        };
        progress.note(&format!("Device: cpu ({}), {reason}", cpu_in(precision).describe()));
        Ok(vec![Self { device: DeviceKind::Cpu, precision, gpu: 0 }])
    }

    /// Every placement that [`Self::choose`] could return for these settings on some machine.
    pub fn possible(choice: &DeviceChoice, asked: Precision) -> Vec<Self> {
        use DeviceKind::{Cpu, Cuda};
        let all = [
            (Cuda, Precision::Bf16),
            (Cpu, Precision::Int8),
            (Cpu, Precision::F32),
            (Cuda, Precision::F32),
            (Cpu, Precision::Bf16),
        ];
        let fits = |&(device, precision): &(DeviceKind, Precision)| {
            [Precision::Auto, precision].contains(&asked)
                && !matches!(
                    (choice, device),
                    (DeviceChoice::Cpu, Cuda) | (DeviceChoice::Cuda(_), Cpu)
                )
                // The CPU multiplies in bf16 only if both are asked for.
                && ((device, precision) != (Cpu, Precision::Bf16)
                    || (choice, asked) == (&DeviceChoice::Cpu, Precision::Bf16))
        };
        all.into_iter()
            .filter(fits)
            .map(|(device, precision)| Self { device, precision, gpu: 0 })
            .collect()
    }

    fn on_gpu(gpu: u8, precision: Precision, progress: &dyn Progress) -> Result<Self> {
        let (precision, name) = match precision {
            Precision::F32 => (Precision::F32, "f32"),
            _ => (Precision::Bf16, "bf16"),
        };
        progress.note(&format!(
            "Device: cuda:{gpu} ({}), in {name}",
            Cuda::open(gpu, FloatType::F32)?.name()
        ));
        Ok(Self { device: DeviceKind::Cuda, precision, gpu })
    }

    /// Opens the device. Each model opens its own, so on a GPU each model has its own stream.
    pub fn open(self) -> Result<Device> {
        let float_type =
            if self.precision == Precision::Bf16 { FloatType::Bf16 } else { FloatType::F32 };
        Ok(match self.device {
            DeviceKind::Cuda => Device::Cuda(Box::new(
                Cuda::open(self.gpu, float_type).map_err(|cause| no_gpu(self.gpu, cause))?,
            )),
            DeviceKind::Cpu => Device::Cpu(cpu_in(self.precision)),
        })
    }
}

fn cpu_in(precision: Precision) -> Cpu {
    let arithmetic = match precision {
        Precision::Int8 => Arithmetic::Int8,
        Precision::Bf16 => Arithmetic::Bf16,
        Precision::F32 | Precision::Auto => Arithmetic::F32,
    };
    Cpu { arithmetic }
}

fn no_gpu(gpu: u8, cause: Error) -> Error {
    Error::Device(format!("cuda:{gpu}: no usable GPU: {cause}"))
}
