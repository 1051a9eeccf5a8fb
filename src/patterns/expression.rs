//! Finds the fixed expression that a word is part of: a phrasal verb, an idiom or a term. Replacing
//! one of its words destroys it, unless the result is an expression of much the same meaning.

use std::cell::OnceCell;
use std::ops::Range;

use compact_str::format_compact;

use super::idioms::{self, Fixedness};
use super::table::WordPatterns;
use crate::lang::en;
use crate::lexicon::{Entry, Lexicon, RelativeKind, Relatives};
use crate::text::{Pos, Sentence, Token, Word, lookup_form};

const MAX_WORDS: usize = 5;

pub struct Expression<'a> {
    /// The words before and after the target, in their dictionary form, with their spaces.
    around: [Word; 2],
    /// WordNet's entry for the whole.
    entry: Option<&'a Entry>,
    lexicon: &'a Lexicon,
    relatives: OnceCell<Relatives<'a>>,
    freedom: Freedom,
    fixedness: Fixedness,
}

/// Which other words the corpus shows in the target's place.
enum Freedom {
    None,
    Listed(&'static [Word]),
    /// The particle adds little to the verb ("slow down"), so any verb that takes it will do.
    VerbsWithParticle,
}

impl<'a> Expression<'a> {
    pub fn around(sentence: &Sentence, index: usize, lexicon: &'a Lexicon) -> Option<Self> {
        let tokens = &sentence.tokens;
        let spans = (2..=MAX_WORDS).rev().flat_map(|length| {
            let starts = index.saturating_sub(length - 1)..=index;
            starts.map(move |start| start..start + length).filter(|span| span.end <= tokens.len())
        });
        let mut phrases = spans.filter(|span| tokens[span.clone()].iter().all(is_word));
        let phrase = phrases.find_map(|span| Self::spanning(tokens, span, index, lexicon));
        let found = phrase.or_else(|| Self::phrasal_verb(sentence, index, lexicon));
        let Some(fixedness) = idioms::fixedness(tokens, index) else { return found };
        Some(match found {
            Some(found) => found.at_least(fixedness),
            None => {
                Self { fixedness, ..Self::new(Default::default(), None, Freedom::None, lexicon) }
            }
        })
    }

    fn at_least(self, fixedness: Fixedness) -> Self {
        let freedom = if fixedness == Fixedness::Opaque { Freedom::None } else { self.freedom };
        Self { fixedness: fixedness.max(self.fixedness), freedom, ..self }
    }

    fn new(
        around: [Word; 2],
        entry: Option<&'a Entry>,
        freedom: Freedom,
        lexicon: &'a Lexicon,
    ) -> Self {
        let has_variants = entry.is_none() && matches!(freedom, Freedom::Listed([_, ..]));
        let fixedness = if has_variants { Fixedness::Collocation } else { Fixedness::Conventional };
        Self { around, entry, lexicon, relatives: OnceCell::new(), freedom, fixedness }
    }

    /// Whether the target has lost its own meaning, so that none of its synonyms can be right.
    pub fn is_opaque(&self) -> bool {
        self.fixedness == Fixedness::Opaque
    }

    /// Whether its words are worth replacing at all in running text.
    pub fn is_loose(&self) -> bool {
        self.fixedness == Fixedness::Collocation
    }

    pub fn is_phrasal_verb(&self) -> bool {
        matches!(self.freedom, Freedom::VerbsWithParticle)
    }

    /// Whether the expression survives `lemma` in the target's place.
    pub fn admits(&self, lemma: &str) -> bool {
        let phrase = format_compact!("{}{lemma}{}", self.around[0], self.around[1]);
        let is_attested = match self.freedom {
            Freedom::None => false,
            Freedom::Listed(variants) => variants.iter().any(|variant| variant == lemma),
            Freedom::VerbsWithParticle => {
                WordPatterns::embedded().profile(&phrase, Pos::Verb).is_some()
            }
        };
        is_attested || self.is_related_to(&phrase)
    }

    fn is_related_to(&self, phrase: &str) -> bool {
        let find = || self.entry.map(|entry| self.lexicon.relatives(entry)).unwrap_or_default();
        let kinds = [RelativeKind::Synonym, RelativeKind::Similar, RelativeKind::Hypernym];
        let relative = self.relatives.get_or_init(find).get(phrase);
        relative
            .is_some_and(|relative| kinds.iter().any(|&kind| relative.shares[kind as usize] > 0.1))
    }

    fn spanning(
        tokens: &[Token],
        span: Range<usize>,
        index: usize,
        lexicon: &'a Lexicon,
    ) -> Option<Self> {
        let (words, at) = (&tokens[span.clone()], index - span.start);
        let (first, last) = (&words[0], &words[words.len() - 1]);
        // A verb phrase inflects its first word, a noun phrase its last, and an adverbial none.
        let (pos, inflected) = match (&*first.upos, &*last.upos) {
            ("NOUN" | "ADJ" | "PROPN", "NOUN") => (Pos::Noun, Some(words.len() - 1)),
            ("VERB", "NOUN") if words.len() == 2 && first.deprel == "amod" => (Pos::Noun, Some(1)),
            ("VERB", _) => (Pos::Verb, Some(0)),
            _ => (Pos::Adverb, None),
        };
        let spelled = |part: Range<usize>| {
            let mut text = Word::default();
            for (token, at) in words[part.clone()].iter().zip(part) {
                let word = match &*token.xpos {
                    "PRP$" => "one's",
                    _ if inflected == Some(at) => &token.lemma,
                    _ => &token.form,
                };
                text.push_str(if at == 0 { "" } else { " " });
                text.push_str(&lookup_form(word));
            }
            text
        };
        let phrase = spelled(0..words.len());
        // What follows a verb alone is a matter of its frame, or makes it a phrasal verb.
        let is_verb_with_link = pos == Pos::Verb
            && words[1..]
                .iter()
                .all(|word| matches!(&*word.upos, "ADP" | "ADV" | "PART" | "SCONJ"));
        let entry = match pos {
            _ if is_verb_with_link => None,
            Pos::Adverb if words.len() > 2 => {
                Pos::ALL.into_iter().find_map(|pos| lexicon.entry(&phrase, pos))
            }
            _ => lexicon.entry(&phrase, pos),
        };
        let entry = entry.filter(|entry| entry.is_common());
        let term = WordPatterns::embedded().term(&phrase).filter(|_| pos == Pos::Noun);
        let freedom = match term.and_then(|term| term.variants.get(at)) {
            Some(Some(variants)) => Freedom::Listed(variants),
            Some(None) => return None,
            None => entry.map(|_| Freedom::None)?,
        };
        let before = if at == 0 { Word::default() } else { spelled(0..at) + " " };
        let found = Self::new([before, spelled(at + 1..words.len())], entry, freedom, lexicon);
        // Three words that WordNet has as one seldom meet by chance: "once in a while".
        let is_idiom =
            entry.is_some() && words.len() > 2 && idioms::fixedness(tokens, index).is_some();
        Some(if is_idiom { found.at_least(Fixedness::Opaque) } else { found })
    }

    /// The phrasal verb whose verb is at `index`.
    fn phrasal_verb(sentence: &Sentence, index: usize, lexicon: &'a Lexicon) -> Option<Self> {
        let verb = &sentence.tokens[index];
        let particle = particle_of(sentence, index, lexicon)
            .or_else(|| particle_after_object(sentence, index, lexicon))?;
        let (lemma, after) = (lookup_form(&verb.lemma), format_compact!(" {particle}"));
        let entry = lexicon.entry(&(lemma.clone() + &after), Pos::Verb);
        let is_opaque = [&lemma, &particle]
            .iter()
            .any(|word| idioms::is_opaque(word, &(lemma.clone() + &after)));
        let found = Self::new([Word::default(), after], entry, Freedom::VerbsWithParticle, lexicon);
        Some(if is_opaque { found.at_least(Fixedness::Opaque) } else { found })
    }
}

fn is_word(token: &Token) -> bool {
    token.upos != "PUNCT"
}

/// The particle of the verb at `index`. Parsers often take a particle for a preposition or an
/// adverb, so one that follows the verb or its pronoun counts too, if WordNet has the two together.
pub(super) fn particle_of(sentence: &Sentence, index: usize, lexicon: &Lexicon) -> Option<Word> {
    let verb = Some(&sentence.tokens[index]).filter(|token| token.upos == "VERB")?;
    let parsed = sentence.dependents(index).find(|token| token.deprel.ends_with("prt"));
    parsed.map(|particle| lookup_form(&particle.form)).or_else(|| {
        let mut following = sentence.tokens[index + 1..].iter().take(2);
        let next = lookup_form(&following.find(|token| token.xpos != "PRP")?.form);
        let phrase = || format_compact!("{} {next}", lookup_form(&verb.lemma));
        (en::is_particle(&next) && lexicon.entry(&phrase(), Pos::Verb).is_some()).then_some(next)
    })
}

/// The "down" of "turned the offer down", which parsers take for an adverb.
fn particle_after_object(sentence: &Sentence, index: usize, lexicon: &Lexicon) -> Option<Word> {
    let verb = Some(&sentence.tokens[index]).filter(|token| token.upos == "VERB")?;
    let mut dependents = sentence.dependents(index).skip_while(|token| token.deprel != "obj");
    let next = lookup_form(&dependents.nth(1)?.form);
    let phrase = format_compact!("{} {next}", lookup_form(&verb.lemma));
    (en::is_particle(&next) && lexicon.entry(&phrase, Pos::Verb).is_some()).then_some(next)
}
