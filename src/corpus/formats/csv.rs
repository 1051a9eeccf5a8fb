//! CSV and TSV, with a header.
//!
//! The `csv` crate reads on past a quote that never closes, and takes the rows after it for one
//! field without a word. Here a quote that does not close properly is an ordinary character.

use std::ops::Range;

use super::fields::{self, may_be_text};
use crate::corpus::chunk::Chunker;
use crate::corpus::lines::{Line, Lines, MAX_RECORD_BYTES};
use crate::corpus::reading::ReadOptions;
use crate::error::{Error, Result};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// A title, notes and blank rows may take the lines before the header.
const HEADER_WITHIN: usize = 10;
/// Of one quoted field.
const MOST_LINES: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Dialect {
    /// `None` in a file of one column, where a comma is text.
    delimiter: Option<char>,
    columns: usize,
}

pub fn read(lines: &mut Lines, reading: &ReadOptions, out: &mut Chunker) -> Result<()> {
    let Some((header_line, dialect)) = find_header(lines, reading)? else { return Ok(()) };
    let mut header = String::new();
    while let Some((line, content)) = lines.read()? {
        if line == header_line {
            header = content.unwrap_or_default();
            break;
        }
    }
    let names = dialect
        .row(header, Some(lines))?
        .map_err(|reason| Error::input(lines.path, header_line, reason))?;
    let dialect = Dialect { columns: names.len(), ..dialect };
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let (text, id) = fields::choose(&names, reading, lines.path)?;
    let named = names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
    // What follows the text under no name may be the rest of it, cut at a comma.
    let most = if text + 1 == named { named } else { names.len() };
    while let Some((line, content)) = lines.read()? {
        let mut row = match content {
            Ok(content) => dialect.row(content, Some(lines))?,
            Err(reason) => Err(reason),
        };
        // Spreadsheets pad rows with empty fields, and joined files repeat their header.
        if row
            .as_ref()
            .is_ok_and(|row| *row == names || row.iter().all(|field| field.trim().is_empty()))
        {
            continue;
        }
        if let Ok(fields) = &row
            && (fields.len() < named || fields.iter().skip(most).any(|field| !field.is_empty()))
        {
            row = Err(format!("has {} fields, and the header has {}", fields.len(), named));
        }
        match row {
            Ok(row) => fields::push(line, id.map(|at| row[at].as_str()), &row[text], reading, out)?,
            Err(reason) => out.reject(line, &reason)?,
        }
    }
    Ok(())
}

/// Whether a line is plainly the header of a table, whatever its file is called.
pub fn is_header(line: &str, reading: &ReadOptions) -> bool {
    DELIMITERS.into_iter().any(|delimiter| {
        let names: Vec<_> = line.split(delimiter).map(|name| name.trim_matches('"')).collect();
        names.len() > 1
            && names.iter().any(|name| may_be_text(name, reading))
            && names.iter().all(|name| name.len() < 40 && !name.starts_with(' '))
    })
}

/// The line of the header, and how to read it. That is the first row to name the text, below rows that
/// have fewer fields, as titles and notes do. If there is none, it is the first row of several fields.
fn find_header(lines: &mut Lines, reading: &ReadOptions) -> Result<Option<(u64, Dialect)>> {
    let (mut found, mut first, mut most_filled) = (None, None, 0);
    // A note may happen to name the text too, but then a blank row parts it from the table.
    let mut is_open = true;
    for (line, content) in lines.peek(HEADER_WITHIN)? {
        let content = match content {
            Err(reason) if first.is_none() => return Err(Error::input(lines.path, line, reason)),
            content => content.unwrap_or_default(),
        };
        let mut readings = Vec::new();
        for delimiter in DELIMITERS.map(Some) {
            let names =
                Dialect { delimiter, columns: 0 }.row(content.clone(), None)?.unwrap_or_default();
            let filled = names.iter().filter(|name| !name.trim().is_empty()).count();
            let dialect =
                Dialect { delimiter: delimiter.filter(|_| names.len() > 1), columns: names.len() };
            readings.push((names.iter().any(|name| may_be_text(name, reading)), filled, dialect));
        }
        let best = readings
            .into_iter()
            .max_by_key(|&(names_text, _, dialect)| (names_text, dialect.columns));
        let Some((names_text, filled, dialect)) = best.filter(|best| best.1 > 0) else {
            is_open = true;
            continue;
        };
        if names_text && is_open && filled > most_filled {
            (found, is_open) = (Some((line, dialect)), false);
        }
        if first.is_none() || most_filled < 2 && filled > 1 {
            first = Some((line, dialect));
        }
        if found.is_some_and(|(_, dialect)| dialect.delimiter.is_none()) {
            break;
        }
        most_filled = most_filled.max(filled);
    }
    Ok(found.or(first))
}

impl Dialect {
    /// The fields of the row that starts with `content`, and may go on in `more`.
    fn row(
        self,
        mut content: String,
        mut more: Option<&mut Lines>,
    ) -> Result<Result<Vec<String>, String>> {
        let (mut fields, mut start) = (Vec::new(), 0);
        loop {
            let mut fault = None;
            let end = match self.quoted(&mut content, start, more.as_deref_mut(), &mut fault)? {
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
            match (fault, self.delimiter.and_then(|delimiter| content[end..].find(delimiter))) {
                (Some(reason), _) => return Ok(Err(reason)),
                (None, Some(spaces)) => start = end + spaces + 1,
                (None, None) => return Ok(Ok(fields)),
            }
        }
    }

    /// The inside of the field at `start`, if it is properly quoted. The further lines that it takes
    /// are added to `content`, and `fault` says if one of them is not text.
    fn quoted(
        self,
        content: &mut String,
        start: usize,
        mut more: Option<&mut Lines>,
        fault: &mut Option<String>,
    ) -> Result<Option<Range<usize>>> {
        let Some(inside) = content[start..].trim_start_matches(' ').strip_prefix('"') else {
            return Ok(None);
        };
        let (length, mut taken) = (content.len(), Vec::<Line>::new());
        let (open, mut at) = (length - inside.len(), length - inside.len());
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
                    *fault = taken.into_iter().find_map(|line| line.1.err());
                    return Ok(Some(open..quote));
                }
                break;
            }
            let Some(line) = more.as_mut().map(|lines| lines.read()).transpose()?.flatten() else {
                break;
            };
            let text = line.1.as_deref().unwrap_or_default();
            // Most TSV has no quoting, and its text has no tabs, so this is the next row.
            let is_row = self.delimiter == Some('\t')
                && text.split('\t').count() == self.columns
                && !text.contains("\"\t");
            at = content.len();
            content.extend(["\n", text]);
            taken.push(line);
            if is_row || content.len() > MAX_RECORD_BYTES || taken.len() > MOST_LINES {
                break;
            }
        }
        content.truncate(length);
        more.into_iter().for_each(|lines| lines.put_back(std::mem::take(&mut taken).into_iter()));
        Ok(None)
    }
}
