//! `lexsub suggest`

use std::path::PathBuf;

use clap::Args;

use super::options::{Common, MethodOptions, resources_for};
use crate::error::Result;
use crate::pipeline::{self, Substituter, Suggestion};

#[derive(Args)]
pub struct Suggest {
    /// Text with each target in square brackets; with none, every content word is a target
    text: String,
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
}

impl Suggest {
    pub fn execute(self, common: &Common) -> Result<()> {
        let (variants, lexicon) = (self.method.load()?, common.lexicon()?);
        let method = if self.candidates.is_some() { &variants.given } else { &variants.generating };
        let (ranker, _) = method.load_ranker()?;
        let resources = resources_for(&[&variants], self.resources.as_deref(), &common.progress())?;
        let models = common.library(&[&variants])?.load(method)?;
        let substituter = Substituter::new(method, &lexicon, &resources, &models)?;
        let given = self.candidates.as_deref();
        let suggestions = pipeline::suggest(&self.text, given, &substituter, &ranker, self.top)?;
        common.print(&suggestions, |suggestions| suggestions.iter().map(describe).collect())
    }
}

fn describe(Suggestion { form, lemma, pos, substitutes }: &Suggestion) -> String {
    let mut text = format!("{form} ({lemma}, {pos})\n");
    for substitute in substitutes {
        let article = substitute.article.as_ref().map(|article| format!("({article}) "));
        let written = format!("{}{}", article.unwrap_or_default(), substitute.form);
        let figure = substitute.probability.unwrap_or(substitute.score);
        text += &format!("  {written:<20} {figure:.3}  {}\n", substitute.sources.join(", "));
    }
    if substitutes.is_empty() {
        text += "  no substitutes found\n";
    }
    text
}
