//! Reads WordNet's database files (`index.*`, `data.*`, `*.exc`, `cntlist.rev`), without glosses.

use std::path::Path;
use std::str::{FromStr, SplitAsciiWhitespace};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Compiled, Entry, Relation, Sense, SynsetId};
use crate::corpus::for_each_line;
use crate::error::Result;
use crate::text::{Pos, Word, is_capitalized, lookup_form};

const FILE_SUFFIXES: [&str; 4] = ["noun", "verb", "adj", "adv"];
const OFFENCES: [&str; 3] = ["disparagement", "ethnic_slur", "obscenity"];

/// How the files refer to a synset: its part of speech and byte offset.
type Address = (Pos, u32);

pub fn read(folder: &Path) -> Result<Compiled> {
    let mut reader = Reader::default();
    let files =
        |pos: Pos, pattern: &str| folder.join(pattern.replace('*', FILE_SUFFIXES[pos as usize]));
    // Pointers run across files, so every synset gets its number first.
    for pos in Pos::ALL {
        for_each_record(&files(pos, "data.*"), |fields| reader.number_synset(pos, fields))?;
    }
    // Not every WordNet has sense counts; the order of senses then stands in for them.
    let counts = folder.join("cntlist.rev");
    if counts.exists() {
        for_each_record(&counts, |fields| reader.read_count(fields))?;
    }
    for pos in Pos::ALL {
        for_each_record(&files(pos, "data.*"), |fields| reader.read_synset(fields))?;
        for_each_record(&files(pos, "index.*"), |fields| reader.read_entry(pos, fields))?;
        for_each_record(&files(pos, "*.exc"), |fields| reader.read_irregular(pos, fields))?;
    }
    Ok(reader.compiled)
}

fn for_each_record(path: &Path, mut visit: impl FnMut(Fields) -> Result<(), String>) -> Result<()> {
    // The licence at the top of a file is indented.
    for_each_line(path, |line| match line.starts_with(' ') {
        true => Ok(()),
        false => visit(Fields(line.split_ascii_whitespace())),
    })
}

struct Fields<'a>(SplitAsciiWhitespace<'a>);

impl<'a> Fields<'a> {
    fn text(&mut self, name: &str) -> Result<&'a str, String> {
        self.0.next().ok_or_else(|| format!("the line ends before its {name}"))
    }

    fn number<T: FromStr>(&mut self, name: &str) -> Result<T, String> {
        let field = self.text(name)?;
        field.parse().map_err(|_| format!("{name} {field:?} is not a number"))
    }

    fn skip(&mut self, count: usize, name: &str) -> Result<(), String> {
        (0..count).try_for_each(|_| self.text(name).map(drop))
    }
}

#[derive(Default)]
struct Reader {
    compiled: Compiled,
    ids: FxHashMap<Address, SynsetId>,
    names: FxHashSet<(SynsetId, Word)>,
    /// The usage labels that mark offence, and the synsets that carry one.
    offences: FxHashSet<SynsetId>,
    offensive: FxHashSet<SynsetId>,
    counts: FxHashMap<(Word, Pos, usize), u32>,
}

impl Reader {
    fn number_synset(&mut self, pos: Pos, mut fields: Fields) -> Result<(), String> {
        let id = self.ids.len() as SynsetId;
        let offset = fields.number("offset")?;
        if fields.0.nth(3).is_some_and(|word| OFFENCES.contains(&word)) {
            self.offences.insert(id);
        }
        match self.ids.insert((pos, offset), id) {
            Some(_) => Err("another synset has this offset".into()),
            None => Ok(()),
        }
    }

    fn synset(&self, address: Address) -> Result<SynsetId, String> {
        self.ids.get(&address).copied().ok_or_else(|| format!("no synset at offset {}", address.1))
    }

    fn read_synset(&mut self, mut fields: Fields) -> Result<(), String> {
        let id = self.compiled.links.len() as SynsetId;
        fields.skip(3, "synset type")?;
        let count = fields.text("word count")?;
        let count = usize::from_str_radix(count, 16)
            .map_err(|_| format!("word count {count:?} is not hexadecimal"))?;
        for _ in 0..count {
            let word = fields.text("words")?;
            if is_capitalized(word) {
                self.names.insert((id, lemma(word)));
            }
            fields.skip(1, "words")?;
        }
        let mut links = Vec::new();
        for _ in 0..fields.number::<usize>("pointer count")? {
            let symbol = fields.text("pointers")?;
            let offset = fields.number("pointer offset")?;
            let letter = fields.text("pointers")?;
            let pos = Pos::from_letter(if letter == "s" { "a" } else { letter })
                .ok_or_else(|| format!("unknown part of speech {letter:?}"))?;
            fields.skip(1, "pointers")?;
            if let Some(relation) = relation(symbol) {
                links.push((relation, self.synset((pos, offset))?));
            } else if symbol == ";u" && self.offences.contains(&self.synset((pos, offset))?) {
                self.offensive.insert(id);
            }
        }
        links.sort_unstable();
        links.dedup();
        self.compiled.links.push(links);
        Ok(())
    }

    fn read_count(&mut self, mut fields: Fields) -> Result<(), String> {
        let key = fields.text("sense key")?;
        let (word, pos) = match key.split_once('%').map(|(word, rest)| (word, rest.as_bytes())) {
            Some((word, [b'5', ..])) => (word, Pos::Adjective),
            Some((word, [digit @ b'1'..=b'4', ..])) => (word, Pos::ALL[usize::from(digit - b'1')]),
            _ => return Err(format!("{key:?} is not a sense key")),
        };
        let sense = fields.number("sense number")?;
        self.counts.insert((lemma(word), pos, sense), fields.number("count")?);
        Ok(())
    }

    fn read_entry(&mut self, pos: Pos, mut fields: Fields) -> Result<(), String> {
        let lemma = lemma(fields.text("lemma")?);
        fields.skip(1, "part of speech")?;
        let sense_count: usize = fields.number("synset count")?;
        let pointer_count = fields.number("pointer count")?;
        fields.skip(pointer_count, "pointers")?;
        fields.skip(2, "sense counts")?;
        let senses = (1..=sense_count).map(|number| {
            let synset = self.synset((pos, fields.number("synset offset")?))?;
            Ok(Sense {
                synset,
                count: self.counts.get(&(lemma.clone(), pos, number)).copied().unwrap_or(0),
                is_offensive: self.offensive.contains(&synset),
                is_name: self.names.contains(&(synset, lemma.clone())),
            })
        });
        let senses = senses.collect::<Result<_, String>>()?;
        self.compiled.entries.push(Entry { lemma, pos, senses });
        Ok(())
    }

    fn read_irregular(&mut self, pos: Pos, mut fields: Fields) -> Result<(), String> {
        let form = lemma(fields.text("form")?);
        self.compiled.irregular.extend(fields.0.map(|base| (pos, form.clone(), lemma(base))));
        Ok(())
    }
}

/// A lemma as it is written in text, without markers such as `(a)`.
fn lemma(word: &str) -> Word {
    lookup_form(&word.split('(').next().unwrap_or(word).replace('_', " "))
}

/// The pointers that are stored. Hyponyms are derived from hypernyms on loading.
fn relation(symbol: &str) -> Option<Relation> {
    Some(match symbol {
        "&" => Relation::Similar,
        "^" => Relation::AlsoSee,
        "*" => Relation::Entailment,
        "$" => Relation::VerbGroup,
        "@" => Relation::Hypernym,
        "!" => Relation::Antonym,
        _ => return None,
    })
}
