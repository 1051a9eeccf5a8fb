//! What is never offered, whichever source proposed it.

use super::Target;
use crate::lexicon::{Entry, Inflection, Kinship, Lexicon, Relatives};
use crate::text::{Pos, Word, has_vowel, is_listed, lookup_form};

/// WordNet has these as content words, but a model that proposes one is starting another phrase.
const FUNCTION_WORDS: &str = "a an are as at be by can he i in is it may might no not on one or so \
    there us was wherever while who will";

pub fn is_acceptable(
    lemma: &str,
    target: &Target,
    relatives: &Relatives,
    lexicon: &Lexicon,
) -> bool {
    let is_one_word =
        lemma.split('-').all(|part| part.len() > 1 && part.chars().all(char::is_alphabetic));
    let is_antonym = relatives.get(lemma).is_some_and(|relative| {
        relative.shares[Kinship::Antonym as usize] > relative.shares[Kinship::Synonym as usize]
    });
    is_one_word
        && !is_antonym
        && has_vowel(lemma)
        && !is_listed(FUNCTION_WORDS, lemma)
        && lexicon
            .entry(lemma, target.pos)
            .is_some_and(|entry| entry.is_proposable() && !is_clipping(entry, target))
        && lexicon.can_inflect(lemma, target.pos, target.inflection)
        && !is_same_word(lemma, target, lexicon)
        && !repeats_neighbour(lemma, target)
}

/// Abbreviations such as "yr" and "diam". Those that are words in their own right, such as "lab",
/// turn up in WordNet's tagged texts.
fn is_clipping(entry: &Entry, target: &Target) -> bool {
    let (short, mut long) = (&entry.lemma, target.lemma.chars());
    (entry.count() == 0 || short.len() == 2)
        && short.len() <= 4
        && short.chars().next() == target.lemma.chars().next()
        && short.chars().all(|letter| long.any(|other| other == letter))
}

fn is_same_word(lemma: &str, target: &Target, lexicon: &Lexicon) -> bool {
    let form = lookup_form(&target.token().form);
    // These prefixes change the meaning, and a model is fond of them: "unused", "misused", "reused".
    let is_derived = |long: &str, short: &str| {
        long.strip_suffix(short)
            .is_some_and(|prefix| is_listed("anti dis il im in ir mis non re un", prefix))
    };
    [&target.lemma, &form].into_iter().any(|own| spelling_key(own) == spelling_key(lemma))
        || lexicon.bases(lemma, target.pos).any(|base| base.lemma == target.lemma)
        || lexicon.inflect(lemma, target.pos, target.inflection) == form
        || lexicon.inflect(&target.lemma, Pos::Verb, Inflection::Gerund) == lemma
        || is_derived(lemma, &target.lemma)
        || is_derived(&target.lemma, lemma)
}

/// Equal for the spellings of a word, such as the British and the American.
pub fn spelling_key(lemma: &str) -> Word {
    #[rustfmt::skip]
    const VARIANTS: [(&str, &str); 14] = [
        ("-", ""), ("ical", "ic"), ("our", "or"), ("ise", "ize"), ("isa", "iza"),
        ("yse", "yze"), ("tre", "ter"), ("ence", "ense"), ("ogue", "og"), ("mme", "m"),
        ("ae", "e"), ("ll", "l"), ("grey", "gray"), ("dgem", "dgm"),
    ];
    let mut key = Word::new(lemma);
    // Short words that differ so are different words: "four", "for".
    for (british, american) in
        VARIANTS.into_iter().filter(|(british, _)| lemma.len() > 4 || *british == "grey")
    {
        if key.contains(british) {
            key = key.replace(british, american).into();
        }
    }
    key
}

/// "A big and large house" says nothing new.
fn repeats_neighbour(lemma: &str, target: &Target) -> bool {
    let tokens = &target.sentence.tokens;
    let near = &tokens[target.index.saturating_sub(2)..tokens.len().min(target.index + 3)];
    near.iter().any(|token| token.lemma.eq_ignore_ascii_case(lemma))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variants_opposites_and_repeats_are_refused() {
        let lexicon = crate::lexicon::for_tests();
        let accepted = |text: &str, index, lemmas: &str| {
            let sentence = crate::annotate::for_tests(text);
            let target = Target::at(&sentence, index, lexicon).unwrap();
            let relatives = lexicon.relatives(lexicon.entry(&target.lemma, target.pos).unwrap());
            let kept = lemmas
                .split(' ')
                .filter(|lemma| is_acceptable(lemma, &target, &relatives, lexicon));
            kept.collect::<Vec<_>>().join(" ")
        };
        assert_eq!(accepted("I like the colors.", 3, "colour colors hue paris a"), "hue");
        assert_eq!(accepted("He is happy and glad.", 2, "unhappy glad cheerful"), "cheerful");
        assert_eq!(accepted("It took a year.", 3, "yr period"), "period");
        assert_eq!(accepted("We need more facts.", 3, "information detail"), "detail");
        assert_eq!(accepted("It is an older model.", 3, "other better ancient"), "ancient");
        assert_eq!(
            accepted("It is a strange order.", 4, "ordering disorder words command"),
            "command"
        );
        assert_eq!(accepted("The water is hot.", 3, "cold icy warm"), "warm");
    }
}
