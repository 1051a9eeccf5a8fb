//! `lexsub train`: trains a ranker on labelled data, or makes one of the other files in `assets/`
//! that the binary embeds.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};

use crate::annotate::{self, Annotator};
use crate::cli::options::{CacheOptions, CommonOptions, MethodOptions, require_parent_folder};
use crate::commands::similar_words::find_similar_words;
use crate::commands::word_patterns::count_word_patterns;
use crate::config::{MethodOverrides, MethodVariants};
use crate::corpus::read_treebank;
use crate::error::{Error, Result};
use crate::eval::{DatasetFiles, EvalContext, PoolKind, TrainingSpec, train_ranker};
use crate::lexicon::Lexicon;
use crate::store::io::write_atomically;

#[derive(Subcommand)]
pub enum TrainCommand {
    /// Compile the WordNet that --wordnet names, without its glosses
    Lexicon {
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Train the tagger and the parser; without a treebank, only test the built-in ones
    Annotator {
        /// CoNLL-U to train on
        #[arg(requires = "out", required_unless_present = "test")]
        treebank: Option<PathBuf>,
        #[arg(long, value_name = "FILE", requires = "treebank")]
        out: Option<PathBuf>,
        /// CoNLL-U to measure on
        #[arg(long, value_name = "FILE")]
        test: Option<PathBuf>,
    },
    /// Make the table of similar words from the models of `fused-1`
    Similar {
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        cache: CacheOptions,
    },
    /// Count the table of word patterns in the parsed sentences of an output folder
    Patterns {
        folder: PathBuf,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Train a method's MaxEnt ranker on labelled data
    Ranker(Box<TrainRankerCommand>),
}

#[derive(Args)]
pub struct TrainRankerCommand {
    #[command(flatten)]
    method: MethodOptions,
    /// A dataset as `lexsub eval` reads it, whose candidates are generated; may be repeated
    #[arg(long, value_name = "FILE[,GOLD]", required_unless_present = "given")]
    data: Vec<DatasetFiles>,
    /// A dataset whose given pools are trained on; may be repeated
    #[arg(long, value_name = "FILE[,GOLD]")]
    given: Vec<DatasetFiles>,
    /// Leave out every target word of this dataset or gold file; may be repeated
    #[arg(long, value_name = "FILE[,GOLD]")]
    exclude_lemmas: Vec<DatasetFiles>,
    /// Leave out every sentence of this dataset; may be repeated
    #[arg(long, value_name = "FILE[,GOLD]")]
    exclude_sentences: Vec<DatasetFiles>,
    /// Take an even sample of N items from each dataset
    #[arg(long, value_name = "N")]
    max_items: Option<usize>,
    /// Resources to train with, besides none, the largest last; may be repeated
    #[arg(long, value_name = "DIR")]
    resources: Vec<PathBuf>,
    /// [default: the method's]
    #[arg(long, value_parser = ["pointwise", "listwise"])]
    loss: Option<String>,
    /// Train the ranker that draws up the method's shortlist
    #[arg(long)]
    shortlist: bool,
    /// An adapter that left some lemmas out. Each item is read with the first that never saw its
    /// lemma; may be repeated
    #[arg(long, value_name = "FILE")]
    fold_adapter: Vec<String>,
    /// Also cross-validate, with the lemmas in N folds
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(2..))]
    folds: Option<u8>,
    #[command(flatten)]
    cache: CacheOptions,
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl TrainRankerCommand {
    fn execute(mut self, common: &CommonOptions) -> Result<()> {
        let (progress, lexicon) = (common.progress(), common.lexicon()?);
        self.method.set.extend(self.loss.map(|loss| format!("training.loss={loss}")));
        require_parent_folder(&self.out)?;
        let mut method = self.method.load()?;
        if self.shortlist {
            let first = method.generating.first_ranking()?;
            method = MethodVariants { generating: first.clone(), given: first };
        }
        let generated = self.data.into_iter().map(|files| (files, PoolKind::Generated));
        let spec = TrainingSpec {
            method,
            datasets: generated
                .chain(self.given.into_iter().map(|files| (files, PoolKind::Given)))
                .collect(),
            exclude_lemmas: self.exclude_lemmas,
            exclude_sentences: self.exclude_sentences,
            max_items: self.max_items,
            resources: self.resources,
            fold_adapters: self.fold_adapter,
            folds: self.folds,
        };
        let mut context = EvalContext {
            lexicon: &lexicon,
            annotator: &Annotator::embedded(&lexicon)?,
            loader: self.cache.loader(&[&spec.method], common)?,
            progress: &progress,
            keep_multiwords: false,
        };
        let (ranker, scores) = train_ranker(&spec, &mut context)?;
        write_atomically(&self.out, ranker.to_json()?.as_bytes())?;
        common.print(&scores, |scores| scores.iter().map(|scores| format!("{scores}\n")).collect())
    }
}

impl TrainCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let progress = common.progress();
        match self {
            Self::Lexicon { out } => {
                let folder = common.wordnet.as_ref().ok_or_else(|| {
                    Error::Usage("name the WordNet to compile with --wordnet DIR".into())
                })?;
                write_atomically(&out, &Lexicon::compile(folder)?)
            }
            Self::Annotator { treebank, out, test } => {
                let (lexicon, test) =
                    (common.lexicon()?, test.as_deref().map(read_treebank).transpose()?);
                let annotator = match treebank {
                    Some(treebank) => {
                        Annotator::train(&read_treebank(&treebank)?, &lexicon, &progress)?
                    }
                    None => Annotator::embedded(&lexicon)?,
                };
                out.map_or(Ok(()), |out| write_atomically(&out, &annotator.to_bytes()?))?;
                test.map_or(Ok(()), |test| {
                    common.print(&annotate::measure(&annotator, &test), |accuracy| {
                        format!("{accuracy}\n")
                    })
                })
            }
            Self::Similar { out, cache } => {
                let method = MethodVariants::load("fused-1", &MethodOverrides::default())?;
                let models = cache.loader(&[&method], common)?.load(&method.generating)?;
                write_atomically(&out, &find_similar_words(&models, &common.lexicon()?, &progress)?)
            }
            Self::Patterns { folder, out } => {
                require_parent_folder(&out)?;
                write_atomically(
                    &out,
                    &count_word_patterns(&folder, &common.lexicon()?, &progress)?,
                )
            }
            Self::Ranker(ranker) => ranker.execute(common),
        }
    }
}
