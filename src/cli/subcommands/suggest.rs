//! `lexsub suggest`: prints ranked substitutes for the words of one text, or of each line of
//! standard input.

use std::io::{BufRead, IsTerminal};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::Args;

use crate::annotate::Annotator;
use crate::cli::display::without_control_characters;
use crate::cli::options::{CommonOptions, MethodOptions, resources_for};
use crate::engine::{Contribution, SuggestOptions, Suggestion, TextSuggester};
use crate::error::{Error, IoContext, Result};
use crate::lexicon::SimilarWords;
use crate::patterns::WordPatterns;
use crate::util::progress::Progress;

const EXAMPLE: &str = "\"He was a [bright] boy.\"";

#[derive(Args)]
pub struct SuggestCommand {
    /// Text with each target in square brackets; with none, every content word is a target [default: each line of standard input]
    text: Option<String>,
    #[command(flatten)]
    method: MethodOptions,
    /// Rank these words, as lemmas, instead of generating candidates
    #[arg(long, value_name = "WORD,WORD", value_delimiter = ',')]
    candidates: Option<Vec<String>>,
    /// An output folder whose n-grams and thesaurus to use [default: none]
    #[arg(long, value_name = "DIR")]
    resources: Option<PathBuf>,
    /// Substitutes shown for each target
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Show the features that move each substitute furthest from the average candidate
    #[arg(long)]
    explain: bool,
}

impl SuggestCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        // For a single text, most of the time would go into unpacking the embedded data and freeing
        // it again. So the annotator and the tables of words are unpacked while the lexicon is, and
        // the suggester is never dropped.
        std::thread::spawn(Annotator::preload);
        std::thread::spawn(SimilarWords::embedded);
        std::thread::spawn(WordPatterns::embedded);
        let (variants, lexicon) = (self.method.load()?, common.lexicon()?);
        let method = if self.candidates.is_some() { &variants.given } else { &variants.generating };
        let resources = resources_for(&[&variants], self.resources.as_deref(), &common.progress())?;
        let suggester = ManuallyDrop::new(TextSuggester::new(
            method,
            lexicon,
            resources,
            &mut common.loader(&[&variants])?,
        )?);
        let options = SuggestOptions {
            given: self.candidates.as_deref(),
            most: self.top,
            explain: self.explain,
        };
        let Some(text) = self.text.filter(|text| text != "-") else {
            return answer_lines(&suggester, options, common);
        };
        match suggester.suggest(&text, options)? {
            none if none.is_empty() => {
                Err(Error::Usage(format!("found no word to replace; mark one as in {EXAMPLE}")))
            }
            suggestions => {
                common.print(&suggestions, |suggestions| suggestions.iter().map(describe).collect())
            }
        }
    }
}

/// Answers each line of standard input as soon as it is read. With `--json`, every input line gets
/// exactly one output line, even if it cannot be answered.
fn answer_lines(
    suggester: &TextSuggester,
    options: SuggestOptions,
    common: &CommonOptions,
) -> Result<()> {
    let (input, mut failures) = (std::io::stdin().lock(), 0);
    if input.is_terminal() {
        common
            .progress()
            .note(&format!("Type a sentence on each line, such as {EXAMPLE}; Ctrl-D ends."));
    }
    for (number, line) in (1..).zip(input.split(b'\n')) {
        let line = line.at("standard input".as_ref())?;
        let text = str::from_utf8(&line).ok().filter(|text| !text.contains('\0'));
        let text = text.map(|text| text.trim_start_matches('\u{feff}').trim());
        let answer = text
            .ok_or_else(|| Error::Usage("not UTF-8".into()))
            .and_then(|text| suggester.suggest(text, options));
        let suggestions = match answer {
            Err(Error::Usage(reason)) => {
                common.progress().warn(&format!("standard input:{number}: {reason}"));
                failures += 1;
                Vec::new()
            }
            answer => answer?,
        };
        common.print(&suggestions, |all| match text.filter(|text| !text.is_empty()) {
            Some(text) => {
                format!(
                    "# {}\n{}\n",
                    without_control_characters(text),
                    all.iter().map(describe).collect::<String>()
                )
            }
            None => String::new(),
        })?;
    }
    if failures == 0 {
        Ok(())
    } else {
        Err(Error::Failed(format!("{failures} of the lines got no answer")))
    }
}

fn describe(Suggestion { form, lemma, pos, substitutes, .. }: &Suggestion) -> String {
    let mut text = format!(
        "{} ({}, {pos})\n",
        without_control_characters(form),
        without_control_characters(lemma)
    );
    for substitute in substitutes {
        let article = substitute.article.as_ref().map(|article| format!("({article}) "));
        let written = format!("{}{}", article.unwrap_or_default(), substitute.form);
        let score = substitute.probability.unwrap_or(substitute.score);
        text += &format!("  {written:<20} {score:.3}  {}\n", substitute.sources.join(", "));
        for Contribution { feature, value, effect } in substitute.explanation.iter().flatten() {
            let value = value
                .map_or(String::new(), |value| format!(" = {}", crate::text::brief_number(value)));
            text += &format!("      {effect:+.2}  {feature}{value}\n");
        }
    }
    if substitutes.is_empty() {
        text += "  no substitutes found\n";
    }
    text
}
