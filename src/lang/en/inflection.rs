//! The forms that an English content word can take.

use crate::text::Pos;

/// The annotator's features hash a variant's position, so a new order needs a new model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inflection {
    Base,
    Plural,
    ThirdPerson,
    Past,
    /// The past participle.
    Participle,
    /// The form in -ing.
    Gerund,
    Comparative,
    Superlative,
}

impl Inflection {
    /// The inflections that a part of speech has, the base first.
    pub fn all(pos: Pos) -> &'static [Self] {
        match pos {
            Pos::Noun => &[Self::Base, Self::Plural],
            Pos::Verb => {
                &[Self::Base, Self::ThirdPerson, Self::Past, Self::Participle, Self::Gerund]
            }
            Pos::Adjective | Pos::Adverb => &[Self::Base, Self::Comparative, Self::Superlative],
        }
    }
}
