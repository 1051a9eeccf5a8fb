//! The special tokens that an encoder expects around one text or a pair of texts. They are read off
//! the tokenizer once, so that texts can then be tokenised word by word.

use tokenizers::{Encoding, Tokenizer};

pub struct Framing {
    /// The tokens before and after a single text.
    pub single: [Vec<u32>; 2],
    /// The tokens before, between and after a pair.
    pub pair: [Vec<u32>; 3],
    /// How many of those between belong to the first segment; `None` if the model has only one.
    pub first_segment_end: Option<usize>,
}

impl Framing {
    /// `None` if some of those places have no special token.
    pub fn of(tokenizer: &Tokenizer) -> Option<Self> {
        let (single, pair) =
            (tokenizer.encode("a", true).ok()?, tokenizer.encode(("a", "a"), true).ok()?);
        let specials = pair.get_special_tokens_mask();
        let first_end = specials.windows(2).position(|two| two == [0, 1])? + 1;
        let second_segment = pair.get_type_ids().iter().position(|&segment| segment > 0);
        Some(Self {
            single: special_runs(&single)?,
            pair: special_runs(&pair)?,
            first_segment_end: second_segment
                .map_or(Some(None), |at| at.checked_sub(first_end).map(Some))?,
        })
    }
}

fn special_runs<const N: usize>(encoding: &Encoding) -> Option<[Vec<u32>; N]> {
    let tokens: Vec<_> =
        encoding.get_ids().iter().zip(encoding.get_special_tokens_mask()).collect();
    let runs = tokens.chunk_by(|a, b| a.1 == b.1).filter(|run| *run[0].1 == 1);
    runs.map(|run| run.iter().map(|token| *token.0).collect()).collect::<Vec<_>>().try_into().ok()
}
