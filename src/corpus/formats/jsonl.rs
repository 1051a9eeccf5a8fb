//! JSON Lines: an object on each line. serde_json refuses one that is nested over 128 deep.

use serde_json::{Map, Value};

use super::fields::{self, is_same_name, may_be_text};
use crate::corpus::chunk::Chunker;
use crate::corpus::lines::Lines;
use crate::corpus::reading::ReadOptions;
use crate::error::{Error, Result};

type Object = Map<String, Value>;

/// The records whose fields are taken for the file's.
const RECORDS_JUDGED: usize = 100;

pub fn read(lines: &mut Lines, reading: &ReadOptions, out: &mut Chunker) -> Result<()> {
    let (text_name, id_name) = names(lines, reading)?;
    while let Some((line, content)) = lines.read()? {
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
            Some(Value::String(text)) => fields::push(line, id.as_deref(), text, reading, out)?,
            Some(Value::Null) => {}
            Some(_) => out.reject(line, &format!("the field {text_name:?} is not a string"))?,
            None => out.reject(line, &format!("has no field {text_name:?}"))?,
        }
    }
    Ok(())
}

fn parse(line: &str) -> Result<Object, String> {
    let mended = |cause| serde_json::from_str(&with_nulls(line)).or(Err(cause));
    serde_json::from_str(line).or_else(mended).map_err(|cause| {
        // The message may quote a whole string, and always names the first line.
        let cause = cause.to_string().replace("at line 1 column", "at column");
        format!("not a JSON object: {cause:.200}")
    })
}

/// Python writes numbers that JSON lacks.
fn with_nulls(line: &str) -> String {
    let (mut mended, mut in_string) = (String::new(), false);
    for part in line.split_inclusive('"') {
        let before_quote = part.strip_suffix('"').unwrap_or(part);
        match in_string {
            true => mended += part,
            false => {
                mended += &["-Infinity", "Infinity", "NaN"]
                    .iter()
                    .fold(part.to_owned(), |part, word| part.replace(word, "null"))
            }
        }
        in_string ^= (before_quote.len() - before_quote.trim_end_matches('\\').len()) % 2 == 0;
    }
    mended
}

fn field<'a>(object: &'a Object, name: &str) -> Option<&'a Value> {
    let in_any_case =
        || object.iter().find(|(key, _)| is_same_name(key, name)).map(|(_, value)| value);
    object.get(name).or_else(in_any_case).or_else(|| {
        let (outer, inner) = name.split_once('.')?;
        field(object.get(outer)?.as_object()?, inner)
    })
}

/// Of the text and of the id.
fn names(lines: &mut Lines, reading: &ReadOptions) -> Result<(String, Option<String>)> {
    let start = lines.peek(RECORDS_JUDGED)?;
    let texts = || start.iter().filter_map(|line| line.1.as_deref().ok()).map(str::trim);
    if texts()
        .find(|text| !text.is_empty())
        .is_some_and(|first| first == "{" || first.starts_with('['))
    {
        let advice = "`jq -c '.[]'` turns an array into that";
        return Err(Error::invalid(
            lines.path,
            format!("is not JSON Lines, with an object on each line; {advice}"),
        ));
    }
    let mut names: Vec<String> = Vec::new();
    for object in texts().filter_map(|text| parse(text).ok()) {
        let asked = reading
            .text_field
            .iter()
            .chain(&reading.id_field)
            .filter(|name| field(&object, name).is_some());
        // A number or a list is no rival for the text, whatever its name.
        let own =
            object.iter().filter(|(name, value)| value.is_string() || !may_be_text(name, reading));
        for name in asked.chain(own.map(|(name, _)| name)).take(RECORDS_JUDGED) {
            if !names.iter().any(|known| is_same_name(known, name)) {
                names.push(name.clone());
            }
        }
    }
    if names.is_empty() {
        return Ok((reading.text_field.clone().unwrap_or("text".into()), reading.id_field.clone()));
    }
    let (text, id) =
        fields::choose(&names.iter().map(String::as_str).collect::<Vec<_>>(), reading, lines.path)?;
    Ok((names[text].clone(), id.map(|at| names[at].clone())))
}
