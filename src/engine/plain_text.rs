//! Lets sources, models and features see ordinary text. A model reads a headline in capitals, or a
//! word with a soft hyphen in it, as a run of meaningless fragments.

use crate::annotate::Casing;
use crate::candidates::Target;
use crate::lang::en;
use crate::text::{Sentence, Token, Word, match_case, plain_letters};

/// Calls `work` with the same targets, in plain copies of those sentences that need one.
pub fn with_plain_text<T>(targets: &[Target], work: impl FnOnce(&[Target]) -> T) -> T {
    let groups = || targets.chunk_by(|a, b| std::ptr::eq(a.sentence, b.sentence));
    let copies: Vec<_> = groups().map(|group| plain_copy(group[0].sentence)).collect();
    if copies.iter().all(Option::is_none) {
        return work(targets);
    }
    let moved = groups().zip(&copies).flat_map(|(group, copy)| {
        let sentence = copy.as_ref().unwrap_or(group[0].sentence);
        group.iter().map(move |target| Target { sentence, ..target.clone() })
    });
    work(&moved.collect::<Vec<_>>())
}

/// `None` if the sentence is plain already, or if its tokens do not spell its text.
fn plain_copy(sentence: &Sentence) -> Option<Sentence> {
    let casing = Casing::of(&sentence.tokens);
    let is_typeset =
        |token: &Token| !token.form.is_ascii() && plain_letters(&token.form) != token.form;
    if casing == Casing::Sentence && !sentence.tokens.iter().any(is_typeset) {
        return None;
    }
    let (mut text, mut tokens, mut copied) = (String::new(), Vec::new(), 0);
    for token in &sentence.tokens {
        text += sentence.text.get(copied..token.span.start)?;
        let letters = plain_letters(&token.form);
        let (lower, is_name) = (letters.to_lowercase(), token.upos == "PROPN");
        let form: Word = match casing {
            Casing::Sentence => letters,
            Casing::Title if is_name => letters,
            _ if is_name || !text.contains(char::is_alphabetic) => match_case(&lower, "Aa").into(),
            _ => en::restore_capital(&lower).into(),
        };
        let span = text.len()..text.len() + form.len();
        text += &form;
        tokens.push(Token { span, form, ..token.clone() });
        copied = token.span.end;
    }
    text += sentence.text.get(copied..)?;
    let (source, record) = (sentence.source.clone(), sentence.record.clone());
    Some(Sentence { text, tokens, source, record, ..*sentence })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_copy_has_ordinary_letters_and_its_own_offsets() {
        for (text, expected) in [
            ("A ﬁne, beau\u{ad}tiful day.", "A fine, beautiful day."),
            ("STORM CLOSES ROADS IN LONDON", "Storm closes roads in London"),
        ] {
            let copy = super::plain_copy(&crate::annotate::for_tests(text)).unwrap();
            assert_eq!(copy.text, expected);
            assert!(copy.tokens.iter().all(|token| copy.text[token.span.clone()] == token.form));
        }
    }
}
