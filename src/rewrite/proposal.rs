//! Turns a substitute into the edits that paste it into its record: the word itself, the "a" or "an"
//! before it, and the preposition after it.

use std::ops::Range;

use serde::Serialize;

use crate::candidates::{Candidate, Target};
use crate::corpus::Replacement;
use crate::lang::en;
use crate::patterns::{FrameDemands, PrepositionChange};
use crate::text::{Word, lookup_form, match_case};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Word,
    Article,
    Preposition,
}

/// One substitute for one target.
#[derive(Clone)]
pub struct EditProposal {
    pub lemma: Word,
    pub probability: f32,
    /// In the order of the text.
    pub edits: Vec<(ChangeKind, Replacement)>,
}

impl EditProposal {
    /// `text` is that of the target's record. `None` if the substitute cannot be pasted in.
    pub fn new(
        target: &Target,
        candidate: &Candidate,
        probability: f32,
        text: &str,
    ) -> Option<Self> {
        let (Target { sentence, index, .. }, Candidate { lemma, form, .. }) = (target, candidate);
        let edit = |kind, span: Range<usize>, text: String, lemma: Word| {
            (kind, Replacement { span, text, lemma })
        };
        if !form.chars().all(|c| c.is_ascii_alphabetic() || " -'".contains(c)) {
            return None;
        }
        let mut edits = Vec::new();
        if let Some((span, article)) =
            en::changed_article(&sentence.text[..target.token().span.start], form)
        {
            let token = sentence.tokens[..*index].iter().rfind(|token| token.span == span)?;
            edits.push(edit(
                ChangeKind::Article,
                token.in_record.byte_range(),
                article,
                token.lemma.clone(),
            ));
        }
        edits.push(edit(
            ChangeKind::Word,
            target.token().in_record.byte_range(),
            form.to_string(),
            lemma.clone(),
        ));
        if let Some(change) =
            FrameDemands::of(sentence, *index, &target.lemma, target.pos).mended_for(lemma)
        {
            let next = sentence.tokens.get(index + 1)?;
            let Range { start, end } = next.in_record.byte_range();
            edits.push(match change {
                PrepositionChange::To(other) => edit(
                    ChangeKind::Preposition,
                    start..end,
                    match_case(other, &next.form),
                    other.into(),
                ),
                // One space goes with it, and any line break stays.
                PrepositionChange::Dropped => {
                    let span = match (text[..start].ends_with(' '), text[end..].starts_with(' ')) {
                        (_, true) => start..end + 1,
                        (true, _) => start - 1..end,
                        _ => return None,
                    };
                    edit(ChangeKind::Preposition, span, String::new(), Word::default())
                }
            });
        }
        Some(Self { lemma: lookup_form(lemma), probability, edits })
    }

    /// Whether each edit puts one token in the place of one.
    pub fn keeps_tokens(&self) -> bool {
        self.edits
            .iter()
            .all(|(_, edit)| !edit.text.is_empty() && !edit.text.contains([' ', '-', '\'']))
    }
}
