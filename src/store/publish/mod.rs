//! The visible part of an output folder: its tables, its indexes and its `manifest.json`.
//!
//! A command collects its tasks' files in a [`Publication`], which replaces the [`Manifest`] in one
//! atomic step. Readers open files through the manifest, and so see one whole run.

mod manifest;
mod own_output;
mod publication;
mod strays;
mod verify;

pub use manifest::Manifest;
pub use own_output::{EXPORT_MARKER, REPORT, is_own_object, is_own_output};
pub use publication::{Publication, open_workspace};
pub use verify::{Verified, verify};
