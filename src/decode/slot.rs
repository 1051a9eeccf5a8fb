//! A word in its sentence, and the sentence with another word in its place.

use std::ops::Range;

use super::window;
use crate::lexicon::changed_article;

#[derive(Clone, Copy, Hash)]
pub struct Slot<'a> {
    text: &'a str,
    start: usize,
    end: usize,
}

impl<'a> Slot<'a> {
    /// Of a long sentence, the slot keeps the window around `span`.
    pub fn new(sentence: &'a str, span: Range<usize>) -> Self {
        Self { text: sentence, start: span.start, end: span.end }
            .cut(window::around(sentence, &span))
    }

    /// Only `part` of the text, which must hold the target.
    pub fn cut(self, part: Range<usize>) -> Self {
        Self { start: self.start - part.start, end: self.end - part.start, text: &self.text[part] }
    }

    /// With at most `words` words on either side, for models that share nothing between targets.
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

    /// The text with `word` in the slot, and where the word stands. With `agree`, an "a" or "an"
    /// before it is made to suit; a model would otherwise rule out "a able", and half of all words.
    pub fn filled(self, word: &str, agree: bool) -> (String, Range<usize>) {
        let change =
            changed_article(self.before(), word).filter(|_| agree && word != self.target());
        let before = match change {
            Some((start, article)) => format!("{}{article} ", &self.before()[..start]),
            None => self.before().to_owned(),
        };
        (format!("{before}{word}{}", self.after()), before.len()..before.len() + word.len())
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
