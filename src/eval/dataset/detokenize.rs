//! Turns a benchmark's tokens back into the kind of text that models and users write.

use std::ops::Range;

use crate::text::match_case;

/// The text, and where each token stands in it.
pub fn detokenize(tokens: &[String]) -> (String, Vec<Range<usize>>) {
    let (mut text, mut spans) = (String::new(), Vec::new());
    let (mut in_quote, mut glued, mut has_begun) = (false, true, false);
    for token in tokens {
        let token = match token.as_str() {
            "``" | "''" => "\"",
            "i" => "I",
            token => token,
        };
        in_quote ^= token == "\"";
        let is_clitic = ["n't", "'s", "'m", "'d", "'re", "'ve", "'ll"]
            .contains(&token.replace('’', "'").as_str());
        let closes = is_clitic
            || token == "\"" && !in_quote
            || token.chars().all(|c| ".,;:!?%)]'’”".contains(c));
        if !glued && !closes {
            text.push(' ');
        }
        let start = text.len();
        // Lowercased benchmarks get their first capital back.
        text += &if has_begun { token.to_owned() } else { match_case(token, "Aa") };
        has_begun |= token.contains(char::is_alphanumeric);
        spans.push(start..text.len());
        glued = token == "\"" && in_quote || ["(", "[", "$", "`", "“", "‘"].contains(&token);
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
