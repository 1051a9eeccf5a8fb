//! The candidate source that takes the lemmas which the adapted encoder predicts for the slot.

use crate::candidates::model_list::ModelList;
use crate::candidates::source::CandidateSource;
use crate::decode::{ModelScores, OnePass};
use crate::error::Result;

pub struct OnePassSource;

impl CandidateSource for OnePassSource {
    fn summary(&self) -> &'static str {
        "The lemmas that the adapted encoder predicts, from its one pass over the sentence."
    }

    fn scorers(&self) -> &'static [&'static str] {
        &[OnePass::NAME]
    }

    fn for_slots<'a>(
        &self,
        model_scores: &mut ModelScores<'a>,
        _: bool,
    ) -> Result<Vec<Vec<ModelList<'a>>>> {
        let model = &model_scores.scorers.get::<OnePass>()?.model;
        let tables: Vec<_> = model_scores.lemmas.iter().map(|&(_, pos)| model.table(pos)).collect();
        let lists = model_scores.readings()?.iter().zip(tables).map(|(reading, table)| {
            let top = reading.iter().flat_map(|reading| &reading.top);
            vec![ModelList::Lemmas(top.map(|&(row, _)| &table.lemmas[row as usize]).collect())]
        });
        Ok(lists.collect())
    }
}
