//! A system's answers for a dataset, and the file formats in which the public scorers read them:
//! SemEval's `.best` and `.oot`, `.ranked` for GAP, and the JSON of SWORDS.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::dataset::{Dataset, split_name};
use crate::corpus::{read_to_string, refuse_carriage_return};
use crate::error::{Error, ParseContext, Result};
use crate::store::io::write_atomically;
use crate::util::progress::Progress;

const EXTENSIONS: [&str; 4] = ["best", "oot", "ranked", "json"];

/// Words with their scores, the best first.
pub type ScoredWords = Vec<(String, f64)>;

/// The answers of each kind that a system gave. A kind that is present has an entry for every item
/// of the dataset, which is empty if the item was not attempted.
#[derive(Default)]
pub struct Answers {
    /// The guesses for SemEval's measure `best`.
    pub best: Option<Vec<Vec<String>>>,
    /// Up to ten guesses for SemEval's measure `oot`, "out of ten".
    pub oot: Option<Vec<Vec<String>>>,
    /// The ranking of each item's given pool.
    pub ranked: Option<Vec<ScoredWords>>,
    /// The scored substitutes for SWORDS.
    pub scored: Option<Vec<ScoredWords>>,
    /// Every candidate that one of lexsub's methods generated, the best first. No file format holds
    /// them.
    pub pools: Option<Vec<Vec<String>>>,
    /// The probability of each first guess, if the ranker is calibrated. No file format holds them.
    pub probabilities: Vec<Option<f32>>,
}

#[derive(Serialize, Deserialize)]
struct SwordsResult {
    #[serde(default)]
    substitutes_lemmatized: bool,
    substitutes: IndexMap<String, ScoredWords>,
}

/// Appends an extension, and keeps any that `prefix` has.
fn with_extension(prefix: &Path, extension: &str) -> PathBuf {
    let mut name = prefix.as_os_str().to_owned();
    name.push(format!(".{extension}"));
    name.into()
}

/// Sorts by falling score. Ties keep their order.
fn best_first(mut ranking: ScoredWords) -> ScoredWords {
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranking
}

/// Matches the answers of one file to a dataset's items, and counts how many had an item.
struct ItemMatcher<'a> {
    dataset: &'a Dataset,
    /// Each item's position in the dataset, by its id.
    positions: BTreeMap<&'a str, usize>,
    unmatched: usize,
    matched: usize,
}

impl ItemMatcher<'_> {
    /// Returns the id of a line's head, such as `bright.a 1`. Different datasets use the same ids,
    /// so the word must be the item's too.
    fn parse_id<'h>(&self, head: &'h str) -> Result<&'h str, String> {
        let (name, id) =
            split_name(head).ok_or_else(|| format!("expected `lemma.pos id`, found {head:?}"))?;
        let word = |name: &str| name.split('.').next().unwrap_or_default().to_lowercase();
        match self.positions.get(id).map(|&at| &self.dataset.items[at].name) {
            Some(own) if word(own) != word(name) => Err(format!("item {id} is {own}, not {name}")),
            _ => Ok(id),
        }
    }

    /// Stores `answer` as the item `id`'s entry in `kind`, one of the fields of [`Answers`].
    fn insert<T: Clone>(
        &mut self,
        kind: &mut Option<Vec<Vec<T>>>,
        id: &str,
        answer: Vec<T>,
    ) -> Result<(), String> {
        let all = kind.get_or_insert_with(|| vec![Vec::new(); self.positions.len()]);
        match self.positions.get(id).and_then(|&at| all.get_mut(at)) {
            Some(earlier) if !earlier.is_empty() => {
                return Err(format!("item {id} is answered twice"));
            }
            Some(slot) => {
                *slot = answer;
                self.matched += 1;
            }
            None => self.unmatched += 1,
        }
        Ok(())
    }
}

impl Answers {
    /// Reads and combines answers. Each path is a file in one of the formats, or a prefix that
    /// [`Self::save`] was given.
    pub fn read(paths: &[PathBuf], dataset: &Dataset, progress: &dyn Progress) -> Result<Self> {
        let files = paths.iter().flat_map(|path| {
            let saved = EXTENSIONS.map(|extension| with_extension(path, extension));
            let saved: Vec<_> = saved.into_iter().filter(|file| file.exists()).collect();
            if path.exists() || saved.is_empty() { vec![path.clone()] } else { saved }
        });
        let mut answers = Self::default();
        for path in files {
            let positions = dataset.items.iter().map(|item| item.id.as_str()).zip(0..).collect();
            let mut matcher = ItemMatcher { dataset, positions, unmatched: 0, matched: 0 };
            let text = read_to_string(&path)?;
            if text.trim_start().starts_with('{') {
                let result: SwordsResult = serde_json::from_str(&text).or_invalid(&path)?;
                for (id, ranking) in result.substitutes {
                    matcher
                        .insert(&mut answers.scored, &id, best_first(ranking))
                        .or_invalid(&path)?;
                }
            } else {
                // Lines are not trimmed: a space at the end is part of the last guess, as it is of
                // some gold entries.
                for (number, line) in
                    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
                {
                    refuse_carriage_return(number, line)
                        .map_err(|fault| Error::input(&path, number, fault.reason))?;
                    answers
                        .read_line(line, &mut matcher)
                        .map_err(|reason| Error::input(&path, number, reason))?;
                }
            }
            let is_padded = |line: &str| {
                line.split_once(":: ")
                    .is_some_and(|(_, all)| all.contains("; ") || all.ends_with(' '))
            };
            if text.lines().any(is_padded) {
                let name = path.display();
                progress.warn(&format!(
                    "{name}: as for the official scorer, a space around a guess is part of it"
                ));
            }
            if matcher.matched == 0 {
                return Err(Error::invalid(&path, format!("answers no item of {}", dataset.name)));
            } else if matcher.unmatched > 0 {
                let (name, count) = (path.display(), matcher.unmatched);
                progress.note(&format!(
                    "{name}: left out {count} answers to items that are not scored"
                ));
            }
        }
        Ok(answers)
    }

    fn read_line(&mut self, line: &str, matcher: &mut ItemMatcher) -> Result<(), String> {
        let shape = "expected `lemma.pos id :: guess;guess`, the same with `:::`, or `RESULT<tab>lemma.pos id<tab>word score`";
        if let Some(rest) = line.strip_prefix("RESULT\t") {
            let mut fields = rest.trim_end().split('\t');
            let id = matcher.parse_id(fields.next().ok_or(shape)?)?;
            let scored = fields.map(|field| {
                let (word, score) = field.rsplit_once(' ').unwrap_or(("", ""));
                let score = score.parse().ok().filter(|score: &f64| !score.is_nan());
                Ok((
                    word.into(),
                    score.ok_or_else(|| format!("{field:?} does not end in a score"))?,
                ))
            });
            return matcher.insert(
                &mut self.ranked,
                id,
                best_first(scored.collect::<Result<_, String>>()?),
            );
        }
        let (head, rest) = line.split_once("::").ok_or(shape)?;
        let (kind, guesses) =
            rest.strip_prefix(':').map_or((&mut self.best, rest), |rest| (&mut self.oot, rest));
        let guesses = guesses.trim_start().split(';').filter(|guess| !guess.trim().is_empty());
        matcher.insert(kind, matcher.parse_id(head)?, guesses.map(String::from).collect())
    }

    /// Writes the format that the path's extension names. Any other path is a prefix, and gets a
    /// file for each kind of answer.
    pub fn save(&self, path: &Path, dataset: &Dataset, progress: &dyn Progress) -> Result<()> {
        match EXTENSIONS
            .iter()
            .find(|&&one| path.extension().is_some_and(|extension| extension == one))
        {
            Some(extension) => {
                let text = self.to_text(extension, dataset).ok_or_else(|| {
                    Error::Usage(format!("this dataset and task give no .{extension} answers"))
                })?;
                write_atomically(path, text.as_bytes())
            }
            None => EXTENSIONS.iter().try_for_each(|extension| {
                let (file, text) =
                    (with_extension(path, extension), self.to_text(extension, dataset));
                if text.is_none() && file.exists() {
                    progress.warn(&format!(
                        "{} is older, and would be read with these answers",
                        file.display()
                    ));
                }
                text.map_or(Ok(()), |text| write_atomically(&file, text.as_bytes()))
            }),
        }
    }

    /// The content of a file with this extension, or `None` if there are no answers of its kind.
    fn to_text(&self, extension: &str, dataset: &Dataset) -> Option<String> {
        let (mut text, items) = (String::new(), dataset.items.iter());
        match extension {
            "best" | "oot" => {
                let (all, mark) =
                    if extension == "best" { (&self.best, "::") } else { (&self.oot, ":::") };
                // Empty answers are left out, since the official scorer would reuse the previous
                // item's guesses for them.
                for (item, guesses) in items.zip(all.as_ref()?).filter(|(_, all)| !all.is_empty()) {
                    _ = writeln!(text, "{} {} {mark} {}", item.name, item.id, guesses.join(";"));
                }
            }
            "ranked" => {
                for (item, ranking) in items.zip(self.ranked.as_ref()?) {
                    _ = write!(text, "RESULT\t{} {}", item.name, item.id);
                    ranking.iter().for_each(|(word, score)| _ = write!(text, "\t{word} {score}"));
                    text.push('\n');
                }
            }
            _ => {
                let substitutes =
                    items.map(|item| item.id.clone()).zip(self.scored.clone()?).collect();
                text =
                    serde_json::json!(SwordsResult { substitutes_lemmatized: true, substitutes })
                        .to_string();
            }
        }
        Some(text)
    }
}
