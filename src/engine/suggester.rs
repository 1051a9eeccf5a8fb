//! Suggests substitutes for plain text, for `lexsub suggest` and the library. It loads a method
//! once, and then annotates each text and passes its targets through the engine.

use std::sync::Arc;

use super::marked_text::MarkedText;
use super::model_loader::ModelLoader;
use super::pool::RankedPool;
use super::substitution::Engine;
use super::suggestion::{Contribution, FEATURES_NAMED, Substitute, Suggestion};
use crate::annotate::{Annotator, AnnotatorWorker};
use crate::candidates::Target;
use crate::config::Method;
use crate::decode::Scorers;
use crate::error::Result;
use crate::features::CorpusResources;
use crate::lexicon::Lexicon;
use crate::patterns::WordPatterns;
use crate::rank::{Effect, Ranker};

#[derive(Clone, Copy)]
pub struct SuggestOptions<'a> {
    /// Candidates to rank for each target, in place of generated ones.
    pub given: Option<&'a [String]>,
    pub most: usize,
    pub explain: bool,
}

struct Owned {
    method: Method,
    ranker: Ranker,
    lexicon: Lexicon,
    resources: Arc<CorpusResources>,
    models: Scorers,
}

type Borrowed<'a> = (Annotator<'a>, Engine<'a>);

self_cell::self_cell!(
    struct Loaded {
        owner: Owned,
        #[not_covariant]
        dependent: Borrowed,
    }
);

/// Owns a method, its models and its resources, together with the engine that borrows them.
pub struct TextSuggester(Loaded);

impl TextSuggester {
    pub fn new(
        method: &Method,
        lexicon: Lexicon,
        resources: Arc<CorpusResources>,
        loader: &mut ModelLoader,
    ) -> Result<Self> {
        let (ranker, models) = (method.load_ranker()?.0, loader.load(method)?);
        let loaded = Loaded::try_new(
            Owned { method: method.clone(), ranker, lexicon, resources, models },
            |owned| {
                let Owned { method, lexicon, resources, models, .. } = owned;
                Ok((
                    Annotator::embedded(lexicon)?,
                    Engine::new(method, lexicon, resources, models)?,
                ))
            },
        );
        loaded.map(Self)
    }

    pub fn lexicon(&self) -> &Lexicon {
        &self.0.borrow_owner().lexicon
    }

    pub fn with_annotator<T>(&self, work: impl FnOnce(&mut AnnotatorWorker) -> T) -> T {
        self.0.with_dependent(|_, (annotator, _)| work(&mut annotator.worker()))
    }

    /// Visits each of `targets`, in order, with its ranked substitutes.
    pub fn for_each_ranked(
        &self,
        targets: &[Target],
        mut visit: impl FnMut(&Target, &RankedPool) -> Result<()>,
    ) -> Result<()> {
        self.0.with_dependent(|owned, (_, engine)| {
            engine.rank(&owned.ranker, targets).try_for_each(|batch| {
                batch?.iter().try_for_each(|(target, ranked)| visit(target, ranked))
            })
        })
    }

    /// For the targets of a [`MarkedText`].
    pub fn suggest(&self, text: &str, options: SuggestOptions) -> Result<Vec<Suggestion>> {
        let passage = self.with_annotator(|worker| MarkedText::read(text, worker))?;
        let mut targets = passage.targets(self.lexicon())?;
        let dialect = WordPatterns::embedded().spellings.dialect_of([text]);
        for target in &mut targets {
            (target.given, target.dialect) = (options.given, dialect);
        }
        let mut suggestions = Vec::new();
        self.for_each_ranked(&targets, |target, ranked| {
            suggestions.push(self.0.borrow_owner().answer(target, ranked, options));
            Ok(())
        })?;
        Ok(suggestions)
    }
}

impl Owned {
    fn answer(&self, target: &Target, ranked: &RankedPool, options: SuggestOptions) -> Suggestion {
        let names = options.explain.then(|| self.method.feature_names());
        let explanation = names
            .as_ref()
            .map(|names| self.ranker.explain(target.pos, &ranked.featurized.features, names));
        let reason = |Effect { feature, value, effect }| Contribution {
            feature: feature.into(),
            value,
            effect,
        };
        let substitutes =
            ranked.best_first().take(options.most).map(|(candidate, scored)| Substitute {
                form: candidate.form.to_string(),
                lemma: candidate.lemma.to_string(),
                article: target.article_for(&candidate.form),
                score: scored.score,
                probability: scored.probability,
                sources: candidate.sources.names().into_iter().map(String::from).collect(),
                explanation: explanation.as_ref().map(|all| {
                    all.strongest(scored.at, FEATURES_NAMED).into_iter().map(reason).collect()
                }),
            });
        Suggestion {
            form: target.token().form.to_string(),
            lemma: target.lemma.to_string(),
            pos: target.pos.letter().into(),
            sentence: target.sentence.text.clone(),
            byte_start: target.token().span.start,
            byte_end: target.token().span.end,
            substitutes: substitutes.collect(),
        }
    }
}
