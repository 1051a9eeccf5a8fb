//! `lexsub ngrams`: builds an n-gram index from a corpus, looks counts up in it, merges indexes,
//! and exchanges them in the Web 1T layout.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use indicatif::HumanCount;

use super::destination::DestinationOptions;
use crate::cli::input::CorpusOptions;
use crate::cli::options::CommonOptions;
use crate::commands::export::export_ngrams;
use crate::corpus::LineLayout;
use crate::error::Result;
use crate::ngrams::NgramSettings;
use crate::stages::ngrams;
use crate::stages::resources::open_ngrams;

#[derive(Subcommand)]
pub enum NgramsCommand {
    /// Count the n-grams of a corpus
    Build {
        #[command(flatten)]
        destination: DestinationOptions,
        #[command(flatten)]
        counting: CountingOptions,
        /// Each line is a sentence, with spaces between its tokens
        #[arg(long)]
        pretokenized: bool,
        #[command(flatten)]
        corpus: CorpusOptions,
    },
    /// Print the count of each n-gram. Spaces part its tokens; <S> and </S> mark a sentence's ends
    Get {
        dir: PathBuf,
        #[arg(required = true)]
        ngram: Vec<String>,
    },
    /// Build an index from folders in the Web 1T layout, or files of "words<TAB>count" lines
    Import {
        #[arg(required = true)]
        input: Vec<PathBuf>,
        #[command(flatten)]
        destination: DestinationOptions,
        #[command(flatten)]
        counting: CountingOptions,
    },
    /// Write an index in the Web 1T layout
    Export {
        dir: PathBuf,
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Sum indexes, which equals building from all their corpora
    Merge {
        #[arg(required = true, num_args = 2..)]
        dir: Vec<PathBuf>,
        #[command(flatten)]
        destination: DestinationOptions,
        #[command(flatten)]
        cutoffs: CutoffOptions,
        /// Sum indexes that were built with cut-offs, although the sums will be too low
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct CountingOptions {
    /// The longest n-gram, up to 5
    #[arg(long, value_name = "N", default_value_t = 5)]
    order: usize,
    /// Count words as they are written, not in lowercase
    #[arg(long)]
    keep_case: bool,
    #[command(flatten)]
    cutoffs: CutoffOptions,
}

#[derive(Args)]
pub struct CutoffOptions {
    /// The least count to keep: one for all orders, or one per order as in 1,2,2,3,3
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "1")]
    min_count: Vec<u64>,
    /// Words seen less often become <UNK>
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_word_count: u64,
}

impl CutoffOptions {
    fn settings(self, rest: NgramSettings) -> Result<NgramSettings> {
        let settings = NgramSettings {
            min_count: self.min_count,
            min_word_count: self.min_word_count,
            ..rest
        };
        settings.validate().map(|()| settings)
    }
}

impl CountingOptions {
    fn settings(self) -> Result<NgramSettings> {
        self.cutoffs.settings(NgramSettings {
            order: self.order,
            lowercase: !self.keep_case,
            ..NgramSettings::default()
        })
    }
}

impl NgramsCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let details = match self {
            Self::Build { mut corpus, destination, counting, pretokenized } => {
                if pretokenized {
                    corpus.reading.layout = Some(LineLayout::Sentences);
                }
                let (settings, sources) =
                    (counting.settings()?, corpus.sources(&common.progress())?);
                destination.build_and_publish(common, |runner, publication| {
                    ngrams::build(runner, &sources, &settings, pretokenized, publication)
                })?
            }
            Self::Import { input, destination, counting } => {
                let settings = counting.settings()?;
                destination.build_and_publish(common, |runner, publication| {
                    ngrams::import(runner, &input, &settings, publication)
                })?
            }
            Self::Merge { dir, destination, cutoffs, force } => {
                let settings = cutoffs.settings(NgramSettings::default())?;
                destination.build_and_publish(common, |runner, publication| {
                    ngrams::merge(runner, &dir, &settings, force, publication)
                })?
            }
            Self::Export { dir, out } => {
                return export_ngrams(&dir, &out, &common.limits(), &common.progress());
            }
            Self::Get { dir, ngram } => {
                let (index, _) = open_ngrams(&dir)?;
                let counts = ngram
                    .iter()
                    .map(|text| Ok((text, index.count_of(text)?)))
                    .collect::<Result<Vec<_>>>()?;
                let as_map: indexmap::IndexMap<_, _> = counts.iter().copied().collect();
                return common.print(&as_map, |_| {
                    counts.iter().map(|(text, count)| format!("{text}\t{count}\n")).collect()
                });
            }
        };
        common.print(&details, |details| {
            let counts = &details.totals.ngrams[..details.settings.order];
            let counts: Vec<_> =
                counts.iter().map(|&count| HumanCount(count).to_string()).collect();
            let (by_order, tokens) = (counts.join(" + "), HumanCount(details.totals.tokens));
            format!(
                "Indexed {by_order} n-grams, by order, \
                 from {tokens} tokens with sentence markers.\n"
            )
        })
    }
}
