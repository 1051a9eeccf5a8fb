//! Lists of targets, and choices among them.

use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Runner;
use crate::candidates::Target;
use crate::corpus::for_each_line;
use crate::error::{Error, Result};
use crate::features::Resources;
use crate::lexicon::Lexicon;
use crate::ngrams::NgramIndex;
use crate::store::{Container, ContainerWriter, Fingerprint, Format, Stage, Task};
use crate::text::{Pos, Sentence, Word, lookup_form, stable_id};

const FORMAT: Format = Format { tag: b"target", name: "target list", version: 1 };
const SAMPLE: Stage = Stage { name: "sample targets", version: 1 };
const FILE: &str = "targets";

/// A choice among targets. A target must pass every test that is set.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Choice {
    /// Parts of speech: n, v, a or r.
    pub pos: Option<Vec<String>>,
    pub lemmas: Option<Vec<String>>,
    /// More lemmas, one on each line.
    pub lemma_file: Option<PathBuf>,
    /// Bounds on how often the n-grams have the lemma, per million tokens.
    pub min_per_million: Option<f64>,
    pub max_per_million: Option<f64>,
}

/// A [`Choice`], ready to be applied.
pub struct Chooser {
    pos: Option<Vec<Pos>>,
    lemmas: Option<FxHashSet<Word>>,
    per_million: Option<[f64; 2]>,
    content: Fingerprint,
}

impl Choice {
    pub fn prepare(&self) -> Result<Chooser> {
        let parse = |name: &String| {
            Pos::from_name(name)
                .ok_or_else(|| Error::Usage(format!("pos {name:?} is not n, v, a or r")))
        };
        let pos = self.pos.as_ref().map(|all| all.iter().map(parse).collect::<Result<Vec<_>>>());
        let mut lemmas = self.lemmas.clone();
        if let Some(path) = &self.lemma_file {
            let lemmas = lemmas.get_or_insert_default();
            for_each_line(path, |line| {
                lemmas.push(line.into());
                Ok(())
            })?;
        }
        let bounds = [self.min_per_million, self.max_per_million];
        if matches!(bounds, [Some(least), Some(most)] if least > most) {
            return Err(Error::Usage("min_per_million is above max_per_million".into()));
        }
        Ok(Chooser {
            pos: pos.transpose()?,
            content: Fingerprint::of_value(&(&self.pos, &lemmas, bounds))?,
            lemmas: lemmas.map(|all| all.iter().map(|lemma| lookup_form(lemma.trim())).collect()),
            per_million: (bounds != [None; 2])
                .then(|| [bounds[0].unwrap_or(0.0), bounds[1].unwrap_or(1e6)]),
        })
    }
}

impl Chooser {
    /// What its verdicts depend on, given a hash of the resources.
    pub fn inputs(
        &self,
        resources: &Resources,
        content: Fingerprint,
    ) -> Result<impl Serialize + use<>> {
        if self.per_million.is_some() && resources.ngrams.is_none() {
            return Err(Error::Usage("choosing targets by frequency needs n-grams".into()));
        }
        Ok((self.content, self.per_million.map(|_| content)))
    }

    pub fn takes(&self, found: &Found, ngrams: Option<&NgramIndex>) -> bool {
        let is_within = |([least, most], index): ([f64; 2], &NgramIndex)| {
            let count = index.count_of(&found.lemma).unwrap_or(0) as f64;
            (least..=most).contains(&(count * 1e6 / index.facts().tokens.max(1) as f64))
        };
        self.pos.as_ref().is_none_or(|all| all.contains(&found.pos))
            && self.lemmas.as_ref().is_none_or(|all| all.contains(&found.lemma))
            && self.per_million.zip(ngrams).is_none_or(is_within)
    }
}

/// A target, by its place in the chunk.
#[derive(Clone, Serialize, Deserialize)]
pub struct Found {
    pub id: i64,
    /// A hash of its lemma, then of its form.
    pub word: [i64; 2],
    sentence: usize,
    token: usize,
    lemma: Word,
    pos: Pos,
    pub given: Option<Vec<String>>,
    /// Whether the job's second method wants it.
    pub is_wanted: bool,
}

impl Found {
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

/// Its summary is the number of targets.
pub type TargetsTask = Task<u64>;

pub fn write_targets(folder: &Path, found: &[Found]) -> Result<u64> {
    let mut file = ContainerWriter::create(&folder.join(FILE), FORMAT)?;
    file.value(&found)?;
    file.finish().map(|()| found.len() as u64)
}

pub fn read_targets(folder: &Path) -> Result<Vec<Found>> {
    Container::open(&folder.join(FILE), FORMAT)?.value(0)
}

/// The greatest id among the `most` smallest of all targets, or of those that the second method
/// wants. Ids are hashes, so the targets up to it are an even sample.
pub fn greatest_id(
    runner: &Runner,
    tasks: &[TargetsTask],
    most: Option<usize>,
    only_wanted: bool,
) -> Result<i64> {
    let Some(most) = most else { return Ok(i64::MAX) };
    let find = || find_greatest_id(tasks, most, |found| found.is_wanted || !only_wanted);
    runner.workspace.remember(SAMPLE, &(tasks, most, only_wanted), find)
}

fn find_greatest_id(
    tasks: &[TargetsTask],
    most: usize,
    counts: impl Fn(&Found) -> bool,
) -> Result<i64> {
    let mut smallest = BinaryHeap::new();
    for task in tasks {
        for found in read_targets(task.folder())?.into_iter().filter(&counts) {
            if smallest.len() < most {
                smallest.push(found.id);
            } else if let Some(mut greatest) = smallest.peek_mut().filter(|id| found.id < **id) {
                *greatest = found.id;
            }
        }
    }
    Ok(smallest.pop().unwrap_or(-1))
}
