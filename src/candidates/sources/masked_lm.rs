//! The two candidate sources that use the masked language model: its predictions for the slot, and
//! the nearest words in its input embeddings.

use crate::candidates::model_list::ModelList;
use crate::candidates::raw_candidate::RawCandidate;
use crate::candidates::source::{CandidateSource, Lookups};
use crate::candidates::target::Target;
use crate::decode::{MaskedLm, ModelScores};
use crate::error::Result;
use crate::model::MaskedPrediction;

pub struct MaskedLmSource;

impl CandidateSource for MaskedLmSource {
    fn summary(&self) -> &'static str {
        "What the masked-word model expects there, in each of its three views."
    }

    fn scorers(&self) -> &'static [&'static str] {
        &[MaskedLm::NAME]
    }

    fn for_slots<'a>(
        &self,
        model_scores: &mut ModelScores<'a>,
        _: bool,
    ) -> Result<Vec<Vec<ModelList<'a>>>> {
        let model = &model_scores.scorers.get::<MaskedLm>()?.model;
        let word = |&(token, log_prob): &(u32, f32)| {
            Some((model.tokenizer.whole_word(token)?.into(), log_prob))
        };
        let list = |view: &MaskedPrediction| ModelList::Words {
            words: view.top.iter().filter_map(word).collect(),
            embeddings: Some(&model.embeddings),
        };
        let slots = model_scores.masked_views()?.iter();
        Ok(slots.map(|views| views.iter().flatten().map(list).collect()).collect())
    }
}

pub struct EmbeddingSource;

impl CandidateSource for EmbeddingSource {
    fn summary(&self) -> &'static str {
        "The target's neighbours in the masked-word model's input embeddings."
    }

    fn scorers(&self) -> &'static [&'static str] {
        &[MaskedLm::NAME]
    }

    /// Offers nothing here, but finds the neighbours of the whole batch at once for `for_word`.
    fn for_slots<'a>(
        &self,
        model_scores: &mut ModelScores<'a>,
        _: bool,
    ) -> Result<Vec<Vec<ModelList<'a>>>> {
        let lemmas: Vec<_> = model_scores.lemmas.iter().map(|(lemma, _)| lemma.as_str()).collect();
        model_scores.scorers.get::<MaskedLm>()?.model.nearest(&lemmas).map(|_| Vec::new())
    }

    fn for_word(&self, target: &Target, lookups: &Lookups) -> Result<Vec<RawCandidate>> {
        let model = &lookups.scorers.get::<MaskedLm>()?.model;
        let nearest = model.nearest(&[&target.lemma])?;
        let words = nearest[0].iter().filter_map(|&token| model.tokenizer.whole_word(token));
        let lemmas = words.filter_map(|word| lookups.wordnet.lemma_of_proposal(word, target));
        Ok(lemmas.map(|lemma| RawCandidate::of_lemma(&lemma)).collect())
    }
}
