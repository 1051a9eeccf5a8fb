//! A target word's place in its sentence, which is the input to every scorer. A slot can be
//! narrowed to less context, and filled with a candidate.

use std::ops::Range;

use super::window;
use crate::lang::en;

/// A text and the byte range of the target in it. Its hash is part of model cache keys.
#[derive(Clone, Copy, Hash)]
pub struct Slot<'a> {
    text: &'a str,
    start: usize,
    end: usize,
}

impl<'a> Slot<'a> {
    /// The slot at `span`. Of a long sentence, only a window around the target is kept.
    pub fn new(sentence: &'a str, span: Range<usize>) -> Self {
        Self { text: sentence, start: span.start, end: span.end }
            .cut(window::around(sentence, &span))
    }

    /// Keeps only the byte range `part` of the text, which must contain the target.
    pub fn cut(self, part: Range<usize>) -> Self {
        Self { start: self.start - part.start, end: self.end - part.start, text: &self.text[part] }
    }

    /// Keeps at most `words` words on either side, for models that share no computation between
    /// targets.
    pub fn narrowed(self, words: u8) -> Self {
        let words = usize::from(words);
        let start = self.before().rmatch_indices(' ').nth(words).map_or(0, |(at, _)| at + 1);
        let end = self.after().match_indices(' ').nth(words);
        self.cut(start..end.map_or(self.text.len(), |(at, _)| self.end + at))
    }

    pub fn text(self) -> &'a str {
        self.text
    }

    pub fn before(self) -> &'a str {
        &self.text[..self.start]
    }

    pub fn target(self) -> &'a str {
        &self.text[self.start..self.end]
    }

    pub fn after(self) -> &'a str {
        &self.text[self.end..]
    }

    /// Returns the text with `word` in place of the target, and the word's byte range in it.
    ///
    /// With `agree`, a preceding "a" or "an" is changed to suit the word. A model would otherwise
    /// rule out "a able", and likewise half of all words.
    pub fn filled(self, word: &str, agree: bool) -> (String, Range<usize>) {
        let may_change = agree && word != self.target();
        let change = may_change.then(|| en::changed_article(self.before(), word)).flatten();
        let mut text = String::with_capacity(self.text.len() + word.len() + 1);
        text += self.before();
        if let Some((span, article)) = change {
            text.replace_range(span, &article);
        }
        let span = text.len()..text.len() + word.len();
        (text + word + self.after(), span)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_narrowed_slot_is_filled_with_its_article() {
        let slot = super::Slot::new("Then he was a bright boy, they say.", 14..20).narrowed(2);
        assert_eq!(slot.filled("able", true), ("was an able boy, they".into(), 7..11));
        assert_eq!(slot.filled("able", false).0, "was a able boy, they");
    }
}
