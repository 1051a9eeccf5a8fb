//! JoBimText's tab-separated files: `word#NN`, a similar word or a context, and a score.
//! A context is `word#VB#relation`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use compact_str::format_compact;
use rustc_hash::FxHashSet;

use super::dependencies::split_key;
use super::index::{CONTEXTS_FORMAT, Context, NEIGHBOURS_FORMAT, Neighbour, Thesaurus};
use super::pairs::renumberings;
use super::{CONTEXTS_FILE, NEIGHBOURS_FILE, RELATIONS_FILE, ThesaurusSettings, WORDS_FILE};
use crate::error::{IoContext, Result};
use crate::store::index::{
    ChunkCounts, ChunkCountsReader, Interner, RaggedArrayWriter, Shard, SortBudget, Sorter, WordId,
    pack_ids, unpack_ids,
};
use crate::store::io::Format;
use crate::text::{Word, lookup_form};

const LINES_FILE: &str = "lines";
const FORMAT: Format = Format { tag: b"jobimt", name: "imported thesaurus lines", version: 1 };
/// By [`crate::text::Pos`].
const PENN_TAGS: [&str; 4] = ["NN", "VB", "JJ", "RB"];
/// Stands where a context has its relation.
const SIMILAR: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
pub enum FileKind {
    Neighbours,
    Contexts,
}

/// The word, the other word, the relation, the bits of the score, and the line within the chunk.
type Line = [u32; 5];

/// The lines of one chunk of either file.
#[derive(Default)]
pub struct ChunkLines {
    words: Interner,
    relations: Interner,
    lines: ChunkCounts<Line>,
    kept: u32,
    /// Lines about other than content words, or across parts of speech, which have no place here.
    skipped: u64,
}

impl ChunkLines {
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
        let relation = relation.map_or(SIMILAR, |relation| self.relations.add(relation, 1));
        self.lines.add(
            self.words.bucket(word),
            [word, other, relation, score.to_bits(), self.kept],
            1,
        );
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

fn read_key(word: &str) -> Result<Word, String> {
    let (lemma, tag) = word
        .rsplit_once('#')
        .ok_or_else(|| format!("{word:?} has no part of speech, as in dog#NN"))?;
    let class = match tag {
        "NN" | "NNS" => "n".into(),
        "NP" | "NNP" | "NNPS" => "propn".into(),
        _ if tag.starts_with("VB") || tag.starts_with("VV") => "v".into(),
        _ if tag.starts_with("JJ") => "a".into(),
        _ if tag.starts_with("RB") => "r".into(),
        _ => lookup_form(tag),
    };
    Ok(format_compact!("{}#{class}", lookup_form(lemma)))
}

fn write_key(key: &str) -> Word {
    match (split_key(key), key.rsplit_once('#')) {
        (Some((lemma, pos)), _) => format_compact!("{lemma}#{}", PENN_TAGS[pos as usize]),
        (_, Some((lemma, class))) => format_compact!("{lemma}#{}", class.to_uppercase()),
        _ => key.into(),
    }
}

/// Writes a shard's contexts and neighbours, by falling score and then in the order of the files.
/// Returns the number of words that got an entry.
pub fn import_shard(
    chunks: &[&Path],
    vocabulary: &Path,
    shard: Shard,
    settings: &ThesaurusSettings,
    budget: &SortBudget,
    out: &Path,
) -> Result<u64> {
    let [words, relations] = renumberings(vocabulary)?;
    let mut sorter = Sorter::new(budget);
    for (number, chunk) in chunks.iter().enumerate() {
        let (words, relations) = (words.of_chunk(number), relations.of_chunk(number));
        let lines = ChunkCountsReader::<Line>::open(&chunk.join(LINES_FILE), FORMAT)?;
        for bucket in shard.buckets() {
            for ([word, other, relation, score, line], _) in lines.bucket(bucket)? {
                let relation = relations.get(relation as usize).copied().unwrap_or(SIMILAR);
                let (rank, place) =
                    (pack_ids(words[word as usize], !score), pack_ids(number as u32, line));
                sorter.push([rank, place, pack_ids(words[other as usize], relation), 0])?;
            }
        }
    }
    let mut contexts = RaggedArrayWriter::create(&out.join(CONTEXTS_FILE), CONTEXTS_FORMAT)?;
    let mut neighbours = RaggedArrayWriter::create(&out.join(NEIGHBOURS_FILE), NEIGHBOURS_FORMAT)?;
    let (mut current, mut entries) = (None, 0);
    // Lowercasing can bring two lines together; the better one stays.
    let mut seen = [FxHashSet::default(), FxHashSet::default()];
    sorter.finish(|[rank, _, item, _]| {
        let ([own, score], [word, relation]) = (unpack_ids(rank), unpack_ids(item));
        if current.replace(own) != Some(own) {
            seen.iter_mut().for_each(FxHashSet::clear);
            entries += 1;
        }
        let (row, score) = (Shard::locate(own, shard.count).1, f32::from_bits(!score));
        let mut admit =
            |list: usize, most: u16| seen[list].len() < most.into() && seen[list].insert(item);
        match relation {
            SIMILAR if admit(0, settings.neighbours) => {
                neighbours.extend(row, &[Neighbour { word, score }])
            }
            0..SIMILAR if admit(1, settings.contexts) => {
                contexts.extend(row, &[Context { word, relation, score }])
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
