//! The file in which a chunk's targets are listed, between finding them and ranking them.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::candidates::Target;
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::stages::records::IdCount;
use crate::store::index::{Container, ContainerWriter};
use crate::store::io::Format;
use crate::store::tasks::Task;
use crate::text::{Pos, Sentence, Word, stable_id};

const FORMAT: Format = Format { tag: b"target", name: "target list", version: 1 };
const FILE: &str = "targets";

/// A target, as the indexes of its sentence and token in the chunk.
#[derive(Clone, Serialize, Deserialize)]
pub struct ListedTarget {
    pub id: i64,
    /// Hashes of its lemma and of its form, by which equal words are sorted together.
    pub word: [i64; 2],
    sentence: usize,
    token: usize,
    pub lemma: Word,
    pub pos: Pos,
    pub given: Option<Vec<String>>,
    /// Whether it passes the filter of the job's `refine` method.
    pub is_for_refine: bool,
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
            is_for_refine: false,
        }
    }

    /// The target itself. `None` if `sentences` are not the chunk's.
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
    /// The targets that pass the filter of the `refine` method.
    pub wanted: u64,
}

impl IdCount for TargetCounts {
    fn ids(&self) -> u64 {
        self.all
    }
}

pub type TargetsTask = Task<TargetCounts>;

pub fn write_targets(folder: &Path, listed: &[ListedTarget]) -> Result<TargetCounts> {
    let mut file = ContainerWriter::create(&folder.join(FILE), FORMAT)?;
    file.value(&listed)?;
    let wanted = listed.iter().filter(|target| target.is_for_refine).count() as u64;
    file.finish().map(|()| TargetCounts { all: listed.len() as u64, wanted })
}

pub fn read_targets<S>(task: &Task<S>) -> Result<Vec<ListedTarget>> {
    Container::open(&task.fetch_only(&[FILE])?.join(FILE), FORMAT)?.value(0)
}
