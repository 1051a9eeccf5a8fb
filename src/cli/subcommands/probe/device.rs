//! Chooses the device and the precision on which a probe runs.

use crate::cli::options::CommonOptions;
use crate::error::Result;
use crate::model::{DeviceChoice, Placement, Precision};

/// The flags' choices. The precision defaults to `f32`, that of the references that probes are
/// compared with.
pub fn device_and_precision(common: &CommonOptions) -> (DeviceChoice, Precision) {
    (common.device.clone().unwrap_or_default(), common.precision.unwrap_or(Precision::F32))
}

pub fn placement(common: &CommonOptions) -> Result<Placement> {
    let (device, precision) = device_and_precision(common);
    Ok(Placement::choose(&device, precision, &common.progress())?[0])
}
