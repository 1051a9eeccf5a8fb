//! Joins the tokens of a pre-tokenised benchmark back into ordinary text, which is what the models
//! were trained on and what users give. The dataset readers use it on contexts that come as tokens.

use std::ops::Range;

use crate::lang::en;
use crate::text::match_case;

/// Returns the text, and the bytes of each token in it.
pub fn detokenize(tokens: &[String]) -> (String, Vec<Range<usize>>) {
    let (mut text, mut spans) = (String::new(), Vec::new());
    let (mut in_quote, mut no_space_before, mut has_seen_word) = (false, true, false);
    for token in tokens {
        let token = match token.as_str() {
            "``" | "''" => "\"",
            token => en::restore_capital(token),
        };
        in_quote ^= token == "\"";
        let is_clitic = en::CLITICS.contains(&token.replace('’', "'").as_str());
        let attaches_left = is_clitic
            || token == "\"" && !in_quote
            || token.chars().all(|c| ".,;:!?%)]'’”".contains(c));
        if !no_space_before && !attaches_left {
            text.push(' ');
        }
        let start = text.len();
        // Lowercased benchmarks get their first capital back.
        text += &if has_seen_word { token.to_owned() } else { match_case(token, "Aa") };
        has_seen_word |= token.contains(char::is_alphanumeric);
        spans.push(start..text.len());
        no_space_before =
            token == "\"" && in_quote || ["(", "[", "$", "`", "“", "‘"].contains(&token);
    }
    (text, spans)
}

#[cfg(test)]
mod tests {
    #[test]
    fn punctuation_and_clitics_close_up() {
        let tokens: Vec<_> =
            "\" well , i do n't , \" he said ( twice ) .".split(' ').map(String::from).collect();
        let (text, spans) = super::detokenize(&tokens);
        assert_eq!(text, "\"Well, I don't,\" he said (twice).");
        assert_eq!(&text[spans[9].clone()], "said");
    }
}
