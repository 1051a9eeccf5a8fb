//! Which words of running text are worth replacing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::target::Target;
use crate::lexicon::Lexicon;
use crate::text::{Pos, Sentence, Token, Word, has_vowel, is_capitalized, is_listed, lookup_form};

/// Tagged as content words, but they work like grammar and have no real substitutes.
const GRAMMAR_WORDS: &str = "ago also as back be do down else even ever few first former have here \
    how last latter least less many more most much next no not off on only other out over own same \
    second so such then there third too up well when whenever where wherever why yet";

/// Inflected forms that have become prepositions, or words of their own.
const GRAMMAR_FORMS: &str =
    "according concerning depending earlier following further including later latest regarding";

/// Words that are not targets unless a job asks for them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    Names,
    /// Those that are spelled out.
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
    /// The content words that stand on their own, and those of the kinds to `include`. What holds
    /// anything but letters, as a URL does, is never a target.
    pub fn all_in(
        sentence: &'a Sentence,
        include: &[TargetKind],
        lexicon: &Lexicon,
    ) -> impl Iterator<Item = Self> {
        sentence.tokens.iter().enumerate().filter_map(move |(index, token)| {
            let (pos, tagged) = match token.upos.as_str() {
                "PROPN" => (Pos::Noun, Some(TargetKind::Names)),
                "NUM" => (Pos::Noun, Some(TargetKind::Numbers)),
                "AUX" => (Pos::Verb, Some(TargetKind::Auxiliaries)),
                upos => (Pos::from_upos(upos)?, None),
            };
            let (lemma, form) = (lookup_form(&token.lemma), lookup_form(&token.form));
            let passes = |kind, is_such: &dyn Fn() -> bool| include.contains(&kind) || !is_such();
            let is_unknown = || !lexicon.entry(&lemma, pos).is_some_and(|entry| entry.is_common());
            let is_grammar = || is_listed(GRAMMAR_WORDS, &lemma) || is_listed(GRAMMAR_FORMS, &form);
            let is_part =
                || is_joined(sentence, index) || is_in_fixed_phrase(sentence, index, lexicon);
            let is_chosen = form.chars().all(char::is_alphabetic)
                && lemma.len() > 1
                && has_vowel(&lemma)
                && sentence.text.get(token.span.clone()) == Some(&token.form)
                && match tagged {
                    Some(kind) => include.contains(&kind),
                    None => {
                        passes(TargetKind::Unknown, &is_unknown)
                            && passes(TargetKind::Grammar, &is_grammar)
                            && passes(TargetKind::Numbers, &|| is_number(&lemma))
                            && passes(TargetKind::Names, &|| is_in_name(sentence, index))
                    }
                }
                && passes(TargetKind::Parts, &is_part);
            is_chosen.then(|| Self::new(sentence, index, &lemma, pos, lexicon))
        })
    }
}

#[rustfmt::skip]
fn is_number(lemma: &str) -> bool {
    let ordinal = lemma.strip_suffix("th").is_some_and(|stem| {
        stem.ends_with("teen") || stem.ends_with("tie")
            || matches!(stem, "four" | "fif" | "six" | "seven" | "eigh" | "nin" | "ten" | "eleven" | "twelf")
    });
    ordinal || matches!(lemma, "one" | "dozen" | "hundred" | "thousand" | "million" | "billion" | "percent")
}

/// A capital means a name, except on the first word of a sentence or of a headline in capitals.
fn is_in_name(sentence: &Sentence, index: usize) -> bool {
    let tokens = &sentence.tokens;
    if !is_capitalized(&tokens[index].form) || !sentence.text.contains(char::is_lowercase) {
        return tokens[index].xpos.starts_with("NNP");
    }
    let is_first = tokens[..index].iter().all(|token| token.upos == "PUNCT");
    let is_acronym = !tokens[index].form.contains(char::is_lowercase);
    !is_first || is_acronym || tokens.get(index + 1).is_some_and(|next| next.upos == "PROPN")
}

/// Whether a hyphen, or nothing at all, ties the token to another word.
fn is_joined(sentence: &Sentence, index: usize) -> bool {
    let span = &sentence.tokens[index].span;
    let is_tie = |mut side: Box<dyn Iterator<Item = char>>| match side.next() {
        Some('-' | '\u{2010}' | '\u{2011}') => side.next() != Some('-'),
        next => next.is_some_and(char::is_alphanumeric),
    };
    is_tie(Box::new(sentence.text[..span.start].chars().rev()))
        || is_tie(Box::new(sentence.text[span.end..].chars()))
}

/// Phrasal verbs, and phrases such as "high school", lose their meaning when one word is swapped.
fn is_in_fixed_phrase(sentence: &Sentence, index: usize, lexicon: &Lexicon) -> bool {
    let tokens = &sentence.tokens;
    let binds = |token: &Token| {
        matches!(token.deprel.as_str(), "fixed" | "compound:prt" | "prt" | "goeswith")
    };
    if binds(&tokens[index]) || sentence.dependents(index).any(binds) {
        return true;
    }
    (2..=3).any(|length| {
        let windows = tokens[index.saturating_sub(length - 1)..tokens.len().min(index + length)]
            .windows(length);
        windows.into_iter().any(|phrase| is_listed_phrase(phrase, lexicon))
    })
}

fn is_listed_phrase(phrase: &[Token], lexicon: &Lexicon) -> bool {
    // A noun phrase inflects its last word, a verb phrase its first, and an adverbial none.
    let is_entry = |pos, inflected: Option<usize>| {
        let mut words = Word::default();
        for (at, token) in phrase.iter().enumerate() {
            words.push_str(&lookup_form(if inflected == Some(at) {
                &token.lemma
            } else {
                &token.form
            }));
            words.push(' ');
        }
        lexicon.entry(words.trim_end(), pos).is_some()
    };
    let (first, last) = (&phrase[0], &phrase[phrase.len() - 1]);
    match (first.upos.as_str(), last.upos.as_str()) {
        ("NOUN" | "ADJ" | "PROPN", "NOUN") => is_entry(Pos::Noun, Some(phrase.len() - 1)),
        ("VERB", "NOUN") => is_entry(Pos::Verb, Some(0)),
        ("ADP" | "ADV" | "PART", _) => is_entry(Pos::Adverb, None),
        _ => false,
    }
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
            targets("Old maps show that the Red River was not very wide."),
            "Old maps show very wide"
        );
        assert_eq!(targets("She gave up a well-paid job at the high school, for example."), "job");
        assert_eq!(targets("The fourth report cost two million dollars."), "report cost dollars");
    }
}
