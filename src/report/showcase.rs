//! The sentences whose targets are all in `explanations`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::columns::for_each_row;
use crate::engine::Contribution;
use crate::error::Result;
use crate::stages::substitute::EXPLAINED_SENTENCES;
use crate::store::publish::Manifest;

#[derive(Default)]
pub struct Showcase {
    pub sentences: BTreeMap<i64, ShownSentence>,
    pub targets: BTreeMap<i64, ShownTarget>,
}

pub struct ShownSentence {
    pub place: String,
    pub text: String,
}

pub struct ShownTarget {
    pub sentence: i64,
    pub span: Range<usize>,
    pub heading: String,
    /// By rank.
    pub substitutes: BTreeMap<i64, ShownSubstitute>,
}

pub struct ShownSubstitute {
    pub form: String,
    /// The probability if there is one, else the score.
    pub figure: f32,
    pub reasons: Vec<Contribution>,
}

impl Showcase {
    pub fn of(manifest: &Manifest) -> Result<Self> {
        let [targets, substitutes, explanations] =
            ["targets", "substitutes", "explanations"].map(|name| manifest.table(name));
        let (targets, substitutes, explanations) = (targets?, substitutes?, explanations?);
        // Each of the smallest ids, with the tasks that have its targets.
        let mut chosen = BTreeMap::<i64, BTreeSet<usize>>::new();
        for (task, file) in
            explanations.iter().enumerate().take(targets.len().min(substitutes.len()))
        {
            for_each_row(file, ["sentence_id"], |[id]| {
                chosen.entry(id.int()).or_default().insert(task);
                if chosen.len() > EXPLAINED_SENTENCES {
                    chosen.pop_last();
                }
            })?;
        }
        let mut showcase = Self::default();
        for task in chosen.values().flatten().copied().collect::<BTreeSet<_>>() {
            let names =
                ["target_id", "sentence_id", "byte_start", "byte_end", "lemma", "pos", "method"];
            for_each_row(
                &targets[task],
                names,
                |[id, sentence, start, end, lemma, pos, method]| {
                    if chosen.contains_key(&sentence.int()) {
                        let heading = format!(
                            "{} ({}), ranked by {}",
                            lemma.text(),
                            pos.text(),
                            method.text()
                        );
                        let span = start.int() as usize..end.int() as usize;
                        showcase.targets.insert(
                            id.int(),
                            ShownTarget {
                                sentence: sentence.int(),
                                span,
                                heading,
                                substitutes: BTreeMap::new(),
                            },
                        );
                    }
                },
            )?;
            let names = ["target_id", "rank", "form", "score", "probability"];
            for_each_row(&substitutes[task], names, |[id, rank, form, score, probability]| {
                if let Some(target) = showcase.targets.get_mut(&id.int()) {
                    let figure = probability.float().or(score.float()).unwrap_or_default();
                    target.substitutes.insert(
                        rank.int(),
                        ShownSubstitute { form: form.text().into(), figure, reasons: Vec::new() },
                    );
                }
            })?;
            let names = ["target_id", "rank", "feature", "value", "effect"];
            for_each_row(&explanations[task], names, |[id, rank, feature, value, effect]| {
                if let Some(substitute) = showcase
                    .targets
                    .get_mut(&id.int())
                    .and_then(|target| target.substitutes.get_mut(&rank.int()))
                {
                    let effect = effect.float().unwrap_or_default();
                    substitute.reasons.push(Contribution {
                        feature: feature.text().into(),
                        value: value.float(),
                        effect,
                    });
                }
            })?;
        }
        for file in manifest.table("sentences")? {
            let mut is_wanted = false;
            for_each_row(&file, ["sentence_id"], |[id]| {
                is_wanted |= chosen.contains_key(&id.int())
            })?;
            if is_wanted {
                for_each_row(
                    &file,
                    ["sentence_id", "source", "line", "text"],
                    |[id, source, line, text]| {
                        if chosen.contains_key(&id.int()) {
                            let place = format!("{}:{}", source.text(), line.int());
                            showcase.sentences.insert(
                                id.int(),
                                ShownSentence { place, text: text.text().into() },
                            );
                        }
                    },
                )?;
            }
        }
        Ok(showcase)
    }
}
