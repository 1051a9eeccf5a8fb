//! Splits one row of CSV or TSV into its fields.
//!
//! The `csv` crate is not used: it silently takes all the rows after an unclosed quote for one
//! field. Here a quote that does not close at the end of a field is an ordinary character.

use std::ops::Range;

use crate::corpus::lines::{LineReader, MAX_RECORD_BYTES, NumberedLine};
use crate::error::Result;

/// The most lines that one quoted field may span.
const MAX_FIELD_LINES: usize = 1 << 18;

type PlacedCell = (String, Range<usize>);

#[derive(Clone, Copy)]
pub struct CsvDialect {
    /// `None` in a file of one column, where a comma is text.
    pub delimiter: Option<char>,
    pub columns: usize,
}

impl CsvDialect {
    /// Parses the row that starts with the line `content`; a quoted field may go on in the lines of
    /// `more`. The inner error is the reason for rejecting the row.
    pub fn row(
        self,
        content: String,
        more: Option<&mut LineReader>,
    ) -> Result<Result<Vec<String>, String>> {
        Ok(self.cells(content, more)?.map(|cells| cells.into_iter().map(|cell| cell.0).collect()))
    }

    /// Like [`Self::row`], and gives with each field the bytes of the row that hold it.
    pub fn cells(
        self,
        mut content: String,
        mut more: Option<&mut LineReader>,
    ) -> Result<Result<Vec<PlacedCell>, String>> {
        let (mut fields, mut start) = (Vec::new(), 0);
        loop {
            let mut bad_line = None;
            let end =
                match self.quoted_field(&mut content, start, more.as_deref_mut(), &mut bad_line)? {
                    Some((field, end)) => {
                        fields.push((field, start..end));
                        end
                    }
                    None => {
                        let length =
                            self.delimiter.and_then(|delimiter| content[start..].find(delimiter));
                        let end = length.map_or(content.len(), |length| start + length);
                        fields.push((content[start..end].into(), start..end));
                        end
                    }
                };
            match (bad_line, self.delimiter.and_then(|delimiter| content[end..].find(delimiter))) {
                (Some(reason), _) => return Ok(Err(reason)),
                (None, Some(spaces)) => start = end + spaces + 1,
                (None, None) => return Ok(Ok(fields)),
            }
        }
    }

    /// The text of the field at `start` and the byte after it, if that field is properly quoted. Any
    /// further lines that the field spans are appended to `content`, and `bad_line` gets the reason
    /// if one of them is not text.
    fn quoted_field(
        self,
        content: &mut String,
        start: usize,
        mut more: Option<&mut LineReader>,
        bad_line: &mut Option<String>,
    ) -> Result<Option<(String, usize)>> {
        let Some(inside) = content[start..].trim_start_matches(' ').strip_prefix('"') else {
            return Ok(None);
        };
        let length = content.len();
        let open = length - inside.len();
        let (mut at, mut taken) = (open, Vec::<NumberedLine>::new());
        // Spark writes `\"` for a quote. That is assumed once such a quote can mean nothing else.
        let mut has_backslashes = false;
        loop {
            if let Some(quote) = content[at..].find('"').map(|found| at + found) {
                let (inside, after) = (&content[open..quote], &content[quote + 1..]);
                let next = after.trim_start_matches(' ').chars().next();
                let may_close = next.is_none_or(|next| Some(next) == self.delimiter);
                let is_doubled = after.starts_with('"');
                let after_backslash = (inside.len() - inside.trim_end_matches('\\').len()) % 2 == 1;
                if after_backslash && (has_backslashes || !may_close && !is_doubled) {
                    (has_backslashes, at) = (true, quote + 1);
                } else if is_doubled {
                    at = quote + 2;
                } else if may_close {
                    *bad_line = taken.into_iter().find_map(|line| line.text.err());
                    let field = match has_backslashes {
                        true => inside.replace(r#"\""#, "\"").replace(r"\\", r"\"),
                        false => inside.replace("\"\"", "\""),
                    };
                    return Ok(Some((field, quote + 1)));
                } else {
                    break;
                }
                continue;
            }
            let Some(line) = more.as_mut().map(|lines| lines.read()).transpose()?.flatten() else {
                break;
            };
            let text = line.text.as_deref().unwrap_or_default();
            // Most TSV has no quoting, and its text has no tabs, so this is the next row.
            let is_row = self.delimiter == Some('\t')
                && text.split('\t').count() == self.columns
                && !text.contains("\"\t");
            at = content.len();
            content.extend([line.break_before, text]);
            taken.push(line);
            if is_row || content.len() > MAX_RECORD_BYTES || taken.len() > MAX_FIELD_LINES {
                break;
            }
        }
        // The quote is an ordinary character, so the lines that were read ahead go back.
        content.truncate(length);
        if let Some(lines) = more {
            lines.put_back(taken.into_iter());
        }
        Ok(None)
    }
}
