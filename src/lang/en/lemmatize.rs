//! The rules that lead from an inflected form back to a lemma. They only propose lemmas; the
//! lexicon decides which of them exist.

use compact_str::format_compact;

use super::exceptions::ExceptionLists;
use super::inflection::Inflection;
use super::spelling::{ends_in_short_syllable, is_vowel};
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

/// The lemmas that `form` could be an inflection of, other than `form` itself: first those in the
/// exception lists, then those that a regular ending gives. Many are not words.
pub fn possible_lemmas(
    exceptions: &ExceptionLists,
    form: &str,
    pos: Pos,
) -> impl Iterator<Item = Word> {
    let listed = exceptions.lemmas(form, pos).iter().cloned();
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
    listed.chain(regular).filter(move |lemma| lemma != form)
}

/// Guesses the lemma of a word that the lexicon lacks, from its ending: "vlog" for "vlogged".
pub fn guess_lemma(form: &str, inflection: Inflection) -> Word {
    if inflection == Inflection::Base {
        return form.into();
    }
    let strip = |ending| form.strip_suffix(ending).filter(|stem: &&str| stem.len() > 1);
    if let Some(stem) = strip("ies").or(strip("ied")) {
        return format_compact!("{stem}y");
    }
    if matches!(inflection, Inflection::Plural | Inflection::ThirdPerson) {
        let ends_in_sibilant =
            |stem: &&str| ["ss", "x", "ch", "sh"].iter().any(|end| stem.ends_with(end));
        return strip("es").filter(ends_in_sibilant).or(strip("s")).unwrap_or(form).into();
    }
    let Some(stem) = ["ed", "ing", "est", "er"].into_iter().find_map(strip) else {
        return form.into();
    };
    // Undo a doubled consonant, or restore a silent "e".
    match stem.as_bytes() {
        [.., a, b] if a == b && b"bdgmnprt".contains(b) => stem[..stem.len() - 1].into(),
        [.., b'a', b't'] | [.., b'c' | b'u' | b'v' | b'z'] => format_compact!("{stem}e"),
        [.., before, b's'] if is_vowel(*before) => format_compact!("{stem}e"),
        _ => stem.into(),
    }
}
