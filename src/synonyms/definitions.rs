//! Finds the other names that a sentence gives for its subject: "Shingles, also known as herpes
//! zoster or zona, is …". Elsewhere in a sentence it is seldom clear what such a name refers to.

use std::ops::Range;

use super::phrase::{MAX_TOKENS, term_of};
use crate::text::{Sentence, Token, Word, is_listed, lookup_form};

const HEDGES: &str =
    "also sometimes often commonly otherwise formerly previously more simply colloquially";
const NAMING: [&[&str]; 4] =
    [&["known", "as"], &["referred", "to", "as"], &["called"], &["termed"]];
const QUOTES: &str = "\" “ ” ' ‘ ’";

/// Pairs of the subject and each of its other names.
pub fn defined_terms(sentence: &Sentence) -> Vec<[Word; 2]> {
    let mut reader = PhraseReader { tokens: &sentence.tokens, at: 0 };
    let mut read = || {
        let subject = term_of(sentence, reader.noun_phrase()?);
        // "Deep vein thrombosis (DVT), also called …"
        if reader.is_at("(") && sentence.tokens.get(reader.at + 2)?.form == ")" {
            reader.at += 3;
        }
        reader.skip(", (").then_some(())?;
        let start = reader.at;
        while reader.skip(HEDGES) {}
        // Without a hedge, "a protein called insulin" names one thing of a kind.
        (reader.at > start && NAMING.iter().any(|words| reader.skip_all(words))).then_some(())?;
        let mut names = Vec::new();
        while let Some(name) = reader.noun_phrase() {
            // Anything else, as in "called acne in adults", limits the name or goes on with it.
            if !reader.is_at(", ) or and ; (") {
                break;
            }
            names.push([subject.clone(), term_of(sentence, name)]);
            if !(reader.skip(",") | reader.skip("or and")) {
                break;
            }
        }
        Some(names)
    };
    read().unwrap_or_default().into_iter().filter(|[subject, name]| subject != name).collect()
}

struct PhraseReader<'a> {
    tokens: &'a [Token],
    at: usize,
}

impl PhraseReader<'_> {
    /// Whether the next token is one of `words`.
    fn is_at(&self, words: &str) -> bool {
        self.tokens.get(self.at).is_some_and(|token| is_listed(words, &lookup_form(&token.form)))
    }

    fn skip(&mut self, words: &str) -> bool {
        let is_there = self.is_at(words);
        self.at += usize::from(is_there);
        is_there
    }

    /// Skips `phrase` if all of it follows.
    fn skip_all(&mut self, phrase: &[&str]) -> bool {
        let start = self.at;
        let is_there = phrase.iter().all(|word| self.skip(word));
        self.at = if is_there { self.at } else { start };
        is_there
    }

    /// Reads a noun and the words before it, and returns them without any article or quotes.
    fn noun_phrase(&mut self) -> Option<Range<usize>> {
        self.skip("a an the");
        let (is_quoted, start) = (self.skip(QUOTES), self.at);
        let is_part = |token: &&Token| {
            matches!(&*token.upos, "NOUN" | "PROPN" | "ADJ")
                || matches!(&*token.xpos, "VBG" | "VBN" | "HYPH" | "AFX" | "POS" | "FW")
        };
        self.at += self.tokens.get(start..)?.iter().take_while(is_part).count();
        let phrase = start..self.at;
        _ = is_quoted && self.skip(QUOTES);
        let last = self.tokens[phrase.clone()].last()?;
        let is_generic = is_listed(
            "this these other latter former such many several various numerous",
            &lookup_form(&self.tokens[start].form),
        );
        let is_noun = matches!(&*last.upos, "NOUN" | "PROPN") || last.xpos == "VBG";
        (is_noun && !is_generic && phrase.len() <= MAX_TOKENS).then_some(phrase)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_of_the_subject_are_taken() {
        for (text, expected) in [
            (
                "The judiciary (also known as the judicial system or court system) is large.",
                "judiciary=judicial system judiciary=court system",
            ),
            (
                "A heart attack (MI), also called a \"cardiac infarction\", is serious.",
                "heart attack=cardiac infarction",
            ),
            (
                "Kidney stones, commonly referred to as renal stones, are painful.",
                "kidney stone=renal stone",
            ),
            (
                "Methadone (also known as Dolophine and many other names) is a drug.",
                "methadone=dolophine",
            ),
            ("The hormone, called insulin, is made there.", ""),
            ("The disease, also known as acne in adults, is common.", ""),
            ("He studied the courts of the state, also known as tribunals.", ""),
        ] {
            let pairs = defined_terms(&crate::annotate::for_tests(text));
            assert_eq!(
                Vec::from_iter(pairs.iter().map(|pair| pair.join("="))).join(" "),
                expected,
                "{text}"
            );
        }
    }
}
