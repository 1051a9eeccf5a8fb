//! Reads CSV and TSV; each row is a document. The delimiter and the header's line are found from
//! the first lines.

use super::csv_row::CsvDialect;
use super::fields::{self, ChosenFields, may_be_text};
use crate::corpus::lines::{LineReader, NumberedLine};
use crate::corpus::options::ReadOptions;
use crate::corpus::records::{FieldValue, FoundRecord, RecordSink, TextPlace};
use crate::error::{Error, Result};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// The last line on which the header may stand. A title, notes and blank rows may come before it.
const MAX_HEADER_LINE: usize = 10;
/// The number of lines from which the columns of a table are judged.
const SAMPLE_ROWS: usize = 20;

pub fn read(lines: &mut LineReader, options: &ReadOptions, out: &mut dyn RecordSink) -> Result<()> {
    let has_header = options.header != Some(false);
    let table = if has_header { read_header(lines, options)? } else { number_columns(lines)? };
    let Some((names, dialect)) = table else { return Ok(()) };
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let ChosenFields { text, id } = match names[..] {
        [_] if !has_header && options.text_field.is_none() => ChosenFields { text: 0, id: None },
        _ if !has_header => fields::choose(&names, options, lines.path)?,
        _ => choose_in_header(&names, dialect, lines, options)?,
    };
    let named_columns =
        names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
    // An unnamed column right after the text may hold the rest of the text, cut at a comma, so a
    // row that fills one is rejected.
    let max_filled_columns = if text + 1 == named_columns { named_columns } else { names.len() };
    let kept = fields::kept_indexes(&names, options);
    let place = TextPlace::Csv { column: text, delimiter: dialect.delimiter, names: &names };
    while let Some(NumberedLine { number: line, text: content, start, .. }) = lines.read()? {
        let mut row = match content {
            Ok(content) => dialect.row(content, Some(lines))?,
            Err(reason) => Err(reason),
        };
        // Spreadsheets pad tables with empty rows, and concatenated files repeat their header.
        if row.as_ref().is_ok_and(|row| {
            has_header && *row == names || row.iter().all(|field| field.trim().is_empty())
        }) {
            continue;
        }
        if let Ok(fields) = &row
            && (fields.len() < named_columns
                || fields.iter().skip(max_filled_columns).any(|field| !field.is_empty()))
        {
            let model = if has_header { "header" } else { "first row" };
            row = Err(format!("has {} fields, and the {model} has {named_columns}", fields.len()));
        }
        match row {
            Ok(row) => {
                let cell = |at: &Option<usize>| Some(FieldValue::Cell(row.get((*at)?)?.clone()));
                let kept = kept.iter().map(|at| cell(at).unwrap_or(FieldValue::Missing)).collect();
                let shape = fields::shape_of(&row[text], options);
                let plain = FoundRecord::new(line, start..lines.position(), &row[text], shape);
                let id = id.map(|at| row[at].as_str());
                fields::push(FoundRecord { kept, place, ..plain }, id, out)?
            }
            Err(reason) => out.reject(line, &reason)?,
        }
    }
    Ok(())
}

/// The names of a table's columns, and its dialect. `None` if the file is empty.
type TableShape = Option<(Vec<String>, CsvDialect)>;

/// Reads up to the end of the header.
fn read_header(lines: &mut LineReader, options: &ReadOptions) -> Result<TableShape> {
    let Some((header_line, dialect)) = find_header(lines, options)? else { return Ok(None) };
    let mut header = String::new();
    while let Some(NumberedLine { number: line, text: content, .. }) = lines.read()? {
        if line == header_line {
            header = content.unwrap_or_default();
            break;
        }
    }
    let names = dialect
        .row(header, Some(lines))?
        .map_err(|reason| Error::input(lines.path, header_line, reason))?;
    let columns = names.len();
    Ok(Some((names, CsvDialect { columns, ..dialect })))
}

/// The next few rows, each as far as its first line goes. They are not consumed.
fn peek_rows(lines: &mut LineReader, dialect: CsvDialect) -> Result<Vec<Vec<String>>> {
    let texts = lines.peek(SAMPLE_ROWS)?.into_iter().filter_map(|line| line.text.ok());
    let rows = texts.filter(|text| !text.trim().is_empty()).map(|text| dialect.row(text, None));
    rows.map(|row| Ok(row?.unwrap_or_default())).collect()
}

/// Names the columns of a table with no header from 1. Its delimiter is the one that gives the most
/// rows as many fields as the first; the later of [`DELIMITERS`] are rarer in text, and win a tie.
fn number_columns(lines: &mut LineReader) -> Result<TableShape> {
    let mut best = (0, CsvDialect { delimiter: None, columns: 1 });
    for delimiter in DELIMITERS.map(Some) {
        let rows = peek_rows(lines, CsvDialect { delimiter, columns: 0 })?;
        let columns = rows.first().map_or(0, Vec::len);
        let agreeing = rows.iter().filter(|row| row.len() == columns).count();
        if columns > 1 && agreeing >= best.0 {
            best = (agreeing, CsvDialect { delimiter, columns });
        }
    }
    Ok(Some(((1..=best.1.columns).map(|number| number.to_string()).collect(), best.1)))
}

/// Chooses the fields by their names, unless the row that has them looks like data.
fn choose_in_header(
    names: &[&str],
    dialect: CsvDialect,
    lines: &mut LineReader,
    options: &ReadOptions,
) -> Result<ChosenFields> {
    let advice =
        "the table has no header, give --no-header, and the text's column as in --text-field 2";
    let chosen = match fields::choose(names, options, lines.path) {
        Err(Error::Usage(reason)) if !names.iter().any(|name| may_be_text(name, options)) => {
            return Err(Error::Usage(format!("{reason}. If {advice}")));
        }
        chosen => chosen?,
    };
    // A class such as "review" or "2" can pass for the text's name. Its column then holds no prose.
    let is_prose = |field: &str| field.split_whitespace().count() > 3;
    let rows = peek_rows(lines, dialect)?;
    let is_label =
        |row: &Vec<String>| row.get(chosen.text).is_none_or(|field| !field.trim().contains(' '));
    let is_prose_column = |at: usize| {
        is_prose(names[at])
            && rows.iter().all(|row| row.get(at).is_some_and(|field| is_prose(field)))
    };
    if options.header.is_none()
        && rows.iter().all(is_label)
        && (0..names.len()).any(is_prose_column)
    {
        return Err(Error::Usage(format!(
            "{}: the first row looks like data. If {advice}; if it has one, set `header = true` under [reading]",
            lines.path.display()
        )));
    }
    Ok(chosen)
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
    /// Whether a field is a number, or starts with a space as the text after a comma does.
    may_be_data: bool,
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
    let (mut may_start_table, mut was_row) = (true, false);
    for NumberedLine { number: line, text: content, .. } in lines.peek(MAX_HEADER_LINE)? {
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
            let may_be_data =
                names.iter().any(|name| name.starts_with(' ') || name.parse::<i64>().is_ok());
            parses.push(HeaderParse { dialect, names_text, may_be_data, filled });
        }
        let is_row = parses.iter().any(|parse| parse.filled > 1);
        let follows_row = std::mem::replace(&mut was_row, is_row);
        let best = parses.into_iter().max_by_key(|parse| (parse.names_text, parse.dialect.columns));
        let Some(HeaderParse { dialect, names_text, may_be_data, filled }) =
            best.filter(|best| best.filled > 0)
        else {
            may_start_table = true;
            continue;
        };
        // In a table with no header, "It lacks style, content, and wit" would pass for one.
        if names_text && may_start_table && filled > max_filled && !(follows_row && may_be_data) {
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
