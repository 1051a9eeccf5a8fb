//! `lexsub suggest`

use std::path::PathBuf;

use clap::Args;

use super::options::Common;
use crate::error::Result;
use crate::pipeline::{self, Method, ModelPlan, Substituter, open_resources};

#[derive(Args)]
pub struct Suggest {
    /// Text with each target in square brackets; with none, every content word is a target
    text: String,
    /// fused, fast, or a method file
    #[arg(long, default_value = "fused")]
    method: String,
    /// The paraphraser: a Hugging Face id or a folder [default: google/flan-t5-base]
    #[arg(long)]
    model: Option<String>,
    /// An output folder whose n-grams and thesaurus to use [default: none]
    #[arg(long, value_name = "DIR")]
    resources: Option<PathBuf>,
    /// Substitutes shown for each target
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

impl Suggest {
    pub fn execute(self, common: &Common) -> Result<()> {
        let (method, lexicon) =
            (Method::load(&self.method, self.model.as_deref())?, common.lexicon()?);
        let (ranker, _) = method.load_ranker()?;
        let resources = self
            .resources
            .as_deref()
            .map(open_resources)
            .transpose()?
            .map(|opened| opened.0)
            .unwrap_or_default();
        let model = ModelPlan::new(
            &method,
            common.device.unwrap_or_default(),
            common.precision.unwrap_or_default(),
            &common.progress(),
        )?;
        let paraphraser = model.map(|model| model.load(&method)).transpose()?;
        let substituter = Substituter {
            method: &method,
            lexicon: &lexicon,
            resources: &resources,
            paraphraser: paraphraser.as_ref(),
        };
        common.print(
            &pipeline::suggest(&self.text, substituter, &ranker, self.top)?,
            |suggestions| {
                let mut text = String::new();
                for suggestion in suggestions {
                    text += &format!(
                        "{} ({}, {})\n",
                        suggestion.form, suggestion.lemma, suggestion.pos
                    );
                    for substitute in &suggestion.substitutes {
                        text += &format!(
                            "  {:<20} {:.3}  {}\n",
                            substitute.form,
                            substitute.score,
                            substitute.sources.join(", ")
                        );
                    }
                    if suggestion.substitutes.is_empty() {
                        text += "  no substitutes found\n";
                    }
                }
                text
            },
        )
    }
}
