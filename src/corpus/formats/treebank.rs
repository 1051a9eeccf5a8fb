//! Reads a CoNLL-U file by cutting it into blocks, one for each sentence. The blocks are parsed
//! later, by `conllu.rs`, when their chunk is read.

use crate::corpus::chunk::{Chunker, StoredRecord};
use crate::corpus::conllu::starts_document;
use crate::corpus::lines::{LineReader, MAX_RECORD_BYTES, NumberedLine, too_long};
use crate::error::Result;

pub fn read(lines: &mut LineReader, out: &mut Chunker) -> Result<()> {
    let (mut first_line, mut document_line) = (1, 1);
    // The first problem in a block rejects the whole block.
    let (mut block, mut problem) = (String::new(), None);
    loop {
        match lines.read()? {
            Some(NumberedLine { number, text: Err(reason) }) => {
                problem = problem.or(Some((number, reason)))
            }
            Some(NumberedLine { number, text: Ok(_) }) if block.len() > MAX_RECORD_BYTES => {
                problem = problem.or(Some((number, too_long("the sentence"))));
                block.clear();
            }
            Some(NumberedLine { text: Ok(text), .. }) if !text.trim_ascii().is_empty() => {
                if starts_document(text.as_bytes()) {
                    document_line = first_line;
                }
                block.extend([&text, "\n"]);
            }
            end => {
                if let Some((line, reason)) = problem.take() {
                    out.reject(line, &reason)?;
                } else if !block.is_empty() {
                    let document_id = out.chunk.document_id(document_line);
                    out.push(&StoredRecord::Conllu {
                        line: first_line,
                        document_id,
                        block: &block,
                    })?;
                }
                let Some(blank) = end else { return Ok(()) };
                first_line = blank.number + 1;
                block.clear();
            }
        }
    }
}
