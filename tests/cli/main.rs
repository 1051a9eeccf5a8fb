//! Tests of the `lexsub` binary, as a user runs it. They are one crate so that they link once.
//!
//! Each test makes a `common::Sandbox`, which is a temporary folder, and runs command lines in it.
//! No test needs the network, a GPU or a real model. The ignored tests need an S3 server or the
//! public datasets.

mod commands;
mod common;
mod distributed;
#[cfg(feature = "sql")]
mod evaluation;
#[cfg(feature = "sql")]
mod jobs;
mod models;
mod storage;
