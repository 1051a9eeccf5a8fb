//! What the CSV, JSON Lines and Parquet readers share: choosing the fields that hold the text and
//! the id, and turning a record's text into paragraphs.

use std::path::Path;

use super::text::detect_layout;
use crate::corpus::chunk::Paragraph;
use crate::corpus::chunker::Chunker;
use crate::corpus::lines::{MAX_RECORD_BYTES, too_long};
use crate::corpus::options::{LineLayout, ReadOptions};
use crate::error::{Error, Result};
use crate::text::{is_listed, stable_id};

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

/// The document of the record that starts on `line`. Records of one file that share an id are the
/// same document.
pub fn document_of(line: u64, id: Option<&str>, out: &Chunker) -> i64 {
    match id {
        Some(id) => stable_id(id.as_bytes(), [out.document_id(0) as u64, 0]),
        None => out.document_id(line),
    }
}

/// Adds a record's text to the chunk as a document of paragraphs.
pub fn push(
    line: u64,
    id: Option<&str>,
    text: &str,
    options: &ReadOptions,
    out: &mut Chunker,
) -> Result<()> {
    let record = id.map(str::trim).filter(|id| !id.is_empty());
    if text.len() > MAX_RECORD_BYTES {
        return out.reject(line, &too_long("the text"));
    } else if record.is_some_and(|id| id.len() > MAX_ID_BYTES) {
        return out.reject(line, &format!("the id is longer than {MAX_ID_BYTES} bytes"));
    }
    let document_id = document_of(line, record, out);
    let text = text.replace("\r\n", "\n");
    let layout = options.layout.unwrap_or_else(|| detect_layout(text.lines()));
    let lines: Vec<_> = text.split('\n').collect();
    let continues_paragraph = |a: &&str, b: &&str| {
        layout == LineLayout::Wrapped && !a.trim().is_empty() && !b.trim().is_empty()
    };
    let mut offset = 0;
    for paragraph in lines.chunk_by(continues_paragraph).map(|lines| lines.join(" ")) {
        if !paragraph.trim().is_empty() {
            let plain = Paragraph::new(line, document_id, &paragraph);
            let is_one_sentence = layout == LineLayout::Sentences;
            out.push_paragraph(Paragraph { offset, record, is_one_sentence, ..plain })?;
        }
        offset += paragraph.len() + 1;
    }
    Ok(())
}
