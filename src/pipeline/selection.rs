//! Lists of targets, and choices among them.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::resources::ListedResources;
use crate::candidates::Target;
use crate::corpus::for_each_line;
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::ngrams::NgramIndex;
use crate::store::{Container, ContainerWriter, Fingerprint, Format, Task};
use crate::text::{Pos, Sentence, Word, lookup_form, stable_id};

const FORMAT: Format = Format { tag: b"target", name: "target list", version: 1 };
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
        let pos = self
            .pos
            .as_ref()
            .map(|all| all.iter().map(|name| Pos::parse(name)).collect::<Result<Vec<_>>>());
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
    pub fn needs_ngrams(&self) -> bool {
        self.per_million.is_some()
    }

    /// What its verdicts depend on.
    pub fn inputs(&self, resources: &ListedResources) -> Result<impl Serialize + use<>> {
        if self.needs_ngrams() && !resources.has_ngrams() {
            return Err(Error::Usage("choosing targets by frequency needs n-grams".into()));
        }
        Ok((self.content, self.needs_ngrams().then_some(resources.content)))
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

#[derive(Serialize, Deserialize)]
pub struct TargetCounts {
    pub all: u64,
    /// By the job's second method.
    pub wanted: u64,
}

pub type TargetsTask = Task<TargetCounts>;

pub fn write_targets(folder: &Path, found: &[Found]) -> Result<TargetCounts> {
    let mut file = ContainerWriter::create(&folder.join(FILE), FORMAT)?;
    file.value(&found)?;
    let wanted = found.iter().filter(|found| found.is_wanted).count() as u64;
    file.finish().map(|()| TargetCounts { all: found.len() as u64, wanted })
}

pub fn read_targets<S>(task: &Task<S>) -> Result<Vec<Found>> {
    Container::open(&task.fetch_only(&[FILE])?.join(FILE), FORMAT)?.value(0)
}
