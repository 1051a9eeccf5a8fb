//! Finds the senses of all words of a run, or of a few, and describes each.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::cluster::SenseModel;
use super::occurrences::{Occurrence, OccurrenceFile, Occurrences};
use crate::commands::ranked_targets::RankedFiles;
use crate::error::Result;
use crate::store::publish::Manifest;
use crate::store::tables::for_each_row;
use crate::text::{Pos, Word};
use crate::util::progress::{Progress, Unit};

/// A word's senses are found from this many occurrences: those with the smallest ids.
const SAMPLE: usize = 400;
const SUBSTITUTES: usize = 6;
/// They are the shortest of twice as many typical ones.
const EXAMPLES: usize = 3;

/// A row of the table `senses`.
#[derive(Serialize)]
pub struct WordSense {
    pub lemma: Word,
    pub pos: &'static str,
    pub sense: usize,
    pub occurrences: u64,
    pub share: f32,
    pub substitutes: Vec<Word>,
    pub examples: Vec<String>,
    /// The sentence and the span of each example, until its text has been read.
    #[serde(skip)]
    typical: Vec<(i64, Range<usize>)>,
}

/// The senses of the words whose lemmas are `wanted`, in alphabetical order. `assign` gets the id and
/// the sense of each of their targets. Temporary files go into `scratch`.
pub fn senses_of(
    manifest: &Manifest,
    wanted: &dyn Fn(&str) -> bool,
    assign: &mut dyn FnMut(i64, usize) -> Result<()>,
    scratch: &Path,
    progress: &dyn Progress,
) -> Result<Vec<WordSense>> {
    let all = Occurrences::collect(&RankedFiles::all_in(manifest)?, wanted, scratch, progress)?;
    let meter = progress.stage("cluster", all.files.len() as u64, Unit::Items("parts"));
    let mut senses = Vec::new();
    for file in &all.files {
        senses.extend(senses_in(file, &all, assign)?);
        meter.advance(1);
    }
    senses.sort_by(|a, b| (&a.lemma, a.pos, a.sense).cmp(&(&b.lemma, b.pos, b.sense)));
    add_examples(&mut senses, manifest).map(|()| senses)
}

/// A word whose sample has been clustered.
struct ClusteredWord {
    sample: Vec<Occurrence>,
    model: SenseModel,
    /// For each of the model's senses, the occurrences that have it.
    counts: Vec<u64>,
}

impl ClusteredWord {
    /// The number of one of the model's senses: from 1, by falling count.
    fn number_of(&self, sense: usize) -> usize {
        let order = |at: usize| (std::cmp::Reverse(self.counts[at]), at);
        (0..self.counts.len()).filter(|&other| order(other) <= order(sense)).count()
    }
}

fn senses_in(
    file: &OccurrenceFile,
    all: &Occurrences,
    assign: &mut dyn FnMut(i64, usize) -> Result<()>,
) -> Result<Vec<WordSense>> {
    let mut samples = BTreeMap::<(u32, Pos), BTreeMap<i64, Occurrence>>::new();
    file.for_each(|one| {
        let sample = samples.entry(one.word).or_default();
        sample.insert(one.id, one);
        if sample.len() > SAMPLE {
            sample.pop_last();
        }
        Ok(())
    })?;
    let cluster = |(word, sample): (_, BTreeMap<i64, Occurrence>)| {
        let sample: Vec<_> = sample.into_values().collect();
        let model = SenseModel::fit(&Vec::from_iter(sample.iter().map(|one| &one.substitutes[..])));
        (word, ClusteredWord { counts: vec![0; model.senses()], sample, model })
    };
    let mut words: FxHashMap<_, _> = samples.into_par_iter().map(cluster).collect();
    // A sense's number is known only when all its occurrences are counted, so that takes a pass.
    file.for_each(|one| {
        words
            .entry(one.word)
            .and_modify(|word| word.counts[word.model.nearest(&one.substitutes).0] += 1);
        Ok(())
    })?;
    file.for_each(|one| {
        let word = &words[&one.word];
        assign(one.id, word.number_of(word.model.nearest(&one.substitutes).0))
    })?;

    let mut senses = Vec::new();
    for (&(lemma, pos), word @ ClusteredWord { sample, model, counts }) in &words {
        let mut placed: Vec<_> =
            sample.iter().map(|one| (model.nearest(&one.substitutes), one)).collect();
        placed.sort_by(|a, b| b.0.1.total_cmp(&a.0.1));
        let lemma_of = |number: u32| all.lemmas[number as usize].clone();
        for (sense, &occurrences) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            let typical = placed.iter().filter(|((own, _), _)| *own == sense).take(2 * EXAMPLES);
            senses.push(WordSense {
                lemma: lemma_of(lemma),
                pos: pos.letter(),
                sense: word.number_of(sense),
                occurrences,
                share: occurrences as f32 / counts.iter().sum::<u64>() as f32,
                substitutes: model.substitutes_of(sense).take(SUBSTITUTES).map(lemma_of).collect(),
                examples: Vec::new(),
                typical: typical.map(|(_, one)| (one.sentence_id, one.span.clone())).collect(),
            });
        }
    }
    Ok(senses)
}

fn add_examples(senses: &mut [WordSense], manifest: &Manifest) -> Result<()> {
    let wanted = senses.iter().flat_map(|sense| &sense.typical);
    let mut texts: FxHashMap<_, _> = wanted.map(|(id, _)| (*id, String::new())).collect();
    for file in manifest.table("sentences")? {
        for_each_row(&file, ["sentence_id", "text"], |[id, text]| {
            texts.entry(id.int()).and_modify(|own| *own = text.text().into());
        })?;
    }
    for WordSense { examples, typical, .. } in senses {
        let marked = |(id, span): (i64, Range<usize>)| {
            let text = &texts[&id];
            Some(format!(
                "{}[{}]{}",
                text.get(..span.start)?,
                text.get(span.clone())?,
                &text[span.end..]
            ))
        };
        *examples = std::mem::take(typical).into_iter().filter_map(marked).collect();
        examples.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        examples.dedup();
        examples.truncate(EXAMPLES);
    }
    Ok(())
}
