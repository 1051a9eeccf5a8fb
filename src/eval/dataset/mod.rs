//! Targets in their sentences, with the substitutes that people gave.

mod detokenize;
mod own;
mod semeval;
mod swords;
mod twsi;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use semeval::split_name;

use crate::annotate::AnnotatorWorker;
use crate::corpus::for_each_line;
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::text::{Pos, Sentence, Word, lookup_form, stable_id};

pub struct Item {
    pub id: String,
    /// Such as `bright.a`. Items with one name share their pool.
    pub name: String,
    /// In its lookup form.
    pub lemma: Word,
    pub pos: Pos,
    context: Context,
    /// Each substitute as written, with its votes.
    pub gold: Vec<(String, u32)>,
    /// In SWORDS, each word that was judged: how many found it right, and how many wrong.
    pub judged: Vec<(String, [u32; 2])>,
    /// The candidates to rank when they are given.
    pub pool: Vec<String>,
}

enum Context {
    /// A gold file alone has none.
    Missing,
    Tokens(Vec<String>, usize),
    /// One or more sentences, and the target's bytes.
    Text(String, Range<usize>),
}

impl Item {
    fn new(id: String, lemma: &str, pos: Pos, context: Context, gold: Vec<(String, u32)>) -> Self {
        let (name, lemma) = (format!("{lemma}.{}", pos.letter()), lookup_form(lemma));
        Self { id, name, lemma, pos, context, gold, judged: Vec::new(), pool: Vec::new() }
    }

    /// The target's sentence, and its place there.
    pub fn annotate(&self, worker: &mut AnnotatorWorker) -> Result<(Sentence, usize)> {
        let found = match &self.context {
            Context::Missing => None,
            Context::Tokens(tokens, index) => {
                let (text, spans) = detokenize::detokenize(tokens);
                Some((worker.annotate_tokens(&text, &spans), *index))
            }
            Context::Text(text, span) => worker.annotate_around(text, span),
        };
        found.ok_or_else(|| {
            Error::Usage(format!(
                "item {} has no sentence; a method needs more than a gold file",
                self.id
            ))
        })
    }

    /// As it stands in the text.
    pub fn target(&self) -> &str {
        match &self.context {
            Context::Missing => &self.lemma,
            Context::Tokens(tokens, index) => &tokens[*index],
            Context::Text(text, span) => &text[span.clone()],
        }
    }

    pub fn pool_name(&self) -> &str {
        pool_name(&self.name)
    }

    pub fn votes_for(&self, lemma: &str) -> u32 {
        let same = self.gold.iter().filter(|(word, _)| lookup_form(word.trim()) == lemma);
        same.fold(0, |sum, (_, votes)| sum.saturating_add(*votes))
    }
}

/// A dataset's file, and those that go with it.
#[derive(Clone, Default)]
pub struct DatasetFiles {
    pub items: PathBuf,
    /// For SemEval's formats. By default, the same name with `.gold`.
    pub gold: Option<PathBuf>,
    /// Lines such as `bright.a::clever;shining`. By default a pool is all the gold of that name.
    pub candidates: Option<PathBuf>,
}

impl std::str::FromStr for DatasetFiles {
    type Err = std::convert::Infallible;

    /// `FILE` or `FILE,GOLD`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pair = text.rsplit_once(',').filter(|_| !Path::new(text).exists());
        let (items, gold) = pair.map_or((text, None), |(items, gold)| (items, Some(gold.into())));
        Ok(Self { items: items.into(), gold, candidates: None })
    }
}

pub struct Dataset {
    pub name: String,
    /// Only those that have gold.
    pub items: Vec<Item>,
    pub is_swords: bool,
}

impl Dataset {
    pub fn read(
        files: &DatasetFiles,
        lexicon: &Lexicon,
        worker: &mut AnnotatorWorker,
    ) -> Result<Self> {
        let path = files.items.as_path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
        let (stem, kind) = name.rsplit_once('.').unwrap_or((name, ""));
        let gold = || {
            let own = path.file_name().unwrap_or_default().to_string_lossy();
            let beside =
                path.with_file_name(format!("{}.gold", own.get(..stem.len()).unwrap_or(stem)));
            files.gold.clone().or(Some(beside).filter(|gold| gold.exists())).ok_or_else(|| {
                Error::Usage(format!("{} has no .gold file beside it; name one", path.display()))
            })
        };
        let mut items = match kind {
            "xml" => semeval::join(semeval::read_xml(path)?, path, &gold()?)?,
            "preprocessed" => semeval::join(semeval::read_preprocessed(path)?, path, &gold()?)?,
            _ if files.gold.is_some() => {
                return Err(Error::Usage(
                    "only .xml and .preprocessed files take a gold file".into(),
                ));
            }
            "gold" => semeval::read_gold(path, |_| Ok(Context::Missing))?,
            "json" => swords::read(path, lexicon)?,
            "csv" | "tsv" => twsi::read(path)?,
            "jsonl" => own::read_lines(path, lexicon, worker)?,
            "parquet" => own::read_parquet(path, lexicon, worker)?,
            _ => {
                return Err(Error::Usage(format!(
                    "{}: a dataset is SemEval's .xml, .preprocessed or .gold, SWORDS' .json, TWSI's .csv, or your own .jsonl or .parquet",
                    path.display()
                )));
            }
        };
        items.retain(|item| !item.gold.is_empty() || !item.judged.is_empty());
        if items.is_empty() {
            return Err(Error::invalid(files.gold.as_deref().unwrap_or(path), "no item has gold"));
        }
        fill_pools(&mut items, files.candidates.as_deref())?;
        let name = files.gold.as_deref().unwrap_or(path).file_name().unwrap_or_default();
        Ok(Self { name: name.to_string_lossy().into(), items, is_swords: kind == "json" })
    }

    /// Keeps an even sample, the same every time, in the file's order.
    pub fn sample(&mut self, most: Option<usize>) {
        let hash = |item: &Item| stable_id(item.id.as_bytes(), [0, 0]);
        let hashes: BTreeSet<_> = self.items.iter().map(hash).collect();
        if let Some(limit) = most.and_then(|most| hashes.into_iter().nth(most)) {
            self.items.retain(|item| hash(item) < limit);
        }
    }
}

/// `stand.n.v` is pooled with `stand.n`, as in the published pools.
fn pool_name(name: &str) -> &str {
    let second_tag = name.rsplit_once('.').filter(|(rest, _)| {
        rest.rsplit_once('.').is_some_and(|(_, tag)| Pos::from_letter(tag).is_some())
    });
    second_tag.map_or(name, |(rest, _)| rest)
}

/// Pools are in the order of the alphabet, so that a tie gives nothing away.
fn fill_pools(items: &mut [Item], file: Option<&Path>) -> Result<()> {
    let mut pools: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    match file {
        Some(path) => for_each_line(path, |line| {
            let (name, words) = line.split_once("::").ok_or("expected `lemma.pos::word;word`")?;
            let words = words.split(';').filter(|word| !word.trim().is_empty());
            pools.entry(name.trim().into()).or_default().extend(words.map(String::from));
            Ok(())
        })?,
        None => {
            for item in items.iter() {
                let words = item.gold.iter().map(|(word, _)| word.clone());
                pools.entry(item.pool_name().into()).or_default().extend(words);
            }
        }
    }
    for item in items.iter_mut().filter(|item| file.is_some() || item.pool.is_empty()) {
        item.pool = pools.get(item.pool_name()).into_iter().flatten().cloned().collect();
    }
    match file.filter(|_| items.iter().all(|item| item.pool.is_empty())) {
        Some(path) => Err(Error::invalid(path, "has a pool for none of the items")),
        None => Ok(()),
    }
}
