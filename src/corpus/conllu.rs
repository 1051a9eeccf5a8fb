//! Parses and writes one sentence of CoNLL-U, the format of Universal Dependencies. Parsing also
//! recovers the sentence's text and each token's span in it. `formats/treebank.rs` finds the
//! sentences in a file; `lexsub annotate` uses the writer.

use std::ops::Range;

use super::lines::{BadRecord, refuse_carriage_return};
use crate::lang::en;
use crate::text::{CharOffsets, RecordSpan, Sentence, Token};

/// A token as the text spells it: one word, or a contraction of several.
struct SurfaceToken<'a> {
    form: &'a str,
    /// The indices of its words among the sentence's tokens.
    words: Range<usize>,
    space_after: bool,
}

/// Parses the block that starts on `line`. The sentence's text is the text of its record.
pub fn parse_text(line: u64, block: &str) -> Result<Option<Sentence>, BadRecord> {
    refuse_carriage_return(line, block)?;
    let mut parsed = parse_block(&(line..).zip(block.split_terminator('\n')).collect::<Vec<_>>())?;
    if let Some(Sentence { text, tokens, .. }) = &mut parsed {
        let mut offsets = CharOffsets::new(text);
        tokens.iter_mut().for_each(|token| token.in_record = offsets.span(token.span.clone()));
    }
    Ok(parsed)
}

/// Parses the numbered lines of one block. A block of comments alone holds no sentence.
fn parse_block(lines: &[(u64, &str)]) -> Result<Option<Sentence>, BadRecord> {
    let mut stated_text = None;
    let (mut tokens, mut fields) = (Vec::with_capacity(lines.len()), Vec::new());
    let mut token_lines = Vec::with_capacity(lines.len());
    let mut surfaces: Vec<SurfaceToken> = Vec::with_capacity(lines.len());
    for &(line, content) in lines {
        let reject = |reason: String| BadRecord { line, reason };
        if let Some(comment) = content.strip_prefix('#') {
            if let Some((key, value)) = comment.split_once('=')
                && key.trim() == "text"
            {
                stated_text = Some(value.trim());
            }
            continue;
        }
        // Fields are so short that a plain loop finds the tabs sooner than a search for each.
        let (content, mut start) = (content.trim_end(), 0);
        fields.clear();
        for (at, _) in content.bytes().enumerate().filter(|&(_, byte)| byte == b'\t') {
            fields.push(&content[std::mem::replace(&mut start, at + 1)..at]);
        }
        fields.push(&content[start..]);
        // spaCy makes a token of extra white space, whose form and lemma may hold tabs themselves.
        let is_white_space =
            fields.len() >= 10 && !fields[1].is_empty() && fields[1].trim().is_empty()
                || fields.len() > 10 && fields[1..3].iter().all(|field| field.trim().is_empty());
        if is_white_space {
            fields.splice(1..fields.len() - 6, ["_", "_", "SPACE"]);
        }
        let &[id, form, lemma, upos, xpos, feats, head, deprel, _, misc] = fields.as_slice() else {
            return Err(reject(format!(
                "expected 10 tab-separated fields, found {}",
                fields.len()
            )));
        };
        let number = |name: &str, field: &str| {
            field.parse::<u32>().map_err(|_| reject(format!("{name} {field:?} is not a number")))
        };
        if id.bytes().any(|byte| byte == b'.') {
            continue; // An empty node belongs to the enhanced graph only.
        }
        let range = id.bytes().position(|byte| byte == b'-').map(|at| (&id[..at], &id[at + 1..]));
        let (first, last) = range.unwrap_or((id, id));
        let words = tokens.len()..number("ID", last)? as usize;
        if number("ID", first)? as usize != words.start + 1 || words.is_empty() {
            return Err(reject(format!("expected ID {}, found {id}", words.start + 1)));
        }
        if form.is_empty() {
            return Err(reject("FORM is empty".into()));
        }
        if surfaces.last().is_none_or(|surface| surface.words.end <= words.start) {
            let space_after = misc == "_" || !misc.split('|').any(|item| item == "SpaceAfter=No");
            surfaces.push(SurfaceToken { form, words, space_after });
        }
        if range.is_none() {
            if !is_universal_tag(upos) {
                return Err(reject(format!(
                    "UPOS {upos:?} is not a universal tag; other tags belong in column 5"
                )));
            }
            let from_features = || en::penn::from_features(upos, feats);
            let xpos = if en::penn::is_tag(xpos) { xpos } else { from_features().unwrap_or(xpos) };
            let head = if head == "_" { 0 } else { number("HEAD", head)? };
            tokens.push(Token {
                span: 0..0,
                in_record: RecordSpan::default(),
                form: form.into(),
                lemma: lemma.into(),
                upos: upos.into(),
                xpos: xpos.into(),
                head,
                deprel: deprel.into(),
            });
            token_lines.push(line);
        }
    }
    let (Some(surface), Some(&(line, _))) = (surfaces.last(), lines.first()) else {
        return Ok(None);
    };
    if surface.words.end > tokens.len() {
        return Err(BadRecord {
            line,
            reason: "a range ends past the sentence's last word".into(),
        });
    }
    for (index, (token, &line)) in tokens.iter().zip(&token_lines).enumerate() {
        if token.head as usize > tokens.len() || token.head_index() == Some(index) {
            let reason = format!("HEAD {} is not another word of this sentence", token.head);
            return Err(BadRecord { line, reason });
        }
    }
    if tokens.iter().any(|token| token.upos == "SPACE") {
        remove_white_space(&mut tokens, &mut surfaces);
        if tokens.is_empty() {
            return Ok(None);
        }
    }
    let (text, starts) = stated_text
        .and_then(|text| Some((text.to_owned(), locate(text, &surfaces)?)))
        .unwrap_or_else(|| join_forms(&surfaces));
    for (surface, start) in surfaces.iter().zip(starts) {
        assign_spans(&mut tokens[surface.words.clone()], surface.form, start);
    }
    Ok(Some(Sentence { line, text, tokens, ..Sentence::default() }))
}

/// Removes spaCy's tokens of white space, which would stand between a word and its neighbours.
fn remove_white_space(tokens: &mut Vec<Token>, surfaces: &mut Vec<SurfaceToken>) {
    let is_space: Vec<_> = tokens.iter().map(|token| token.upos == "SPACE").collect();
    // At each index, the number of words before it; so also the new ID of each old one.
    let mut before = vec![0];
    is_space.iter().for_each(|&skip| before.push(before[before.len() - 1] + usize::from(!skip)));
    let heads: Vec<_> = tokens.iter().map(|token| token.head as usize).collect();
    for (at, token) in tokens.iter_mut().enumerate() {
        // A word that hung from white space takes that token's head.
        let above =
            std::iter::successors(Some(heads[at]), |&head| Some(heads[head.checked_sub(1)?]));
        let head = above.take(4).find(|&head| head == 0 || !is_space[head - 1]);
        token.head = head.filter(|&head| head != at + 1).map_or(0, |head| before[head] as u32);
    }
    tokens.retain(|token| token.upos != "SPACE");
    for SurfaceToken { words, space_after, .. } in surfaces.iter_mut() {
        let next_is_space = is_space.get(words.end) == Some(&true);
        (*words, *space_after) =
            (before[words.start]..before[words.end], *space_after || next_is_space);
    }
    surfaces.retain(|surface| !surface.words.is_empty());
}

/// Whether `tag` is a universal tag. A blank, version 1's CONJ and spaCy's SPACE also pass.
#[rustfmt::skip]
fn is_universal_tag(tag: &str) -> bool {
    matches!(
        tag,
        "ADJ" | "ADP" | "ADV" | "AUX" | "CCONJ" | "DET" | "INTJ" | "NOUN" | "NUM" | "PART" | "PRON"
        | "PROPN" | "PUNCT" | "SCONJ" | "SYM" | "VERB" | "X" | "_" | "CONJ" | "SPACE"
    )
}

/// Appends a sentence's block to `out`.
pub fn write_sentence(sentence: &Sentence, starts_document: bool, out: &mut String) {
    use std::fmt::Write;
    if starts_document {
        _ = writeln!(out, "# newdoc id = {}", sentence.document_id);
    }
    // Other readers would take a stray carriage return or the like for the end of the comment.
    let text = sentence
        .text
        .replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ");
    _ = writeln!(out, "# sent_id = {}\n# text = {text}", sentence.id);
    let tokens = &sentence.tokens;
    let misc = |token: &Token| match sentence.text[token.span.end..].chars().next() {
        Some(next) if !next.is_whitespace() => "SpaceAfter=No",
        _ => "_",
    };
    let mut id = 0;
    // Words that share a span are a contraction, which gets a range line before them.
    for words in tokens.chunk_by(|a, b| a.span == b.span) {
        if let [first, _, ..] = words {
            let surface = &sentence.text[first.span.clone()];
            _ = writeln!(
                out,
                "{}-{}\t{surface}\t_\t_\t_\t_\t_\t_\t_\t{}",
                id + 1,
                id + words.len(),
                misc(first)
            );
        }
        for token @ Token { form, lemma, upos, xpos, head, deprel, .. } in words {
            id += 1;
            let misc = if words.len() == 1 { misc(token) } else { "_" };
            _ = writeln!(
                out,
                "{id}\t{form}\t{lemma}\t{upos}\t{xpos}\t_\t{head}\t{deprel}\t_\t{misc}"
            );
        }
    }
    out.push('\n');
}

/// Whether `line` is a `# newdoc` comment.
pub fn starts_document(line: &[u8]) -> bool {
    line.strip_prefix(b"#").is_some_and(|comment| comment.trim_ascii_start().starts_with(b"newdoc"))
}

/// The byte at which each surface form starts in `text`; `None` if the forms do not spell it.
fn locate(text: &str, surfaces: &[SurfaceToken]) -> Option<Vec<usize>> {
    let mut rest = text;
    let starts = surfaces.iter().map(|surface| {
        let trimmed = rest.trim_start();
        rest = trimmed.strip_prefix(surface.form)?;
        Some(text.len() - trimmed.len())
    });
    starts.collect()
}

/// Rebuilds a sentence's text from its surface forms. Also returns the byte at which each starts.
fn join_forms(surfaces: &[SurfaceToken]) -> (String, Vec<usize>) {
    let mut text = String::new();
    let mut starts = Vec::new();
    for (index, surface) in surfaces.iter().enumerate() {
        starts.push(text.len());
        text.push_str(surface.form);
        if surface.space_after && index + 1 < surfaces.len() {
            text.push(' ');
        }
    }
    (text, starts)
}

/// Sets the spans of the words of one surface token, which starts at the byte `start`.
fn assign_spans(words: &mut [Token], surface: &str, start: usize) {
    let words_spell_surface = words.iter().flat_map(|word| word.form.bytes()).eq(surface.bytes());
    let mut at = start;
    for word in words {
        word.span = if words_spell_surface {
            at..at + word.form.len()
        } else {
            start..start + surface.len()
        };
        at = word.span.end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(block: &str) -> Result<Option<Sentence>, BadRecord> {
        let block = block.replace(' ', "\t").replace('~', " ");
        parse_block(&(1..).zip(block.lines()).collect::<Vec<_>>())
    }

    #[test]
    fn ranges_and_empty_nodes_keep_offsets_true() {
        let block = "1 É é X X _ 0 root _ _\n2-3 don't _ _ _ _ _ _ _ _\n2 do do X X _ 1 dep _ _\n\
                     3 n't not X X _ 1 dep _ _\n3.1 go go X X _ _ _ _ _\n\
                     4-5 du _ _ _ _ _ _ _ SpaceAfter=No\n4 de de X X _ 1 dep _ _\n\
                     5 le le X X _ 1 dep _ _\n6 . . X X _ 1 dep _ _";
        let sentence = parse(block).unwrap().unwrap();
        assert_eq!(sentence.text, "É don't du.");
        let spans: Vec<_> = sentence.tokens.iter().map(|token| token.span.clone()).collect();
        assert_eq!(spans, [0..2, 3..5, 5..8, 9..11, 9..11, 11..12]);
    }

    #[test]
    fn stated_text_is_kept_only_when_the_words_spell_it() {
        let words = "1 a a X X _ 0 root _ _\n2 b b X X _ 1 dep _ _";
        let text = |stated| parse(&format!("#~text~=~{stated}\n{words}")).unwrap().unwrap().text;
        assert_eq!(text("a~~b"), "a  b");
        assert_eq!(text("something~else"), "a b");
    }

    #[test]
    fn features_stand_in_for_a_missing_penn_tag() {
        let block = "1 bought buy VERB _ Tense=Past|VerbForm=Part 0 root _ _\n2 sheep sheep NOUN _ Number=Plur 1 obj _ _";
        let tags: Vec<_> =
            parse(block).unwrap().unwrap().tokens.into_iter().map(|token| token.xpos).collect();
        assert_eq!(tags, ["VBN", "NNS"]);
    }

    #[test]
    fn faults_name_their_line() {
        for (second, reason) in [
            ("2 b b", "expected 10 tab-separated fields, found 3"),
            (
                "2 b b NN NN _ 1 dep _ _",
                "UPOS \"NN\" is not a universal tag; other tags belong in column 5",
            ),
            ("3 b b X X _ 1 dep _ _", "expected ID 2, found 3"),
            ("2 b b X X _ x dep _ _", "HEAD \"x\" is not a number"),
            ("2 b b X X _ 9 dep _ _", "HEAD 9 is not another word of this sentence"),
        ] {
            let reject = parse(&format!("1 a a X X _ 0 root _ _\n{second}")).unwrap_err();
            assert_eq!(reject, BadRecord { line: 2, reason: reason.into() });
        }
    }
}
