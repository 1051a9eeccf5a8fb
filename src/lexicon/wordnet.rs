//! Parses WordNet's database files (`index.*`, `data.*`, `*.exc`, `cntlist.rev`), without the
//! glosses. This runs when the embedded lexicon is rebuilt, and when a user names another WordNet.

use std::path::Path;
use std::str::{FromStr, SplitAsciiWhitespace};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Relation, Sense, SynsetId};
use crate::corpus::for_each_line;
use crate::error::Result;
use crate::text::{Pos, Word, is_capitalized, lookup_form};

/// What the file names call each part of speech, in the order of [`Pos::ALL`].
const FILE_SUFFIXES: [&str; 4] = ["noun", "verb", "adj", "adv"];
/// The types of synset, which a sense key numbers from 1. The last is a satellite adjective.
const SYNSET_TYPES: [&str; 5] = ["n", "v", "a", "r", "s"];
/// The first words of the synsets that serve as usage labels for offensive senses.
const OFFENSIVE_LABELS: [&str; 3] = ["disparagement", "ethnic_slur", "obscenity"];

/// The part of WordNet that lexsub uses, as `assets/lexicon.bin` stores it.
#[derive(Default, Serialize, Deserialize)]
pub struct CompiledWordnet {
    pub entries: Vec<Entry>,
    /// For each synset, its links to other synsets.
    pub links: Vec<Vec<(Relation, SynsetId)>>,
    /// The exception lists: a part of speech, an inflected form, and its lemma.
    pub irregular: Vec<(Pos, Word, Word)>,
}

/// Reads the WordNet in `folder`. An error names the file and the line.
pub fn read(folder: &Path) -> Result<CompiledWordnet> {
    let mut reader = WordnetReader::default();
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

fn for_each_record(
    path: &Path,
    mut visit: impl FnMut(LineFields) -> Result<(), String>,
) -> Result<()> {
    // The licence at the top of a file is indented.
    for_each_line(path, |line| match line.starts_with(' ') {
        true => Ok(()),
        false => visit(LineFields(line.split_ascii_whitespace())),
    })
}

/// The unread fields of a line. Each method takes the field's `name`, for its error message.
struct LineFields<'a>(SplitAsciiWhitespace<'a>);

impl<'a> LineFields<'a> {
    fn text(&mut self, name: &str) -> Result<&'a str, String> {
        self.0.next().ok_or_else(|| format!("the line ends before its {name}"))
    }

    fn number<T: FromStr>(&mut self, name: &str) -> Result<T, String> {
        let field = self.text(name)?;
        field.parse().map_err(|_| format!("{name} {field:?} is not a number"))
    }

    fn hexadecimal(&mut self, name: &str) -> Result<usize, String> {
        let field = self.text(name)?;
        usize::from_str_radix(field, 16).map_err(|_| format!("{name} {field:?} is not hexadecimal"))
    }

    fn skip(&mut self, count: usize, name: &str) -> Result<(), String> {
        (0..count).try_for_each(|_| self.text(name).map(drop))
    }
}

#[derive(Default)]
struct WordnetReader {
    compiled: CompiledWordnet,
    /// The id of each synset, by how the files refer to it: its part of speech and byte offset.
    ids: FxHashMap<(Pos, u32), SynsetId>,
    /// The lemmas that are capitalised in a synset.
    names: FxHashSet<(SynsetId, Word)>,
    /// The synsets of [`OFFENSIVE_LABELS`].
    offensive_labels: FxHashSet<SynsetId>,
    /// The synsets that carry one of those labels.
    offensive: FxHashSet<SynsetId>,
    /// Each synset's first word and that word's `lex_id`, which end the sense keys of its
    /// satellites.
    first_words: Vec<(Word, usize)>,
    /// The tagged occurrences of each sense, by its sense key. The sense numbers beside the keys in
    /// `cntlist.rev` are those of an earlier WordNet.
    counts_by_key: FxHashMap<String, u32>,
    /// The same by synset and lemma.
    counts: FxHashMap<(SynsetId, Word), u32>,
}

impl WordnetReader {
    /// The first pass over a line of `data.*`, which gives the synset its id.
    fn number_synset(&mut self, pos: Pos, mut fields: LineFields) -> Result<(), String> {
        let id = self.ids.len() as SynsetId;
        let offset = fields.number("offset")?;
        fields.skip(3, "word count")?;
        let word = fields.text("words")?;
        if OFFENSIVE_LABELS.contains(&word) {
            self.offensive_labels.insert(id);
        }
        self.first_words.push((lemma(word), fields.hexadecimal("lex_id")?));
        match self.ids.insert((pos, offset), id) {
            Some(_) => Err("another synset has this offset".into()),
            None => Ok(()),
        }
    }

    fn synset(&self, pos: Pos, offset: u32) -> Result<SynsetId, String> {
        self.ids.get(&(pos, offset)).copied().ok_or_else(|| format!("no synset at offset {offset}"))
    }

    /// The second pass over a line of `data.*`, which reads the synset's words and pointers.
    fn read_synset(&mut self, mut fields: LineFields) -> Result<(), String> {
        let id = self.compiled.links.len() as SynsetId;
        fields.skip(1, "offset")?;
        let file: usize = fields.number("lexicographer file")?;
        let letter = fields.text("synset type")?;
        let synset_type = SYNSET_TYPES.iter().position(|&known| known == letter);
        let synset_type = synset_type.ok_or_else(|| format!("unknown synset type {letter:?}"))? + 1;
        let (mut words, is_satellite) = (Vec::new(), letter == "s");
        for _ in 0..fields.hexadecimal("word count")? {
            let word = fields.text("words")?;
            if is_capitalized(word) {
                self.names.insert((id, lemma(word)));
            }
            words.push((lemma(word), fields.hexadecimal("lex_id")?));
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
                links.push((relation, self.synset(pos, offset)?));
            } else if symbol == ";u" && self.offensive_labels.contains(&self.synset(pos, offset)?) {
                self.offensive.insert(id);
            }
        }
        let head = links.iter().find(|link| is_satellite && link.0 == Relation::Similar);
        let head = head.map_or(":".into(), |&(_, head)| {
            let (word, lex_id) = &self.first_words[head as usize];
            format!("{word}:{lex_id:02}")
        });
        for (word, lex_id) in words {
            let key = format!("{word}%{synset_type}:{file:02}:{lex_id:02}:{head}");
            if let Some(&count) = self.counts_by_key.get(&key) {
                self.counts.entry((id, word)).or_insert(count);
            }
        }
        links.sort_unstable();
        links.dedup();
        self.compiled.links.push(links);
        Ok(())
    }

    /// Reads a line of `cntlist.rev`.
    fn read_count(&mut self, mut fields: LineFields) -> Result<(), String> {
        let key = fields.text("sense key")?;
        let parts: Vec<_> = key.split(['%', ':']).collect();
        let [word, synset_type, file, lex_id, head, head_id] = parts[..] else {
            return Err(format!("{key:?} is not a sense key"));
        };
        let (word, head) = (lemma(word), lemma(head));
        let key = format!("{word}%{synset_type}:{file}:{lex_id}:{head}:{head_id}");
        fields.skip(1, "sense number")?;
        self.counts_by_key.insert(key, fields.number("count")?);
        Ok(())
    }

    /// Reads a line of `index.*`.
    fn read_entry(&mut self, pos: Pos, mut fields: LineFields) -> Result<(), String> {
        let lemma = lemma(fields.text("lemma")?);
        fields.skip(1, "part of speech")?;
        let sense_count: usize = fields.number("synset count")?;
        let pointer_count = fields.number("pointer count")?;
        fields.skip(pointer_count, "pointers")?;
        fields.skip(2, "sense counts")?;
        let senses = (0..sense_count).map(|_| {
            let synset = self.synset(pos, fields.number("synset offset")?)?;
            Ok(Sense {
                synset,
                count: self.counts.get(&(synset, lemma.clone())).copied().unwrap_or(0),
                is_offensive: self.offensive.contains(&synset),
                is_name: self.names.contains(&(synset, lemma.clone())),
            })
        });
        let senses = senses.collect::<Result<_, String>>()?;
        self.compiled.entries.push(Entry { lemma, pos, senses });
        Ok(())
    }

    /// Reads a line of `*.exc`.
    fn read_irregular(&mut self, pos: Pos, mut fields: LineFields) -> Result<(), String> {
        let form = lemma(fields.text("form")?);
        self.compiled.irregular.extend(fields.0.map(|base| (pos, form.clone(), lemma(base))));
        Ok(())
    }
}

/// A lemma as it is written in text, without markers such as `(a)`.
fn lemma(word: &str) -> Word {
    lookup_form(&word.split('(').next().unwrap_or(word).replace('_', " "))
}

/// The relation of a pointer symbol, if it is one that is stored. Hyponyms are derived from
/// hypernyms on loading.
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
