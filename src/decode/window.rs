//! Limits how much text a model sees: the window of a long sentence that a slot keeps, and the
//! words after the target that the paraphraser scores.

use std::ops::Range;

/// The length of a window. With any tokenizer, this many bytes fit in BART's 1024 positions.
const WINDOW_BYTES: usize = 600;
const STRIDE_BYTES: usize = WINDOW_BYTES / 2;
/// How far a window's edge may move in order to fall between words.
const SLACK_BYTES: usize = 40;

/// Of the overlapping windows of `text`, the one in which `target` is most central. The windows
/// depend only on the sentence, so targets share them, and a sentence of ordinary length is a
/// single window.
pub fn around(text: &str, target: &Range<usize>) -> Range<usize> {
    let last_window = text.len().saturating_sub(WINDOW_BYTES).div_ceil(STRIDE_BYTES);
    let start = (target.start.saturating_sub(STRIDE_BYTES / 2) / STRIDE_BYTES).min(last_window)
        * STRIDE_BYTES;
    let (bytes, end) = (text.as_bytes(), start + WINDOW_BYTES);
    let start = match start {
        0 => 0,
        _ => (start..start + SLACK_BYTES)
            .find(|&at| bytes[at - 1] == b' ')
            .unwrap_or(text.ceil_char_boundary(start)),
    };
    let end = match end < text.len() {
        true => (end - SLACK_BYTES..=end)
            .rfind(|&at| bytes[at] == b' ')
            .unwrap_or(text.floor_char_boundary(end)),
        false => text.len(),
    };
    start..end.max(target.end)
}

/// The first `words` words or punctuation marks of `text`, and whether the text ran out first.
pub fn lookahead(text: &str, words: usize) -> (&str, bool) {
    let mut rest = text;
    for _ in 0..words {
        let word = rest.trim_start();
        let Some(first) = word.chars().next() else { return (text.trim_end(), true) };
        let tail = &word[first.len_utf8()..];
        // An apostrophe takes the letters after it, so that "'s" is one word.
        let starts_word = first.is_alphanumeric() || "'’".contains(first);
        rest = if starts_word { tail.trim_start_matches(char::is_alphanumeric) } else { tail };
    }
    (&text[..text.len() - rest.len()], false)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_word_of_a_long_sentence_has_context_in_a_shared_window() {
        for word in ["naïve ", "長い"] {
            let text = word.repeat(500);
            let mut windows = BTreeSet::new();
            for start in (0..text.len()).step_by(word.len()) {
                let window = around(&text, &(start..start + 4));
                assert!(text[window.clone()].len() <= WINDOW_BYTES);
                assert!(
                    window.start <= start.saturating_sub(100)
                        && window.end >= text.len().min(start + 100)
                );
                windows.insert(window.start);
            }
            assert!(windows.len() <= text.len() / STRIDE_BYTES);
        }
    }

    #[test]
    fn lookahead_counts_words_and_marks() {
        assert_eq!(lookahead(" boy, who ran", 2), (" boy,", false));
        assert_eq!(lookahead("’s old hat", 2), ("’s old", false));
        assert_eq!(lookahead(".", 2), (".", true));
        assert_eq!(lookahead(" boy", 0), ("", false));
    }
}
