//! The names of the rules, as a method file lists them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A reason to drop a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Rule", rename_all = "kebab-case")]
pub enum FilterRule {
    /// The candidate has the target's lemma.
    Target,
    /// The candidate has the target's stem.
    Stem,
    /// The candidate contains the target.
    Contains,
    /// The candidate is a spelling or a form of the target, the target with a prefix such as "un",
    /// a phrase with the target in it, or a part of the target.
    Variant,
    /// The candidate is the word just before or just after the target.
    Neighbour,
    /// The candidate's lemma, or a phrase's last word, is already within two words of the target.
    Repeat,
    /// The candidate is an article or a common preposition.
    Preposition,
    /// The candidate is a pronoun, a determiner, a modal or the like.
    Grammar,
    /// The candidate is one character long.
    OneLetter,
    /// The candidate starts or ends with a hyphen or punctuation.
    Punctuation,
    /// The candidate is an abbreviation, or holds more than letters, hyphens and spaces.
    Abbreviation,
    /// The candidate is several words.
    Multiword,
    /// WordNet has the candidate as an opposite of the target.
    Antonym,
    /// The candidate is an opposite or a sibling of the target, and would change the facts.
    Contrast,
    /// The candidate is a slur or an obscenity, is an insult where the target is a person, or is
    /// only a name.
    Offensive,
    /// The candidate does not take the target's object, preposition, clause or article.
    Frame,
    /// The target is part of a fixed expression, which the candidate would break.
    Expression,
    /// The candidate lacks the form that the target has, as "information" lacks a plural.
    Uninflectable,
    /// WordNet does not have the candidate in the target's part of speech.
    Unknown,
    /// Like `unknown`, unless the thesaurus or both models proposed it. This keeps out fragments.
    Unconfirmed,
}

impl FilterRule {
    #[rustfmt::skip]
    pub fn defaults() -> Vec<Self> {
        use FilterRule::*;
        vec![
            Target, Preposition, Grammar, Abbreviation, Antonym, Offensive, Uninflectable, Variant,
            Repeat, Unconfirmed, Expression, Frame, Contrast,
        ]
    }
}
