//! N-grams as word ids, and as the bytes of an fst key.

use super::MAX_ORDER;
use crate::store::index::WordId;

/// Up to five word ids, ordered like the sequence: a prefix comes before what extends it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ngram(
    /// Each id plus one, then zeros.
    pub(super) [u32; MAX_ORDER],
);

impl Ngram {
    /// `None` if a word is missing or there are over five.
    #[inline]
    pub fn new(words: impl IntoIterator<Item = Option<WordId>>) -> Option<Self> {
        let mut ngram = Self::default();
        for (at, word) in words.into_iter().enumerate() {
            *ngram.0.get_mut(at)? = word? + 1;
        }
        Some(ngram)
    }

    #[inline]
    pub fn order(&self) -> usize {
        self.0.iter().filter(|&&slot| slot != 0).count()
    }

    #[inline]
    pub fn word(&self, at: usize) -> WordId {
        self.0[at].wrapping_sub(1)
    }

    /// How many words the two have in common at the start.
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

/// Ends the key of an n-gram that others extend. No word's code starts with it.
pub const END: u8 = 0xff;

/// For codes of 1 to 5 bytes: the least first byte, and the least id.
const CLASSES: [(u8, u32); 5] =
    [(0, 0), (128, 128), (232, 26_752), (250, 1_206_400), (254, 68_315_264)];

/// A prefix-free code for a word id that keeps the order of ids, short for the frequent ones.
#[inline]
pub fn code(id: WordId) -> impl Iterator<Item = u8> {
    let extra = CLASSES[1..].iter().filter(|(_, least)| id >= *least).count();
    let (first_byte, least) = CLASSES[extra];
    let value = (u64::from(first_byte) << (8 * extra)) + u64::from(id - least);
    (0..=extra).rev().map(move |byte| (value >> (8 * byte)) as u8)
}

/// The id that `bytes` spell, if they are a whole code.
pub fn decode(bytes: &[u8]) -> Option<WordId> {
    let (first_byte, least) = *CLASSES.get(bytes.len().checked_sub(1)?)?;
    let is_whole = CLASSES.iter().filter(|class| bytes[0] >= class.0).count() == bytes.len();
    let value =
        bytes[1..].iter().fold(u32::from(bytes[0].checked_sub(first_byte)?), |value, &byte| {
            value << 8 | u32::from(byte)
        });
    is_whole.then(|| value.wrapping_add(least))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_keep_their_order_across_every_length() {
        for (_, least) in &CLASSES[1..] {
            let codes = [least - 1, *least, least + 1].map(|id| (id, code(id).collect::<Vec<_>>()));
            assert!(codes.is_sorted_by_key(|(_, code)| code));
            for (id, code) in codes {
                assert_eq!(decode(&code), Some(id));
                assert_eq!(decode(&code[..code.len() - 1]), None);
                assert_ne!(code[0], END);
            }
        }
    }
}
