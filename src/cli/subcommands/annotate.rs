//! `lexsub annotate`: prints the sentences, tags, lemmas and dependencies of a corpus as CoNLL-U.

use std::io::{self, BufWriter};

use crate::cli::input::CorpusOptions;
use crate::cli::options::CommonOptions;
use crate::commands::annotate::annotate_to_conllu;
use crate::error::{Error, Result};

/// Prints every record that can be read, and then fails if any could not.
pub fn execute(corpus: CorpusOptions, common: &CommonOptions) -> Result<()> {
    let sources = corpus.sources(&common.progress())?;
    let lexicon = common.lexicon()?;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let rejected =
        annotate_to_conllu(&sources, &lexicon, &common.limits(), &common.progress(), &mut out)?;
    if rejected > 0 {
        return Err(Error::Failed(format!("the output lacks {rejected} of the input's records")));
    }
    Ok(())
}
