//! WordNet's own lemmatiser, as NLTK runs it. It is cruder than ours, and is here because the SWORDS
//! scores are defined through it.

use compact_str::format_compact;

use super::Lexicon;
use crate::text::{Pos, Word};

#[rustfmt::skip]
fn endings(pos: Pos) -> &'static [(&'static str, &'static str)] {
    match pos {
        Pos::Noun => &[
            ("s", ""), ("ses", "s"), ("ves", "f"), ("xes", "x"), ("zes", "z"), ("ches", "ch"),
            ("shes", "sh"), ("men", "man"), ("ies", "y"),
        ],
        Pos::Verb => &[
            ("s", ""), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"),
            ("ing", ""),
        ],
        Pos::Adjective => &[("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
        Pos::Adverb => &[],
    }
}

impl Lexicon {
    /// The shortest lemma that `word` may have, or else the word. Case matters, and a phrase stays.
    pub fn morphy(&self, word: &str, pos: Pos) -> Word {
        let shortest = |forms: &[Word]| {
            let known = forms.iter().filter(|form| self.entry(form, pos).is_some());
            known.min_by_key(|form| form.len()).cloned()
        };
        let strip = |forms: &[Word]| -> Vec<Word> {
            let stripped = forms.iter().flat_map(|form| {
                let ending = |(old, new): &(&str, &str)| {
                    Some(format_compact!("{}{new}", form.strip_suffix(old)?))
                };
                endings(pos).iter().filter_map(ending)
            });
            stripped.collect::<indexmap::IndexSet<_>>().into_iter().collect()
        };
        let own = [Word::new(word)];
        let found = match self.irregular_lemmas[pos as usize].get(word) {
            _ if word.contains(' ') => None,
            Some(listed) => shortest(&[&own[..], listed].concat()),
            None => shortest(&[&own[..], &strip(&own)].concat()).or_else(|| {
                let rounds = std::iter::successors(Some(strip(&own)), |forms| Some(strip(forms)));
                rounds.take(word.len()).find_map(|forms| shortest(&forms))
            }),
        };
        found.unwrap_or_else(|| word.into())
    }
}

#[cfg(test)]
mod tests {
    use crate::text::Pos::Noun;
    use crate::text::Pos::Verb;

    #[test]
    fn the_shortest_lemma_wins_even_when_it_is_wrong() {
        let cases =
            [("mice", Noun), ("us", Noun), ("Dogs", Noun), ("hoped", Verb), ("gave up", Verb)];
        let lemmas = cases.map(|(word, pos)| crate::lexicon::for_tests().morphy(word, pos));
        assert_eq!(lemmas, ["mouse", "u", "Dogs", "hop", "gave up"]);
    }
}
