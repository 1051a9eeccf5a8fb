//! What a large corpus shows about how English words are used. Target selection and the candidate
//! filter use it to keep out substitutes that have the right meaning but cannot be pasted in.
//!
//! [`WordPatterns`] is a table that was counted once from Wikipedia ([`PatternCounter`]) and is
//! embedded, so the rules work for a corpus of any size. It answers four questions:
//!
//! - Does a candidate occur in the [`Frame`]s that its target has here? See [`FrameDemands`].
//! - Is the target part of a fixed [`Expression`]?
//! - Is a candidate an opposite or a sibling of the target? See [`contrast_odds`].
//! - Is a text spelled in the British way, and how is a candidate spelled there? See [`Spellings`].
//!
//! The table is unpacked whole into memory. A contrast costs a few microseconds, so callers cache
//! it. Everything else is a few hash lookups.

mod contrast;
mod contrast_word;
mod expression;
mod fit;
mod frame;
mod idioms;
mod spellings;
mod table;
mod train;

pub use contrast::{PairFeatures, contrast_odds, embedded_fingerprint};
pub use contrast_word::ContrastWord;
pub use expression::Expression;
pub use fit::{FrameDemands, PrepositionChange, is_form_in_use};
pub use table::WordPatterns;
pub use train::PatternCounter;
