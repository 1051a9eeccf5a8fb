//! The library's counterpart of `lexsub suggest`.

use super::error::Error;
use super::resources::Resources;
use crate::config::{MethodOverrides, MethodVariants};
use crate::engine::{ModelLoader, SuggestOptions, Suggestion, TextSuggester};
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::util::progress::Silent;

/// Finds substitutes for the words of a text. It can be shared between threads.
pub struct Suggester(TextSuggester);

impl Suggester {
    /// Loads `fused`, `fast`, another built-in method or a method file, and downloads its models if need be.
    pub fn new(method: &str, resources: &Resources) -> Result<Self, Error> {
        let load = || {
            let method = MethodVariants::load(method, &MethodOverrides::default())?.generating;
            let mut loader =
                ModelLoader::find([&method], &Default::default(), Default::default(), &Silent)?;
            TextSuggester::new(&method, Lexicon::load(None)?, resources.0.clone(), &mut loader)
        };
        load().map(Self).map_err(Error)
    }

    /// Up to `most` substitutes for each word in square brackets, or with no brackets for every content word.
    pub fn suggest(&self, text: &str, most: usize) -> Result<Vec<Suggestion>, Error> {
        self.0.suggest(text, SuggestOptions { given: None, most, explain: false }).map_err(Error)
    }
}
