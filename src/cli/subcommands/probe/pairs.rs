//! `lexsub probe pairs`: the training inputs for `scripts/contrast/train_contrast.py`, computed by the code
//! that computes them in use.

use std::path::Path;

use crate::cli::options::{CommonOptions, print_json};
use crate::corpus::for_each_line;
use crate::error::Result;
use crate::patterns::{ContrastWord, PairFeatures};
use crate::text::{Pos, Word};

/// Prints a line of JSON for each line of the file, whose fields are separated by tabs.
pub fn print_features(file: &Path, common: &CommonOptions) -> Result<()> {
    let (lexicon, mut pairs) = (common.lexicon()?, Vec::new());
    for_each_line(file, |line| {
        let fields: Vec<_> = line.split('\t').map(Word::new).collect();
        let [pos, target, candidate] = fields.try_into().map_err(|_| "expected three fields")?;
        pairs.push((Pos::from_letter(&pos).ok_or("unknown part of speech")?, target, candidate));
        Ok(())
    })?;
    for same in pairs.chunk_by(|a, b| (a.0, &a.1) == (b.0, &b.1)) {
        let entry = lexicon.entry(&same[0].1, same[0].0);
        let relatives = entry.map(|entry| lexicon.relatives(entry)).unwrap_or_default();
        for (pos, target, candidate) in same {
            let [target, candidate] =
                [target, candidate].map(|word| ContrastWord::new(word, *pos, &lexicon));
            print_json(&PairFeatures::new([&target?, &candidate?], *pos, &relatives))?;
        }
    }
    Ok(())
}
