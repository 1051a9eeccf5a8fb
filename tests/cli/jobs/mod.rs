//! Tests of the jobs that use substitutes, and of carrying the user's records through a run.

mod records;
mod rewrite;
mod round_trip;
mod senses;
mod synonyms;
