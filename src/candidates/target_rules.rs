//! Chooses the targets in running text: the words that are worth replacing. By default these are
//! the common content words that stand on their own; a job can add the other kinds
//! ([`TargetKind`]).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::language::is_foreign;
use super::markup::is_in_markup;
use super::target::Target;
use crate::annotate::Casing;
use crate::lang::en;
use crate::lexicon::Lexicon;
use crate::patterns::{Expression, WordPatterns};
use crate::text::{Pos, Sentence, Token, is_capitalized, lookup_form};

/// Words that are not targets unless a job asks for them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    Names,
    /// Numbers that are spelled out.
    Numbers,
    Auxiliaries,
    /// Content words that work like grammar, such as "also" and "including".
    Grammar,
    /// Parts of hyphenated words, phrasal verbs and fixed phrases.
    Parts,
    /// Words that WordNet does not have.
    Unknown,
}

impl<'a> Target<'a> {
    /// The targets of a sentence: the content words that stand on their own, and the words of the
    /// kinds to `include`. A token with anything but letters in it, a part of an address or of
    /// markup, and a word of a sentence in another language are never targets.
    pub fn all_in(
        sentence: &'a Sentence,
        include: &[TargetKind],
        lexicon: &Lexicon,
    ) -> impl Iterator<Item = Self> {
        let casing = Casing::of(&sentence.tokens);
        let tokens = if is_foreign(sentence, lexicon) { &[][..] } else { &sentence.tokens };
        tokens.iter().enumerate().filter_map(move |(index, token)| {
            let (pos, kind_by_tag) = match token.upos.as_str() {
                "PROPN" => (Pos::Noun, Some(TargetKind::Names)),
                "NUM" => (Pos::Noun, Some(TargetKind::Numbers)),
                "AUX" => (Pos::Verb, Some(TargetKind::Auxiliaries)),
                upos => (Pos::from_upos(upos)?, None),
            };
            let (lemma, form) = (lookup_form(&token.lemma), lookup_form(&token.form));
            // A word passes a kind's test if that kind is included, or if it is not of that kind.
            let passes =
                |kind, is_of_kind: &dyn Fn() -> bool| include.contains(&kind) || !is_of_kind();
            let is_unknown = || !lexicon.entry(&lemma, pos).is_some_and(|entry| entry.is_common());
            let is_grammar = || en::works_like_function_word(&lemma, &form);
            let is_part = || {
                is_joined(sentence, index)
                    || is_in_fixed_phrase(sentence, index, lexicon)
                    || casing == Casing::Sentence && modifies_noun(sentence, index)
            };
            let is_chosen = form.chars().all(char::is_alphabetic)
                && lemma.len() > 1
                && en::has_vowel(&lemma)
                && sentence.text.get(token.span.clone()) == Some(&token.form)
                && !is_in_markup(&sentence.text, &token.span)
                && match kind_by_tag {
                    Some(kind) => include.contains(&kind),
                    None => {
                        passes(TargetKind::Unknown, &is_unknown)
                            && passes(TargetKind::Grammar, &is_grammar)
                            && passes(TargetKind::Numbers, &|| en::is_number(&lemma))
                            && passes(TargetKind::Names, &|| is_in_name(sentence, index, casing))
                    }
                }
                && passes(TargetKind::Parts, &is_part);
            is_chosen.then(|| Self::new(sentence, index, &lemma, pos, lexicon))
        })
    }
}

/// Whether the token is part of a name. A capital means a name, except on the first word of a
/// sentence or in a headline.
fn is_in_name(sentence: &Sentence, index: usize, casing: Casing) -> bool {
    let tokens = &sentence.tokens;
    let is_tagged_so = tokens[index].xpos.starts_with(en::penn::PROPER_NOUN);
    if casing != Casing::Sentence {
        return is_tagged_so || is_name_in_headline(tokens, index);
    } else if !is_capitalized(&tokens[index].form) || !sentence.text.contains(char::is_lowercase) {
        return is_tagged_so;
    }
    let is_first = tokens[..index].iter().all(|token| token.upos == "PUNCT");
    let is_acronym = !tokens[index].form.contains(char::is_lowercase);
    !is_first || is_acronym || tokens.get(index + 1).is_some_and(|next| next.upos == "PROPN")
}

/// Whether a word nearly always has a capital in ordinary text, as "Bush" does, or often has one and
/// stands beside a name, as "Bank" does in "Barclays Bank".
fn is_name_in_headline(tokens: &[Token], index: usize) -> bool {
    let token = &tokens[index];
    let profile = Pos::from_upos(&token.upos)
        .filter(|&pos| pos != Pos::Verb)
        .and_then(|pos| WordPatterns::embedded().profile(&lookup_form(&token.lemma), pos));
    let beside = &tokens[index.saturating_sub(1)..tokens.len().min(index + 2)];
    let least = if beside.iter().any(|token| token.upos == "PROPN") { 40 } else { 70 };
    profile.is_some_and(|profile| profile.capitalized >= least)
}

/// Whether the token is joined to another word, by a hyphen or directly. Two hyphens are a dash.
fn is_joined(sentence: &Sentence, index: usize) -> bool {
    let span = &sentence.tokens[index].span;
    let is_attached = |mut side: Box<dyn Iterator<Item = char>>| match side.next() {
        Some('-' | '\u{2010}' | '\u{2011}') => side.next() != Some('-'),
        next => next.is_some_and(char::is_alphanumeric),
    };
    is_attached(Box::new(sentence.text[..span.start].chars().rev()))
        || is_attached(Box::new(sentence.text[span.end..].chars()))
}

/// Whether the token is a noun just before the noun that it modifies. Most such pairs are terms
/// ("smoke test"), and there are too many to list.
fn modifies_noun(sentence: &Sentence, index: usize) -> bool {
    let token = &sentence.tokens[index];
    token.upos == "NOUN" && token.deprel == "compound" && token.head_index() == Some(index + 1)
}

/// Whether the token is in a phrasal verb or in a phrase such as "high school", which lose their
/// meaning when one word is replaced.
fn is_in_fixed_phrase(sentence: &Sentence, index: usize, lexicon: &Lexicon) -> bool {
    let tokens = &sentence.tokens;
    let binds = |token: &Token| {
        matches!(token.deprel.as_str(), "fixed" | "compound:prt" | "prt" | "goeswith")
    };
    if binds(&tokens[index]) || sentence.dependents(index).any(binds) {
        return true;
    }
    Expression::around(sentence, index, lexicon).is_some_and(|phrase| !phrase.is_loose())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn targets_with(include: &[TargetKind], text: &str) -> String {
        let sentence = crate::annotate::for_tests(text);
        let chosen = Target::all_in(&sentence, include, crate::lexicon::for_tests());
        chosen.map(|target| target.token().form.as_str()).collect::<Vec<_>>().join(" ")
    }

    fn targets(text: &str) -> String {
        targets_with(&[], text)
    }

    #[test]
    fn other_kinds_can_be_asked_for_but_never_a_url() {
        let text = "Mary has sold three cars at https://example.org/cars today.";
        assert_eq!(targets(text), "sold cars today");
        let kinds = [TargetKind::Names, TargetKind::Numbers, TargetKind::Auxiliaries];
        assert_eq!(targets_with(&kinds, text), "Mary has sold three cars today");
    }

    #[test]
    fn only_free_content_words_are_targets() {
        assert_eq!(
            targets("Old maps show that the Red River was not extremely wide."),
            "Old maps show extremely wide"
        );
        assert_eq!(targets("She gave up a well-paid job at the high school, for example."), "job");
        assert_eq!(
            targets("The fourth report will cost two million dollars."),
            "report cost dollars"
        );
    }
}
