//! Runs a job's tasks in other processes.
//!
//! The [`Driver`] posts the job in the output folder, and sends a [`BatchRequest`] for each batch.
//! On each executor, [`Workers`] serve those requests. How requests travel is up to a [`Cluster`],
//! which `src/cluster` implements with Ballista.

mod driver;
mod request;
mod workers;

pub use driver::Driver;
pub use request::{BatchRequest, Cluster, RunSpec};
pub use workers::{MachineSettings, Workers};
