//! `lexsub train similar`: computes `assets/similar.bin`, the table of similar words that is
//! embedded in the binary, from the models of `fused-1`.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::decode::{MaskedLm, Paraphraser, Scorers, SentenceEncoder};
use crate::error::Result;
use crate::lexicon::{Lexicon, SimilarWords, VECTOR_WIDTH};
use crate::text::{Pos, Word};
use crate::util::progress::{Progress, Unit};
use crate::util::vector::{Subspace, dot};

/// The similar words that are kept for each word. An entry takes about 2.5 bytes, in a package that
/// must stay small.
const KEPT: usize = 40;
/// Words are compared in blocks of this size, so that each other word's vector is read from memory
/// once for the block.
const BLOCK: usize = 32;

/// Compares words by the mean of three cosines: in the input embeddings of the paraphraser and of
/// the masked-word model, and by the sentence encoder.
pub fn find_similar_words(
    models: &Scorers,
    lexicon: &Lexicon,
    progress: &dyn Progress,
) -> Result<Vec<u8>> {
    let (paraphraser, masked) =
        (&models.get::<Paraphraser>()?.model, &models.get::<MaskedLm>()?.model);
    let mut tables = Vec::new();
    for pos in Pos::ALL {
        // A word is common if WordNet's tagged texts have it, or if it is one token.
        let is_one_token = |lemma: &str| {
            masked.tokenizer.encode(&format!(" {lemma}")).is_ok_and(|all| all.len() == 1)
        };
        let mut entries: Vec<_> = lexicon
            .entries()
            .filter(|entry| entry.pos == pos && entry.is_proposable() && entry.lemma.len() > 1)
            .filter(|entry| entry.lemma.chars().all(|c| c.is_alphabetic() || " -".contains(c)))
            .filter(|entry| pos != Pos::Noun || !entry.lemma.contains(' '))
            .filter(|entry| entry.count() > 0 || is_one_token(&entry.lemma))
            .collect();
        entries.sort_by_key(|entry| Reverse(entry.count()));
        let words: Vec<Word> =
            entries.iter().take(u16::MAX.into()).map(|entry| entry.lemma.clone()).collect();
        let meter = progress.stage("compare words", words.len() as u64, Unit::Items("words"));
        let encoded = models
            .get::<SentenceEncoder>()?
            .embed_words(&[words.iter().map(Word::as_str).collect()])?
            .concat();
        let vectors = words.iter().zip(encoded).map(|(word, encoded)| {
            Ok([&paraphraser.embeddings.of(word)?[..], &masked.embeddings.of(word)?, &encoded]
                .concat())
        });
        let vectors = vectors.collect::<Result<Vec<_>>>()?;
        let blocks = vectors.par_chunks(BLOCK).enumerate().flat_map_iter(|(block, own)| {
            let mut rows = vec![Vec::new(); own.len()];
            for (other, vector) in (0..).zip(&vectors) {
                own.iter()
                    .zip(&mut rows)
                    .for_each(|(own, row)| row.push((other, dot(own, vector) / 3.0)));
            }
            meter.advance(own.len() as u64);
            rows.into_iter()
                .zip(block * BLOCK..)
                .map(|(row, own)| nearest(row, &words[own], &words))
        });
        let rows: Vec<_> = blocks.collect();
        tables.push((words, rows, vectors));
    }
    let all: Vec<_> = tables.iter().flat_map(|table| &table.2).map(Vec::as_slice).collect();
    let subspace = Subspace::principal(&all, VECTOR_WIDTH);
    let tables = tables.into_iter().map(|(words, rows, vectors)| {
        let short: Vec<_> =
            vectors.par_iter().map(|vector| subspace.direction_of(vector)).collect();
        SimilarWords::new(words, &rows, &short)
    });
    SimilarWords::to_bytes(&tables.collect::<Vec<_>>())
}

fn nearest(mut row: Vec<(u16, f32)>, own: &str, words: &[Word]) -> Vec<(u16, f32)> {
    row.sort_by(|a, b| b.1.total_cmp(&a.1));
    // The word itself, and phrases that contain it, would be filtered out as candidates anyway.
    let others = row.iter().filter(|(other, _)| {
        !words[usize::from(*other)].split([' ', '-']).any(|part| part == own)
            && words[usize::from(*other)] != own
    });
    others.copied().chain(std::iter::repeat((0, 0.0))).take(KEPT).collect()
}
