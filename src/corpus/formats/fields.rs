//! What the formats with named fields share: which field is the text, and how it becomes paragraphs.

use std::path::Path;

use super::text::layout_of;
use crate::corpus::chunk::{Chunker, Entry, Paragraph};
use crate::corpus::lines::{MAX_RECORD_BYTES, too_long};
use crate::corpus::reading::{LineLayout, ReadOptions};
use crate::error::{Error, Result};
use crate::text::{is_listed, stable_id};

/// Without `--text-field`, a source must have exactly one of these.
const TEXT_NAMES: &str = "text content contents body sentence paragraph document article review comment message abstract";
const LONGEST_ID: usize = 1 << 10;

pub fn is_same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

pub fn may_be_text(name: &str, reading: &ReadOptions) -> bool {
    match &reading.text_field {
        Some(wanted) => is_same_name(name, wanted),
        None => is_listed(TEXT_NAMES, &name.trim().to_lowercase()),
    }
}

/// The places among `names` of the text and of the id.
pub fn choose(
    names: &[&str],
    reading: &ReadOptions,
    path: &Path,
) -> Result<(usize, Option<usize>)> {
    let refuse = |reason: String| Error::Usage(format!("{}: {reason}", path.display()));
    let all: Vec<_> =
        names.iter().take(30).map(|name| format!("{:?}", format!("{name:.40}"))).collect();
    let all = all.join(", ");
    let mut texts: Vec<_> =
        (0..names.len()).filter(|&at| may_be_text(names[at], reading)).collect();
    // Of "Text" and "text", the one that was asked for.
    if let Some(wanted) = reading.text_field.as_deref().filter(|wanted| names.contains(wanted)) {
        texts.retain(|&at| names[at] == wanted);
    }
    let text = match (&texts[..], &reading.text_field) {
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
        .position(|name| is_same_name(name, reading.id_field.as_deref().unwrap_or("id")));
    match (id, &reading.id_field) {
        (None, Some(wanted)) => {
            Err(refuse(format!("has no field {wanted:?} for --id-field, only {all}")))
        }
        _ => Ok((text, id)),
    }
}

/// Adds a record as a document. Records of one source that share an id are the same document.
pub fn push(
    line: u64,
    id: Option<&str>,
    text: &str,
    reading: &ReadOptions,
    out: &mut Chunker,
) -> Result<()> {
    let record = id.map(str::trim).filter(|id| !id.is_empty());
    if text.len() > MAX_RECORD_BYTES {
        return out.reject(line, &too_long("the text"));
    } else if record.is_some_and(|id| id.len() > LONGEST_ID) {
        return out.reject(line, &format!("the id is longer than {LONGEST_ID} bytes"));
    }
    let document_id = match record {
        Some(id) => stable_id(id.as_bytes(), [out.chunk.document_id(0) as u64, 0]),
        None => out.chunk.document_id(line),
    };
    let text = text.replace("\r\n", "\n");
    let layout = reading.layout.unwrap_or_else(|| layout_of(text.lines()));
    let lines: Vec<_> = text.split('\n').collect();
    let runs_on = |a: &&str, b: &&str| {
        layout == LineLayout::Wrapped && !a.trim().is_empty() && !b.trim().is_empty()
    };
    let mut offset = 0;
    for paragraph in lines.chunk_by(runs_on).map(|lines| lines.join(" ")) {
        if !paragraph.trim().is_empty() {
            let (plain, is_one_sentence) =
                (Paragraph::new(line, document_id, &paragraph), layout == LineLayout::Sentences);
            out.push(&Entry::Paragraph(Paragraph { offset, record, is_one_sentence, ..plain }))?;
        }
        offset += paragraph.len() + 1;
    }
    Ok(())
}
