//! Morphy, WordNet's own lemmatiser, as NLTK runs it. It is cruder than ours, and only evaluation
//! uses it, because the SWORDS scores are defined through it.

use compact_str::format_compact;

use super::exceptions::ExceptionLists;
use crate::text::{Pos, Word};

/// Morphy's rules of detachment: an ending, and what replaces it.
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

/// The shortest lemma that `word` may have, or else the word. Case matters, and a phrase is
/// returned as it is. `is_lemma` says whether WordNet has a lemma in this part of speech.
pub fn morphy(
    exceptions: &ExceptionLists,
    word: &str,
    pos: Pos,
    is_lemma: impl Fn(&str) -> bool,
) -> Word {
    if word.contains(' ') {
        return word.into();
    }
    let shortest = |forms: &[Word]| {
        forms.iter().filter(|form| is_lemma(form)).min_by_key(|form| form.len()).cloned()
    };
    // Every distinct result of replacing one ending of one of the forms.
    let strip = |forms: &[Word]| -> Vec<Word> {
        let stripped = forms.iter().flat_map(|form| {
            let replace = |(old, new): &(&str, &str)| {
                Some(format_compact!("{}{new}", form.strip_suffix(old)?))
            };
            endings(pos).iter().filter_map(replace)
        });
        stripped.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    };
    let own = [Word::new(word)];
    let found = match exceptions.lemmas(word, pos) {
        [] => shortest(&[&own[..], &strip(&own)].concat()).or_else(|| {
            // Endings are stripped again and again, until a lemma turns up.
            let rounds = std::iter::successors(Some(strip(&own)), |forms| Some(strip(forms)));
            rounds.take(word.len()).find_map(|forms| shortest(&forms))
        }),
        listed => shortest(&[&own[..], listed].concat()),
    };
    found.unwrap_or_else(|| word.into())
}

#[cfg(test)]
mod tests {
    use crate::text::Pos::{Noun, Verb};

    #[test]
    fn the_shortest_lemma_wins_even_when_it_is_wrong() {
        let cases =
            [("mice", Noun), ("us", Noun), ("Dogs", Noun), ("hoped", Verb), ("gave up", Verb)];
        let lemmas = cases.map(|(word, pos)| crate::lexicon::for_tests().morphy(word, pos));
        assert_eq!(lemmas, ["mouse", "u", "Dogs", "hop", "gave up"]);
    }
}
