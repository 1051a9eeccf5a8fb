//! `lexsub rewrite`: writes the input's records again, with some of their words replaced.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use indicatif::HumanCount;

use crate::cli::input::CorpusOptions;
use crate::cli::options::{CommonOptions, MethodOptions, resources_for};
use crate::config::Share;
use crate::corpus::for_each_line;
use crate::engine::TextSuggester;
use crate::error::Result;
use crate::rewrite::{RewriteOutput, RewriteSettings, RewriteSummary, Rewriter, rewrite_files};
use crate::util::progress::Progress;

#[derive(Args)]
#[command(mut_arg("method", |arg| arg.help("one-pass, fused, fast, or a method file [default: one-pass]")))]
pub struct RewriteCommand {
    /// A file in the input's format, or a folder for several files [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Where each change is listed, as JSON Lines [default: PATH.changes.jsonl, or _changes.jsonl in the folder]
    #[arg(long, value_name = "FILE")]
    changes: Option<PathBuf>,
    /// Copies of each record, one after another [default: 1]
    #[arg(long, value_name = "N")]
    copies: Option<NonZeroUsize>,
    /// Write each record as it is before its copies
    #[arg(long)]
    keep_original: bool,
    /// The most words of a record to replace, as 0.1 or 10%; at least one unless it is 0 [default: 10%, or all with --simpler]
    #[arg(long)]
    share: Option<Share>,
    /// Use no substitute that is less likely to fit [default: 0.5, or 0.65 with --simpler]
    #[arg(long, value_name = "P")]
    min_probability: Option<f32>,
    /// Another seed gives other choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Words and phrases that are neither replaced nor brought in, in any case or inflection
    #[arg(long, value_name = "WORD,WORD", value_delimiter = ',')]
    protect: Vec<String>,
    /// A file of more such words, one on each line
    #[arg(long, value_name = "FILE")]
    protect_file: Option<PathBuf>,
    /// A regular expression whose matches stay as they are; may be repeated
    #[arg(long, value_name = "REGEX")]
    protect_pattern: Vec<String>,
    /// Fields with span labels, whose text stays and whose offsets are moved [default: spans, entities, labels and the like]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    span_field: Vec<String>,
    /// Put one word for one, so that a list of tags still lines up with the tokens
    #[arg(long)]
    single_words: bool,
    /// Replace only rare words, and only with common ones
    #[arg(long)]
    simpler: bool,
    /// A word is rare below this many uses in a million of Wikipedia's [default: 25]
    #[arg(long, value_name = "N", requires = "simpler")]
    rare_below: Option<f32>,
    #[command(flatten)]
    method: MethodOptions,
    /// An output folder whose n-grams and thesaurus to use [default: none]
    #[arg(long, value_name = "DIR")]
    resources: Option<PathBuf>,
    #[command(flatten)]
    corpus: CorpusOptions,
}

impl RewriteCommand {
    pub fn execute(mut self, common: &CommonOptions) -> Result<()> {
        if let Some(path) = &self.protect_file {
            for_each_line(path, |line| {
                self.protect.push(line.into());
                Ok(())
            })?;
        }
        let Self {
            copies,
            keep_original,
            share,
            min_probability,
            seed,
            protect,
            single_words,
            simpler,
            rare_below,
            ..
        } = self;
        let protect_patterns = self.protect_pattern;
        let settings = RewriteSettings {
            copies,
            keep_original,
            share,
            min_probability,
            seed,
            protect,
            protect_patterns,
            single_words,
            simpler,
            rare_below,
        };
        settings.validate()?;
        let (progress, has_folder) = (common.progress(), self.corpus.names_a_folder());
        let inputs = self.corpus.sources(&progress)?;
        let output = RewriteOutput::new(
            &inputs,
            self.out.as_deref(),
            has_folder || inputs.len() > 1,
            self.changes,
        )?;

        // With a share of 0 nothing is ranked, so no model is downloaded.
        let default = if settings.share() == 0.0 { "fast" } else { "one-pass" };
        self.method.method.get_or_insert(default.into());
        let mut variants = self.method.load()?;
        variants.generating.candidates.mends_prepositions = true;
        let resources = resources_for(&[&variants], self.resources.as_deref(), &progress)?;
        let loader = &mut common.loader(&[&variants])?;
        let suggester =
            TextSuggester::new(&variants.generating, common.lexicon()?, resources, loader)?;
        let rewriter = Rewriter::new(&suggester, settings)?;
        let budget = common.limits().rejects;
        let summary =
            rewrite_files(&rewriter, (&inputs, &self.span_field), &output, budget, &progress)?;

        let describe = |summary: &RewriteSummary| {
            let &RewriteSummary { records, copies, unchanged, replaced, passed } = summary;
            let [records, copies, unchanged, replaced] =
                [records, copies, unchanged, replaced].map(HumanCount);
            let mut text = format!(
                "Wrote {copies} copies of {records} records, with {replaced} words replaced; {unchanged} copies are unchanged.\n"
            );
            text.extend((passed > 0).then(|| {
                format!("{passed} records could not be read, and were passed on as they are.\n")
            }));
            text.extend(
                output
                    .changes
                    .iter()
                    .map(|path| format!("The changes are listed in {}.\n", path.display())),
            );
            text
        };
        match self.out.is_some_and(|out| out.as_os_str() != "-") {
            true => common.print(&summary, describe),
            // The records themselves are on standard output.
            false => {
                progress.note(describe(&summary).trim_end());
                Ok(())
            }
        }
    }
}
