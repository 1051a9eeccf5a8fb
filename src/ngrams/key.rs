//! The keys of the n-gram index: an n-gram as word ids, a word id as the bytes of an fst key, and a
//! sentence as a hash.

use super::settings::MAX_ORDER;
use crate::store::index::WordId;

/// Up to five word ids, ordered like the sequence: a prefix comes before what extends it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ngram(
    /// The slots: each word's id plus one, then zeros.
    pub(super) [u32; MAX_ORDER],
);

impl Ngram {
    /// The n-gram of `words`; `None` if a word is `None` or there are over five.
    #[inline]
    pub fn new(words: impl IntoIterator<Item = Option<WordId>>) -> Option<Self> {
        let mut ngram = Self::default();
        for (at, word) in words.into_iter().enumerate() {
            *ngram.0.get_mut(at)? = word? + 1;
        }
        Some(ngram)
    }

    /// The number of words.
    #[inline]
    pub fn order(&self) -> usize {
        self.0.iter().filter(|&&slot| slot != 0).count()
    }

    #[inline]
    pub fn word(&self, at: usize) -> WordId {
        self.0[at].wrapping_sub(1)
    }

    /// The number of words in the common prefix of the two n-grams.
    #[inline]
    pub fn shared(&self, other: &Self) -> usize {
        self.0.iter().zip(&other.0).take_while(|(a, b)| a == b && **a != 0).count()
    }
}

/// The slots of an [`Ngram`] of at most five words.
#[inline]
pub fn padded(words: &[WordId]) -> [u32; MAX_ORDER] {
    std::array::from_fn(|at| words.get(at).map_or(0, |word| word + 1))
}

/// The byte that ends the key of an n-gram that others extend. No word's code starts with it.
pub const END: u8 = 0xff;

/// For codes of 1 to 5 bytes: the lowest first byte, and the lowest id.
const CODE_RANGES: [(u8, u32); 5] =
    [(0, 0), (128, 128), (232, 26_752), (250, 1_206_400), (254, 68_315_264)];

/// Encodes a word id in 1 to 5 bytes. The code is prefix-free and keeps the order of ids. Frequent
/// words have small ids, and so short codes.
#[inline]
pub fn code(id: WordId) -> impl Iterator<Item = u8> {
    let extra = CODE_RANGES[1..].iter().filter(|(_, first_id)| id >= *first_id).count();
    let (first_byte, first_id) = CODE_RANGES[extra];
    let value = (u64::from(first_byte) << (8 * extra)) + u64::from(id - first_id);
    (0..=extra).rev().map(move |byte| (value >> (8 * byte)) as u8)
}

/// The id that `bytes` encode, if they are exactly one whole code.
pub fn decode(bytes: &[u8]) -> Option<WordId> {
    let (first_byte, first_id) = *CODE_RANGES.get(bytes.len().checked_sub(1)?)?;
    let is_whole = CODE_RANGES.iter().filter(|&&(first_byte, _)| bytes[0] >= first_byte).count()
        == bytes.len();
    let value =
        bytes[1..].iter().fold(u32::from(bytes[0].checked_sub(first_byte)?), |value, &byte| {
            value << 8 | u32::from(byte)
        });
    is_whole.then(|| value.wrapping_add(first_id))
}

/// Identifies a sentence by its words as the index spells them.
pub fn sentence_hash<'a>(words: impl IntoIterator<Item = &'a str>) -> u64 {
    words
        .into_iter()
        .fold(0, |hash, word| xxhash_rust::xxh3::xxh3_64_with_seed(word.as_bytes(), hash))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_keep_their_order_across_every_length() {
        for (_, first_id) in &CODE_RANGES[1..] {
            let codes = [first_id - 1, *first_id, first_id + 1]
                .map(|id| (id, code(id).collect::<Vec<_>>()));
            assert!(codes.is_sorted_by_key(|(_, code)| code));
            for (id, code) in codes {
                assert_eq!(decode(&code), Some(id));
                assert_eq!(decode(&code[..code.len() - 1]), None);
                assert_ne!(code[0], END);
            }
        }
    }
}
