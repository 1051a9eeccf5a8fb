//! Cuts CoNLL-U into its blocks.

use crate::corpus::chunk::{Chunker, Entry};
use crate::corpus::conllu::starts_document;
use crate::corpus::lines::{Lines, MAX_RECORD_BYTES, too_long};
use crate::error::Result;

pub fn read(lines: &mut Lines, out: &mut Chunker) -> Result<()> {
    let (mut first, mut document_line) = (1, 1);
    let (mut block, mut fault) = (String::new(), None);
    loop {
        match lines.read()? {
            Some((line, Err(reason))) => fault = fault.or(Some((line, reason))),
            Some((line, Ok(_))) if block.len() > MAX_RECORD_BYTES => {
                fault = fault.or(Some((line, too_long("the sentence"))));
                block.clear();
            }
            Some((_, Ok(text))) if !text.trim_ascii().is_empty() => {
                if starts_document(text.as_bytes()) {
                    document_line = first;
                }
                block.extend([&text, "\n"]);
            }
            end => {
                if let Some((line, reason)) = fault.take() {
                    out.reject(line, &reason)?;
                } else if !block.is_empty() {
                    let document_id = out.chunk.document_id(document_line);
                    out.push(&Entry::Conllu { line: first, document_id, block: &block })?;
                }
                let Some((line, _)) = end else { return Ok(()) };
                first = line + 1;
                block.clear();
            }
        }
    }
}
