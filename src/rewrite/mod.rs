//! Gives records back with some of their words replaced, for `lexsub rewrite`: to augment training
//! data, or to make text simpler.
//!
//! A [`Rewriter`] ranks the targets of a batch of texts with the same engine as a run. `proposal`
//! turns each substitute that is sure enough into the edits that paste it in, `protection` keeps the
//! user's words and spans out of that, and `choice` picks among them for each copy. [`rewrite_files`]
//! streams files through it, and lists each change.
//!
//! It reads the input and no run's tables, since it needs the input's own bytes in any case.

mod change;
mod choice;
mod files;
mod proposal;
mod protection;
mod rewriter;
mod settings;
mod simpler;
#[cfg(test)]
mod tests;

#[cfg(feature = "python")]
pub use change::Change;
pub use files::{RewriteOutput, RewriteSummary, rewrite_files};
pub use rewriter::Rewriter;
pub use settings::RewriteSettings;
