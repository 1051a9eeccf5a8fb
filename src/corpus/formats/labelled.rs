//! Reads text with a document on each line and a label beside it: the Leipzig corpora's number and
//! tab, or fastText's `__label__` words. The label becomes the record's name.

use super::fields::MAX_ID_BYTES;
use crate::corpus::lines::{LineReader, NumberedLine};
use crate::corpus::options::LineLayout;
use crate::corpus::records::{FoundRecord, RecordName, RecordSink, TextPlace, TextShape};
use crate::error::Result;

pub const FASTTEXT_PREFIX: &str = "__label__";

#[derive(Clone, Copy, PartialEq)]
pub enum LineLabel {
    Number,
    Fasttext,
}

/// Splits a line into its label and its text, or gives the reason for rejecting it.
pub fn split_number(line: &str) -> Result<(String, String), &'static str> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let parts = line.split_once('\t').filter(|(number, _)| is_number(number.trim()));
    parts
        .map(|(number, text)| (number.trim().into(), text.into()))
        .ok_or("does not start with a number and a tab")
}

/// fastText takes any word with the prefix for a label, wherever it stands in the line.
fn split_fasttext(line: &str) -> Result<(String, String), &'static str> {
    let words = || line.split_inclusive(char::is_whitespace);
    let labels: Vec<_> =
        words().filter_map(|word| word.trim().strip_prefix(FASTTEXT_PREFIX)).collect();
    Ok((labels.join(" "), words().filter(|word| !word.starts_with(FASTTEXT_PREFIX)).collect()))
}

/// Whether a line starts or ends with a label. Prose about fastText has them in the middle.
pub fn has_fasttext_label(line: &str) -> bool {
    let mut words = line.split_whitespace();
    [words.next(), words.next_back()].iter().flatten().any(|word| word.starts_with(FASTTEXT_PREFIX))
}

pub fn read(
    lines: &mut LineReader,
    kind: LineLabel,
    layout: Option<LineLayout>,
    out: &mut dyn RecordSink,
) -> Result<()> {
    let split = if kind == LineLabel::Number { split_number } else { split_fasttext };
    while let Some(NumberedLine { number: line, text, start, .. }) = lines.read()? {
        if text.as_ref().is_ok_and(|text| text.trim().is_empty()) {
            continue;
        }
        match text.and_then(|text| Ok(split(&text)?)) {
            Err(reason) => out.reject(line, &reason)?,
            Ok((_, text)) if text.trim().is_empty() => {}
            Ok((label, text)) => {
                let (name, place) = match kind {
                    LineLabel::Number => (RecordName::Number(&label), TextPlace::Plain),
                    LineLabel::Fasttext => (RecordName::Label(&label), TextPlace::AmongLabels),
                };
                let name = (1..=MAX_ID_BYTES).contains(&label.len()).then_some(name);
                let shape = TextShape::Field(layout.unwrap_or(LineLayout::Paragraphs));
                let plain = FoundRecord::new(line, start..lines.position(), text.trim(), shape);
                out.push(FoundRecord { name, place, ..plain })?
            }
        }
    }
    Ok(())
}
