//! Tests of the commands that work on labelled data: measuring a method and training a ranker.

mod eval;
mod public_scorers;
mod training;
