//! Finds where each string and number of a JSON text is written, which serde_json does not tell.
//!
//! It validates nothing, so it also reads `NaN`, and the tuples and single quotes with which pandas
//! writes a list into CSV.

use std::ops::Range;

use super::escapes::{self, Unescaped};

/// One step from an object or a list into one of its values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum JsonStep {
    Key(String),
    Index(usize),
}

/// Calls `visit` with the path and the bytes of each value that is no object or list. A string's
/// bytes include its quotes.
pub fn for_each_scalar(text: &str, mut visit: impl FnMut(&[JsonStep], Range<usize>)) {
    let (bytes, mut path) = (text.as_bytes(), Vec::new());
    let (mut at, mut expects_key) = (0, false);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match (byte, path.last_mut()) {
            (b'{', _) => {
                path.push(JsonStep::Key(String::new()));
                expects_key = true;
            }
            (b'[' | b'(', _) => path.push(JsonStep::Index(0)),
            (b'}' | b']' | b')', _) => {
                path.pop();
                expects_key = false;
            }
            (b',', Some(JsonStep::Index(index))) => *index += 1,
            (b',', _) => expects_key = true,
            (b':', _) => expects_key = false,
            (b'"' | b'\'', last) => {
                while bytes.get(at).is_some_and(|&next| next != byte) {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                if at >= bytes.len() {
                    return;
                }
                at += 1;
                match last {
                    Some(JsonStep::Key(key)) if expects_key => {
                        *key = Unescaped::new(text, start + 1..at - 1, escapes::json).text
                    }
                    _ => visit(&path, start..at),
                }
            }
            _ if byte.is_ascii_whitespace() || !byte.is_ascii() => {}
            _ => {
                at += bytes[at..].iter().take_while(|next| !b",:]}) \t\r\n".contains(next)).count();
                visit(&path, start..at);
            }
        }
    }
}

/// If `path` starts with the keys of the field `name`, in which a dot leads into an object, the rest
/// of it.
pub fn below_field<'a>(path: &'a [JsonStep], name: &str) -> Option<&'a [JsonStep]> {
    let (JsonStep::Key(key), rest) = path.split_first()? else { return None };
    if crate::corpus::formats::fields::is_same_name(key, name) {
        return Some(rest);
    }
    below_field(rest, name.strip_prefix(key)?.strip_prefix('.')?)
}
