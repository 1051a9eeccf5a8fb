//! What a run takes from the last run into its folder: which files that read, and which resources
//! it used. `last_run` reads both from the manifest, and checks that the input has not shrunk.
//! `refresh` decides whether the resources are built again.

mod last_run;
mod refresh;

pub use last_run::LastRun;
pub use refresh::ResourceOrigin;
