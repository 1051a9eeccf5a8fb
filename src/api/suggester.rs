//! The library's counterpart of `lexsub suggest`: lets a Rust program rank substitutes for a text
//! in memory.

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
    /// Loads a method, and downloads its models if they are missing. `method` is the name of a
    /// built-in method, such as `fused` or `fast`, or the path of a method file.
    pub fn new(method: &str, resources: &Resources) -> Result<Self, Error> {
        let load = || {
            let method = MethodVariants::load(method, &MethodOverrides::default())?.generating;
            let mut loader =
                ModelLoader::find([&method], &Default::default(), Default::default(), &Silent)?;
            TextSuggester::new(&method, Lexicon::load(None)?, resources.0.clone(), &mut loader)
        };
        load().map(Self).map_err(Error)
    }

    /// Returns up to `most` substitutes for each word in square brackets. If the text has no
    /// brackets, every content word is a target.
    pub fn suggest(&self, text: &str, most: usize) -> Result<Vec<Suggestion>, Error> {
        self.0.suggest(text, SuggestOptions { given: None, most, explain: false }).map_err(Error)
    }
}
