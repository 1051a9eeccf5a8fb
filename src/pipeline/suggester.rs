//! A method with all that it needs loaded, for one piece of text after another.

use std::sync::Arc;

use serde::Serialize;

use super::explanations::FEATURES_NAMED;
use super::substituter::Ranked;
use super::{Library, Method, Passage, Substituter};
use crate::annotate::Annotator;
use crate::candidates::Target;
use crate::decode::Models;
use crate::error::Result;
use crate::features::Resources;
use crate::lexicon::Lexicon;
use crate::rank::{Effect, Ranker};

/// A word of the text, and what could stand in its place.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// As it is written.
    pub form: String,
    /// Its dictionary form, in lowercase.
    pub lemma: String,
    /// `n`, `v`, `a` (adjective) or `r` (adverb).
    pub pos: String,
    /// The sentence that it is in, without brackets.
    pub sentence: String,
    /// Where it starts in `sentence`, in bytes.
    pub byte_start: usize,
    /// Where it ends there.
    pub byte_end: usize,
    /// The best first.
    pub substitutes: Vec<Substitute>,
}

/// A word that could replace another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Substitute {
    /// Inflected and cased to fit.
    pub form: String,
    /// What the "a" or "an" before it must become, if that changes.
    pub article: Option<String>,
    /// Its dictionary form, in lowercase.
    pub lemma: String,
    /// What the ranker orders by.
    pub score: f32,
    /// That someone asked for substitutes gives this one. Only lexsub's own rankers have it.
    pub probability: Option<f32>,
    /// The candidate sources that proposed it.
    pub sources: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Vec<Reason>>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Reason {
    pub feature: String,
    pub value: Option<f32>,
    pub effect: f32,
}

#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// These are ranked for each target, in place of generated candidates.
    pub given: Option<&'a [String]>,
    pub most: usize,
    pub explain: bool,
}

struct Parts {
    method: Method,
    ranker: Ranker,
    lexicon: Lexicon,
    resources: Arc<Resources>,
    models: Models,
}

type Tools<'a> = (Annotator<'a>, Substituter<'a>);

self_cell::self_cell!(
    struct Loaded {
        owner: Parts,
        #[not_covariant]
        dependent: Tools,
    }
);

pub struct Suggester(Loaded);

impl Suggester {
    pub fn new(
        method: &Method,
        lexicon: Lexicon,
        resources: Arc<Resources>,
        library: &mut Library,
    ) -> Result<Self> {
        let (ranker, models) = (method.load_ranker()?.0, library.load(method)?);
        let loaded = Loaded::try_new(
            Parts { method: method.clone(), ranker, lexicon, resources, models },
            |parts| {
                let Parts { method, lexicon, resources, models, .. } = parts;
                Ok((
                    Annotator::embedded(lexicon)?,
                    Substituter::new(method, lexicon, resources, models)?,
                ))
            },
        );
        loaded.map(Self)
    }

    /// For the targets of a [`Passage`].
    pub fn suggest(&self, text: &str, question: Question) -> Result<Vec<Suggestion>> {
        self.0.with_dependent(|parts, (annotator, substituter)| {
            let passage = Passage::read(text, &mut annotator.worker())?;
            let mut targets = passage.targets(&parts.lexicon)?;
            targets.iter_mut().for_each(|target| target.given = question.given);
            let mut suggestions = Vec::new();
            for batch in substituter.batches(&targets) {
                let ranked = batch.iter().zip(substituter.rank(&parts.ranker, batch)?);
                suggestions
                    .extend(ranked.map(|(target, ranked)| parts.answer(target, &ranked, question)));
            }
            Ok(suggestions)
        })
    }
}

impl Parts {
    fn answer(&self, target: &Target, ranked: &Ranked, question: Question) -> Suggestion {
        let names = question.explain.then(|| self.method.feature_names());
        let explanation = names
            .as_ref()
            .map(|names| self.ranker.explain(target.pos, &ranked.described.features, names));
        let reason =
            |Effect { feature, value, effect }| Reason { feature: feature.into(), value, effect };
        let substitutes =
            ranked.best_first().take(question.most).map(|(candidate, scored)| Substitute {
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
