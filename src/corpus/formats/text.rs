//! Plain text, in any of its layouts.

use crate::corpus::chunk::{Chunker, Entry, Paragraph};
use crate::corpus::lines::Lines;
use crate::corpus::reading::LineLayout;
use crate::error::Result;

/// The lines by which the layout is judged.
const LINES_JUDGED: usize = 200;
/// The widths at which text is wrapped, in characters.
const WRAPPED_WIDTH: std::ops::RangeInclusive<usize> = 45..=110;
/// Wrapped text with no blank lines is cut at the first full stop past this size, and anywhere past twice that.
const LONG_PARAGRAPH: usize = 1 << 18;

pub fn read(lines: &mut Lines, layout: Option<LineLayout>, out: &mut Chunker) -> Result<()> {
    let layout = match layout {
        Some(layout) => layout,
        None => {
            layout_of(lines.peek(LINES_JUDGED)?.iter().filter_map(|line| line.1.as_deref().ok()))
        }
    };
    let (mut document_line, mut wrapped) = (1, Wrapped::default());
    while let Some((line, text)) = lines.read()? {
        match text {
            Err(reason) => wrapped.end(out).and_then(|()| out.reject(line, &reason))?,
            Ok(text) if text.trim().is_empty() => {
                document_line = line + 1;
                wrapped.end(out)?;
            }
            Ok(text) if layout == LineLayout::Wrapped => wrapped.add(line, text.trim(), out)?,
            Ok(text) => {
                let document_id = out.chunk.document_id(if layout == LineLayout::Documents {
                    line
                } else {
                    document_line
                });
                let is_one_sentence = layout == LineLayout::Sentences;
                out.push(&Entry::Paragraph(Paragraph {
                    is_one_sentence,
                    ..Paragraph::new(line, document_id, &text)
                }))?;
            }
        }
    }
    wrapped.end(out)
}

/// Text is wrapped if next to no line is wide, and a third of its line breaks fall between a full line
/// that ends no sentence and a lowercase word.
pub fn layout_of<'a>(lines: impl Iterator<Item = &'a str>) -> LineLayout {
    let lines: Vec<_> =
        lines.take(LINES_JUDGED).map(|line| (line.trim(), line.chars().count())).collect();
    let wide = lines.iter().filter(|line| line.1 > *WRAPPED_WIDTH.end()).count();
    let breaks = || lines.windows(2).filter(|pair| !pair[0].0.is_empty() && !pair[1].0.is_empty());
    let in_sentence = breaks().filter(|pair| {
        WRAPPED_WIDTH.contains(&pair[0].1)
            && !pair[0].0.ends_with(['.', '?', '!', '"'])
            && pair[1].0.starts_with(char::is_lowercase)
    });
    // Lowercase sentences with no punctuation, one to a line, would look the same.
    let has_sentences = lines.iter().any(|line| line.0.starts_with(char::is_uppercase))
        && lines.iter().any(|line| line.0.contains('.'));
    let in_sentence = in_sentence.count();
    let is_wrapped = has_sentences
        && 20 * wide <= lines.len()
        && in_sentence >= 2
        && 3 * in_sentence >= breaks().count();
    if is_wrapped { LineLayout::Wrapped } else { LineLayout::Paragraphs }
}

/// The paragraph that is being joined up.
#[derive(Default)]
struct Wrapped {
    line: u64,
    text: String,
    breaks: Vec<usize>,
}

impl Wrapped {
    fn add(&mut self, line: u64, text: &str, out: &mut Chunker) -> Result<()> {
        if self.text.is_empty() {
            self.line = line;
        } else {
            // After a hyphen, the same word goes on.
            let is_broken =
                self.text.strip_suffix('-').is_some_and(|rest| rest.ends_with(char::is_alphabetic));
            self.text.extend((!is_broken).then_some(' '));
            self.breaks.push(self.text.len());
        }
        self.text.push_str(text);
        let longest = if text.ends_with('.') { LONG_PARAGRAPH } else { 2 * LONG_PARAGRAPH };
        if self.text.len() > longest { self.end(out) } else { Ok(()) }
    }

    /// Blank lines part the paragraphs, so the whole file is one document.
    fn end(&mut self, out: &mut Chunker) -> Result<()> {
        let Self { line, text, breaks } = std::mem::take(self);
        if text.is_empty() {
            return Ok(());
        }
        out.push(&Entry::Paragraph(Paragraph {
            breaks,
            ..Paragraph::new(line, out.chunk.document_id(1), &text)
        }))
    }
}
