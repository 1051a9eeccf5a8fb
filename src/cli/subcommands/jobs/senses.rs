//! `lexsub senses`: prints the senses of one word, or adds those of all words to an output folder.

use std::path::PathBuf;

use clap::Args;
use indicatif::HumanCount;

use crate::cli::display::without_control_characters;
use crate::cli::options::CommonOptions;
use crate::config::JobConfig;
use crate::error::{Error, Result};
use crate::senses::{WordSense, publish_senses, senses_of};
use crate::store::io::require_local;
use crate::store::publish::Manifest;
use crate::text::{Pos, Word, lookup_form};

#[derive(Args)]
pub struct SensesCommand {
    /// An output folder. Before a word, lexsub-out may be left out
    dir: PathBuf,
    /// Print this word's senses [default: add the tables `senses` and `target_senses`, for all words]
    word: Option<String>,
    /// Only this part of speech of the word: n, v, a or r
    #[arg(long)]
    pos: Option<String>,
}

impl SensesCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        require_local(&self.dir)?;
        let (default, progress) = (JobConfig::default().out, common.progress());
        let (dir, word) = match self.word {
            Some(word) => (self.dir, word),
            None if !self.dir.exists() && default.is_dir() => {
                (default, self.dir.to_string_lossy().into())
            }
            None if !self.dir.exists() => {
                let name = self.dir.display();
                return Err(Error::Usage(format!(
                    "there is no folder {name}; a word goes after the folder, as in `lexsub senses results bank`"
                )));
            }
            None if self.pos.is_some() => return Err(Error::Usage("--pos needs a word".into())),
            None => {
                return common.print(&publish_senses(&self.dir, &common.limits(), &progress)?, |counts| {
                    let [senses, words] = [counts.senses, counts.words].map(HumanCount);
                    format!("Found {senses} senses of {words} words. They are in the tables `senses` and `target_senses`, and in the report.\n")
                });
            }
        };
        let (pos, lexicon) = (self.pos.as_deref().map(Pos::parse).transpose()?, common.lexicon()?);
        let form = lookup_form(word.trim());
        let bases = Pos::ALL.iter().flat_map(|&pos| lexicon.bases(&form, pos));
        let lemmas = Vec::from_iter(bases.map(|entry| &entry.lemma).chain([&form]));
        let scratch = common.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let wanted = |lemma: &str| lemmas.iter().any(|own| *own == lemma);
        let mut senses = senses_of(
            &Manifest::read_with_lock(&dir)?,
            &wanted,
            &mut |_, _| Ok(()),
            &scratch,
            &progress,
        )?;
        senses.retain(|sense| pos.is_none_or(|pos| pos.letter() == sense.pos));
        // "Paid" finds "pay", unless the run has it as a word of its own.
        if senses.iter().any(|sense| sense.lemma == form) {
            senses.retain(|sense| sense.lemma == form);
        }
        if senses.is_empty() {
            return Err(Error::Failed(format!(
                "{} has no substitutes for {word:?}",
                dir.display()
            )));
        }
        common.print(&senses, |senses| senses.iter().map(describe).collect())
    }
}

fn describe(
    WordSense { lemma, pos, sense, occurrences, share, substitutes, examples, .. }: &WordSense,
) -> String {
    let substitutes = Vec::from_iter(substitutes.iter().map(Word::as_str)).join(", ");
    let heading = format!(
        "{lemma} ({pos}) {sense}: {substitutes}  ({:.0}%, {occurrences} uses)",
        100.0 * share
    );
    let lines =
        [heading].into_iter().chain(examples.iter().map(|example| format!("    {example}")));
    lines.map(|line| without_control_characters(&line) + "\n").collect()
}
