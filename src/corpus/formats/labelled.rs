//! Reads text with a document on each line and a label beside it: the Leipzig corpora's number and
//! tab, or fastText's `__label__` words. The label becomes the record's name.

use super::fields::MAX_ID_BYTES;
use crate::corpus::chunk::Paragraph;
use crate::corpus::chunker::Chunker;
use crate::corpus::lines::{LineReader, NumberedLine};
use crate::corpus::options::LineLayout;
use crate::error::Result;

const FASTTEXT_PREFIX: &str = "__label__";

/// Splits a line into its label and its text, or gives the reason for rejecting it.
type LabelSplitter = fn(&str) -> Result<(String, String), &'static str>;

pub fn split_number(line: &str) -> Result<(String, String), &'static str> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let parts = line.split_once('\t').filter(|(number, _)| is_number(number.trim()));
    parts
        .map(|(number, text)| (number.trim().into(), text.into()))
        .ok_or("does not start with a number and a tab")
}

/// fastText takes any word with the prefix for a label, wherever it stands in the line.
pub fn split_fasttext(line: &str) -> Result<(String, String), &'static str> {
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
    split: LabelSplitter,
    layout: Option<LineLayout>,
    out: &mut Chunker,
) -> Result<()> {
    while let Some(NumberedLine { number: line, text }) = lines.read()? {
        if text.as_ref().is_ok_and(|text| text.trim().is_empty()) {
            continue;
        }
        match text.and_then(|text| Ok(split(&text)?)) {
            Err(reason) => out.reject(line, &reason)?,
            Ok((_, text)) if text.trim().is_empty() => {}
            // Many lines share a class label, so a label does not make them one document.
            Ok((label, text)) => out.push_paragraph(Paragraph {
                record: Some(label.as_str())
                    .filter(|label| (1..=MAX_ID_BYTES).contains(&label.len())),
                is_one_sentence: layout == Some(LineLayout::Sentences),
                ..Paragraph::new(line, out.document_id(line), text.trim())
            })?,
        }
    }
    Ok(())
}
