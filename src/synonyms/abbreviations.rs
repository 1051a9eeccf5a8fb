//! Finds the abbreviations that a sentence introduces: "magnetic resonance imaging (MRI)".
//!
//! Schwartz and Hearst (2003) match the letters of the short form from right to left, and ask only
//! that the first starts a word. Here each word of the long form but a minor one must also give its
//! first letter, which refuses more wrong matches than right ones.

use super::phrase::{MAX_TOKENS, term_of};
use crate::lang::en;
use crate::text::{Sentence, Token, Word, is_capitalized, lookup_form};

/// Pairs of a long form and its abbreviation, which keeps its case.
pub fn abbreviated_terms(sentence: &Sentence) -> impl Iterator<Item = [Word; 2]> {
    sentence.tokens.windows(3).enumerate().filter_map(|(end, around)| {
        let [open, Token { form, .. }, close] = around else { return None };
        let short = form.strip_suffix('s').unwrap_or(form);
        let capitals = short.chars().filter(char::is_ascii_uppercase).count();
        let is_short =
            open.form == "(" && close.form == ")" && capitals >= 2 && short.len() <= capitals + 2;
        let letters = short.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let starts = (end.saturating_sub(MAX_TOKENS)..end).rev().filter(|_| is_short);
        let starts = starts.filter(|&start| {
            let words = &sentence.tokens[start..end];
            // A long form does not start in the middle of "non-small".
            !sentence.text[..words[0].span.start].ends_with('-')
                && !is_minor(&words[0])
                && spells(&letters, words)
                // Each letter of "D.D." is a word's first.
                && (!short.contains('.') || words.len() >= letters.len())
                // The "D" of "Doctor of Medicine (MD)" is not the one in "Medicine".
                && (words.len() >= letters.len() || !continues_name(&sentence.tokens, start))
        });
        // The longest takes most letters from initials: "dissociative disorder (DD)".
        let start = starts.min()?;
        Some([term_of(sentence, start..end), short.into()])
    })
}

/// Whether the word at `start` has a capital, and follows "of" and another word with one.
fn continues_name(tokens: &[Token], start: usize) -> bool {
    matches!(&tokens[..=start], [.., head, of, word]
        if of.form == "of" && is_capitalized(&head.form) && is_capitalized(&word.form))
}

fn is_minor(token: &Token) -> bool {
    token.form == "-" || en::is_minor_word(&lookup_form(&token.form))
}

/// Whether `letters` are the first letter of each of the `words`, each followed by any of its later
/// letters.
fn spells(letters: &str, words: &[Token]) -> bool {
    let Some((token, rest)) = words.split_first() else { return letters.is_empty() };
    let word = lookup_form(&token.form);
    // A number such as the "2,4" of a chemical's name may be left out too.
    if (is_minor(token) || !word.contains(char::is_alphabetic) && word.contains(char::is_numeric))
        && spells(letters, rest)
    {
        return true;
    }
    let mut unused = word.trim_start_matches(|c: char| !c.is_alphabetic()).chars();
    if letters.is_empty() || unused.next() != letters.chars().next() {
        return false;
    }
    let more = letters[1..].chars().take_while(|&letter| unused.any(|own| own == letter)).count();
    (1..=1 + more).any(|taken| spells(&letters[taken..], rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_form_gives_every_initial() {
        for (text, expected) in [
            (
                "They use functional magnetic resonance imaging (MRI) there.",
                "magnetic resonance imaging=MRI",
            ),
            ("An electrocardiogram (ECG) is taken.", "electrocardiogram=ECG"),
            (
                "She joined the Food and Drug Administration (FDA).",
                "food and drug administration=FDA",
            ),
            ("It needs red blood cells (RBCs).", "red blood cell=RBC"),
            ("They treat a dissociative disorder (DD).", "dissociative disorder=DD"),
            ("It was found by David (D.D.) there.", ""),
            ("She is a Doctor of Medicine (MD).", ""),
            ("He is a Master of Business (MBS) there.", "master of business=MBS"),
            ("Rates of tuberculosis (TB) fell.", "tuberculosis=TB"),
            ("It is sold in most of the country (USA).", ""),
            ("It was made by a company (Bayer).", ""),
        ] {
            let sentence = crate::annotate::for_tests(text);
            assert_eq!(
                String::from_iter(abbreviated_terms(&sentence).map(|pair| pair.join("="))),
                expected
            );
        }
    }
}
