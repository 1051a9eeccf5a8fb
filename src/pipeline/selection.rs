//! Finds each chunk's targets, and chooses among them all.

use std::collections::BinaryHeap;

use bytemuck::{Pod, Zeroable};

use super::annotation::Annotation;
use super::runner::Runner;
use crate::candidates::{is_default_target, target_id};
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::store::{Array, Container, ContainerWriter, Format, Stage, Task};

const FIND: Stage = Stage { name: "find targets", version: 1 };
const FORMAT: Format = Format { tag: b"target", name: "target list", version: 1 };
const FILE: &str = "targets";

/// A target's id, and its place in the chunk.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Found {
    pub id: i64,
    pub sentence: u32,
    pub token: u32,
}

/// Its summary is the number of targets.
pub type TargetsTask = Task<u64>;

pub fn find_targets(
    runner: &Runner,
    annotation: &Annotation,
    lexicon: &Lexicon,
) -> Result<TargetsTask> {
    runner.workspace.run(FIND, annotation.task, |out| {
        let mut found = Vec::new();
        for (number, sentence) in (0..).zip(annotation.sentences()?) {
            let tokens = (0..sentence.tokens.len())
                .filter(|&token| is_default_target(sentence, token, lexicon));
            found.extend(tokens.map(|token| Found {
                id: target_id(sentence, token),
                sentence: number,
                token: token as u32,
            }));
        }
        let mut file = ContainerWriter::create(&out.join(FILE), FORMAT)?;
        file.array(&found)?;
        file.finish().map(|()| found.len() as u64)
    })
}

fn read(task: &TargetsTask) -> Result<Array<Found>> {
    Container::open(&task.path(FILE), FORMAT)?.array(0)
}

/// The targets whose ids are at most some limit. Ids are hashes, so these are an even sample.
#[derive(Clone, Copy)]
pub struct Selection {
    greatest_id: i64,
}

impl Selection {
    pub fn smallest(tasks: &[TargetsTask], most: Option<usize>) -> Result<Self> {
        let Some(most) = most else { return Ok(Self { greatest_id: i64::MAX }) };
        let mut smallest = BinaryHeap::new();
        for task in tasks {
            for found in read(task)?.iter() {
                if smallest.len() < most {
                    smallest.push(found.id);
                } else if let Some(mut greatest) =
                    smallest.peek_mut().filter(|greatest| found.id < **greatest)
                {
                    *greatest = found.id;
                }
            }
        }
        Ok(Self { greatest_id: smallest.pop().unwrap_or(-1) })
    }

    /// In the order of the text.
    pub fn of_chunk(self, task: &TargetsTask) -> Result<Vec<Found>> {
        Ok(read(task)?.iter().filter(|found| found.id <= self.greatest_id).copied().collect())
    }
}
