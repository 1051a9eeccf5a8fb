//! Recognises a sentence that is not in English. Other languages share many spellings with English
//! ("Band", "hat", "pain"), and those would be taken for targets.
//!
//! Identifiers that count letter sequences are unreliable on a single short sentence, and call
//! much of informal English foreign. This counts whole words instead.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::markup::is_in_tag;
use crate::lang::en;
use crate::lexicon::Lexicon;
use crate::text::{Pos, Sentence, is_capitalized, is_listed, lookup_form};

/// Frequent English words that few other languages have.
const ENGLISH: &str = "about and are be because been but by can could from had have his how it \
    just my n't not of our please she should some thanks that the their them there they this to were \
    what when which who with would you your";

/// Frequent words of other languages in the Latin alphabet, apart from those that English has too.
#[rustfmt::skip]
const FOREIGN: [&str; 10] = [
    // German
    "aber auch auf aus bei das dass dem den der des ein eine einem einen einer er es ich ihr im ist mit \
     nach nicht noch nur oder sehr sich sie sind und vom von wie wir wird zu zum zur",
    // French
    "au aux avec ce ces cette dans de du elle en est et il ils je la le les leur mais ne nous ou pas qui \
     que sa ses sont sur un une vous",
    // Spanish
    "al como con del el ella esta este las lo los muy para pero por se sus una uno y",
    // Italian
    "alla anche che dei della delle di gli ha nel nella non questo sono",
    // Portuguese
    "ao com da em ele ela eu foi muito na os seu sua um uma",
    // Dutch
    "aan dat deze een geen heeft het hij ik maar naar niet ook op te van voor zijn",
    // Danish, Norwegian and Swedish
    "af att av det ett har ikke inte jag jeg med och og som til",
    // Czech, Polish and their neighbours
    "ale jak jako jsem jsou nie od po przez tak ze",
    // Finnish, Hungarian and Turkish
    "az bir bu egy ei hogy ile ja nem olla ve",
    // Indonesian and Tagalog
    "ako ang dan dari dengan ini itu ko mga ng saya tidak untuk yang",
];

pub fn is_foreign(sentence: &Sentence, lexicon: &Lexicon) -> bool {
    static FOREIGN_WORDS: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| FOREIGN.into_iter().flat_map(str::split_whitespace).collect());
    let tokens = &sentence.tokens;
    let has_tags = sentence.text.contains('<');
    let is_word = |at: &usize| {
        let form = &tokens[*at].form;
        (form.chars().all(char::is_alphabetic) || form == "n't")
            && !sentence.text[..tokens[*at].span.start].ends_with(['@', '#', '&'])
            && !(has_tags && is_in_tag(&sentence.text, &tokens[*at].span))
    };
    let words: Vec<_> =
        (0..tokens.len()).filter(is_word).map(|at| (at, lookup_form(&tokens[at].form))).collect();
    let mut english = words.iter().filter(|(_, word)| is_listed(ENGLISH, word)).count() as f32;
    if english * 4.0 >= words.len() as f32 {
        return false;
    }
    let (mut foreign, mut unknown) = (0.0, 0.0);
    for (at, word) in &words {
        let has_capital =
            |at: usize| tokens.get(at).is_some_and(|token| is_capitalized(&token.form));
        // English text is full of foreign names: "Rio de Janeiro".
        let is_in_name =
            *at > 0 && (has_capital(*at) || has_capital(at - 1) && has_capital(at + 1));
        let weight = if is_in_name { 0.25 } else { 1.0 };
        if FOREIGN_WORDS.contains(word.as_str()) {
            foreign += weight;
        } else if is_english(word, lexicon) {
            english += f32::from(
                word.len() > 5 && ["ed", "ing", "ly"].iter().any(|end| word.ends_with(end)),
            );
        } else if !word.is_ascii() {
            foreign += weight;
        } else {
            unknown += if has_capital(*at) { 0.25 } else { 1.0 };
        }
    }
    // Unknown words alone may be slang, so it takes more of them.
    let (evidence, least) = (foreign + unknown, if foreign > 0.0 { 2.0 } else { 4.0 });
    evidence >= least && evidence >= 0.22 * words.len() as f32 && evidence > 3.0 * english + 0.5
}

fn is_english(word: &str, lexicon: &Lexicon) -> bool {
    let is_known = |pos| {
        let mut entries = lexicon.entry(word, pos).into_iter().chain(lexicon.bases(word, pos));
        entries.any(|entry| entry.is_common())
    };
    is_listed(ENGLISH, word)
        || en::is_function_word(word)
        || en::is_minor_word(word)
        || Pos::ALL.into_iter().any(is_known)
}

#[cfg(test)]
mod tests {
    fn is_foreign(text: &str) -> bool {
        super::is_foreign(&crate::annotate::for_tests(text), crate::lexicon::for_tests())
    }

    #[test]
    fn other_languages_are_told_from_names_and_slang() {
        for text in [
            "Der Chef will die Gift nicht kaufen.",
            "Le chat mange du pain dans le coin.",
            "El pan once come con red y sin sal.",
            "Ik heb een pet in de room gezien.",
            "Мы купили новый laptop вчера.",
        ] {
            assert!(is_foreign(text), "{text}");
        }
        for text in [
            "Charles de Gaulle visited Rio de Janeiro.",
            "A small <img src=x alt=y> picture in a <div class=td>big</div> frame.",
            "omg soooo cute lol",
            "They served crème brûlée and café au lait to the guests.",
            "Kinases phosphorylate glycoproteins in vitro.",
        ] {
            assert!(!is_foreign(text), "{text}");
        }
    }
}
