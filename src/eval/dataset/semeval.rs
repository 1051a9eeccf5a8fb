//! Reads the formats of SemEval 2007 task 10: the XML with the sentences, its tab-separated
//! `.preprocessed` equivalent, and the gold files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use quick_xml::events::Event;

use super::item::{Item, ItemContext, pool_name};
use crate::corpus::{for_each_line, read_to_string};
use crate::error::{Error, Result};
use crate::text::Pos;

type ContextsById = BTreeMap<String, ItemContext>;

/// Returns the items of the file `gold` in its order, each with its entry of `contexts`. `path` is
/// the file of the contexts, for error messages.
pub fn join(mut contexts: ContextsById, path: &Path, gold: &Path) -> Result<Vec<Item>> {
    read_gold(gold, |id| {
        contexts.remove(id).ok_or_else(|| format!("item {id} is not in {}", path.display()))
    })
}

/// Splits `bright.a 1` into a name and an id. A name may hold spaces.
pub fn split_name(head: &str) -> Option<(&str, &str)> {
    head.trim().rsplit_once([' ', '\t']).map(|(name, id)| (name.trim_end(), id))
}

/// Reads lines such as `bright.a 1 :: intelligent 3;clever 3;`. `context_of` gives the context for
/// an id.
pub fn read_gold(
    path: &Path,
    mut context_of: impl FnMut(&str) -> Result<ItemContext, String>,
) -> Result<Vec<Item>> {
    let (mut items, mut ids) = (Vec::new(), BTreeSet::new());
    for_each_line(path, |line| {
        let expected = "expected `lemma.pos id :: substitute votes;...`";
        let (head, entries) = line.split_once("::").ok_or(expected)?;
        let (name, id) = split_name(head).ok_or(expected)?;
        // If a name has two tags, as `bar.n.v` does, the last is the part of speech.
        let ((lemma, _), (_, tag)) =
            pool_name(name).rsplit_once('.').zip(name.rsplit_once('.')).ok_or(expected)?;
        let pos = Pos::from_name(tag).ok_or_else(|| format!("unknown part of speech {tag:?}"))?;
        // A stray space at the end of a word is kept, since the public scorers keep it.
        let entry = |entry: &str| {
            let (word, votes) = entry.trim().rsplit_once(' ').unwrap_or(("", entry.trim()));
            Ok((
                word.into(),
                votes.parse().map_err(|_| format!("{entry:?} does not end in a count"))?,
            ))
        };
        let entries = entries.split(';').filter(|entry| !entry.trim().is_empty());
        let gold = entries.map(entry).collect::<Result<_, String>>()?;
        if !ids.insert(id.to_owned()) {
            return Err(format!("item {id} is repeated"));
        }
        items.push(Item {
            name: name.into(),
            ..Item::new(id.into(), lemma, pos, context_of(id)?, gold)
        });
        Ok(())
    })?;
    Ok(items)
}

pub fn read_preprocessed(path: &Path) -> Result<ContextsById> {
    let mut contexts = ContextsById::new();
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
        if contexts.insert(id.trim().into(), ItemContext::Tokens(tokens, index)).is_some() {
            return Err(format!("item {id} is repeated"));
        }
        Ok(())
    })?;
    Ok(contexts)
}

pub fn read_xml(path: &Path) -> Result<ContextsById> {
    let xml = read_to_string(path)?;
    let mut reader = quick_xml::Reader::from_str(&xml);
    let mut contexts = ContextsById::new();
    let (mut id, mut text, mut index) = (String::new(), String::new(), None);
    loop {
        // Handles one event, and returns false at the end of the file.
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
                    if contexts.insert(id.clone(), ItemContext::Tokens(tokens, index)).is_some() {
                        return Err(format!("item {id} is repeated").into());
                    }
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
        let (xml, gold) =
            (write("a.xml", xml), write("gold", "\ntip.n.v 7 :: lean over 2;tilt 1;\n"));
        let item = join(read_xml(&xml).unwrap(), &xml, &gold).unwrap().remove(0);
        let ItemContext::Tokens(tokens, index) = &item.context else { panic!("no tokens") };
        assert_eq!((tokens.join(" ").as_str(), *index), ("“ We tip & go ”", 2));
        assert_eq!((item.lemma.as_str(), item.pos), ("tip", Pos::Verb));
        assert_eq!(item.gold, [("lean over".into(), 2), ("tilt".into(), 1)]);

        let lines = write("a.preprocessed", "e book.J\t3\t1\tan e-book shop\n");
        let read = |gold| join(read_preprocessed(&lines).unwrap(), &lines, &write("gold", gold));
        let item = read("e book.J 3 :: digital 1;").unwrap().remove(0);
        assert_eq!((item.lemma.as_str(), item.pos), ("e book", Pos::Adjective));
        let error = read("a.n 3 :: b 1;\na.n 4 :: b 1;").err().unwrap();
        assert!(error.to_string().contains("gold:2: item 4 is not in"));
    }
}
