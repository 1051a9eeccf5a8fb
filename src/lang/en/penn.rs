//! The Penn Treebank's part-of-speech tags, and the maps between them and our own types. A token
//! carries its Penn tag in `xpos`.

use super::inflection::Inflection;
use crate::text::{Pos, is_listed};

pub const PROPER_NOUN: &str = "NNP";
pub const PLURAL_PROPER_NOUN: &str = "NNPS";

const WORD_TAGS: &str = "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR \
    RBS RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB";

/// Whether `tag` is one of the Penn Treebank's tags for words.
pub fn is_tag(tag: &str) -> bool {
    is_listed(WORD_TAGS, tag)
}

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

/// The tag of a word, from its universal tag and its CoNLL-U features. Substitutes are
/// inflected by that tag, and the spelling cannot tell "bought" from "has bought", or one sheep
/// from two.
pub fn from_features(upos: &str, features: &str) -> Option<&'static str> {
    let has = |feature| features.split('|').any(|item| item == feature);
    Some(match upos {
        "NOUN" if has("Number=Plur") => "NNS",
        "NOUN" if has("Number=Sing") => "NN",
        "VERB" | "AUX" if has("VerbForm=Part") && (has("Tense=Past") || has("Aspect=Perf")) => {
            "VBN"
        }
        "VERB" | "AUX" if has("VerbForm=Part") && has("Tense=Pres") || has("VerbForm=Ger") => "VBG",
        "VERB" | "AUX" if has("VerbForm=Inf") || has("Mood=Imp") => "VB",
        "VERB" | "AUX" if has("Tense=Past") => "VBD",
        "VERB" | "AUX" if has("Tense=Pres") && has("Person=3") && has("Number=Sing") => "VBZ",
        "ADJ" if has("Degree=Cmp") => "JJR",
        "ADJ" if has("Degree=Sup") => "JJS",
        "ADV" if has("Degree=Cmp") => "RBR",
        "ADV" if has("Degree=Sup") => "RBS",
        _ => return None,
    })
}
