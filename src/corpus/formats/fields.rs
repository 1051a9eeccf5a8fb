//! What the CSV, JSON Lines and Parquet readers share: choosing the fields that hold the text and
//! the id, and the limits on a record.

use std::path::Path;

use super::text::detect_layout;
use crate::corpus::lines::{MAX_RECORD_BYTES, too_long};
use crate::corpus::options::ReadOptions;
use crate::corpus::records::{FoundRecord, RecordName, RecordSink, TextShape};
use crate::error::{Error, Result};
use crate::text::is_listed;

/// The usual names of the text field. Without `--text-field`, a file must have exactly one of them.
const TEXT_NAMES: &str = "text content contents body sentence paragraph document article review comment message abstract";
pub const MAX_ID_BYTES: usize = 1 << 10;

pub fn is_same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

/// Whether a field of this name could be the text field.
pub fn may_be_text(name: &str, options: &ReadOptions) -> bool {
    match &options.text_field {
        Some(wanted) => is_same_name(name, wanted),
        None => is_listed(TEXT_NAMES, &name.trim().to_lowercase()),
    }
}

/// The indices of the fields that are read.
pub struct ChosenFields {
    pub text: usize,
    pub id: Option<usize>,
}

/// Chooses the text field and the id field among `names`. Any doubt is a usage error that lists the
/// choices.
pub fn choose(names: &[&str], options: &ReadOptions, path: &Path) -> Result<ChosenFields> {
    let refuse = |reason: String| Error::Usage(format!("{}: {reason}", path.display()));
    let all: Vec<_> =
        names.iter().take(30).map(|name| format!("{:?}", format!("{name:.40}"))).collect();
    let all = all.join(", ");
    let mut texts: Vec<_> =
        (0..names.len()).filter(|&at| may_be_text(names[at], options)).collect();
    // Names match in any case, but an exact match with `--text-field` wins.
    if let Some(wanted) = options.text_field.as_deref().filter(|wanted| names.contains(wanted)) {
        texts.retain(|&at| names[at] == wanted);
    }
    let text = match (&texts[..], &options.text_field) {
        (&[only], _) => only,
        (&[a, b, ..], _) => {
            return Err(refuse(format!(
                "both {:?} and {:?} could be the text; choose with --text-field",
                names[a], names[b]
            )));
        }
        (_, Some(wanted)) => {
            return Err(refuse(format!("has no field {wanted:?} for --text-field, only {all}")));
        }
        (_, None) => {
            return Err(refuse(format!("which of {all} is the text? Name it with --text-field")));
        }
    };
    let id = names
        .iter()
        .position(|name| is_same_name(name, options.id_field.as_deref().unwrap_or("id")));
    match (id, &options.id_field) {
        (None, Some(wanted)) => {
            Err(refuse(format!("has no field {wanted:?} for --id-field, only {all}")))
        }
        _ => Ok(ChosenFields { text, id }),
    }
}

/// The index among `names` of each field that is to be kept.
pub fn kept_indexes(names: &[&str], options: &ReadOptions) -> Vec<Option<usize>> {
    let find = |wanted: &String| {
        let exact = names.iter().position(|name| name == wanted);
        exact.or_else(|| names.iter().position(|name| is_same_name(name, wanted)))
    };
    options.keep_fields.iter().map(find).collect()
}

/// The shape of a field's text: the user's layout, or else the one that its lines show.
pub fn shape_of(text: &str, options: &ReadOptions) -> TextShape {
    // Many a wrapped field has only two lines.
    TextShape::Field(options.layout.unwrap_or_else(|| detect_layout(text.lines(), 1)))
}

/// Passes on a record under its `id`, unless that or its text is too long.
pub fn push(record: FoundRecord, id: Option<&str>, out: &mut dyn RecordSink) -> Result<()> {
    let id = id.map(str::trim).filter(|id| !id.is_empty());
    if record.text.len() > MAX_RECORD_BYTES {
        out.reject(record.line, &too_long("the text"))
    } else if id.is_some_and(|id| id.len() > MAX_ID_BYTES) {
        out.reject(record.line, &format!("the id is longer than {MAX_ID_BYTES} bytes"))
    } else {
        out.push(FoundRecord { name: id.map(RecordName::Id), ..record })
    }
}
