//! `lexsub thesaurus`: builds a distributional thesaurus from a corpus, prints a word's neighbours,
//! and exchanges thesauri as JoBimText's files.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, value_parser};
use indicatif::HumanCount;

use super::destination::DestinationOptions;
use crate::cli::input::CorpusOptions;
use crate::cli::options::{CommonOptions, setting_parser};
use crate::commands::export::export_thesaurus;
use crate::error::{Error, Result};
use crate::stages::resources::open_thesaurus;
use crate::stages::{jobimtext, thesaurus};
use crate::text::{Pos, lookup_form};
use crate::thesaurus::{SignificanceMeasure, ThesaurusSettings};

const DEFAULT: ThesaurusSettings = ThesaurusSettings::DEFAULT;

#[derive(Subcommand)]
pub enum ThesaurusCommand {
    /// Build a thesaurus from text, which is parsed first, or from CoNLL-U
    Build {
        #[command(flatten)]
        destination: DestinationOptions,
        /// How a word's association with a context is scored; lmi is lexicographer's mutual information
        #[arg(long, default_value = "log-likelihood", value_parser = setting_parser::<SignificanceMeasure>(&["log-likelihood", "lmi"]))]
        measure: SignificanceMeasure,
        /// The least number of times that a word must occur in a dependency to get an entry
        #[arg(long, value_name = "N", default_value_t = DEFAULT.min_word_count)]
        min_word_count: u64,
        /// The least number of times that a word and a context must be seen together
        #[arg(long, value_name = "N", default_value_t = DEFAULT.min_pair_count)]
        min_pair_count: u32,
        /// Drop contexts seen with more than N distinct words, to save time; 0 keeps them all
        #[arg(long, value_name = "N", default_value_t = DEFAULT.max_words_per_context)]
        max_words_per_context: u32,
        #[command(flatten)]
        lengths: ListLengthOptions,
        #[command(flatten)]
        corpus: CorpusOptions,
    },
    /// Print the words most similar to a lemma, with their scores
    Similar {
        /// An output folder with a thesaurus
        dir: PathBuf,
        /// The lemma to look up
        word: String,
        /// n (noun), v (verb), a (adjective) or r (adverb)
        #[arg(long, value_parser = PossibleValuesParser::new(["n", "v", "a", "r"]).try_map(|letter| Pos::from_letter(&letter).ok_or("unknown")))]
        pos: Pos,
        /// How many words to print
        #[arg(long, value_name = "N", default_value_t = 20)]
        top: usize,
    },
    /// Build a thesaurus from JoBimText's tab-separated files
    Import {
        /// Lines of word#TAG, word#TAG and score; or a folder of part-* files
        #[arg(value_name = "NEIGHBOURS")]
        neighbours_file: PathBuf,
        /// Lines of word#TAG, word#TAG#relation and score
        #[arg(value_name = "CONTEXTS")]
        contexts_file: Option<PathBuf>,
        #[command(flatten)]
        destination: DestinationOptions,
        #[command(flatten)]
        lengths: ListLengthOptions,
    },
    /// Write a thesaurus as JoBimText's files, neighbours.tsv and contexts.tsv
    Export {
        /// An output folder with a thesaurus
        dir: PathBuf,
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

#[derive(Args)]
pub struct ListLengthOptions {
    /// The contexts kept for each word
    #[arg(long, value_name = "N", default_value_t = DEFAULT.contexts, value_parser = value_parser!(u16).range(1..))]
    contexts: u16,
    /// The neighbours kept for each word
    #[arg(long, value_name = "N", default_value_t = DEFAULT.neighbours, value_parser = value_parser!(u16).range(1..))]
    neighbours: u16,
}

impl ThesaurusCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let details = match self {
            Self::Build {
                corpus,
                destination,
                measure,
                min_word_count,
                min_pair_count,
                max_words_per_context,
                lengths,
            } => {
                let (ListLengthOptions { contexts, neighbours }, lexicon) =
                    (lengths, common.lexicon()?);
                let settings = ThesaurusSettings {
                    measure,
                    min_word_count,
                    min_pair_count,
                    max_words_per_context,
                    contexts,
                    neighbours,
                };
                let sources = corpus.sources(&common.progress())?;
                destination.build_and_publish(common, |runner, publication| {
                    thesaurus::build(runner, &sources, &settings, &lexicon, publication)
                })?
            }
            Self::Import {
                neighbours_file,
                contexts_file,
                destination,
                lengths: ListLengthOptions { contexts, neighbours },
            } => {
                let settings = ThesaurusSettings { contexts, neighbours, ..DEFAULT };
                destination.build_and_publish(common, |runner, publication| {
                    jobimtext::import(
                        runner,
                        &neighbours_file,
                        contexts_file.as_deref(),
                        &settings,
                        publication,
                    )
                })?
            }
            Self::Export { dir, out } => return export_thesaurus(&dir, &out),
            Self::Similar { dir, word, pos, top } => {
                let thesaurus = open_thesaurus(&dir)?;
                let missing = || {
                    Error::Failed(format!(
                        "the thesaurus has no entry for the lemma {word:?} with --pos {}",
                        pos.letter()
                    ))
                };
                let id = thesaurus
                    .id(&lookup_form(&word), pos)
                    .filter(|&id| thesaurus.has_entry(id))
                    .ok_or_else(missing)?;
                let similar = thesaurus
                    .neighbours(id)
                    .iter()
                    .take(top)
                    .map(|other| (thesaurus.lemma(other.word), other.score));
                let similar: indexmap::IndexMap<_, _> = similar.collect();
                return common.print(&similar, |similar| {
                    similar.iter().map(|(word, score)| format!("{word}\t{score}\n")).collect()
                });
            }
        };
        common.print(&details, |details| {
            format!(
                "The thesaurus has {} words, from {} pairs.\n",
                HumanCount(details.words),
                HumanCount(details.pairs)
            )
        })
    }
}
