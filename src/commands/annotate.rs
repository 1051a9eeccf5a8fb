//! `lexsub annotate`: streams a corpus through the annotator and prints CoNLL-U.

use std::io::Write;

use crate::annotate::Annotator;
use crate::config::Limits;
use crate::corpus::{self, InputFile};
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::util::progress::Progress;
use crate::util::threads::map_on_threads;

/// Writes the annotation of `sources` as CoNLL-U, and stores nothing. Warns of each record that
/// cannot be read, and returns how many there were.
pub fn annotate_to_conllu(
    sources: &[InputFile],
    lexicon: &Lexicon,
    limits: &Limits,
    progress: &dyn Progress,
    out: &mut dyn Write,
) -> Result<u64> {
    let annotator = Annotator::embedded(lexicon)?;
    let (workers, _) = limits.divide(std::env::temp_dir())?;
    let (mut rejected, mut document) = (0, None);
    corpus::split_in_groups(sources, workers, |chunks| {
        let annotated =
            map_on_threads(workers, &chunks, |chunk| Ok(annotator.annotate_chunk(chunk)))?;
        let mut block = String::new();
        for (chunk, (sentences, faults)) in chunks.iter().zip(annotated) {
            chunk.skipped.report(progress);
            for fault in faults {
                progress.warn(&fault.to_string());
                rejected += 1;
            }
            for sentence in &sentences {
                block.clear();
                corpus::write_sentence(
                    sentence,
                    document.replace(sentence.document_id) != Some(sentence.document_id),
                    &mut block,
                );
                out.write_all(block.as_bytes()).map_err(Error::Stdout)?;
            }
        }
        out.flush().map_err(Error::Stdout)
    })?;
    if document.is_none() && rejected == 0 {
        progress.warn("the input holds no text");
    }
    Ok(rejected)
}
