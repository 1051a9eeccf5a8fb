//! Recognises letters that are not a word of the text: part of a handle, a hashtag, a path, a tag,
//! an entity, a piece of code, or a word that an odd apostrophe cut in two.

use std::ops::Range;

use crate::lang::en;
use crate::text::lookup_form;

/// No address or tag is longer. It bounds the search in text without spaces.
const REACH: usize = 200;
const OPENERS: &str = "\"'`´“‘„«‹([{*_~¿¡…—–-.";
const CLOSERS: &str = "\"'`´”’»›)]}*_~.,;:!?…—–-";

/// Whether the letters at `span` of `text` are part of something other than prose.
pub fn is_in_markup(text: &str, span: &Range<usize>) -> bool {
    let (before, after) = around(text, span);
    let left = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    let right = after.split(char::is_whitespace).next().unwrap_or_default();
    is_in_tag(text, span)
        || is_cut_negation(&text[span.clone()], after)
        || !(left.is_empty() && right.is_empty()) && is_code(left, &text[span.clone()], right)
}

fn around<'a>(text: &'a str, span: &Range<usize>) -> (&'a str, &'a str) {
    let before = &text[text.ceil_char_boundary(span.start.saturating_sub(REACH))..span.start];
    (before, &text[span.end..text.floor_char_boundary(span.end + REACH)])
}

/// Whether a `word` with `left` and `right` attached to it is an address or code.
fn is_code(left: &str, word: &str, right: &str) -> bool {
    let is_word_start = |text: &str| text.starts_with(char::is_alphanumeric);
    let mut following = right.chars();
    let (next, rest) = (following.next(), following.as_str());
    let mut preceding = left.chars();
    let (previous, earlier) = (preceding.next_back(), preceding.as_str());
    let is_after_word = earlier.ends_with(char::is_alphanumeric);
    // "And/or" has one slash, between two words. A path has more, or one at an end.
    let [outer_left, outer_right] = [
        left.trim_start_matches(|c| OPENERS.contains(c)),
        right.trim_end_matches(|c| CLOSERS.contains(c)),
    ];
    let both = [outer_left, outer_right].concat();
    let is_path = both.contains('\\')
        || both.matches('/').count() > 1
        || both.contains('/')
            && (outer_left.starts_with('/')
                || outer_right.ends_with('/')
                || both.contains('.')
                || outer_left.len() == 2 && previous == Some('/'));
    let starts_code = match previous {
        Some('@' | '#' | '＃' | '＠' | '$' | '%' | '=') => true,
        Some('&') => next == Some(';'),
        Some(':') => next == Some(':') || earlier.ends_with(':'),
        Some('-') => matches!(left, "--"),
        Some('`') => is_after_word || next == Some('`'),
        Some('.') => is_after_word && word.starts_with(char::is_lowercase),
        Some('*' | '_') => is_after_word,
        _ => false,
    };
    let continues_code = match next {
        Some('@' | '=' | '`' | '*' | '_' | '′' | '\u{fffd}') => {
            is_word_start(rest) || right.starts_with("=\"")
        }
        Some('.') => rest.starts_with(char::is_lowercase),
        Some('(') => rest.starts_with(')'),
        Some('&') => {
            rest.starts_with('#') || rest.starts_with("apos;") || rest.starts_with("rsquo;")
        }
        _ => false,
    };
    is_path || starts_code || continues_code
}

/// Whether the word is between the angle brackets of an HTML or XML tag.
pub fn is_in_tag(text: &str, span: &Range<usize>) -> bool {
    let (before, after) = around(text, span);
    let opened = before.rfind(['<', '>']).and_then(|at| before[at..].strip_prefix('<'));
    opened.is_some_and(|tag| {
        tag.is_empty() || tag.starts_with(|c: char| c.is_alphabetic() || c == '/')
    }) && after.find(['<', '>']).is_some_and(|at| after[at..].starts_with('>'))
}

/// Whether the word is the "don" of a "don't" whose apostrophe was lost or garbled.
fn is_cut_negation(word: &str, after: &str) -> bool {
    let rest = after.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
    let is_before_t =
        rest.strip_prefix(['t', 'T']).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
    is_before_t && (en::is_negation_stem(&lookup_form(word)) || word.eq_ignore_ascii_case("won"))
}

#[cfg(test)]
mod tests {
    fn is_markup(marked: &str) -> bool {
        let (start, end) = (marked.find('⟦').unwrap(), marked.find('⟧').unwrap() - '⟦'.len_utf8());
        super::is_in_markup(&marked.replace(['⟦', '⟧'], ""), &(start..end))
    }

    #[test]
    fn addresses_and_code_are_not_prose() {
        let cases = "hi @⟦friend⟧, | so #⟦happy⟧! | a &⟦amp⟧; b | in /home/⟦music⟧/list | see ~/⟦music⟧ | \
            C:\\⟦Users⟧\\me | docs/⟦guide⟧.md | open ⟦notes⟧.md | open notes.⟦log⟧ | on r/⟦funny⟧ | \
            <⟦span⟧> | <p class=\"a ⟦big⟧\"> | </⟦body⟧> | a :⟦smile⟧: | use --⟦force⟧ | call ⟦print⟧() | \
            ⟦size⟧=3 | `⟦make⟧` | I ⟦don⟧`t | I ⟦don⟧ t go | I ⟦won⟧&#39;t | f*⟦king⟧ | $⟦home⟧";
        cases.split(" | ").for_each(|case| assert!(is_markup(case), "{case}"));
    }

    #[test]
    fn punctuation_leaves_a_word_in_prose() {
        let cases = "a (⟦big⟧) dog | \"⟦big⟧,\" he said | ⟦input⟧/output | input/⟦output⟧. | \
            well...⟦maybe⟧ | ⟦wait⟧...what | it ⟦ended⟧.Then | <b>⟦bold⟧</b> | 1 < 2 ⟦holds⟧ > 0 | \
            *⟦very⟧* good | he ⟦won⟧ the cup | late--⟦very⟧ late | salt &amp; ⟦pepper⟧; | the ⟦dog⟧'s";
        cases.split(" | ").for_each(|case| assert!(!is_markup(case), "{case}"));
    }
}
