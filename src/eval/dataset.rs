//! Reads SemEval 2007's XML, the `.preprocessed` format, and gold files.

use std::collections::BTreeMap;
use std::path::Path;

use quick_xml::events::Event;

use crate::corpus::{for_each_line, read_to_string};
use crate::error::{Error, Result};
use crate::text::{Pos, Word, lookup_form};

/// A target in its sentence, with the substitutes that people gave.
pub struct Item {
    pub id: String,
    pub lemma: Word,
    pub pos: Pos,
    pub tokens: Vec<String>,
    pub index: usize,
    /// Each substitute as written, with its votes.
    pub gold: Vec<(String, u32)>,
}

/// Tokens and the target's index, by the item's id.
type Contexts = BTreeMap<String, (Vec<String>, usize)>;

/// The items that have gold, in the order of the gold file.
pub fn read_items(contexts: &Path, gold: &Path) -> Result<Vec<Item>> {
    let is_xml = contexts.extension().is_some_and(|extension| extension == "xml");
    let mut by_id = if is_xml { read_xml(contexts)? } else { read_preprocessed(contexts)? };
    let mut items = Vec::new();
    for_each_line(gold, |line| {
        let mut item = parse_gold(line)?;
        (item.tokens, item.index) = by_id.remove(&item.id).ok_or_else(|| {
            format!("item {} is not in {}, or is repeated", item.id, contexts.display())
        })?;
        items.extend(Some(item).filter(|item| !item.gold.is_empty()));
        Ok(())
    })?;
    Ok(items)
}

pub fn read_gold_lemmas(gold: &Path) -> Result<Vec<Word>> {
    let mut lemmas = Vec::new();
    for_each_line(gold, |line| parse_gold(line).map(|item| lemmas.push(item.lemma)))?;
    Ok(lemmas)
}

/// `bright.a 1 :: intelligent 3;clever 3;` as an item with no sentence yet.
fn parse_gold(line: &str) -> Result<Item, String> {
    let shape = "expected `lemma.pos id :: substitute votes;...`";
    let (head, answers) = line.split_once("::").ok_or(shape)?;
    let (name, id) = head.trim().rsplit_once(' ').ok_or(shape)?;
    let (lemma, tag) = name.rsplit_once('.').ok_or(shape)?;
    let pos = Pos::from_letter(&tag.to_lowercase().replace('j', "a"))
        .ok_or_else(|| format!("unknown part of speech {tag:?}"))?;
    // Of two tags, as in `bar.n.v`, the last holds.
    let lemma = lemma
        .rsplit_once('.')
        .filter(|(_, first)| Pos::from_letter(first).is_some())
        .map_or(lemma, |(lemma, _)| lemma);
    let answer = |answer: &str| {
        let (word, votes) = answer.trim().rsplit_once(' ').unwrap_or(("", answer.trim()));
        Ok((
            word.trim().to_owned(),
            votes.parse().map_err(|_| format!("{answer:?} does not end in a count"))?,
        ))
    };
    let gold = answers
        .split(';')
        .filter(|answer| !answer.trim().is_empty())
        .map(answer)
        .collect::<Result<_, String>>()?;
    Ok(Item { id: id.into(), lemma: lookup_form(lemma), pos, tokens: Vec::new(), index: 0, gold })
}

fn read_preprocessed(path: &Path) -> Result<Contexts> {
    let mut contexts = Contexts::new();
    for_each_line(path, |line| {
        let [_, id, index, text] = line.splitn(4, '\t').collect::<Vec<_>>()[..] else {
            return Err(
                "expected the item, its id, the target's index and the tokens, tab-separated"
                    .into(),
            );
        };
        let tokens: Vec<_> = text.split_ascii_whitespace().map(String::from).collect();
        let index = index
            .parse()
            .ok()
            .filter(|&index| index < tokens.len())
            .ok_or_else(|| format!("{index:?} is not the index of a token"))?;
        contexts.insert(id.into(), (tokens, index));
        Ok(())
    })?;
    Ok(contexts)
}

fn read_xml(path: &Path) -> Result<Contexts> {
    let xml = read_to_string(path)?;
    let mut reader = quick_xml::Reader::from_str(&xml);
    let mut contexts = Contexts::new();
    let (mut id, mut text, mut index) = (String::new(), String::new(), None);
    loop {
        let mut step = || -> Result<bool, Box<dyn std::error::Error>> {
            match reader.read_event()? {
                Event::Start(tag) if tag.name().as_ref() == b"instance" => {
                    id = tag
                        .try_get_attribute("id")?
                        .ok_or("an instance has no id")?
                        .unescape_value()?
                        .into();
                }
                Event::Start(tag) if tag.name().as_ref() == b"context" => text.clear(),
                Event::Start(tag) if tag.name().as_ref() == b"head" => {
                    index = Some(text.split_whitespace().count());
                    text.push(' ');
                }
                Event::End(tag) if tag.name().as_ref() == b"head" => text.push(' '),
                Event::End(tag) if tag.name().as_ref() == b"context" => {
                    let tokens: Vec<_> = text.split_whitespace().map(String::from).collect();
                    let index = index
                        .take()
                        .filter(|&index| index < tokens.len())
                        .ok_or("a context has no head")?;
                    contexts.insert(id.clone(), (tokens, index));
                }
                Event::Text(part) => text += &part.decode()?,
                // Tokenising left a space in some of LS07's entities: `&#8221 ;`.
                Event::GeneralRef(name) => {
                    text += &quick_xml::escape::unescape(&format!("&{};", name.decode()?.trim()))?
                }
                Event::Eof => return Ok(false),
                _ => {}
            }
            Ok(true)
        };
        match step() {
            Ok(true) => {}
            Ok(false) => return Ok(contexts),
            Err(cause) => {
                let line = xml
                    .bytes()
                    .take(reader.buffer_position() as usize)
                    .filter(|&byte| byte == b'\n')
                    .count();
                return Err(Error::input(path, line as u64 + 1, cause));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quirks_of_the_public_files_are_read() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        };
        let xml = "<corpus><lexelt item=\"tip.n.v\"><instance id=\"7\">\n<context>&#8220; We <head>tip</head> &amp; go &#8221 ;</context></instance></lexelt></corpus>";
        let item = read_items(
            &write("a.xml", xml),
            &write("gold", "\ntip.n.v 7 :: lean over 2;tilt 1;\n"),
        )
        .unwrap()
        .remove(0);
        assert_eq!((item.tokens.join(" ").as_str(), item.index), ("“ We tip & go ”", 2));
        assert_eq!((item.lemma.as_str(), item.pos), ("tip", Pos::Verb));
        assert_eq!(item.gold, [("lean over".into(), 2), ("tilt".into(), 1)]);

        let lines = write("a.preprocessed", "e book.J\t3\t1\tan e-book shop\n");
        let item =
            read_items(&lines, &write("gold", "e book.J 3 :: digital 1;")).unwrap().remove(0);
        assert_eq!((item.lemma.as_str(), item.pos, item.index), ("e book", Pos::Adjective, 1));
        let error =
            read_items(&lines, &write("gold", "a.n 3 :: b 1;\na.n 4 :: b 1;")).err().unwrap();
        assert!(error.to_string().contains("gold:2: item 4 is not in"));
    }
}
