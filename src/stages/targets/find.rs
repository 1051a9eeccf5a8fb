//! The stage that lists each chunk's targets: its content words, or the spans that a user marked,
//! less those that the job's filter excludes.

use super::list::{ListedTarget, TargetsTask, read_targets, write_targets};
use crate::candidates::{Target, TargetKind};
use crate::config::{TargetFilter, TargetPlan};
use crate::error::{Error, Result};
use crate::exec::Runner;
use crate::lexicon::Lexicon;
use crate::patterns;
use crate::stages::annotate::{Annotation, AnnotationTask};
use crate::stages::records::write_ids;
use crate::stages::resources::ListedResources;
use crate::store::io::Fingerprint;
use crate::store::tasks::{Stage, TaskResult};

pub const FIND: Stage = Stage { name: "find targets", version: 6 };

/// Writes a list of targets for each annotated chunk.
pub fn find_targets(
    runner: &Runner,
    annotations: &[AnnotationTask],
    plan: &TargetPlan,
    lexicon: &Lexicon,
    resources: &ListedResources,
) -> TaskResult<Vec<TargetsTask>> {
    let filters = || [&plan.filter].into_iter().chain(&plan.refine_filter);
    let needs_ngrams = filters().any(TargetFilter::needs_ngrams);
    if needs_ngrams && !resources.has_ngrams() {
        return Err(Error::Usage("choosing targets by frequency needs n-grams".into()).into());
    }
    let inputs = filters()
        .map(|filter| (filter.content, filter.needs_ngrams().then_some(resources.content)));
    let filter_inputs = Fingerprint::of_value(&inputs.collect::<Vec<_>>())?;
    let patterns = patterns::embedded_fingerprint();

    runner.each(FIND, annotations, |annotation, tasks| {
        tasks.run(FIND, &(annotation, &plan.include, filter_inputs, patterns), |out| {
            let opened = needs_ngrams.then(|| resources.open()).transpose()?;
            let ngrams = opened.as_ref().and_then(|opened| opened.ngrams.as_ref());
            let mut targets = match &plan.include {
                Some(include) => in_running_text(annotation, include, lexicon)?,
                // The stage that read the spans has listed them.
                None => read_targets(annotation)?,
            };
            targets.retain(|target| plan.filter.accepts(&target.lemma, target.pos, ngrams));
            if let Some(filter) = &plan.refine_filter {
                for target in &mut targets {
                    target.is_for_refine = filter.accepts(&target.lemma, target.pos, ngrams);
                }
            }
            write_ids(out, targets.iter().map(|target| target.id).collect())?;
            write_targets(out, &targets)
        })
    })
}

fn in_running_text(
    task: &AnnotationTask,
    include: &[TargetKind],
    lexicon: &Lexicon,
) -> Result<Vec<ListedTarget>> {
    let annotation = Annotation::stored(task);
    let of_sentence = |(number, sentence)| {
        Target::all_in(sentence, include, lexicon)
            .map(move |target| ListedTarget::new(number, &target))
    };
    Ok(annotation.sentences()?.iter().enumerate().flat_map(of_sentence).collect())
}
