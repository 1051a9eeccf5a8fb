//! A system's answers, and the files of the public scorers.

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
pub type Ranking = Vec<(String, f64)>;

/// Each kind that was given has an entry for every item of the dataset, empty if it was not attempted.
#[derive(Default)]
pub struct Answers {
    pub best: Option<Vec<Vec<String>>>,
    pub oot: Option<Vec<Vec<String>>>,
    /// Of the given pools.
    pub ranked: Option<Vec<Ranking>>,
    /// For SWORDS.
    pub scored: Option<Vec<Ranking>>,
    /// All that a method of ours generated, the best first. Like the rest below, it is in no file.
    pub pools: Option<Vec<Vec<String>>>,
    /// Of the first guess, if the ranker is calibrated.
    pub probabilities: Vec<Option<f32>>,
}

#[derive(Serialize, Deserialize)]
struct SwordsResult {
    #[serde(default)]
    substitutes_lemmatized: bool,
    substitutes: IndexMap<String, Ranking>,
}

fn with_extension(prefix: &Path, extension: &str) -> PathBuf {
    let mut name = prefix.as_os_str().to_owned();
    name.push(format!(".{extension}"));
    name.into()
}

/// Ties keep their order.
fn best_first(mut ranking: Ranking) -> Ranking {
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranking
}

/// Files answers under their items.
struct Sheet<'a> {
    dataset: &'a Dataset,
    places: BTreeMap<&'a str, usize>,
    strangers: usize,
    placed: usize,
}

impl Sheet<'_> {
    /// The id in `bright.a 1`. Datasets share ids, so the word must be the item's too.
    fn id_in<'h>(&self, head: &'h str) -> Result<&'h str, String> {
        let (name, id) =
            split_name(head).ok_or_else(|| format!("expected `lemma.pos id`, found {head:?}"))?;
        let word = |name: &str| name.split('.').next().unwrap_or_default().to_lowercase();
        match self.places.get(id).map(|&at| &self.dataset.items[at].name) {
            Some(own) if word(own) != word(name) => Err(format!("item {id} is {own}, not {name}")),
            _ => Ok(id),
        }
    }

    fn put<T: Clone>(
        &mut self,
        kind: &mut Option<Vec<Vec<T>>>,
        id: &str,
        answer: Vec<T>,
    ) -> Result<(), String> {
        let all = kind.get_or_insert_with(|| vec![Vec::new(); self.places.len()]);
        match self.places.get(id).and_then(|&at| all.get_mut(at)) {
            Some(earlier) if !earlier.is_empty() => {
                return Err(format!("item {id} is answered twice"));
            }
            Some(place) => (*place, self.placed) = (answer, self.placed + 1),
            None => self.strangers += 1,
        }
        Ok(())
    }
}

impl Answers {
    /// Each path is a file in one of the formats, or the prefix that [`Self::save`] was given.
    pub fn read(paths: &[PathBuf], dataset: &Dataset, progress: &dyn Progress) -> Result<Self> {
        let files = paths.iter().flat_map(|path| {
            let saved = EXTENSIONS.map(|extension| with_extension(path, extension));
            let saved: Vec<_> = saved.into_iter().filter(|file| file.exists()).collect();
            if path.exists() || saved.is_empty() { vec![path.clone()] } else { saved }
        });
        let mut answers = Self::default();
        for path in files {
            let places = dataset.items.iter().map(|item| item.id.as_str()).zip(0..).collect();
            let (mut sheet, text) =
                (Sheet { dataset, places, strangers: 0, placed: 0 }, read_to_string(&path)?);
            if text.trim_start().starts_with('{') {
                let result: SwordsResult = serde_json::from_str(&text).or_invalid(&path)?;
                for (id, ranking) in result.substitutes {
                    sheet.put(&mut answers.scored, &id, best_first(ranking)).or_invalid(&path)?;
                }
            } else {
                // A space at the end of a line is part of its last guess, as it is of some gold entries.
                for (number, line) in
                    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
                {
                    refuse_carriage_return(number, line)
                        .map_err(|fault| Error::input(&path, number, fault.reason))?;
                    answers
                        .read_line(line, &mut sheet)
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
            if sheet.placed == 0 {
                return Err(Error::invalid(&path, format!("answers no item of {}", dataset.name)));
            } else if sheet.strangers > 0 {
                let (name, count) = (path.display(), sheet.strangers);
                progress.note(&format!(
                    "{name}: left out {count} answers to items that are not scored"
                ));
            }
        }
        Ok(answers)
    }

    fn read_line(&mut self, line: &str, sheet: &mut Sheet) -> Result<(), String> {
        let shape = "expected `lemma.pos id :: guess;guess`, the same with `:::`, or `RESULT<tab>lemma.pos id<tab>word score`";
        if let Some(rest) = line.strip_prefix("RESULT\t") {
            let mut fields = rest.trim_end().split('\t');
            let id = sheet.id_in(fields.next().ok_or(shape)?)?;
            let scored = fields.map(|field| {
                let (word, score) = field.rsplit_once(' ').unwrap_or(("", ""));
                let score = score.parse().ok().filter(|score: &f64| !score.is_nan());
                Ok((
                    word.into(),
                    score.ok_or_else(|| format!("{field:?} does not end in a score"))?,
                ))
            });
            return sheet.put(
                &mut self.ranked,
                id,
                best_first(scored.collect::<Result<_, String>>()?),
            );
        }
        let (head, rest) = line.split_once("::").ok_or(shape)?;
        let (kind, guesses) =
            rest.strip_prefix(':').map_or((&mut self.best, rest), |rest| (&mut self.oot, rest));
        let guesses = guesses.trim_start().split(';').filter(|guess| !guess.trim().is_empty());
        sheet.put(kind, sheet.id_in(head)?, guesses.map(String::from).collect())
    }

    /// Writes the one format that the path's extension names, or else each format with its extension added.
    pub fn save(&self, path: &Path, dataset: &Dataset, progress: &dyn Progress) -> Result<()> {
        match EXTENSIONS
            .iter()
            .find(|&&one| path.extension().is_some_and(|extension| extension == one))
        {
            Some(extension) => {
                let text = self.spell(extension, dataset).ok_or_else(|| {
                    Error::Usage(format!("this dataset and task give no .{extension} answers"))
                })?;
                write_atomically(path, text.as_bytes())
            }
            None => EXTENSIONS.iter().try_for_each(|extension| {
                let (file, text) =
                    (with_extension(path, extension), self.spell(extension, dataset));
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

    fn spell(&self, extension: &str, dataset: &Dataset) -> Option<String> {
        let (mut text, items) = (String::new(), dataset.items.iter());
        match extension {
            "best" | "oot" => {
                let (all, mark) =
                    if extension == "best" { (&self.best, "::") } else { (&self.oot, ":::") };
                // The official scorer would give an empty answer the previous item's.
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
