//! Finds a record's text and span labels among its bytes, and writes the record with them changed.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

use super::editor::{EditableText, Replacement, spliced};
use super::escapes::{self, Escape, Unescaped};
use super::json_scan::{JsonStep, below_field, for_each_scalar};
use super::span_labels::{SpanLabels, side_of};
use crate::corpus::formats::csv_row::CsvDialect;
use crate::corpus::formats::fields::is_same_name;
use crate::corpus::records::{FoundRecord, TextPlace, TextShape};

const NOT_FOUND: &str = "its text cannot be changed in place";

/// A record as its file holds it.
pub struct StoredText {
    record: String,
    encoding: &'static Encoding,
    /// The part of the record that holds the text, and the byte of it at which the text starts.
    /// CoNLL-U has none.
    text: Option<(Unescaped, usize)>,
    labels: SpanLabels,
    /// The length of a WARC header.
    header_bytes: Option<usize>,
}

impl StoredText {
    /// `bytes` are those of `found`, and are in the encoding `fallback` if they are not UTF-8. This
    /// fills in what `editable` says about the text. The error is why the record must stay as it is.
    pub fn locate(
        (found, bytes): (&FoundRecord, &[u8]),
        fallback: Option<&'static Encoding>,
        span_fields: &[&str],
        editable: &mut EditableText,
    ) -> Result<Self, String> {
        let encoding = fallback.filter(|_| str::from_utf8(bytes).is_err()).unwrap_or(UTF_8);
        let record = encoding.decode_without_bom_handling_and_without_replacement(bytes);
        let record = record.ok_or(NOT_FOUND)?.into_owned();
        let mut stored = Self {
            record,
            encoding,
            text: None,
            labels: SpanLabels::default(),
            header_bytes: None,
        };
        if found.shape == TextShape::Conllu {
            let parsed = crate::corpus::conllu::parse_text(found.line, found.text);
            editable.annotation = parsed.map_err(|fault| fault.reason)?;
            editable.text = editable.annotation.iter().map(|one| one.text.as_str()).collect();
            return Ok(stored);
        }
        let (within, escapes) =
            stored.find_fields(found, span_fields, &mut editable.stale_field)?;
        let holding_text = |&escape: &Escape| {
            let unescaped = Unescaped::new(&stored.record, within.clone(), escape);
            unescaped.text.find(found.text).map(|start| (unescaped, start))
        };
        let (unescaped, start) = escapes.iter().find_map(holding_text).ok_or(NOT_FOUND)?;
        editable.markup = unescaped.omissions().filter_map(|at| at.checked_sub(start)).collect();
        editable.labelled = stored.labels.spans_in(found.text)?;
        Ok(Self { text: Some((unescaped, start)), ..stored })
    }

    /// Finds the labels, and any `stale_field`. Returns the bytes that hold the text, and the ways in which it may be
    /// escaped there.
    fn find_fields(
        &mut self,
        found: &FoundRecord,
        span_fields: &[&str],
        stale_field: &mut Option<String>,
    ) -> Result<(Range<usize>, &'static [Escape]), String> {
        let (record, whole) = (&self.record, 0..self.record.len());
        Ok(match found.place {
            TextPlace::Plain => (whole, &[escapes::none, escapes::carriage_return]),
            TextPlace::AmongLabels => (whole, &[escapes::none, escapes::fasttext_label]),
            TextPlace::InMarkup => (whole, &[escapes::wikiextractor]),
            TextPlace::Warc => {
                let blank = ["\n\r\n", "\n\n"].map(|blank| Some(record.find(blank)? + blank.len()));
                let start = blank.into_iter().flatten().min().ok_or(NOT_FOUND)?;
                self.header_bytes = Some(start);
                (start..record.len(), &[escapes::none])
            }
            TextPlace::Json { field, .. } => {
                let mut within = 0..0;
                for_each_scalar(record, |path, bytes| {
                    let is_start = |step: &JsonStep| matches!(step, JsonStep::Key(key) if key == "tokens" || side_of(key) == Some(0));
                    if let [JsonStep::Key(name), ..] = path
                        && stale_field.is_none()
                        && path.iter().any(is_start)
                        && span_fields.iter().all(|field| below_field(path, field).is_none())
                    {
                        *stale_field = Some(name.clone());
                    }
                    let is_string = record[bytes.clone()].starts_with('"');
                    if is_string && below_field(path, field).is_some_and(<[_]>::is_empty) {
                        let inside = bytes.start + 1..bytes.end - 1;
                        // Two keys may differ in case alone.
                        if Unescaped::new(record, inside.clone(), escapes::json).text == found.text
                        {
                            within = inside;
                        }
                    }
                });
                self.labels = SpanLabels::find(record, &|path| {
                    span_fields.iter().find_map(|name| below_field(path, name))
                })?;
                (within, &[escapes::json])
            }
            TextPlace::Csv { column, delimiter, names } => {
                let cells = CsvDialect { delimiter, columns: 0 }.cells(record.clone(), None);
                let cells = cells.map_err(|cause| cause.to_string())??;
                for (name, (value, bytes)) in names.iter().zip(&cells) {
                    if span_fields.iter().any(|field| is_same_name(field, name)) {
                        self.labels.add_those_in(&unescaped_cell(record, value, bytes.clone())?)?;
                    }
                }
                let (_, bytes) = cells.get(column).ok_or(NOT_FOUND)?;
                (inside_quotes(record, bytes.clone(), found.text), CSV_ESCAPES)
            }
        })
    }

    /// The record's bytes after the `replacements` in `editable`'s text.
    pub fn with(&self, editable: &EditableText, replacements: &[Replacement]) -> Vec<u8> {
        let mut edits = self.labels.edits(&editable.text, replacements);
        if let Some((unescaped, start)) = &self.text {
            edits.extend(replacements.iter().map(|Replacement { span, text, .. }| {
                (unescaped.in_record(start + span.start..start + span.end), text.clone())
            }));
        } else if let Some(sentence) = &editable.annotation {
            edits.extend(super::conllu::edits(&self.record, sentence, replacements));
        }
        let record = spliced(&self.record, edits);
        let encode = |text: &str| self.encoding.encode(text).0.into_owned();
        let Some((header, block)) = self.header_bytes.map(|at| record.split_at(at)) else {
            return encode(&record);
        };
        let block = encode(block);
        [encode(&warc_header(header, block.len())), block].concat()
    }
}

const CSV_ESCAPES: &[Escape] = &[escapes::none, escapes::doubled_quote, escapes::backslash];

/// A cell's bytes without the quotes that its `value` lacks.
fn inside_quotes(record: &str, cell: Range<usize>, value: &str) -> Range<usize> {
    let open = record[cell.clone()].find('"').filter(|_| record[cell.clone()] != *value);
    open.map_or(cell.clone(), |open| cell.start + open + 1..cell.end - 1)
}

/// The `value` of a cell, with where each of its bytes is written.
fn unescaped_cell(record: &str, value: &str, cell: Range<usize>) -> Result<Unescaped, String> {
    let within = inside_quotes(record, cell, value);
    let mut readings = CSV_ESCAPES.iter().map(|&one| Unescaped::new(record, within.clone(), one));
    readings.find(|reading| reading.text == value).ok_or(NOT_FOUND.into())
}

/// The header for a changed block. Its digests are optional and would be wrong, so they are dropped.
fn warc_header(header: &str, block_bytes: usize) -> String {
    let line = |line: &str| match line.split_once(':') {
        Some((key, value)) if key.eq_ignore_ascii_case("Content-Length") => {
            line.replace(value.trim(), &block_bytes.to_string())
        }
        Some((key, _)) if key.to_lowercase().ends_with("-digest") => String::new(),
        _ => line.into(),
    };
    header.split_inclusive('\n').map(line).collect()
}
