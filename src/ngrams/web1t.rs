//! Imports and exports n-gram counts in the layout of Google's Web 1T corpus: `1gms/vocab.gz`, then
//! `2gms/2gm-0000.gz` and so on. Each line has an n-gram's words, a tab and its count.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::count::ChunkNgrams;
use super::index::NgramIndex;
use super::settings::MAX_ORDER;
use crate::error::{IoContext, Result};
use crate::store::index::{SortBudget, Sorter, WordId, pack_ids, unpack_ids};

const LINES_PER_FILE: u64 = 10_000_000;

/// Whether a file in the layout holds counts, rather than an index, a total, a licence, or the
/// vocabulary again in another order.
pub fn holds_counts(path: &Path) -> bool {
    let [name, folder] = [Some(path), path.parent()]
        .map(|part| part.and_then(Path::file_name).unwrap_or_default().to_string_lossy());
    match folder.strip_suffix("gms") {
        Some("1") => name == "vocab" || name.starts_with("vocab."),
        Some(order) => name.starts_with(&format!("{order}gm")) && name.contains('-'),
        None => false,
    }
}

/// Parses one line and adds it to `counts`. The error is the reason why the line is malformed.
pub fn add_line(line: &str, counts: &mut ChunkNgrams) -> Result<(), String> {
    let (words, count) =
        line.trim_end().split_once('\t').ok_or("expected words, a tab and a count")?;
    let count = count
        .trim()
        .parse()
        .map_err(|_| format!("the count {count:?} is not a whole number below 2^64"))?;
    let words: Vec<_> = words.split_ascii_whitespace().collect();
    if !(1..=MAX_ORDER).contains(&words.len()) {
        return Err(format!("expected 1 to {MAX_ORDER} words, found {}", words.len()));
    }
    counts.add_ngram(&words, count);
    Ok(())
}

/// Writes the n-grams of one order under `root`, sorted by their bytes.
pub fn export_order(
    index: &NgramIndex,
    order: usize,
    budget: &SortBudget,
    root: &Path,
) -> Result<()> {
    let folder = root.join(format!("{order}gms"));
    fs::create_dir_all(&folder).at(&folder)?;
    if order == 1 {
        return export_vocabulary(index, budget, &folder);
    }
    let vocabulary = index.vocabulary();
    let alphabetical: Vec<WordId> = vocabulary.alphabetical().collect();
    let mut ranks_by_spelling = vec![0; vocabulary.id_limit()];
    (0..).zip(&alphabetical).for_each(|(rank, &word)| ranks_by_spelling[word as usize] = rank);

    // The n-grams of each first word are sorted by the ranks of their other words. The `.idx` file
    // lists the first n-gram of each file.
    let mut file: Option<CountsFile> = None;
    let (mut lines, mut first_lines) = (0, String::new());
    for &first in &alphabetical {
        let mut sorter = Sorter::new(budget);
        index.for_each_from(&[first], order, &mut |words, count| {
            let rank =
                |at: usize| words.get(at).map_or(0, |&word| ranks_by_spelling[word as usize]);
            if words.len() < order {
                Ok(())
            } else {
                sorter.push([pack_ids(rank(1), rank(2)), pack_ids(rank(3), rank(4)), count])
            }
        })?;
        sorter.finish(|[near, far, count]| {
            let rest = [unpack_ids(near), unpack_ids(far)]
                .into_iter()
                .flatten()
                .map(|rank| alphabetical[rank as usize]);
            let words =
                [first].into_iter().chain(rest).take(order).map(|word| vocabulary.word(word));
            if lines % LINES_PER_FILE == 0 {
                let name = format!("{order}gm-{:04}.gz", lines / LINES_PER_FILE);
                first_lines +=
                    &format!("{name}\t{}\n", words.clone().collect::<Vec<_>>().join(" "));
                file.replace(CountsFile::create(folder.join(name))?)
                    .map_or(Ok(()), CountsFile::finish)?;
            }
            lines += 1;
            file.as_mut().map_or(Ok(()), |file| file.write(words, count))
        })?;
    }
    file.map_or(Ok(()), CountsFile::finish)?;
    let path = folder.join(format!("{order}gm.idx"));
    fs::write(&path, first_lines).at(&path)
}

/// Writes the unigrams, alphabetically and by count, and their total.
fn export_vocabulary(index: &NgramIndex, budget: &SortBudget, folder: &Path) -> Result<()> {
    let vocabulary = index.vocabulary();
    let mut by_word = CountsFile::create(folder.join("vocab.gz"))?;
    let mut sorter = Sorter::new(budget);
    for word in vocabulary.alphabetical() {
        index.for_each_from(&[word], 1, &mut |_, count| {
            by_word.write([vocabulary.word(word)].into_iter(), count)?;
            sorter.push([pack_ids(vocabulary.ranks()[word as usize], word), count])
        })?;
    }
    by_word.finish()?;
    let mut by_count = CountsFile::create(folder.join("vocab_cs.gz"))?;
    sorter.finish(|[key, count]| {
        by_count.write([vocabulary.word(unpack_ids(key)[1])].into_iter(), count)
    })?;
    by_count.finish()?;
    let path = folder.join("total");
    fs::write(&path, format!("{}\n", index.totals().tokens)).at(&path)
}

/// A gzipped file of counts that is being written.
struct CountsFile {
    file: BufWriter<GzEncoder<File>>,
    path: PathBuf,
}

impl CountsFile {
    fn create(path: PathBuf) -> Result<Self> {
        let file = GzEncoder::new(File::create_new(&path).at(&path)?, Compression::fast());
        Ok(Self { file: BufWriter::with_capacity(1 << 16, file), path })
    }

    fn write<'a>(&mut self, words: impl Iterator<Item = &'a str>, count: u64) -> Result<()> {
        let mut parts = words.flat_map(|word| [" ", word]).skip(1);
        parts
            .try_for_each(|part| self.file.write_all(part.as_bytes()))
            .and_then(|()| writeln!(self.file, "\t{count}"))
            .at(&self.path)
    }

    fn finish(self) -> Result<()> {
        self.file
            .into_inner()
            .map_err(|failure| failure.into_error())
            .and_then(GzEncoder::finish)
            .map(drop)
            .at(&self.path)
    }
}
