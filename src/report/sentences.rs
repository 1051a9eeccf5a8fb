//! Reads the sample sentences of the report: the few sentences for which a run explains every
//! target in its table `explanations`, with their substitutes and feature contributions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::engine::Contribution;
use crate::error::Result;
use crate::stages::substitute::EXPLAINED_SENTENCES;
use crate::store::io::StoredFile;
use crate::store::publish::Manifest;
use crate::store::tables::for_each_row;

/// The sentences and their targets, each by its id.
#[derive(Default)]
pub struct ExplainedSentences {
    pub sentences: BTreeMap<i64, ShownSentence>,
    pub targets: BTreeMap<i64, ShownTarget>,
}

pub struct ShownSentence {
    /// The file and line, as `source:line`.
    pub location: String,
    pub text: String,
}

pub struct ShownTarget {
    pub sentence: i64,
    /// The target's bytes in its sentence.
    pub span: Range<usize>,
    pub heading: String,
    /// The substitutes by their ranks.
    pub substitutes: BTreeMap<i64, ShownSubstitute>,
}

pub struct ShownSubstitute {
    pub form: String,
    /// The probability, or the raw score if the ranker gives no probability.
    pub score: f32,
    pub contributions: Vec<Contribution>,
}

/// The ids of the sentences to show, each with the tasks whose files hold its targets.
type ChosenSentences = BTreeMap<i64, BTreeSet<usize>>;

impl ExplainedSentences {
    pub fn read(manifest: &Manifest) -> Result<Self> {
        // Each task writes one file of each of these tables, so their files correspond by position.
        let targets = manifest.table("targets")?;
        let substitutes = manifest.table("substitutes")?;
        let explanations = manifest.table("explanations")?;
        let task_count = explanations.len().min(targets.len()).min(substitutes.len());
        let chosen = choose_sentences(&explanations[..task_count])?;

        let mut explained = Self::default();
        let tasks: BTreeSet<_> = chosen.values().flatten().copied().collect();
        for task in tasks {
            explained.read_targets(&targets[task], &chosen)?;
            explained.read_substitutes(&substitutes[task])?;
            explained.read_explanations(&explanations[task])?;
        }
        for file in manifest.table("sentences")? {
            explained.read_sentences(&file, &chosen)?;
        }
        Ok(explained)
    }

    fn read_targets(&mut self, file: &StoredFile, chosen: &ChosenSentences) -> Result<()> {
        let names =
            ["target_id", "sentence_id", "byte_start", "byte_end", "lemma", "pos", "method"];
        for_each_row(file, names, |[id, sentence, start, end, lemma, pos, method]| {
            if !chosen.contains_key(&sentence.int()) {
                return;
            }
            let target = ShownTarget {
                sentence: sentence.int(),
                span: start.int() as usize..end.int() as usize,
                heading: format!("{} ({}), ranked by {}", lemma.text(), pos.text(), method.text()),
                substitutes: BTreeMap::new(),
            };
            self.targets.insert(id.int(), target);
        })
    }

    fn read_substitutes(&mut self, file: &StoredFile) -> Result<()> {
        let names = ["target_id", "rank", "form", "score", "probability"];
        for_each_row(file, names, |[id, rank, form, score, probability]| {
            let Some(target) = self.targets.get_mut(&id.int()) else { return };
            let substitute = ShownSubstitute {
                form: form.text().into(),
                score: probability.float().or(score.float()).unwrap_or_default(),
                contributions: Vec::new(),
            };
            target.substitutes.insert(rank.int(), substitute);
        })
    }

    fn read_explanations(&mut self, file: &StoredFile) -> Result<()> {
        let names = ["target_id", "rank", "feature", "value", "effect"];
        for_each_row(file, names, |[id, rank, feature, value, effect]| {
            let Some(target) = self.targets.get_mut(&id.int()) else { return };
            let Some(substitute) = target.substitutes.get_mut(&rank.int()) else { return };
            substitute.contributions.push(Contribution {
                feature: feature.text().into(),
                value: value.float(),
                effect: effect.float().unwrap_or_default(),
            });
        })
    }

    fn read_sentences(&mut self, file: &StoredFile, chosen: &ChosenSentences) -> Result<()> {
        // Most files hold none of the chosen sentences, so their text is never decoded.
        let mut is_wanted = false;
        for_each_row(file, ["sentence_id"], |[id]| is_wanted |= chosen.contains_key(&id.int()))?;
        if !is_wanted {
            return Ok(());
        }
        for_each_row(file, ["sentence_id", "source", "line", "text"], |[id, source, line, text]| {
            if chosen.contains_key(&id.int()) {
                let location = format!("{}:{}", source.text(), line.int());
                self.sentences
                    .insert(id.int(), ShownSentence { location, text: text.text().into() });
            }
        })
    }
}

/// Chooses the sentences with the smallest ids, because every task explains its targets in those.
fn choose_sentences(explanations: &[StoredFile]) -> Result<ChosenSentences> {
    let mut chosen = ChosenSentences::new();
    for (task, file) in explanations.iter().enumerate() {
        for_each_row(file, ["sentence_id"], |[id]| {
            chosen.entry(id.int()).or_default().insert(task);
            if chosen.len() > EXPLAINED_SENTENCES {
                chosen.pop_last();
            }
        })?;
    }
    Ok(chosen)
}
