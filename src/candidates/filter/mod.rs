//! The rules by which a candidate is dropped, whichever source proposed it. A method lists the
//! [`FilterRule`]s that it wants, and the candidate generator applies them.
//!
//! [`CandidateWord`] applies the rules that depend on the candidate alone, and [`CandidateFilter`]
//! those that need the target word too, so the results of both can be cached. [`OccurrenceFilter`] applies the rest for each occurrence. Three of those are
//! matters of degree, and give a doubtful candidate a penalty instead.

mod blocklist;
mod by_occurrence;
mod by_word;
mod candidate_word;
mod penalty;
mod rule;
#[cfg(test)]
mod tests;

pub use blocklist::Blocklist;
pub use by_occurrence::{ContrastCache, OccurrenceFilter};
pub use by_word::CandidateFilter;
pub use candidate_word::CandidateWord;
pub use rule::FilterRule;
