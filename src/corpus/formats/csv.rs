//! Reads CSV and TSV with a header; each row is a document. The delimiter and the header's line are
//! found from the first lines.
//!
//! The `csv` crate is not used: it silently takes all the rows after an unclosed quote for one
//! field. Here a quote that does not close at the end of a field is an ordinary character.

use std::ops::Range;

use super::fields::{self, ChosenFields, may_be_text};
use crate::corpus::chunk::Chunker;
use crate::corpus::lines::{LineReader, MAX_RECORD_BYTES, NumberedLine};
use crate::corpus::options::ReadOptions;
use crate::error::{Error, Result};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// The last line on which the header may stand. A title, notes and blank rows may come before it.
const MAX_HEADER_LINE: usize = 10;
/// The most lines that one quoted field may span.
const MAX_FIELD_LINES: usize = 1 << 18;

#[derive(Clone, Copy)]
struct CsvDialect {
    /// `None` in a file of one column, where a comma is text.
    delimiter: Option<char>,
    columns: usize,
}

pub fn read(lines: &mut LineReader, options: &ReadOptions, out: &mut Chunker) -> Result<()> {
    let Some((header_line, dialect)) = find_header(lines, options)? else { return Ok(()) };
    let mut header = String::new();
    while let Some(NumberedLine { number: line, text: content }) = lines.read()? {
        if line == header_line {
            header = content.unwrap_or_default();
            break;
        }
    }
    let names = dialect
        .row(header, Some(lines))?
        .map_err(|reason| Error::input(lines.path, header_line, reason))?;
    let dialect = CsvDialect { columns: names.len(), ..dialect };
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let ChosenFields { text, id } = fields::choose(&names, options, lines.path)?;
    let named_columns =
        names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
    // An unnamed column right after the text may hold the rest of the text, cut at a comma, so a
    // row that fills one is rejected.
    let max_filled_columns = if text + 1 == named_columns { named_columns } else { names.len() };
    while let Some(NumberedLine { number: line, text: content }) = lines.read()? {
        let mut row = match content {
            Ok(content) => dialect.row(content, Some(lines))?,
            Err(reason) => Err(reason),
        };
        // Spreadsheets pad tables with empty rows, and concatenated files repeat their header.
        if row
            .as_ref()
            .is_ok_and(|row| *row == names || row.iter().all(|field| field.trim().is_empty()))
        {
            continue;
        }
        if let Ok(fields) = &row
            && (fields.len() < named_columns
                || fields.iter().skip(max_filled_columns).any(|field| !field.is_empty()))
        {
            row = Err(format!("has {} fields, and the header has {}", fields.len(), named_columns));
        }
        match row {
            Ok(row) => fields::push(line, id.map(|at| row[at].as_str()), &row[text], options, out)?,
            Err(reason) => out.reject(line, &reason)?,
        }
    }
    Ok(())
}

/// Whether a line is plainly the header of a table, whatever its file is called.
pub fn is_header(line: &str, options: &ReadOptions) -> bool {
    DELIMITERS.into_iter().any(|delimiter| {
        let names: Vec<_> = line.split(delimiter).map(|name| name.trim_matches('"')).collect();
        names.len() > 1
            && names.iter().any(|name| may_be_text(name, options))
            && names.iter().all(|name| name.len() < 40 && !name.starts_with(' '))
    })
}

/// A line that may be the header, as it parses with one delimiter.
struct HeaderParse {
    dialect: CsvDialect,
    /// Whether one of the fields could be the name of the text column.
    names_text: bool,
    /// The number of fields that are not blank.
    filled: usize,
}

/// Finds the header's line and the dialect. The header is the first row that names the text column
/// and has more fields than the rows above it, which are titles and notes. If there is no such row,
/// it is the first row of several fields.
fn find_header(lines: &mut LineReader, options: &ReadOptions) -> Result<Option<(u64, CsvDialect)>> {
    let (mut found, mut first, mut max_filled) = (None, None, 0);
    // A note may happen to name the text column too, but then a blank row separates it from the
    // table.
    let mut may_start_table = true;
    for NumberedLine { number: line, text: content } in lines.peek(MAX_HEADER_LINE)? {
        let content = match content {
            Err(reason) if first.is_none() => return Err(Error::input(lines.path, line, reason)),
            content => content.unwrap_or_default(),
        };
        let mut parses = Vec::new();
        for delimiter in DELIMITERS.map(Some) {
            let names = CsvDialect { delimiter, columns: 0 }
                .row(content.clone(), None)?
                .unwrap_or_default();
            let filled = names.iter().filter(|name| !name.trim().is_empty()).count();
            let dialect = CsvDialect {
                delimiter: delimiter.filter(|_| names.len() > 1),
                columns: names.len(),
            };
            let names_text = names.iter().any(|name| may_be_text(name, options));
            parses.push(HeaderParse { dialect, names_text, filled });
        }
        let best = parses.into_iter().max_by_key(|parse| (parse.names_text, parse.dialect.columns));
        let Some(HeaderParse { dialect, names_text, filled }) = best.filter(|best| best.filled > 0)
        else {
            may_start_table = true;
            continue;
        };
        if names_text && may_start_table && filled > max_filled {
            (found, may_start_table) = (Some((line, dialect)), false);
        }
        if first.is_none() || max_filled < 2 && filled > 1 {
            first = Some((line, dialect));
        }
        if found.is_some_and(|(_, dialect)| dialect.delimiter.is_none()) {
            break;
        }
        max_filled = max_filled.max(filled);
    }
    Ok(found.or(first))
}

impl CsvDialect {
    /// Parses the row that starts with the line `content`; a quoted field may go on in the lines of
    /// `more`. The inner error is the reason for rejecting the row.
    fn row(
        self,
        mut content: String,
        mut more: Option<&mut LineReader>,
    ) -> Result<Result<Vec<String>, String>> {
        let (mut fields, mut start) = (Vec::new(), 0);
        loop {
            let mut bad_line = None;
            let end =
                match self.quoted_field(&mut content, start, more.as_deref_mut(), &mut bad_line)? {
                    Some(inside) => {
                        fields.push(content[inside.clone()].replace("\"\"", "\""));
                        inside.end + 1
                    }
                    None => {
                        let length =
                            self.delimiter.and_then(|delimiter| content[start..].find(delimiter));
                        let end = length.map_or(content.len(), |length| start + length);
                        fields.push(content[start..end].into());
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

    /// The range in `content` between the quotes of the field at `start`, if that field is properly
    /// quoted. Any further lines that the field spans are appended to `content`, and `bad_line`
    /// gets the reason if one of them is not text.
    fn quoted_field(
        self,
        content: &mut String,
        start: usize,
        mut more: Option<&mut LineReader>,
        bad_line: &mut Option<String>,
    ) -> Result<Option<Range<usize>>> {
        let Some(inside) = content[start..].trim_start_matches(' ').strip_prefix('"') else {
            return Ok(None);
        };
        let length = content.len();
        let open = length - inside.len();
        let (mut at, mut taken) = (open, Vec::<NumberedLine>::new());
        loop {
            if let Some(quote) = content[at..].find('"').map(|found| at + found) {
                let after = &content[quote + 1..];
                if after.starts_with('"') {
                    at = quote + 2;
                    continue;
                } else if after
                    .trim_start_matches(' ')
                    .chars()
                    .next()
                    .is_none_or(|next| Some(next) == self.delimiter)
                {
                    *bad_line = taken.into_iter().find_map(|line| line.text.err());
                    return Ok(Some(open..quote));
                }
                break;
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
            content.extend(["\n", text]);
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
