//! Makes the table of word patterns from a parsed corpus. `counter` counts, and the other files
//! each turn some of its counts into one part of the table. The counts of a hundred million tokens
//! take about a gigabyte.

mod counter;
mod profiles;
mod spellings;
mod terms;

pub use counter::PatternCounter;
