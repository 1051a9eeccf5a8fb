//! The stage that finds each chunk's targets: by rule in running text, or as a user marked them.

use std::ops::Range;
use std::path::Path;

use serde::Deserialize;

use super::annotation::{
    Annotation, AnnotationFacts, AnnotationTask, annotator_identity, write_annotated,
};
use super::chunks::split_within;
use super::resources::ListedResources;
use super::runner::Runner;
use super::selection::{Chooser, Found, TargetsTask, read_targets, write_targets};
use crate::annotate::{Annotator, Worker};
use crate::candidates::{Target, TargetKind};
use crate::corpus::{Fault, Paragraph, Record, Source};
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::store::{Fingerprint, Stage};
use crate::text::{Pos, Sentence, bytes_of, is_between_words};

pub(super) const FIND: Stage = Stage { name: "find targets", version: 4 };
const READ_SPANS: Stage = Stage { name: "read spans", version: 2 };

/// A target that a user marked, in a file of spans or of labels.
#[derive(Deserialize)]
pub struct Marked {
    pub text: String,
    /// pandas writes whole numbers as `9.0` once a column has held a null.
    char_start: f64,
    char_end: f64,
    lemma: Option<String>,
    pos: Option<String>,
    pub candidates: Option<Vec<String>>,
}

impl Marked {
    /// In bytes.
    pub fn span(&self) -> Result<Range<usize>, String> {
        let Self { text, char_start, char_end, .. } = self;
        let whole = |at: f64| (at as usize as f64 == at).then_some(at as usize);
        let span = whole(*char_start)
            .zip(whole(*char_end))
            .and_then(|(start, end)| bytes_of(text, start..end));
        span.filter(|span| is_between_words(text, span)).ok_or_else(|| {
            format!("characters {char_start} to {char_end} are not a whole word of the text; they count from 0, and the end is exclusive")
        })
    }

    /// The sentence around the target, and the target's place there.
    pub fn annotate(&self, worker: &mut Worker) -> Result<(Sentence, usize), String> {
        worker
            .annotate_around(&self.text, &self.span()?)
            .ok_or("the target is in no sentence".into())
    }

    pub fn target<'a>(
        &'a self,
        sentence: &'a Sentence,
        index: usize,
        lexicon: &Lexicon,
    ) -> Result<Target<'a>, String> {
        let pos = self
            .pos
            .as_ref()
            .map(|name| Pos::from_name(name).ok_or(format!("unknown part of speech {name:?}")));
        let target =
            Target::asked_for(sentence, index, pos.transpose()?, lexicon).ok_or_else(|| {
                format!(
                    "{:?} is no noun, verb, adjective or adverb; give its pos",
                    sentence.tokens[index].form
                )
            })?;
        let target = match self.lemma.as_deref().map(str::trim).filter(|lemma| !lemma.is_empty()) {
            Some(lemma) => Target::new(sentence, index, lemma, target.pos, lexicon),
            None => target,
        };
        Ok(Target { given: self.candidates.as_deref(), ..target })
    }
}

/// Annotates a JSON Lines file of [`Marked`] targets. Each record becomes a sentence of its own.
pub fn read_spans(runner: &Runner, path: &Path, lexicon: &Lexicon) -> Result<Vec<AnnotationTask>> {
    if path.extension().is_some_and(|extension| extension == "parquet" || extension == "csv") {
        return Err(Error::Usage(format!("{}: spans are read from JSON Lines", path.display())));
    }
    let annotator = Annotator::embedded(lexicon)?;
    let models = annotator_identity(lexicon);
    let chunks = split_within(READ_SPANS, runner, &Source::lists(&[path.to_owned()], |_| true)?)?;
    let tasks = runner.tasks(
        READ_SPANS,
        &chunks,
        |chunk| (chunk.clone(), models),
        |chunk, out| {
            let (mut worker, content) = (annotator.worker(), chunk.read()?);
            let (mut sentences, mut found, mut faults) = (Vec::new(), Vec::new(), Vec::new());
            let mut add = |line: u64, text: &str| {
                let marked: Marked =
                    serde_json::from_str(text).map_err(|cause| cause.to_string())?;
                let (sentence, index) = marked.annotate(&mut worker)?;
                let (id, document_id) = (content.sentence_id(line, 0), content.document_id(line));
                let sentence = Sentence { id, document_id, line, ..sentence };
                found.push(Found::new(sentences.len(), &marked.target(&sentence, index, lexicon)?));
                sentences.push(sentence);
                Ok(())
            };
            for record in content.records() {
                match record {
                    Record::Paragraph(Paragraph { line, text, .. }) => {
                        faults.extend(add(line, text).err().map(|reason| Fault { line, reason }))
                    }
                    Record::Rejected(fault) => faults.push(fault),
                    Record::Annotated(_) => {}
                }
            }
            write_targets(out, &found)?;
            write_annotated(out, chunk, &sentences, &faults)
        },
    )?;
    let facts = AnnotationFacts::total(tasks.iter());
    facts.rejected.report(facts.sentences, runner)?;
    Ok(tasks)
}

/// How a job finds its targets.
pub struct Finder<'a> {
    /// What running text offers beyond its default targets. `None` if the user marked them.
    pub include: Option<&'a [TargetKind]>,
    pub chooser: &'a Chooser,
    /// Among those, the ones for the second method.
    pub second: Option<&'a Chooser>,
    pub lexicon: &'a Lexicon,
    pub resources: &'a ListedResources,
}

impl Finder<'_> {
    pub fn find_all(
        &self,
        runner: &Runner,
        annotations: &[AnnotationTask],
    ) -> Result<Vec<TargetsTask>> {
        let choosers = || [self.chooser].into_iter().chain(self.second);
        let choices = choosers().map(|chooser| chooser.inputs(self.resources));
        let choices = Fingerprint::of_value(&choices.collect::<Result<Vec<_>>>()?)?;
        runner.each(FIND, annotations, |task, tasks| {
            tasks.run(FIND, &(task, self.include, choices), |out| {
                let resources = choosers()
                    .any(Chooser::needs_ngrams)
                    .then(|| self.resources.open())
                    .transpose()?;
                let (mut found, ngrams) = (
                    self.all_of(task)?,
                    resources.as_ref().and_then(|opened| opened.ngrams.as_ref()),
                );
                found.retain(|found| self.chooser.takes(found, ngrams));
                for found in &mut found {
                    found.is_wanted = self.second.is_some_and(|second| second.takes(found, ngrams));
                }
                write_targets(out, &found)
            })
        })
    }

    fn all_of(&self, task: &AnnotationTask) -> Result<Vec<Found>> {
        let Some(include) = self.include else { return read_targets(task) };
        let annotation = Annotation::stored(task);
        let of_sentence = |(number, sentence)| {
            Target::all_in(sentence, include, self.lexicon)
                .map(move |target| Found::new(number, &target))
        };
        Ok(annotation.sentences()?.iter().enumerate().flat_map(of_sentence).collect())
    }
}
