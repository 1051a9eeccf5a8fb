//! From a form to its lemma.

use compact_str::format_compact;

use super::inflect::{Inflection, ends_in_short_syllable, is_vowel};
use super::{Entry, Lexicon};
use crate::text::{Pos, Word};

/// Regular endings, and what the lemma has in their place.
fn endings(pos: Pos) -> &'static [(&'static str, &'static str)] {
    match pos {
        Pos::Noun => &[("s", ""), ("es", ""), ("ies", "y"), ("men", "man")],
        Pos::Verb => &[
            ("s", ""),
            ("es", ""),
            ("ies", "y"),
            ("ed", ""),
            ("ed", "e"),
            ("ing", ""),
            ("ing", "e"),
        ],
        Pos::Adjective | Pos::Adverb => &[("er", ""), ("er", "e"), ("est", ""), ("est", "e")],
    }
}

impl Lexicon {
    /// The entries of which `form` may be an inflection, apart from its own.
    pub fn bases(&self, form: &str, pos: Pos) -> impl Iterator<Item = &Entry> {
        let listed = self.irregular_lemmas[pos as usize].get(form).into_iter().flatten().cloned();
        let regular = endings(pos).iter().filter_map(move |(ending, replacement)| {
            let stem = form.strip_suffix(ending).filter(|stem| stem.len() > 1)?;
            // "Boss" is no plural of "bos", nor "hoped" a form of "hop".
            let impossible = match (*ending, *replacement) {
                ("s", _) => stem.ends_with('s'),
                ("es", _) => !stem.ends_with(['s', 'x', 'z', 'h', 'o']),
                (_, "") => ends_in_short_syllable(stem),
                _ => false,
            };
            (!impossible).then(|| format_compact!("{stem}{replacement}"))
        });
        listed
            .chain(regular)
            .filter(move |base| base != form)
            .filter_map(move |base| self.entry(&base, pos))
    }

    /// The entry that `form` most likely belongs to where a word inflected as `expected` stands.
    pub fn entry_of_form(&self, form: &str, pos: Pos, expected: Inflection) -> Option<&Entry> {
        let own = self.entry(form, pos);
        // "Gave up" inflects its first word.
        if let (None, Pos::Verb, Some((verb, rest))) = (own, pos, form.split_once(' ')) {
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
            None if inflection == Inflection::Base => form.into(),
            None => guess(form, inflection),
        }
    }
}

fn guess(form: &str, inflection: Inflection) -> Word {
    let strip = |ending| form.strip_suffix(ending).filter(|stem: &&str| stem.len() > 1);
    if let Some(stem) = strip("ies").or(strip("ied")) {
        return format_compact!("{stem}y");
    }
    if matches!(inflection, Inflection::Plural | Inflection::ThirdPerson) {
        let hissing = |stem: &&str| ["ss", "x", "ch", "sh"].iter().any(|end| stem.ends_with(end));
        return strip("es").filter(hissing).or(strip("s")).unwrap_or(form).into();
    }
    let Some(stem) = ["ed", "ing", "est", "er"].into_iter().find_map(strip) else {
        return form.into();
    };
    match stem.as_bytes() {
        [.., a, b] if a == b && b"bdgmnprt".contains(b) => stem[..stem.len() - 1].into(),
        [.., b'a', b't'] | [.., b'c' | b'u' | b'v' | b'z'] => format_compact!("{stem}e"),
        [.., before, b's'] if is_vowel(*before) => format_compact!("{stem}e"),
        _ => stem.into(),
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
            assert_eq!(for_tests().lemmatize(form, pos, Inflection::from_penn(tag)), lemma);
        }
    }
}
