//! Imports and exports a thesaurus as JoBimText's two tab-separated files. A line has a word such
//! as `dog#NN`, then a similar word or a context, and a score. A context is `word#VB#relation`.
//!
//! An import parses each chunk of lines ([`ChunkLines`]), merges the vocabularies as a build does,
//! and writes each shard with [`import_shard`].

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use compact_str::format_compact;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::dependencies::split_key;
use super::files::{
    CONTEXTS_FILE, CONTEXTS_FORMAT, NEIGHBOURS_FILE, NEIGHBOURS_FORMAT, RELATIONS_FILE, WORDS_FILE,
};
use super::index::{ScoredContext, ScoredNeighbour, Thesaurus};
use super::pairs::ids_of_chunk;
use super::settings::ThesaurusSettings;
use crate::error::{IoContext, Result};
use crate::lang::en::penn;
use crate::store::index::{
    ChunkCounts, ChunkCountsReader, Interner, MergedVocabulary, RaggedArrayWriter, Shard,
    SortBudget, Sorter, WordId, pack_ids, unpack_ids,
};
use crate::store::io::Format;
use crate::text::{Word, lookup_form};

const LINES_FILE: &str = "lines";
const FORMAT: Format = Format { tag: b"jobimt", name: "imported thesaurus lines", version: 1 };
/// The relation of a line that names a neighbour rather than a context.
const NO_RELATION: u32 = u32::MAX;

/// Which of JoBimText's two files is meant.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum FileKind {
    Neighbours,
    Contexts,
}

/// One line of either file, in the chunk's own ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct ImportedLine {
    word: u32,
    /// The neighbour, or the word at the other end of the context's relation.
    other: u32,
    relation: u32,
    score_bits: u32,
    /// The line's position among those kept from its chunk.
    position: u32,
}

/// The parsed lines of one chunk of either file.
#[derive(Default)]
pub struct ChunkLines {
    words: Interner,
    relations: Interner,
    lines: ChunkCounts<ImportedLine>,
    kept: u32,
    /// The number of lines left out: those not about a content word, with a score that is not
    /// positive, or with neighbours in two parts of speech.
    skipped: u64,
}

impl ChunkLines {
    /// Parses one line. The error is the reason why the line is malformed.
    pub fn add(&mut self, line: &str, kind: FileKind) -> Result<(), String> {
        // Some releases add a column of shared contexts, which is not needed.
        let [word, other, score, ..] = line.trim_end().split('\t').collect::<Vec<_>>()[..] else {
            return Err("expected three tab-separated fields".into());
        };
        let parsed = score.trim().parse::<f32>().ok().filter(|score| score.is_finite());
        let score = parsed.ok_or_else(|| format!("the score {score:?} is not a number"))?;
        let (other, relation) = match kind {
            FileKind::Neighbours => (other, None),
            FileKind::Contexts => {
                let parts = other.rsplit_once('#').filter(|(word, _)| word.contains('#'));
                parts
                    .map(|(word, relation)| (word, Some(relation)))
                    .ok_or_else(|| format!("{other:?} is not word#TAG#relation"))?
            }
        };
        let (word, other) = (read_key(word)?, read_key(other)?);
        let pos = |key: &Word| split_key(key).map(|(_, pos)| pos);
        if pos(&word).is_none()
            || score <= 0.0
            || relation.is_none() && (word == other || pos(&word) != pos(&other))
        {
            self.skipped += u64::from(word != other);
            return Ok(());
        }
        let (word, other) = (self.words.add(&word, 1), self.words.add(&other, 1));
        let relation = relation.map_or(NO_RELATION, |relation| self.relations.add(relation, 1));
        let line = ImportedLine {
            word,
            other,
            relation,
            score_bits: score.to_bits(),
            position: self.kept,
        };
        self.lines.add(self.words.bucket(word), line, 1);
        self.kept += 1;
        Ok(())
    }

    /// Writes the lines into a task's folder, and returns how many were kept and skipped.
    pub fn write(self, folder: &Path) -> Result<[u64; 2]> {
        self.words.write(&folder.join(WORDS_FILE))?;
        self.relations.write(&folder.join(RELATIONS_FILE))?;
        self.lines.write(&folder.join(LINES_FILE), FORMAT, |&line| line)?;
        Ok([self.kept.into(), self.skipped])
    }
}

/// Converts JoBimText's `dog#NN` to the thesaurus's `dog#n`.
fn read_key(word: &str) -> Result<Word, String> {
    let (lemma, tag) = word
        .rsplit_once('#')
        .ok_or_else(|| format!("{word:?} has no part of speech, as in dog#NN"))?;
    let class = match penn::pos(tag) {
        Some(pos) => pos.letter().into(),
        None if penn::is_proper_noun(tag) => "propn".into(),
        None => lookup_form(tag),
    };
    Ok(format_compact!("{}#{class}", lookup_form(lemma)))
}

/// Converts the thesaurus's `dog#n` to JoBimText's `dog#NN`.
fn write_key(key: &str) -> Word {
    match (split_key(key), key.rsplit_once('#')) {
        (Some((lemma, pos)), _) => format_compact!("{lemma}#{}", penn::base_tag(pos)),
        (_, Some((lemma, class))) => format_compact!("{lemma}#{}", class.to_uppercase()),
        _ => key.into(),
    }
}

/// Writes a shard's contexts and neighbours, by descending score and then in the order of the
/// files. Returns the number of words that got an entry.
pub fn import_shard(
    chunks: &[&Path],
    vocabulary: &MergedVocabulary,
    shard: Shard,
    settings: &ThesaurusSettings,
    budget: &SortBudget,
    out: &Path,
) -> Result<u64> {
    let mut sorter = Sorter::new(budget);
    for (number, chunk) in chunks.iter().enumerate() {
        let [words, relations] = ids_of_chunk(vocabulary, number)?;
        let lines = ChunkCountsReader::<ImportedLine>::open(&chunk.join(LINES_FILE), FORMAT)?;
        for bucket in shard.buckets() {
            for (line, _) in lines.bucket(bucket)? {
                let relation =
                    relations.get(line.relation as usize).copied().unwrap_or(NO_RELATION);
                // The inverted bits of positive floats sort by descending value.
                let rank = pack_ids(words[line.word as usize], !line.score_bits);
                let position = pack_ids(number as u32, line.position);
                sorter.push([rank, position, pack_ids(words[line.other as usize], relation), 0])?;
            }
        }
    }
    let mut contexts = RaggedArrayWriter::create(&out.join(CONTEXTS_FILE), CONTEXTS_FORMAT)?;
    let mut neighbours = RaggedArrayWriter::create(&out.join(NEIGHBOURS_FILE), NEIGHBOURS_FORMAT)?;
    let (mut current, mut entries) = (None, 0);
    // Lowercasing can make two lines the same; the one with the higher score stays.
    let (mut seen_neighbours, mut seen_contexts) = (FxHashSet::default(), FxHashSet::default());
    sorter.finish(|[rank, _, item, _]| {
        let ([own, score], [word, relation]) = (unpack_ids(rank), unpack_ids(item));
        if current.replace(own) != Some(own) {
            seen_neighbours.clear();
            seen_contexts.clear();
            entries += 1;
        }
        let (row, score) = (Shard::locate(own, shard.count).1, f32::from_bits(!score));
        let admit =
            |seen: &mut FxHashSet<u64>, limit: u16| seen.len() < limit.into() && seen.insert(item);
        match relation {
            NO_RELATION if admit(&mut seen_neighbours, settings.neighbours) => {
                neighbours.extend(row, &[ScoredNeighbour { word, score }])
            }
            0..NO_RELATION if admit(&mut seen_contexts, settings.contexts) => {
                contexts.extend(row, &[ScoredContext { word, relation, score }])
            }
            _ => Ok(()),
        }
    })?;
    contexts.finish()?;
    neighbours.finish()?;
    Ok(entries)
}

/// Writes one of the two files, with the words in alphabetical order.
pub fn export(thesaurus: &Thesaurus, kind: FileKind, path: &Path) -> Result<()> {
    let mut file = BufWriter::new(File::create_new(path).at(path)?);
    let name = |word: WordId| write_key(thesaurus.words().word(word));
    for word in thesaurus.words().alphabetical().filter(|&word| thesaurus.has_entry(word)) {
        let own = name(word);
        let written = match kind {
            FileKind::Neighbours => thesaurus.neighbours(word).iter().try_for_each(|other| {
                writeln!(file, "{own}\t{}\t{}", name(other.word), other.score)
            }),
            FileKind::Contexts => thesaurus.contexts(word).iter().try_for_each(|context| {
                // A collapsed preposition can be any token, and "#" would end the word early.
                let relation = thesaurus.relations().word(context.relation).replace('#', "＃");
                writeln!(file, "{own}\t{}#{relation}\t{}", name(context.word), context.score)
            }),
        };
        written.at(path)?;
    }
    file.flush().at(path)
}
