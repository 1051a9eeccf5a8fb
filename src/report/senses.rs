//! Reads, for the report, the senses of a few common words that have several.

use crate::error::Result;
use crate::store::publish::Manifest;
use crate::store::tables::for_each_row;

const WORDS_SHOWN: usize = 12;

pub struct ShownSense {
    pub occurrences: u64,
    pub share: f32,
    pub substitutes: String,
    pub example: String,
}

/// A word's heading, and its senses.
pub type ShownWord = (String, Vec<ShownSense>);

/// The words whose second sense has the most occurrences, each with its senses. `None` if
/// `lexsub senses` has not been run on the folder.
pub fn read_senses(manifest: &Manifest) -> Result<Option<Vec<ShownWord>>> {
    let (files, mut words) = (manifest.table("senses")?, Vec::<ShownWord>::new());
    let cut = |words: &mut Vec<ShownWord>| {
        words.retain(|(_, senses)| senses.len() > 1);
        words.sort_by_key(|(_, senses)| std::cmp::Reverse(senses[1].occurrences));
        words.truncate(WORDS_SHOWN);
    };
    let names = ["lemma", "pos", "sense", "occurrences", "share", "substitutes", "examples"];
    for file in &files {
        // A word's rows are together, and in the order of its senses.
        for_each_row(
            file,
            names,
            |[lemma, pos, sense, occurrences, share, substitutes, examples]| {
                if sense.int() == 1 {
                    cut(&mut words);
                    words.push((format!("{} ({})", lemma.text(), pos.text()), Vec::new()));
                }
                let Some((_, senses)) = words.last_mut() else { return };
                senses.push(ShownSense {
                    occurrences: occurrences.int() as u64,
                    share: share.float().unwrap_or_default(),
                    substitutes: substitutes.texts().join(", "),
                    example: examples
                        .texts()
                        .into_iter()
                        .min_by_key(String::len)
                        .unwrap_or_default(),
                });
            },
        )?;
    }
    cut(&mut words);
    Ok((!files.is_empty()).then_some(words))
}
