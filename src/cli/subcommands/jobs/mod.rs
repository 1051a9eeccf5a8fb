//! The commands that finish a job with substitutes: `rewrite`, `synonyms` and `senses`.

mod rewrite;
mod senses;
mod synonyms;

pub use rewrite::RewriteCommand;
pub use senses::SensesCommand;
pub use synonyms::SynonymsCommand;
