//! Chooses where a model runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::backend::cpu::Cpu;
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

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    #[default]
    F32,
}

pub enum Device {
    Cpu,
    Cuda(Box<Cuda>),
}

impl Device {
    /// Says which device it took, and why.
    pub fn open(choice: DeviceChoice, progress: &dyn Progress) -> Result<Self> {
        let gpu = (choice != DeviceChoice::Cpu).then(Cuda::open);
        let reason = match gpu {
            Some(Ok(cuda)) => {
                progress.note(&format!("Device: cuda ({}), the first GPU", cuda.name()));
                return Ok(Self::Cuda(Box::new(cuda)));
            }
            Some(Err(cause)) if choice == DeviceChoice::Cuda => {
                return Err(Error::Device(format!("--device cuda: no usable GPU: {cause}")));
            }
            Some(Err(cause)) => format!("since {cause}"),
            None => "as asked".into(),
        };
        progress.note(&format!("Device: cpu ({}), {reason}", Cpu::describe()));
        Ok(Self::Cpu)
    }

    pub fn kind(&self) -> DeviceChoice {
        match self {
            Self::Cpu => DeviceChoice::Cpu,
            Self::Cuda(_) => DeviceChoice::Cuda,
        }
    }
}
