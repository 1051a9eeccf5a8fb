//! Tests of the neural models: their numbers on each backend, their features and their download.
//!
//! They use the tiny seeded models in `tests/fixtures`, and the values that Hugging Face
//! transformers computed with them.

mod cpu;
#[cfg(target_os = "linux")]
mod cuda;
#[cfg(feature = "sql")]
mod features;
#[cfg(target_os = "linux")]
mod gpu_counts;
mod hub;
mod one_pass;
mod published;
