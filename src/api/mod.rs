//! The library's public types. Each is a thin wrapper, so that the code behind it can change.

mod error;
mod job;
mod resources;
mod suggester;

pub use error::Error;
pub use job::{Job, Summary};
pub use resources::{Neighbour, Resources};
pub use suggester::Suggester;
