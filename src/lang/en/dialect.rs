//! The ways in which British spelling differs from American. These rules only propose spellings;
//! `lexsub train patterns` keeps those that WordNet and a corpus confirm.

use compact_str::format_compact;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spelling::is_vowel;
use crate::text::{Word, is_listed};

/// A standard of spelling.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    American,
    British,
}

/// Letters of an American spelling, and those that the British one may have in their place.
#[rustfmt::skip]
const DIFFERENCES: [(&str, &str); 31] = [
    ("or", "our"), ("iz", "is"), ("yz", "ys"), ("ter", "tre"), ("ber", "bre"), ("ger", "gre"),
    ("ense", "ence"), ("log", "logue"), ("em", "aem"), ("ped", "paed"), ("esth", "aesth"),
    ("est", "oest"), ("rhea", "rhoea"), ("l", "ll"), ("ll", "l"), ("gram", "gramme"),
    ("gray", "grey"), ("mold", "mould"), ("plow", "plough"), ("skep", "scep"), ("cozy", "cosy"),
    ("euver", "oeuvre"), ("elry", "ellery"), ("inum", "inium"), ("pajam", "pyjam"),
    ("mustach", "moustach"), ("airplane", "aeroplane"), ("sulf", "sulph"), ("artif", "artef"),
    ("aging", "ageing"), ("practice", "practise"),
];

/// What the British spelling of an American word might be. Most of the results are not words.
pub fn british_spellings(word: &str) -> impl Iterator<Item = Word> {
    DIFFERENCES.into_iter().flat_map(move |(american, british)| {
        word.match_indices(american).map(move |(at, _)| {
            format_compact!("{}{british}{}", &word[..at], &word[at + american.len()..])
        })
    })
}

/// Whether an American spelling is at home in British text too: in some sense, in another part of
/// speech, or in the Oxford style, which has -ize.
pub fn is_also_british(lemma: &str) -> bool {
    lemma.contains("iz")
        || ["artifact", "aging", "fet", "licens", "practic", "program", "sulf"]
            .iter()
            .any(|start| lemma.starts_with(start))
        || is_listed("analog catalog meter", lemma)
}

/// Whether American text often has a form that the rules give as British.
pub fn is_also_american(form: &str) -> bool {
    is_listed(
        "analogue analogues analyses cancelled catalogue catalogued catalogues glamour paralyses \
         programmed programming theatre theatres",
        form,
    )
}

/// The British spelling of `form`, if that doubles the last letter of the verb: "travelled".
pub fn with_british_l(verb: &str, form: &str) -> Option<Word> {
    let doubles = match verb.as_bytes() {
        [.., b'u', b'e' | b'a', b'l'] | [.., b'i', b'a', b'l'] => true,
        [.., before, vowel, b'l'] => is_vowel(*vowel) && !is_vowel(*before),
        _ => false,
    };
    let suffix = form.strip_prefix(verb).filter(|suffix| matches!(*suffix, "ed" | "ing"))?;
    (doubles && !verb.ends_with("parallel")).then(|| format_compact!("{verb}l{suffix}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_l_doubles_after_a_single_vowel() {
        let doubled = |verb: &str| super::with_british_l(verb, &format!("{verb}ed"));
        for verb in ["travel", "fuel", "equal", "dial", "enrol"] {
            assert_eq!(doubled(verb).unwrap(), format!("{verb}led"));
        }
        for verb in ["reveal", "sail", "call", "curl", "parallel"] {
            assert_eq!(doubled(verb), None, "{verb}");
        }
    }
}
