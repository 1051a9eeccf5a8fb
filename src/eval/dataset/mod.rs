//! Reads labelled datasets: targets in their sentences, with the substitutes that annotators gave.
//!
//! [`Dataset::read`] chooses a reader by the file's extension: SemEval's formats, SWORDS, TWSI, or
//! the user's own labels. Every reader produces [`Item`]s, and the whole dataset is held in memory.

mod detokenize;
mod item;
mod semeval;
mod swords;
mod twsi;
mod user_labels;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use item::ItemContext;
pub use item::{Item, Judgements};
pub use semeval::split_name;

use crate::annotate::AnnotatorWorker;
use crate::corpus::for_each_line;
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::text::stable_id;

/// A dataset's file, and the gold and candidate files that go with it.
#[derive(Clone, Default)]
pub struct DatasetFiles {
    pub items: PathBuf,
    /// The gold file of SemEval's formats. It defaults to the name of `items` with the extension
    /// `.gold`.
    pub gold: Option<PathBuf>,
    /// The given pools, in lines such as `bright.a::clever;shining`. By default, a pool is all the
    /// gold substitutes of the items with that name.
    pub candidates: Option<PathBuf>,
}

impl std::str::FromStr for DatasetFiles {
    type Err = std::convert::Infallible;

    /// Parses `FILE` or `FILE,GOLD`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pair = text.rsplit_once(',').filter(|_| !Path::new(text).exists());
        let (items, gold) = pair.map_or((text, None), |(items, gold)| (items, Some(gold.into())));
        Ok(Self { items: items.into(), gold, candidates: None })
    }
}

pub struct Dataset {
    pub name: String,
    /// The items that have gold, in the file's order.
    pub items: Vec<Item>,
    pub is_swords: bool,
    /// The items of the file that have no gold, and so are not among `items`.
    pub without_gold: usize,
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
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let gold = || {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let beside = path
                .with_file_name(format!("{}.gold", file_name.get(..stem.len()).unwrap_or(stem)));
            files.gold.clone().or(Some(beside).filter(|gold| gold.exists())).ok_or_else(|| {
                Error::Usage(format!("{} has no .gold file beside it; name one", path.display()))
            })
        };
        let mut items = match extension {
            "xml" => semeval::join(semeval::read_xml(path)?, path, &gold()?)?,
            "preprocessed" => semeval::join(semeval::read_preprocessed(path)?, path, &gold()?)?,
            _ if files.gold.is_some() => {
                return Err(Error::Usage(
                    "only .xml and .preprocessed files take a gold file".into(),
                ));
            }
            "gold" => semeval::read_gold(path, |_| Ok(ItemContext::Missing))?,
            "json" => swords::read(path, lexicon)?,
            "csv" | "tsv" => twsi::read(path)?,
            "jsonl" => user_labels::read_lines(path, lexicon, worker)?,
            "parquet" => user_labels::read_parquet(path, lexicon, worker)?,
            _ => {
                return Err(Error::Usage(format!(
                    "{}: a dataset is SemEval's .xml, .preprocessed or .gold, SWORDS' .json, TWSI's .csv, or your own .jsonl or .parquet",
                    path.display()
                )));
            }
        };
        let listed = items.len();
        items.retain(|item| !item.gold.is_empty() || !item.judged.is_empty());
        if items.is_empty() {
            return Err(Error::invalid(files.gold.as_deref().unwrap_or(path), "no item has gold"));
        }
        fill_pools(&mut items, files.candidates.as_deref())?;
        let name = files.gold.as_deref().unwrap_or(path).file_name().unwrap_or_default();
        let without_gold = listed - items.len();
        Ok(Self {
            name: name.to_string_lossy().into(),
            items,
            without_gold,
            is_swords: extension == "json",
        })
    }

    /// Keeps the `max_items` items whose ids have the smallest hashes, in the file's order. The
    /// sample is uniform, and the same every time.
    pub fn sample(&mut self, max_items: Option<usize>) {
        let hash = |item: &Item| stable_id(item.id.as_bytes(), [0, 0]);
        let hashes: BTreeSet<_> = self.items.iter().map(hash).collect();
        if let Some(limit) = max_items.and_then(|max_items| hashes.into_iter().nth(max_items)) {
            self.items.retain(|item| hash(item) < limit);
        }
    }
}

/// Gives each item its pool, from `file` or else from the gold. Pools are sorted alphabetically, so
/// that a ranker's ties reveal nothing about the gold.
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
