//! The lexicon's methods for inflecting and lemmatising. The rules are in `lang::en`; these methods
//! supply them with WordNet's exception lists, lemmas and counts.

use compact_str::format_compact;

use super::entry::Entry;
use super::index::Lexicon;
use crate::lang::en::{self, Inflection};
use crate::text::{Pos, Word};

impl Lexicon {
    /// The form of `lemma` in an inflection.
    pub fn inflect(&self, lemma: &str, pos: Pos, inflection: Inflection) -> Word {
        en::inflect(&self.exceptions, lemma, pos, inflection)
    }

    /// Whether that form of the lemma is in use; see [`en::can_inflect`].
    pub fn can_inflect(&self, lemma: &str, pos: Pos, inflection: Inflection) -> bool {
        let count_of = |lemma: &str| self.entry(lemma, pos).map(Entry::count);
        en::can_inflect(&self.exceptions, lemma, pos, inflection, count_of)
    }

    /// Which inflection of `lemma` the `form` is; see [`en::inflection_of`].
    pub fn inflection_of(&self, form: &str, lemma: &str, pos: Pos, penn_tag: &str) -> Inflection {
        en::inflection_of(&self.exceptions, form, lemma, pos, penn_tag)
    }

    /// The entries of which `form` may be an inflection, apart from its own entry.
    pub fn bases(&self, form: &str, pos: Pos) -> impl Iterator<Item = &Entry> {
        en::possible_lemmas(&self.exceptions, form, pos)
            .filter_map(move |base| self.entry(&base, pos))
    }

    /// The entry that `form` most likely belongs to, in a place that calls for the `expected`
    /// inflection.
    pub fn entry_of_form(&self, form: &str, pos: Pos, expected: Inflection) -> Option<&Entry> {
        let own = self.entry(form, pos);
        if own.is_none()
            && pos == Pos::Verb
            && let Some((verb, rest)) = en::split_phrasal_verb(form)
        {
            return self
                .bases(verb, pos)
                .find_map(|base| self.entry(&format_compact!("{} {rest}", base.lemma), pos));
        }
        if expected == Inflection::Base && own.is_some() {
            return own;
        }
        let fits = |entry: &Entry| self.inflect(&entry.lemma, pos, expected) == form;
        // Among equals the last wins, so "arms" goes to "arm" rather than to itself.
        own.into_iter()
            .chain(self.bases(form, pos))
            .max_by_key(|entry| (fits(entry), entry.count()))
    }

    /// The lemma of `form`, guessed from its ending if the lexicon does not know the word.
    pub fn lemmatize(&self, form: &str, pos: Pos, inflection: Inflection) -> Word {
        match self.entry_of_form(form, pos, inflection) {
            Some(entry) => entry.lemma.clone(),
            None => en::guess_lemma(form, inflection),
        }
    }

    /// The lemma by WordNet's own lemmatiser, for evaluation only; see [`en::morphy`].
    pub fn morphy(&self, word: &str, pos: Pos) -> Word {
        en::morphy(&self.exceptions, word, pos, |lemma| self.entry(lemma, pos).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lexicon::for_tests;

    #[test]
    fn known_and_unknown_words() {
        for (form, pos, tag, lemma) in [
            ("mice", Pos::Noun, "NNS", "mouse"),
            ("arms", Pos::Noun, "NNS", "arm"),
            ("species", Pos::Noun, "NNS", "species"),
            ("hoped", Pos::Verb, "VBD", "hope"),
            ("found", Pos::Verb, "VBD", "find"),
            ("found", Pos::Verb, "VB", "found"),
            ("ate", Pos::Verb, "VBP", "eat"),
            ("singing", Pos::Verb, "VBG", "sing"),
            ("happier", Pos::Adjective, "JJR", "happy"),
            ("vlogged", Pos::Verb, "VBD", "vlog"),
            ("gamifies", Pos::Verb, "VBZ", "gamify"),
            ("tokenized", Pos::Verb, "VBN", "tokenize"),
        ] {
            assert_eq!(for_tests().lemmatize(form, pos, en::penn::inflection(tag)), lemma);
        }
    }
}
