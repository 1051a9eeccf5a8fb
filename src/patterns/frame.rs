//! Reads from a parse the frames in which a word stands: a verb's complements (its
//! subcategorization), a noun's number and article, and an adjective's or adverb's position.
//! Counting and filtering both use this, so a parser's habits affect both alike.

use serde::{Deserialize, Serialize};

use crate::lang::en::{self, Inflection, penn};
use crate::text::{Pos, Sentence, Token, is_listed, lookup_form};

/// `assets/patterns.bin` stores a variant's position, so a new one goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Frame {
    /// A verb with an object, or in the passive.
    Transitive,
    /// A verb in the active, with no object and no clause.
    Intransitive,
    Passive,
    TwoObjects,
    /// "said that it rained"
    Clause,
    /// "told her that it rained"
    ObjectAndClause,
    /// A verb that reports direct speech, and names no listener.
    Quotation,
    /// "wants to go", "able to go"
    Infinitive,
    /// "asked her to go", "was asked to go"
    ObjectAndInfinitive,
    /// "kept going"
    Gerund,
    /// "seems happy"
    Predicate,
    /// "made her happy", "let her go"
    ObjectAndPredicate,
    /// Directly followed by a preposition, numbered by [`en::preposition_number`].
    Preposition(u8),
    /// "accused her of", "was accused of"
    ObjectAndPreposition(u8),
    /// A verb's form in -ed or -ing, or an irregular one.
    Inflected,
    Singular,
    Plural,
    /// A noun with "a" or "an".
    Indefinite,
    /// A noun in the singular, with no determiner.
    Mass,
    /// An adjective or participle before its noun.
    Attributive,
    /// An adjective after a verb.
    Predicative,
    /// Compared with -er or -est.
    Suffixed,
    /// Compared with "more" or "most".
    Periphrastic,
    /// An adverb before the adjective or adverb that it modifies.
    Degree,
    /// An adverb that modifies a verb.
    Adverbial,
}

/// Objects that say how much or how long, which intransitive verbs take too: "rose two feet".
const MEASURES: &str = "% day foot hour kilometre metre mile minute month percent place point time \
    way week year";
const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

/// The frames of the token at `index`, read as a word of `pos`.
pub fn frames_of(sentence: &Sentence, index: usize, pos: Pos) -> Vec<Frame> {
    let word = ParsedWord { sentence, index, token: &sentence.tokens[index] };
    let mut frames = Vec::new();
    // A token with another tag, or with no parse, has its relations for another reason.
    if Pos::from_upos(&word.token.upos) != Some(pos) || matches!(&*word.token.deprel, "" | "_") {
        return frames;
    }
    match pos {
        Pos::Verb => word.verb_frames(&mut frames),
        Pos::Noun => word.noun_frames(&mut frames),
        Pos::Adjective | Pos::Adverb => word.modifier_frames(pos, &mut frames),
    }
    frames
}

struct ParsedWord<'a> {
    sentence: &'a Sentence,
    index: usize,
    token: &'a Token,
}

impl<'a> ParsedWord<'a> {
    fn at(&self, index: usize) -> Self {
        Self { index, token: &self.sentence.tokens[index], ..*self }
    }

    fn dependents(&self) -> impl Iterator<Item = Self> {
        let indexes = 0..self.sentence.tokens.len();
        indexes.map(|at| self.at(at)).filter(|other| other.token.head_index() == Some(self.index))
    }

    fn dependent(&self, relations: &[&str]) -> Option<Self> {
        self.dependents().find(|other| relations.contains(&other.token.base_deprel()))
    }

    /// The next word, past any adverbs.
    fn next(&self) -> Option<&'a Token> {
        self.sentence.tokens[self.index + 1..].iter().find(|token| token.upos != "ADV")
    }

    fn next_preposition(&self) -> Option<u8> {
        let next = self.next().filter(|next| matches!(&*next.upos, "ADP" | "SCONJ"))?;
        en::preposition_number(&lookup_form(&next.form))
    }

    fn is_before_infinitive(&self) -> bool {
        self.next().is_some_and(|next| next.xpos == "TO" && next.upos == "PART")
    }

    fn is_passive(&self) -> bool {
        // In "has cut and sold", the second verb shares the auxiliary of the first.
        let shares = self.token.deprel == "conj" && self.dependent(&["aux", "auxpass"]).is_none();
        let verb = self.at(self.token.head_index().filter(|_| shares).unwrap_or(self.index));
        let last_auxiliary =
            verb.dependents().filter(|other| other.token.deprel.starts_with("aux")).last();
        self.token.xpos == "VBN" && last_auxiliary.is_none_or(|aux| aux.token.lemma != "have")
    }

    /// Whether direct speech follows the verb, or ends just before it or its subject.
    fn is_beside_speech(&self) -> bool {
        let (text, span) = (&self.sentence.text, &self.token.span);
        let ends_speech = |before: &str| {
            let speech = before.trim_end().strip_suffix(QUOTES);
            speech.is_some_and(|speech| speech.ends_with([',', '!', '?']))
        };
        let following = text[span.end..].strip_prefix([',', ':']);
        let subject = self.dependent(&["nsubj"]).filter(|subject| subject.index + 1 == self.index);
        following.is_some_and(|rest| rest.trim_start().starts_with(QUOTES))
            || ends_speech(&text[..span.start]) && self.token.xpos != "VBG"
            || subject.is_some_and(|subject| ends_speech(&text[..subject.token.span.start]))
                && self.dependent(&["obj", "iobj", "dobj"]).is_none()
    }

    fn verb_frames(&self, frames: &mut Vec<Frame>) {
        if matches!(&*self.token.xpos, "VBD" | "VBN" | "VBG") {
            frames.push(Frame::Inflected);
        }
        if self.token.deprel == "amod" {
            return frames.push(Frame::Attributive);
        }
        let is_passive = self.is_passive();
        if self.is_beside_speech() {
            return frames.extend((!is_passive).then_some(Frame::Quotation));
        }
        let object = self.dependent(&["obj", "dobj", "iobj"]);
        let is_measure =
            |object: &Self| object.token.upos == "NUM" || is_listed(MEASURES, &object.token.lemma);
        let has_object = is_passive || object.is_some();
        if is_passive {
            frames.extend([Frame::Transitive, Frame::Passive]);
        } else if object.as_ref().is_some_and(|object| !is_measure(object)) {
            frames.push(Frame::Transitive);
        }
        if self.dependent(&["iobj"]).is_some() && self.dependent(&["obj"]).is_some() {
            frames.push(Frame::TwoObjects);
        }
        let complement = self.complement(has_object);
        frames.extend(complement);
        if has_object {
            let preposition = match object {
                Some(object) => self.preposition_after(object.index),
                None => {
                    self.next_preposition().filter(|&one| Some(one) != en::preposition_number("by"))
                }
            };
            frames.extend(preposition.map(Frame::ObjectAndPreposition));
        } else if complement.is_none() && self.token.deprel != "acl:relcl" {
            frames.push(Frame::Intransitive);
        }
        frames.extend(self.next_preposition().filter(|_| !has_object).map(Frame::Preposition));
    }

    /// The frame of the clause or predicate that follows the verb.
    fn complement(&self, has_object: bool) -> Option<Frame> {
        let is_before_that =
            self.next().is_some_and(|next| next.upos == "SCONJ" && next.form == "that");
        let follows = |other: &Self| other.index > self.index;
        let open = self.dependent(&["xcomp"]).filter(follows);
        let has_to = |verb: &Self| verb.dependents().any(|other| other.token.xpos == "TO");
        let [alone, with_object] = match open {
            _ if self.is_before_infinitive() => [Frame::Infinitive, Frame::ObjectAndInfinitive],
            _ if is_before_that => [Frame::Clause, Frame::ObjectAndClause],
            Some(verb) if has_to(&verb) => [Frame::Infinitive, Frame::ObjectAndInfinitive],
            Some(verb) if verb.token.xpos == "VBG" => [Frame::Gerund, Frame::ObjectAndPredicate],
            Some(_) => [Frame::Predicate, Frame::ObjectAndPredicate],
            None => {
                self.dependent(&["ccomp"]).filter(follows)?;
                [Frame::Clause, Frame::ObjectAndClause]
            }
        };
        Some(if has_object { with_object } else { alone })
    }

    /// The preposition of the verb's first phrase after the token at `index`.
    fn preposition_after(&self, index: usize) -> Option<u8> {
        let mut later = self.dependents().filter(|other| other.index > index);
        let phrase = later.find(|other| matches!(other.token.base_deprel(), "obl" | "advcl"))?;
        let marker =
            phrase.dependent(&["case", "mark"]).filter(|marker| marker.token.upos != "PART")?;
        en::preposition_number(&lookup_form(&marker.token.form))
    }

    /// A preposition, infinitive or clause that directly follows a noun or adjective.
    fn following_complement(&self) -> Option<Frame> {
        let next = self.sentence.tokens.get(self.index + 1)?;
        match &*next.upos {
            "PART" if next.xpos == "TO" => Some(Frame::Infinitive),
            "SCONJ" if next.form == "that" => Some(Frame::Clause),
            "ADP" | "SCONJ" => self.next_preposition().map(Frame::Preposition),
            _ => None,
        }
    }

    fn noun_frames(&self, frames: &mut Vec<Frame>) {
        let is_plural = penn::inflection(&self.token.xpos) == Inflection::Plural;
        frames.push(if is_plural { Frame::Plural } else { Frame::Singular });
        frames.extend(self.following_complement());
        let is_argument = matches!(self.token.base_deprel(), "nsubj" | "obj" | "obl" | "nmod");
        let is_determiner =
            |other: &Self| matches!(&*other.token.deprel, "det" | "nummod" | "nmod:poss" | "poss");
        match self.dependents().find(is_determiner) {
            _ if is_plural => {}
            Some(determiner) if determiner.token.lemma == "a" => frames.push(Frame::Indefinite),
            None if is_argument && self.token.deprel != "nmod:poss" => frames.push(Frame::Mass),
            _ => {}
        }
    }

    fn modifier_frames(&self, pos: Pos, frames: &mut Vec<Frame>) {
        let previous = self.index.checked_sub(1).map(|at| &self.sentence.tokens[at]);
        if penn::inflection(&self.token.xpos) != Inflection::Base {
            frames.push(Frame::Suffixed);
        } else if previous
            .is_some_and(|word| word.upos == "ADV" && is_listed("more most", &word.form))
        {
            frames.push(Frame::Periphrastic);
        }
        let head = self.token.head_index().map(|at| self.at(at));
        let precedes_head = head.as_ref().is_some_and(|head| head.index > self.index);
        if pos == Pos::Adverb {
            frames.extend(head.and_then(|head| match &*head.token.upos {
                "ADJ" | "ADV" if head.index == self.index + 1 => Some(Frame::Degree),
                "VERB" if !precedes_head || head.token.xpos != "VBN" => Some(Frame::Adverbial),
                _ => None,
            }));
        } else if self.token.deprel == "amod" && precedes_head {
            frames.push(Frame::Attributive);
        } else {
            let is_predicate = self.token.deprel == "xcomp" || self.dependent(&["cop"]).is_some();
            frames.extend(is_predicate.then_some(Frame::Predicative));
            frames.extend(self.following_complement());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Frame::*;
    use super::*;

    #[test]
    fn textbook_frames() {
        let of = en::preposition_number("of").unwrap();
        for (text, index, expected) in [
            ("The team consists of ten men.", 2, &[Intransitive, Preposition(of)][..]),
            ("She says that it works.", 1, &[Clause]),
            ("They want to leave.", 1, &[Infinitive]),
            ("They sell old cars.", 1, &[Transitive]),
            (
                "He was accused of theft.",
                2,
                &[Inflected, Transitive, Passive, ObjectAndPreposition(of)],
            ),
            ("\"I am late,\" said the rabbit.", 6, &[Inflected, Quotation]),
            ("She gave me a tip.", 4, &[Singular, Indefinite]),
            ("They need water.", 2, &[Singular, Mass]),
            ("He is proud of it.", 2, &[Predicative, Preposition(of)]),
        ] {
            let sentence = crate::annotate::for_tests(text);
            let pos = Pos::from_upos(&sentence.tokens[index].upos).unwrap();
            assert_eq!(frames_of(&sentence, index, pos), expected, "{text}");
        }
    }
}
