//! Undoes a format's escapes and markup, and remembers where each byte of the result came from.

use std::ops::Range;

use crate::corpus::formats::labelled::FASTTEXT_PREFIX;
use crate::corpus::formats::wikiextractor::{ENTITIES, TAGS};

/// If the text starts with an escape or with markup: its length, and the character that it stands
/// for.
pub type Escape = fn(&str) -> Option<(usize, Option<char>)>;

pub struct Unescaped {
    pub text: String,
    /// The offsets in `text` and in the record at the start, and before and after each escape.
    marks: Vec<(usize, usize)>,
}

impl Unescaped {
    /// Reads the bytes `within` of `record`.
    pub fn new(record: &str, within: Range<usize>, escape: Escape) -> Self {
        let (mut text, mut at) = (String::new(), within.start);
        let mut marks = vec![(0, at)];
        while let Some(plain) = record[at..within.end].chars().next() {
            if let Some((length, meant)) = escape(&record[at..within.end]) {
                marks.push((text.len(), at));
                text.extend(meant);
                at += length;
                marks.push((text.len(), at));
            } else {
                text.push(plain);
                at += plain.len_utf8();
            }
        }
        Self { text, marks }
    }

    /// The record's bytes that hold `span` of the text, without any markup at its edges.
    pub fn in_record(&self, span: Range<usize>) -> Range<usize> {
        let place = |offset: usize, mark: usize| self.marks[mark].1 + offset - self.marks[mark].0;
        let start = self.marks.partition_point(|mark| mark.0 <= span.start) - 1;
        let end = self.marks.partition_point(|mark| mark.0 < span.end);
        let is_marked = self.marks.get(end).is_some_and(|mark| mark.0 == span.end);
        place(span.start, start)..place(span.end, if is_marked { end } else { end - 1 })
    }

    /// The offsets in the text at which markup was left out.
    pub fn omissions(&self) -> impl Iterator<Item = usize> {
        let pairs = self.marks.windows(2);
        pairs.filter(|two| two[0].0 == two[1].0 && two[0].1 < two[1].1).map(|two| two[0].0)
    }
}

pub fn none(_: &str) -> Option<(usize, Option<char>)> {
    None
}

/// In a file whose lines end in a carriage return alone.
pub fn carriage_return(text: &str) -> Option<(usize, Option<char>)> {
    text.starts_with('\r').then_some((1, Some('\n')))
}

pub fn doubled_quote(text: &str) -> Option<(usize, Option<char>)> {
    text.starts_with("\"\"").then_some((2, Some('"')))
}

/// As Spark writes CSV.
pub fn backslash(text: &str) -> Option<(usize, Option<char>)> {
    let escaped = text.strip_prefix('\\')?.chars().next();
    matches!(escaped, Some('"' | '\\')).then_some((2, escaped))
}

pub fn json(text: &str) -> Option<(usize, Option<char>)> {
    let is_unicode = text.strip_prefix('\\')?.starts_with('u');
    let parse = |length: usize| {
        let meant: char = serde_json::from_str(&format!("\"{}\"", text.get(..length)?)).ok()?;
        Some((length, Some(meant)))
    };
    match is_unicode {
        // The longer escape is a surrogate pair. Half of one is read as U+FFFD.
        true => parse(6).or_else(|| parse(12)).or(text.get(..6).map(|_| (6, Some('\u{fffd}')))),
        false => parse(2),
    }
}

pub fn fasttext_label(text: &str) -> Option<(usize, Option<char>)> {
    let word = text.starts_with(FASTTEXT_PREFIX).then(|| text.split_inclusive(char::is_whitespace));
    Some((word?.next()?.len(), None))
}

pub fn wikiextractor(text: &str) -> Option<(usize, Option<char>)> {
    let tag = [("<", ">"), ("&lt;", "&gt;")].into_iter().find_map(|(open, close)| {
        let inside = text.strip_prefix(open)?;
        let end = TAGS
            .iter()
            .any(|tag| inside.starts_with(&tag.replace('>', close)))
            .then(|| inside.find(close))??;
        Some((open.len() + end + close.len(), None))
    });
    let entity = ENTITIES.iter().find(|(entity, _)| text.starts_with(entity));
    tag.or(entity.map(|(entity, plain)| (entity.len(), plain.chars().next())))
}
