//! The stages of a job. Each cuts its input into tasks, says what each task depends on, and calls the
//! code that does the work. In the order of the data flow:
//!
//! | file | turns | into |
//! | --- | --- | --- |
//! | `split` | input files | chunks of about 2 MiB |
//! | `annotate`, or `spans` for marked targets | chunks | sentences with tags and parses |
//! | `ngrams` | chunks | the n-gram index |
//! | `thesaurus`, or `jobimtext` for an import | parses | the thesaurus |
//! | `targets` | sentences | lists of the words to replace |
//! | `substitute` | targets | ranked substitutes and their features |
//! | `records` | chunks | the table `records`, and a check that no id repeats |
//!
//! `order` lists the stages for job arrays, `resources` opens the two indexes, `vocabulary` merges
//! their words, and `rejects` counts unreadable records. The boundaries of tasks depend on the input alone, never on the threads or the
//! memory, so the output does not depend on those either.

pub mod annotate;
pub mod jobimtext;
pub mod ngrams;
pub mod order;
pub mod records;
mod rejects;
pub mod resources;
pub mod spans;
pub mod split;
pub mod substitute;
pub mod targets;
pub mod thesaurus;
mod vocabulary;
