//! Reads the output of WikiExtractor: articles between `<doc id="…" url="…" title="…">` and
//! `</doc>`, with a paragraph on each line. It is not XML, since attributes are not escaped.

use super::fields::MAX_ID_BYTES;
use crate::corpus::lines::{LineReader, NumberedLine};
use crate::corpus::options::LineLayout;
use crate::corpus::records::{FoundRecord, RecordName, RecordSink, TextPlace, TextShape};
use crate::error::{Error, Result};

/// How the tags start that WikiExtractor leaves in: those of styles, and with `--links` of links.
pub const TAGS: [&str; 3] = ["a href=", "/a>", "templatestyles "];
/// What Python's `html.escape` writes for each character.
pub const ENTITIES: [(&str, &str); 4] =
    [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
const START: &str = "<doc id=\"";

struct OpenArticle {
    line: u64,
    id: String,
    /// `None` once the first line of text has been read.
    title: Option<String>,
}

pub fn starts_article(line: &str) -> bool {
    line.starts_with(START) && line.ends_with('>')
}

pub fn read(
    lines: &mut LineReader,
    layout: Option<LineLayout>,
    out: &mut dyn RecordSink,
) -> Result<()> {
    let (path, mut open) = (lines.path, None::<OpenArticle>);
    let unclosed =
        |article: OpenArticle| Error::input(path, article.line, "this <doc> has no </doc>");
    while let Some(NumberedLine { number: line, text, start, .. }) = lines.read()? {
        match (text.as_deref().map(str::trim), &mut open) {
            (Err(reason), _) => out.reject(line, reason)?,
            (Ok(""), _) => {}
            (Ok("</doc>"), _) => open = None,
            (Ok(tag), _) if starts_article(tag) => {
                let id = tag[START.len()..].split('"').next().filter(|id| id.len() <= MAX_ID_BYTES);
                let title =
                    tag.split_once(" title=\"").and_then(|(_, rest)| rest.strip_suffix("\">"));
                let article = OpenArticle {
                    line,
                    id: id.unwrap_or_default().into(),
                    title: title.map(unescape),
                };
                open.replace(article).map_or(Ok(()), |last| Err(unclosed(last)))?;
            }
            (Ok(_), None) => out.reject(line, "stands outside any <doc>")?,
            (Ok(text), Some(article)) => {
                let text = without_markup(&unescape(text));
                // WikiExtractor repeats the title as the first line.
                if !text.is_empty() && article.title.take().is_none_or(|title| title != text) {
                    let shape = TextShape::Field(layout.unwrap_or(LineLayout::Paragraphs));
                    out.push(FoundRecord {
                        document_line: article.line,
                        name: (!article.id.is_empty()).then_some(RecordName::Article(&article.id)),
                        place: TextPlace::InMarkup,
                        ..FoundRecord::new(line, start..lines.position(), &text, shape)
                    })?;
                }
            }
        }
    }
    open.map_or(Ok(()), |article| Err(unclosed(article)))
}

/// Removes what WikiExtractor leaves of a page's markup: its marks of sections, and [`TAGS`].
fn without_markup(text: &str) -> String {
    let mut parts = text.strip_prefix("Section::::").unwrap_or(text).split('<');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_tag = TAGS.iter().any(|tag| part.starts_with(tag));
        match part.split_once('>').filter(|_| is_tag) {
            Some((_, rest)) => plain += rest,
            None => plain.extend(["<", part]),
        }
    }
    plain
}

fn unescape(text: &str) -> String {
    ENTITIES.iter().fold(text.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
}
