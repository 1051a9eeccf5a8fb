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
    #[serde(skip)]
    pub limits: BatchLimits,
}

/// How much work a device is given at a time. None of these changes a result.
#[derive(Clone, Copy, Debug)]
pub struct BatchLimits {
    /// How many batches run concurrently.
    pub at_once: usize,
    /// How many rows (tokens) of key-value cache a batch should fill.
    pub rows: usize,
    /// The rows of one forward pass: enough for efficient matrix products, and few enough to bound
    /// the memory.
    pub pass_rows: usize,
    /// The device memory that is set aside for each batch.
    pub bytes: usize,
}

impl Default for BatchLimits {
    /// The CPU's. A second batch uses the cores that are idle while the first is in a
    /// single-threaded step.
    fn default() -> Self {
        let at_once = rayon::current_num_threads().min(2);
        Self { at_once, rows: 1 << 12, pass_rows: 1 << 11, bytes: 0 }
    }
}

impl BatchLimits {
    /// A row's keys and values in a base-size T5 in `bf16`, and as much again for its activations.
    const GPU_ROW_BYTES: usize = 72 << 10;
    const GPU_ROWS: [usize; 2] = [1 << 14, 1 << 16];

    /// Gives every thread a batch if the memory allows, since the GPU works on one while the host
    /// tokenises, counts and writes for the others.
    fn of_gpu(free_bytes: usize, threads: usize, value_bytes: usize) -> Self {
        let ([least, most], row_bytes) = (Self::GPU_ROWS, Self::GPU_ROW_BYTES * value_bytes / 2);
        // The rest is for the weights, and for batches that outgrow their share.
        let usable = free_bytes / 4 * 3;
        let at_once = (usable / (least * row_bytes)).clamp(1, threads);
        let bytes = (usable / at_once).min(most * row_bytes);
        let rows = (bytes / row_bytes).max(least);
        Self { at_once, rows, pass_rows: (rows / 3).max(least), bytes }
    }
}

/// An opened backend.
pub enum Device {
    Cpu(Cpu),
    Cuda(Cuda),
}

impl Device {
    /// Measures the operations per second of a linear layer of shape `[rows, inputs, outputs]`.
    pub fn product_rate(&self, shape: [usize; 3]) -> Result<f64> {
        match self {
            Self::Cpu(cpu) => product_rate(cpu, shape),
            Self::Cuda(cuda) => product_rate(cuda, shape),
        }
    }

    /// The same device, without the rounding of its precision.
    pub(super) fn in_f32(&self) -> Self {
        match self {
            Self::Cpu(_) => Self::Cpu(cpu_in(Precision::F32)),
            Self::Cuda(cuda) => Self::Cuda(cuda.with_working_type(FloatType::F32)),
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
        Ok(vec![Self {
            device: DeviceKind::Cpu,
            precision,
            gpu: 0,
            limits: BatchLimits::default(),
        }])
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
            .map(|(device, precision)| Self {
                device,
                precision,
                gpu: 0,
                limits: BatchLimits::default(),
            })
            .collect()
    }

    fn on_gpu(gpu: u8, precision: Precision, progress: &dyn Progress) -> Result<Self> {
        let (precision, name) = match precision {
            Precision::F32 => (Precision::F32, "f32"),
            _ => (Precision::Bf16, "bf16"),
        };
        let summary = Cuda::summary(gpu)?;
        progress.note(&format!("Device: cuda:{gpu} ({}), in {name}", summary.name));
        let (threads, value_bytes) = (rayon::current_num_threads(), float_type(precision).bytes());
        let limits = BatchLimits::of_gpu(summary.free_bytes, threads, value_bytes);
        Ok(Self { device: DeviceKind::Cuda, precision, gpu, limits })
    }

    pub fn open(self) -> Result<Device> {
        Ok(match self.device {
            DeviceKind::Cuda => Device::Cuda(
                Cuda::open(self.gpu, float_type(self.precision), self.limits.bytes)
                    .map_err(|cause| no_gpu(self.gpu, cause))?,
            ),
            DeviceKind::Cpu => Device::Cpu(cpu_in(self.precision)),
        })
    }
}

fn float_type(precision: Precision) -> FloatType {
    if precision == Precision::Bf16 { FloatType::Bf16 } else { FloatType::F32 }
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
