//! The Penn Treebank's part-of-speech tags, and the maps between them and our own types. A token
//! carries its Penn tag in `xpos`.

use super::inflection::Inflection;
use crate::text::Pos;

pub const PROPER_NOUN: &str = "NNP";
pub const PLURAL_PROPER_NOUN: &str = "NNPS";

/// The inflection that a tag stands for. An unknown tag stands for the base form.
pub fn inflection(tag: &str) -> Inflection {
    match tag {
        "NNS" | "NNPS" => Inflection::Plural,
        "VBZ" => Inflection::ThirdPerson,
        "VBD" => Inflection::Past,
        "VBN" => Inflection::Participle,
        "VBG" => Inflection::Gerund,
        "JJR" | "RBR" => Inflection::Comparative,
        "JJS" | "RBS" => Inflection::Superlative,
        _ => Inflection::Base,
    }
}

/// The tag of the base form of a part of speech.
pub fn base_tag(pos: Pos) -> &'static str {
    match pos {
        Pos::Noun => "NN",
        Pos::Verb => "VB",
        Pos::Adjective => "JJ",
        Pos::Adverb => "RB",
    }
}

/// The part of speech of a content word's tag. TreeTagger's VV tags count as verbs too.
pub fn pos(tag: &str) -> Option<Pos> {
    match tag {
        "NN" | "NNS" => Some(Pos::Noun),
        _ if tag.starts_with("VB") || tag.starts_with("VV") => Some(Pos::Verb),
        _ if tag.starts_with("JJ") => Some(Pos::Adjective),
        _ if tag.starts_with("RB") => Some(Pos::Adverb),
        _ => None,
    }
}

/// Whether a tag is that of a proper noun, in the Penn Treebank or as TreeTagger's NP.
pub fn is_proper_noun(tag: &str) -> bool {
    matches!(tag, "NP" | PROPER_NOUN | PLURAL_PROPER_NOUN)
}

/// The tag of an inflected word, from its universal tag and its CoNLL-U features. Substitutes are
/// inflected by that tag, and the spelling cannot tell "bought" from "has bought", or one sheep
/// from two.
pub fn from_features(upos: &str, features: &str) -> Option<&'static str> {
    let has = |feature| features.split('|').any(|item| item == feature);
    Some(match upos {
        "NOUN" if has("Number=Plur") => "NNS",
        "VERB" if has("Tense=Past") && has("VerbForm=Part") => "VBN",
        "VERB" if has("Tense=Past") => "VBD",
        _ => return None,
    })
}
