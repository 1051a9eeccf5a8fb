//! Reads a CoNLL-U file by cutting it into blocks, one for each sentence. The blocks are parsed
//! later, by `conllu.rs`, when their chunk is read.

use crate::corpus::conllu::starts_document;
use crate::corpus::lines::{LineReader, MAX_RECORD_BYTES, NumberedLine, too_long};
use crate::corpus::records::{FoundRecord, RecordSink, TextShape};
use crate::error::Result;

/// The most line breaks that one token of white space may hold.
const MAX_LINES_OF_TOKEN: usize = 1 << 10;

pub fn read(lines: &mut LineReader, out: &mut dyn RecordSink) -> Result<()> {
    let (mut first_line, mut document_line) = (1, 1);
    // The first problem in a block rejects the whole block.
    let (mut block, mut problem) = (String::new(), None);
    let (mut is_in_text, mut start) = (false, 0);
    loop {
        let position = lines.position();
        match lines.read()? {
            Some(NumberedLine { number, text: Err(reason), .. }) => {
                problem = problem.or(Some((number, reason)))
            }
            Some(NumberedLine { number, text: Ok(_), .. }) if block.len() > MAX_RECORD_BYTES => {
                problem = problem.or(Some((number, too_long("the sentence"))));
                block.clear();
            }
            Some(NumberedLine { text: Ok(text), .. }) if !text.trim_ascii().is_empty() => {
                if starts_document(text.as_bytes()) {
                    document_line = first_line;
                }
                let is_row = text.contains('\t') || text.starts_with(|c: char| c.is_ascii_digit());
                if text.starts_with('#') || is_row {
                    is_in_text = text.starts_with("# text");
                    block.extend([&join_white_space_token(text, lines)?, "\n"]);
                } else {
                    // spacy-conll copies a sentence's line breaks into its `# text` comment.
                    block.extend([if is_in_text { "#" } else { &text }, "\n"]);
                }
            }
            end => {
                if let Some((line, reason)) = problem.take() {
                    out.reject(line, &reason)?;
                } else if !block.is_empty() {
                    let plain =
                        FoundRecord::new(first_line, start..position, &block, TextShape::Conllu);
                    out.push(FoundRecord { document_line, ..plain })?;
                }
                let Some(blank) = end else { return Ok(()) };
                (first_line, start) = (blank.number + 1, lines.position());
                block.clear();
            }
        }
    }
}

/// Completes a row whose form is a line break, which spacy-conll writes as it is. Each line that
/// was taken becomes an empty comment, so that the later ones keep their numbers.
fn join_white_space_token(mut row: String, lines: &mut LineReader) -> Result<String> {
    let is_open = |row: &str| {
        row.split_once('\t')
            .is_some_and(|(id, rest)| id.parse::<u32>().is_ok() && rest.trim().is_empty())
    };
    let mut taken = 0;
    while taken < MAX_LINES_OF_TOKEN
        && is_open(&row)
        && let Some(line) = lines.read()?
    {
        match &line.text {
            Ok(text) if text.chars().next().is_none_or(char::is_whitespace) => {
                row.extend([" ", text])
            }
            _ => {
                lines.put_back([line].into_iter());
                break;
            }
        }
        taken += 1;
    }
    Ok(row + &"\n#".repeat(taken))
}
