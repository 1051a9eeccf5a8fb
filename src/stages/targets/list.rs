//! Lists of targets, and choices among them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::candidates::Target;
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::store::index::{Container, ContainerWriter};
use crate::store::io::Format;
use crate::store::tasks::Task;
use crate::text::{Pos, Sentence, Word, stable_id};

const FORMAT: Format = Format { tag: b"target", name: "target list", version: 1 };
const FILE: &str = "targets";

/// A target, by its place in the chunk.
#[derive(Clone, Serialize, Deserialize)]
pub struct ListedTarget {
    pub id: i64,
    /// A hash of its lemma, then of its form.
    pub word: [i64; 2],
    sentence: usize,
    token: usize,
    pub lemma: Word,
    pub pos: Pos,
    pub given: Option<Vec<String>>,
    /// Whether the job's second method wants it.
    pub is_wanted: bool,
}

impl ListedTarget {
    pub fn new(sentence: usize, target: &Target) -> Self {
        let (lemma, given) = (target.lemma.clone(), target.given.map(Vec::from));
        Self {
            id: target.id(),
            word: [&lemma, &target.token().form]
                .map(|word| stable_id(word.as_bytes(), [target.pos as u64, 0])),
            sentence,
            token: target.index,
            lemma,
            pos: target.pos,
            given,
            is_wanted: false,
        }
    }

    /// `None` if `sentences` are not the chunk's.
    pub fn target<'a>(
        &'a self,
        sentences: &'a [Sentence],
        lexicon: &Lexicon,
    ) -> Option<Target<'a>> {
        let sentence = sentences.get(self.sentence).filter(|one| self.token < one.tokens.len())?;
        let target = Target::new(sentence, self.token, &self.lemma, self.pos, lexicon);
        Some(Target { given: self.given.as_deref(), ..target })
    }
}

#[derive(Serialize, Deserialize)]
pub struct TargetCounts {
    pub all: u64,
    /// By the job's second method.
    pub wanted: u64,
}

pub type TargetsTask = Task<TargetCounts>;

pub fn write_targets(folder: &Path, found: &[ListedTarget]) -> Result<TargetCounts> {
    let mut file = ContainerWriter::create(&folder.join(FILE), FORMAT)?;
    file.value(&found)?;
    let wanted = found.iter().filter(|found| found.is_wanted).count() as u64;
    file.finish().map(|()| TargetCounts { all: found.len() as u64, wanted })
}

pub fn read_targets<S>(task: &Task<S>) -> Result<Vec<ListedTarget>> {
    Container::open(&task.fetch_only(&[FILE])?.join(FILE), FORMAT)?.value(0)
}
