//! The candidate source that decodes words from the paraphraser.

use crate::candidates::model_list::ModelList;
use crate::candidates::source::CandidateSource;
use crate::decode::{ModelScores, Paraphraser};
use crate::error::Result;

pub struct ParaphraserSource;

impl CandidateSource for ParaphraserSource {
    fn summary(&self) -> &'static str {
        "What the paraphraser would write in the target's place."
    }

    fn scorers(&self) -> &'static [&'static str] {
        &[Paraphraser::NAME]
    }

    fn for_slots<'a>(
        &self,
        model_scores: &mut ModelScores<'a>,
        is_only_source: bool,
    ) -> Result<Vec<Vec<ModelList<'a>>>> {
        let embeddings = &model_scores.scorers.get::<Paraphraser>()?.model.embeddings;
        // A paraphraser that is the only source keeps its own order, as in ParaLS.
        let embeddings = (!is_only_source).then_some(embeddings);
        let lists = model_scores.proposals()?.iter().map(|proposals| {
            let words = proposals.iter().map(|one| (one.word.clone(), one.log_prob)).collect();
            vec![ModelList::Words { words, embeddings }]
        });
        Ok(lists.collect())
    }
}
