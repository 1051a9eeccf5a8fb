//! Replaces words in a sentence of CoNLL-U: in their rows' FORM and LEMMA, in the row of a range
//! such as "dog's", and in the comment with the text. The other columns stay true, since a substitute
//! has its target's tags.

use std::ops::Range;

use super::editor::Replacement;
use crate::text::Sentence;

/// The edits to `block` that make the `replacements`, each of which must be one word for one token
/// of `sentence`.
pub fn edits(
    block: &str,
    sentence: &Sentence,
    replacements: &[Replacement],
) -> Vec<(Range<usize>, String)> {
    let place = |part: &str| {
        let start = part.as_ptr().addr() - block.as_ptr().addr();
        start..start + part.len()
    };
    let (mut edits, mut tokens) = (Vec::new(), sentence.tokens.iter().peekable());
    for line in block.lines() {
        if let Some(comment) = line.strip_prefix('#') {
            let stated = comment.split_once('=').filter(|(key, _)| key.trim() == "text");
            if let Some((_, text)) = stated.filter(|(_, text)| text.trim() == sentence.text) {
                edits.push((place(text.trim()), Replacement::apply_all(text.trim(), replacements)));
            }
            continue;
        }
        let [id, form, lemma, ..] = line.split('\t').collect::<Vec<_>>()[..] else { continue };
        let Some(&token) = tokens.peek() else { break };
        if id.contains('-') {
            let start = token.span.start;
            let inside = replacements
                .iter()
                .filter(|one| one.span.start >= start && one.span.end <= start + form.len());
            let in_form = |at: usize| place(form).start + at - start;
            edits.extend(
                inside
                    .map(|one| (in_form(one.span.start)..in_form(one.span.end), one.text.clone())),
            );
        } else if !id.contains('.') && form == token.form {
            if let Some(one) = replacements.iter().find(|one| one.span == token.span) {
                edits.push((place(form), one.text.clone()));
                edits.extend((lemma != "_").then(|| (place(lemma), one.lemma.to_string())));
            }
            tokens.next();
        }
    }
    edits
}
