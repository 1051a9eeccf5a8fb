//! Knowledge about particular languages, a folder for each. English is the only one.

pub mod en;
