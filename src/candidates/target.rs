//! A target: a word in its sentence, for which substitutes are wanted.

use crate::decode::Slot;
use crate::lang::en::{self, Dialect, Inflection};
use crate::lexicon::Lexicon;
use crate::text::{Pos, Sentence, Token, Word, is_listed, lookup_form, stable_id};

#[derive(Clone)]
pub struct Target<'a> {
    pub sentence: &'a Sentence,
    /// The token's index in the sentence.
    pub index: usize,
    /// The lemma, normalised by `lookup_form`.
    pub lemma: Word,
    pub pos: Pos,
    pub inflection: Inflection,
    /// The user's own candidates, which are ranked in place of the sources'.
    pub given: Option<&'a [String]>,
    /// How the document is spelled, for a sentence that does not show it.
    pub dialect: Option<Dialect>,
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
        let is_invariant = pos == Pos::Noun && en::is_invariant_noun(&lemma);
        let inflection =
            is_invariant.then(|| number_shown(sentence, index)).flatten().unwrap_or(inflection);
        Self { sentence, index, lemma, pos, inflection, given: None, dialect: None }
    }

    /// The token at `index` as it was annotated, if it is a content word.
    pub fn at(sentence: &'a Sentence, index: usize, lexicon: &Lexicon) -> Option<Self> {
        let token = sentence.tokens.get(index)?;
        Some(Self::new(sentence, index, &token.lemma, Pos::from_upos(&token.upos)?, lexicon))
    }

    /// A token that a user marked. If `pos` is not given and the tagger's reading is not in the
    /// lexicon, the word's most frequent reading is taken.
    pub fn asked_for(
        sentence: &'a Sentence,
        index: usize,
        pos: Option<Pos>,
        lexicon: &Lexicon,
    ) -> Option<Self> {
        let name = sentence.tokens.get(index).filter(|token| token.upos == "PROPN");
        let name = name.map(|token| Self::new(sentence, index, &token.form, Pos::Noun, lexicon));
        let name = name.filter(|_| pos.is_none());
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
        known.or(tagged).or(name).or_else(|| Some(Self::new(sentence, index, &form, pos?, lexicon)))
    }

    pub fn token(&self) -> &'a Token {
        &self.sentence.tokens[self.index]
    }

    pub fn id(&self) -> i64 {
        stable_id(&self.sentence.id.to_le_bytes(), [self.token().span.start as u64, 0])
    }

    /// Like the id, but it follows the record's own id rather than its place in the file.
    pub fn key(&self) -> i64 {
        stable_id(&self.sentence.key.to_le_bytes(), [self.token().span.start as u64, 0])
    }

    pub fn slot(&self) -> Slot<'a> {
        Slot::new(&self.sentence.text, self.token().span.clone())
    }

    /// What the "a" or "an" before the target must become, if it does not suit `form`.
    pub fn article_for(&self, form: &str) -> Option<String> {
        en::changed_article(&self.sentence.text[..self.token().span.start], form)
            .map(|change| change.1)
    }
}

/// The number of a noun such as "sheep", if its determiner or its verb shows it.
fn number_shown(sentence: &Sentence, index: usize) -> Option<Inflection> {
    let is_subject = sentence.tokens[index].base_deprel() == "nsubj";
    let verb = sentence.tokens.get(index + 1).filter(|_| is_subject);
    sentence.dependents(index).chain(verb).find_map(|token| {
        match lookup_form(&token.form).as_str() {
            word if is_listed("a an another each every one this has is was", word) => {
                Some(Inflection::Base)
            }
            word if is_listed("both few many several these those are have were", word) => {
                Some(Inflection::Plural)
            }
            _ => (token.deprel == "nummod").then_some(Inflection::Plural),
        }
    })
}
