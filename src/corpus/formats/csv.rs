//! CSV and TSV, with a header.
//!
//! The `csv` crate reads on past a quote that never closes, and takes the rows after it for one
//! field without a word. Here a quote that does not close properly is an ordinary character.

use std::ops::Range;

use super::fields::{self, may_be_text};
use crate::corpus::Reading;
use crate::corpus::chunk::Chunker;
use crate::corpus::lines::{Line, Lines, MAX_RECORD_BYTES};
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

pub fn read(lines: &mut Lines, reading: &Reading, out: &mut Chunker) -> Result<()> {
    let Some((header_line, dialect, names)) = find_header(lines, reading)? else { return Ok(()) };
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let (text, id) = fields::choose(&names, reading, lines.path)?;
    let named = names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
    while let Some((line, content)) = lines.read()? {
        let mut row = match content {
            _ if line <= header_line => continue,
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
            && (fields.len() < named
                || fields[named..].iter().skip(names.len() - named).any(|field| !field.is_empty()))
        {
            row = Err(format!("has {} fields, and the header has {}", fields.len(), names.len()));
        }
        match row {
            Ok(row) => fields::push(line, id.map(|at| row[at].as_str()), &row[text], reading, out)?,
            Err(reason) => out.reject(line, &reason)?,
        }
    }
    Ok(())
}

/// The first row that names the text among other columns, or else the likeliest one to be a header.
fn find_header(
    lines: &mut Lines,
    reading: &Reading,
) -> Result<Option<(u64, Dialect, Vec<String>)>> {
    let mut rows = Vec::new();
    for (line, content) in lines.peek(HEADER_WITHIN)? {
        if let (Err(reason), true) = (&content, rows.is_empty()) {
            return Err(Error::input(lines.path, line, reason));
        }
        let Some(content) = content.ok().filter(|content| !content.trim().is_empty()) else {
            continue;
        };
        if content.contains('\r') {
            return Err(Error::input(
                lines.path,
                line,
                "holds a bare carriage return; lines must end in LF or CRLF",
            ));
        }
        for delimiter in DELIMITERS.map(Some) {
            let names =
                Dialect { delimiter, columns: 0 }.row(content.clone(), None)?.unwrap_or_default();
            rows.push((
                line,
                Dialect { delimiter: delimiter.filter(|_| names.len() > 1), columns: names.len() },
                names,
            ));
        }
    }
    Ok(rows.into_iter().min_by_key(|(line, _, names)| {
        let filled = names.iter().filter(|name| !name.trim().is_empty()).count();
        (
            !names.iter().any(|name| may_be_text(name, reading)),
            filled < 2,
            *line,
            usize::MAX - filled,
        )
    }))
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
            let is_row = self.delimiter == Some('\t') && text.split('\t').count() == self.columns;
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
