//! The word to replace, and which words of running text are worth replacing.

use crate::decode::Slot;
use crate::lexicon::{Inflection, Lexicon, changed_article};
use crate::text::{
    Pos, Sentence, Token, Word, has_vowel, is_capitalized, is_listed, lookup_form, stable_id,
};

/// Tagged as content words, but they work like grammar and have no real substitutes.
const GRAMMAR_WORDS: &str = "ago also as back be do down else even ever few first former have here \
    how last latter least less many more most much next no not off on only other out over own same \
    second so such then there third too up well when whenever where wherever why yet";

/// Inflected forms that have become prepositions, or words of their own.
const GRAMMAR_FORMS: &str =
    "according concerning depending earlier following further including later latest regarding";

pub struct Target<'a> {
    pub sentence: &'a Sentence,
    pub index: usize,
    /// In its lookup form.
    pub lemma: Word,
    pub pos: Pos,
    pub inflection: Inflection,
    /// The user's own candidates, which are ranked in place of the sources'.
    pub given: Option<&'a [String]>,
}

impl<'a> Target<'a> {
    pub fn new(
        sentence: &'a Sentence,
        index: usize,
        lemma: &str,
        pos: Pos,
        lexicon: &Lexicon,
    ) -> Self {
        let (token, lemma) = (&sentence.tokens[index], lookup_form(lemma));
        let inflection = lexicon.inflection_of(&lookup_form(&token.form), &lemma, pos, &token.xpos);
        Self { sentence, index, lemma, pos, inflection, given: None }
    }

    /// The token at `index` as it was annotated, if it is a content word.
    pub fn at(sentence: &'a Sentence, index: usize, lexicon: &Lexicon) -> Option<Self> {
        let token = sentence.tokens.get(index)?;
        Some(Self::new(sentence, index, &token.lemma, Pos::from_upos(&token.upos)?, lexicon))
    }

    /// A token that someone asked for. Without `pos`, if its tag gives nothing to work with, its
    /// commonest use is taken.
    pub fn asked_for(
        sentence: &'a Sentence,
        index: usize,
        pos: Option<Pos>,
        lexicon: &Lexicon,
    ) -> Option<Self> {
        let tagged = Self::at(sentence, index, lexicon)
            .filter(|target| pos.is_none_or(|pos| pos == target.pos));
        if tagged.as_ref().is_some_and(|target| lexicon.entry(&target.lemma, target.pos).is_some())
        {
            return tagged;
        }
        let form = lookup_form(&sentence.tokens.get(index)?.form);
        let choices = Pos::ALL.into_iter().filter(|&one| pos.is_none_or(|pos| pos == one));
        let readings =
            choices.filter_map(|pos| lexicon.entry_of_form(&form, pos, Inflection::Base));
        let commonest =
            readings.filter(|entry| entry.is_common()).max_by_key(|entry| entry.count());
        let known =
            commonest.map(|entry| Self::new(sentence, index, &entry.lemma, entry.pos, lexicon));
        known.or(tagged).or_else(|| Some(Self::new(sentence, index, &form, pos?, lexicon)))
    }

    pub fn token(&self) -> &'a Token {
        &self.sentence.tokens[self.index]
    }

    pub fn id(&self) -> i64 {
        target_id(self.sentence, self.index)
    }

    pub fn slot(&self) -> Slot<'a> {
        Slot::new(&self.sentence.text, self.token().span.clone())
    }

    /// What the "a" or "an" before the target must become, if it does not suit `form`.
    pub fn article_for(&self, form: &str) -> Option<String> {
        changed_article(&self.sentence.text[..self.token().span.start], form).map(|change| change.1)
    }
}

pub fn target_id(sentence: &Sentence, index: usize) -> i64 {
    stable_id(&sentence.id.to_le_bytes(), [sentence.tokens[index].span.start as u64, 0])
}

/// Whether a token is a content word that stands on its own: one that WordNet knows, and that is no
/// part of a name, a number, a hyphenated word or a fixed phrase.
pub fn is_default_target(sentence: &Sentence, index: usize, lexicon: &Lexicon) -> bool {
    let token = &sentence.tokens[index];
    let Some(pos) = Pos::from_upos(&token.upos) else { return false };
    let lemma = lookup_form(&token.lemma);
    lexicon.entry(&lemma, pos).is_some_and(|entry| entry.is_common())
        && lookup_form(&token.form).chars().all(char::is_alphabetic)
        && lemma.len() > 1
        && has_vowel(&lemma)
        && sentence.text.get(token.span.clone()) == Some(&token.form)
        && !is_listed(GRAMMAR_WORDS, &lemma)
        && !is_listed(GRAMMAR_FORMS, &lookup_form(&token.form))
        && !is_number(&lemma)
        && !is_in_name(sentence, index)
        && !is_joined(sentence, index)
        && !is_in_fixed_phrase(sentence, index, lexicon)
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

    fn targets(text: &str) -> String {
        let sentence = crate::annotate::for_tests(text);
        let chosen = (0..sentence.tokens.len())
            .filter(|&at| is_default_target(&sentence, at, crate::lexicon::for_tests()));
        chosen.map(|at| sentence.tokens[at].form.as_str()).collect::<Vec<_>>().join(" ")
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
