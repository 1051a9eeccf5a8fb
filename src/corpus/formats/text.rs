//! Reads plain text in any `LineLayout`, and detects text that was wrapped at a fixed width, whose
//! lines must be joined into paragraphs.

use std::ops::Range;

use crate::corpus::lines::{LineReader, NumberedLine};
use crate::corpus::options::LineLayout;
use crate::corpus::records::{FoundRecord, RecordSink, TextShape};
use crate::error::Result;

/// The number of lines at the start of a text from which its layout is detected.
const SAMPLE_LINES: usize = 200;
/// The widths at which text is wrapped, in characters.
const WRAPPED_WIDTH: std::ops::RangeInclusive<usize> = 45..=110;
/// Wrapped text with no blank lines is cut at the first line past this size that ends in a full
/// stop, and at any line past twice this size.
const LONG_PARAGRAPH_BYTES: usize = 1 << 18;

pub fn read(
    lines: &mut LineReader,
    layout: Option<LineLayout>,
    out: &mut dyn RecordSink,
) -> Result<()> {
    let layout = match layout {
        Some(layout) => layout,
        None => detect_layout(
            lines.peek(SAMPLE_LINES)?.iter().filter_map(|line| line.text.as_deref().ok()),
            2,
        ),
    };
    let (mut document_line, mut wrapped) = (1, WrappedParagraph::default());
    while let Some(NumberedLine { number: line, text, start, break_before }) = lines.read()? {
        let bytes = start..lines.position();
        match text {
            Err(reason) => wrapped.flush(out).and_then(|()| out.reject(line, &reason))?,
            Ok(text) if text.trim().is_empty() => {
                document_line = line + 1;
                wrapped.flush(out)?;
            }
            Ok(text) if layout == LineLayout::Wrapped => {
                wrapped.add(line, bytes, [break_before, &text], out)?
            }
            Ok(text) => out.push(FoundRecord {
                document_line: if layout == LineLayout::Documents { line } else { document_line },
                ..FoundRecord::new(line, bytes, &text, TextShape::Field(layout))
            })?,
        }
    }
    wrapped.flush(out)
}

/// Tells wrapped text from a paragraph on each line. Text is wrapped if hardly any line is wide,
/// and a third of its line breaks fall between a full line that ends no sentence and a lowercase
/// word. It takes `least_breaks` of those.
pub fn detect_layout<'a>(lines: impl Iterator<Item = &'a str>, least_breaks: usize) -> LineLayout {
    struct SampledLine<'a> {
        text: &'a str,
        width: usize,
    }
    let sample = |line: &'a str| SampledLine { text: line.trim(), width: line.chars().count() };
    let lines: Vec<_> = lines.take(SAMPLE_LINES).map(sample).collect();
    let wide = lines.iter().filter(|line| line.width > *WRAPPED_WIDTH.end()).count();
    let line_pairs = || {
        let pairs = lines.iter().zip(lines.iter().skip(1));
        pairs.filter(|(before, after)| !before.text.is_empty() && !after.text.is_empty())
    };
    let mid_sentence_breaks = line_pairs()
        .filter(|(before, after)| {
            WRAPPED_WIDTH.contains(&before.width)
                && !before.text.ends_with(['.', '?', '!', '"'])
                && after.text.starts_with(char::is_lowercase)
        })
        .count();
    // Lowercase sentences with no punctuation, one to a line, would look the same.
    let has_sentences = lines.iter().any(|line| line.text.starts_with(char::is_uppercase))
        && lines.iter().any(|line| line.text.contains('.'));

    let is_wrapped = has_sentences
        && 20 * wide <= lines.len()
        && mid_sentence_breaks >= least_breaks
        && 3 * mid_sentence_breaks >= line_pairs().count();
    if is_wrapped { LineLayout::Wrapped } else { LineLayout::Paragraphs }
}

/// The lines of a wrapped paragraph so far. The fields are those of [`FoundRecord`].
#[derive(Default)]
struct WrappedParagraph {
    line: u64,
    text: String,
    bytes: Range<u64>,
}

impl WrappedParagraph {
    fn add(
        &mut self,
        line: u64,
        bytes: Range<u64>,
        [break_before, text]: [&str; 2],
        out: &mut dyn RecordSink,
    ) -> Result<()> {
        if self.text.is_empty() {
            (self.line, self.bytes.start) = (line, bytes.start);
        } else {
            // Only a line feed ends a line within a record.
            self.text += if break_before == "\r" { "\n" } else { break_before };
        }
        self.text += text;
        self.bytes.end = bytes.end;
        let ends_sentence = text.trim_end().ends_with('.');
        let longest = if ends_sentence { LONG_PARAGRAPH_BYTES } else { 2 * LONG_PARAGRAPH_BYTES };
        if self.text.len() > longest { self.flush(out) } else { Ok(()) }
    }

    /// Ends the paragraph. In wrapped text, blank lines separate paragraphs rather than
    /// documents, so the whole file is one document.
    fn flush(&mut self, out: &mut dyn RecordSink) -> Result<()> {
        let Self { line, text, bytes } = std::mem::take(self);
        if text.is_empty() {
            return Ok(());
        }
        let plain = FoundRecord::new(line, bytes, &text, TextShape::WrappedLines);
        out.push(FoundRecord { document_line: 1, ..plain })
    }
}
