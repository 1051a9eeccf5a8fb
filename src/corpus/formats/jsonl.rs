//! Reads JSON Lines: each line is an object, and each object a document. serde_json refuses an
//! object that is nested over 128 deep, which makes it a rejected record.

use serde_json::{Map, Value};

use super::fields::{self, ChosenFields, is_same_name, may_be_text};
use crate::corpus::lines::{LineReader, NumberedLine};
use crate::corpus::options::ReadOptions;
use crate::corpus::records::{FieldValue, FoundRecord, RecordSink, TextPlace};
use crate::error::{Error, Result};

type JsonObject = Map<String, Value>;

/// The number of records at the start of a file from which its field names are learnt.
const SAMPLE_RECORDS: usize = 100;

/// `is_in_array` says that the lines are the elements of a JSON array.
pub fn read(
    lines: &mut LineReader,
    is_in_array: bool,
    options: &ReadOptions,
    out: &mut dyn RecordSink,
) -> Result<()> {
    let (text_name, id_name) = field_names(lines, options)?;
    while let Some(NumberedLine { number: line, text: content, start, .. }) = lines.read()? {
        if content.as_ref().is_ok_and(|content| content.trim().is_empty()) {
            continue;
        }
        let object = match content.and_then(|content| parse(&content)) {
            Ok(object) => object,
            Err(reason) => {
                out.reject(line, &reason)?;
                continue;
            }
        };
        let id = id_name.as_ref().and_then(|name| field(&object, name)).filter(|id| !id.is_null());
        let id = id.map(|id| id.as_str().map_or_else(|| id.to_string(), String::from));
        match field(&object, &text_name) {
            Some(text @ (Value::String(_) | Value::Null)) => {
                let text = text.as_str().unwrap_or_default();
                let value =
                    |name: &String| Some(FieldValue::Json(field(&object, name)?.to_string()));
                let kept = options.keep_fields.iter();
                let kept = kept.map(|name| value(name).unwrap_or(FieldValue::Missing)).collect();
                let place = TextPlace::Json { field: &text_name, is_in_array };
                let shape = fields::shape_of(text, options);
                let plain = FoundRecord::new(line, start..lines.position(), text, shape);
                fields::push(FoundRecord { kept, place, ..plain }, id.as_deref(), out)?
            }
            Some(_) => out.reject(line, &format!("the field {text_name:?} is not a string"))?,
            None => out.reject(line, &format!("has no field {text_name:?}"))?,
        }
    }
    Ok(())
}

fn parse(line: &str) -> Result<JsonObject, String> {
    let repaired = |cause| {
        serde_json::from_str(&replace_lone_surrogates(&non_finite_to_null(line))).or(Err(cause))
    };
    serde_json::from_str(line).or_else(repaired).map_err(|cause| {
        // The message may quote a whole string, and always names the first line.
        let cause = cause.to_string().replace("at line 1 column", "at column");
        format!("not a JSON object: {cause:.200}")
    })
}

/// Replaces `NaN` and `Infinity` outside strings with `null`. Python writes them, but JSON lacks
/// them.
fn non_finite_to_null(line: &str) -> String {
    let (mut repaired, mut in_string) = (String::new(), false);
    for part in line.split_inclusive('"') {
        let before_quote = part.strip_suffix('"').unwrap_or(part);
        if in_string {
            repaired += part;
        } else {
            let numbers = ["-Infinity", "Infinity", "NaN"];
            repaired +=
                &numbers.iter().fold(part.to_owned(), |part, word| part.replace(word, "null"));
        }
        // A quote after an odd number of backslashes is escaped.
        let backslashes = before_quote.len() - before_quote.trim_end_matches('\\').len();
        in_string ^= backslashes % 2 == 0;
    }
    repaired
}

/// Replaces each escaped half of a surrogate pair that lacks its other half with U+FFFD. JSON's
/// grammar allows those, and they are left where a text was cut within an emoji.
fn replace_lone_surrogates(line: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut repaired, mut rest) = (String::new(), line);
    while let Some((before, escape)) = rest.find('\\').map(|at| rest.split_at(at)) {
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (if escape.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        repaired.extend([before, if is_lone { "\u{fffd}" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    repaired + rest
}

/// The field called `name`, in any case. A dot in the name leads into a nested object.
fn field<'a>(object: &'a JsonObject, name: &str) -> Option<&'a Value> {
    let in_any_case =
        || object.iter().find(|(key, _)| is_same_name(key, name)).map(|(_, value)| value);
    object.get(name).or_else(in_any_case).or_else(|| {
        let (outer, inner) = name.split_once('.')?;
        field(object.get(outer)?.as_object()?, inner)
    })
}

/// The names of the text field and of the id field, chosen from the first records.
fn field_names(lines: &mut LineReader, options: &ReadOptions) -> Result<(String, Option<String>)> {
    let start = lines.peek(SAMPLE_RECORDS)?;
    let texts = || start.iter().filter_map(|line| line.text.as_deref().ok()).map(str::trim);
    let wraps_records = |object: JsonObject| {
        let holds_records = |value: &Value| value.get(0).is_some_and(Value::is_object);
        object.values().any(holds_records) && !object.keys().any(|name| may_be_text(name, options))
    };
    let is_alone = texts().filter(|text| !text.is_empty()).count() == 1;
    let advice = match texts().find(|text| !text.is_empty()).unwrap_or_default() {
        "{" => Some("`jq -c .` puts each object on a line, and `jq .data` takes out an array"),
        first
            if is_alone
                && options.text_field.is_none()
                && parse(first).is_ok_and(wraps_records) =>
        {
            Some("`jq .data` takes out the array that is called \"data\"")
        }
        first if first.starts_with(['[', '"']) => {
            Some("`jq -c '.[] | {text: .}'` wraps an array's strings")
        }
        _ => None,
    };
    if let Some(advice) = advice {
        let reason = format!("is neither JSON Lines nor an array of objects; {advice}");
        return Err(Error::invalid(lines.path, reason));
    }
    let mut names: Vec<String> = Vec::new();
    for object in texts().filter_map(|text| parse(text).ok()) {
        let asked = options
            .text_field
            .iter()
            .chain(&options.id_field)
            .filter(|name| field(&object, name).is_some());
        // A field that holds a number or a list cannot be the text, whatever its name.
        let own =
            object.iter().filter(|(name, value)| value.is_string() || !may_be_text(name, options));
        for name in asked.chain(own.map(|(name, _)| name)).take(SAMPLE_RECORDS) {
            if !names.iter().any(|known| is_same_name(known, name)) {
                names.push(name.clone());
            }
        }
    }
    if names.is_empty() {
        return Ok((options.text_field.clone().unwrap_or("text".into()), options.id_field.clone()));
    }
    let ChosenFields { text, id } =
        fields::choose(&names.iter().map(String::as_str).collect::<Vec<_>>(), options, lines.path)?;
    Ok((names[text].clone(), id.map(|at| names[at].clone())))
}
