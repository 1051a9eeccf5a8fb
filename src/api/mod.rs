//! The library's public types, which `lib.rs` re-exports. Each is a thin wrapper, so that the code
//! behind it can change without breaking callers.
//!
//! A [`Job`] runs the whole pipeline and returns a [`Summary`]. [`Resources`] opens the n-grams and
//! the thesaurus that a job built. A [`Suggester`] ranks substitutes for one text at a time, with
//! or without such resources. All of them fail with [`Error`].

mod error;
mod job;
mod resources;
mod suggester;

pub use error::Error;
pub use job::{Job, Summary};
pub use resources::{Neighbour, Resources};
pub use suggester::Suggester;
