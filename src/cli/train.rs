//! `lexsub train`, which makes the files in `assets/`.

use std::path::PathBuf;

use clap::{Subcommand, value_parser};

use super::options::Common;
use crate::annotate::{self, Annotator};
use crate::corpus::read_treebank;
use crate::error::{At, Error, Result};
use crate::eval::{Recipe, train_ranker};
use crate::lexicon::Lexicon;
use crate::pipeline::Method;
use crate::store::write_atomically;

#[derive(Subcommand)]
pub enum Train {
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
    /// Train a method's ranker, holding out a fifth of the lemmas to measure it
    Ranker {
        /// fused, fast, or a method file
        #[arg(long, default_value = "fused")]
        method: String,
        /// The paraphraser: a Hugging Face id or a folder
        #[arg(long)]
        model: Option<String>,
        /// SemEval XML or .preprocessed contexts, and their gold file; may be repeated
        #[arg(long, required = true, num_args = 2, value_names = ["CONTEXTS", "GOLD"])]
        data: Vec<PathBuf>,
        /// Leave out every target word of this gold file; may be repeated
        #[arg(long, value_name = "GOLD")]
        exclude: Vec<PathBuf>,
        /// Take an even sample of N items from each dataset
        #[arg(long, value_name = "N")]
        max_items: Option<usize>,
        /// Resources to train with, besides none; may be repeated
        #[arg(long, value_name = "DIR")]
        resources: Vec<PathBuf>,
        /// Also cross-validate by lemma within the training part
        #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(2..))]
        folds: Option<u8>,
        /// Keep the model's work here for the next training
        #[arg(long, value_name = "DIR")]
        cache: Option<PathBuf>,
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
}

impl Train {
    pub fn execute(self, common: &Common) -> Result<()> {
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
            Self::Ranker {
                method,
                model,
                data,
                exclude,
                max_items,
                resources,
                folds,
                cache,
                out,
            } => {
                let temporary = tempfile::tempdir().at(&std::env::temp_dir())?;
                let recipe = Recipe {
                    method: Method::load(&method, model.as_deref())?,
                    datasets: data.as_chunks().0.to_vec(),
                    exclude,
                    max_items,
                    resources,
                    folds,
                    device: common.device.unwrap_or_default(),
                    precision: common.precision.unwrap_or_default(),
                    cache: cache.unwrap_or_else(|| temporary.path().to_owned()),
                };
                let (ranker, figures) = train_ranker(&recipe, &common.lexicon()?, &progress)?;
                write_atomically(&out, ranker.to_json()?.as_bytes())?;
                common.print(&figures, |figures| {
                    figures.iter().map(|figures| format!("{figures}\n")).collect()
                })
            }
        }
    }
}
