//! Finds the lemma of a tagged word by rule. The annotator falls back on this wherever its model
//! lists no exception, and training lists the exceptions against it.

use crate::lang::en::penn;
use crate::lexicon::Lexicon;
use crate::text::{Pos, Word, lookup_form, match_case};

/// The lemma of `form`, given its universal and Penn tags. Names keep their capitals.
pub fn lemma_by_rule(form: &str, upos: &str, xpos: &str, lexicon: &Lexicon) -> Word {
    let plain = lookup_form(form);
    let inflection = penn::inflection(xpos);
    let pos = Pos::from_upos(upos).or((upos == "AUX").then_some(Pos::Verb));
    match pos {
        None if xpos == penn::PLURAL_PROPER_NOUN => {
            match_case(&lexicon.lemmatize(&plain, Pos::Noun, inflection), form).into()
        }
        _ if upos == "PROPN" || xpos == penn::PROPER_NOUN => form.into(),
        // Adjectives made from names keep their capital: "French".
        Some(Pos::Adjective)
            if lexicon.entry(&plain, Pos::Adjective).is_some_and(|entry| !entry.is_common()) =>
        {
            match_case(&plain, "Aa").into()
        }
        Some(pos) => lexicon.lemmatize(&plain, pos, inflection),
        None => plain,
    }
}
