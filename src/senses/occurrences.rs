//! Deals a run's targets into temporary files, so that all occurrences of a word are in one.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::commands::ranked_targets::{RankedFiles, RankedTarget};
use crate::error::{Error, IoContext, Result};
use crate::text::{Pos, Word};
use crate::util::progress::{Progress, Unit};

const FILES: usize = 64;

/// A target that has substitutes. Its words are indexes into [`Occurrences::lemmas`].
#[derive(Serialize, Deserialize)]
pub struct Occurrence {
    pub id: i64,
    pub word: (u32, Pos),
    pub sentence_id: i64,
    pub span: std::ops::Range<usize>,
    /// Each substitute, with its weight.
    pub substitutes: Vec<(u32, f32)>,
}

pub struct Occurrences {
    pub lemmas: IndexSet<Word, FxBuildHasher>,
    pub files: Vec<OccurrenceFile>,
}

pub struct OccurrenceFile {
    file: File,
    /// The folder that holds it, for errors.
    folder: PathBuf,
}

impl Occurrences {
    /// Collects the targets whose lemmas are `wanted`, in unnamed files within `folder`.
    pub fn collect(
        run: &[RankedFiles],
        wanted: &dyn Fn(&str) -> bool,
        folder: &Path,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let files = (0..FILES).map(|_| tempfile::tempfile_in(folder).map(BufWriter::new));
        let mut files = files.collect::<Result<Vec<_>, _>>().at(folder)?;
        let mut lemmas = IndexSet::default();
        let meter = progress.stage("read substitutes", run.len() as u64, Unit::Items("files"));
        for part in run {
            let targets = part.read(wanted)?.into_iter().filter(|one| !one.substitutes.is_empty());
            for RankedTarget { id, sentence_id, span, lemma, pos, substitutes } in targets {
                let mut number = |lemma| lemmas.insert_full(lemma).0 as u32;
                let word = (number(lemma), pos);
                // A ranker that gives no probabilities still gives an order.
                let substitutes = (1u16..).zip(substitutes).map(|(rank, (lemma, probability))| {
                    (number(lemma), probability.unwrap_or(f32::from(rank).recip()))
                });
                let own =
                    Occurrence { id, word, sentence_id, span, substitutes: substitutes.collect() };
                let bytes = postcard::to_stdvec(&own).map_err(Error::internal)?;
                let (file, length) = (&mut files[word.0 as usize % FILES], bytes.len() as u32);
                file.write_all(&length.to_le_bytes())
                    .and_then(|()| file.write_all(&bytes))
                    .at(folder)?;
            }
            meter.advance(1);
        }
        let finish = |file: BufWriter<File>| {
            let file = file.into_inner().map_err(std::io::Error::from).at(folder)?;
            Ok(OccurrenceFile { file, folder: folder.into() })
        };
        Ok(Self { lemmas, files: files.into_iter().map(finish).collect::<Result<_>>()? })
    }
}

impl OccurrenceFile {
    pub fn for_each(&self, mut visit: impl FnMut(Occurrence) -> Result<()>) -> Result<()> {
        let (mut reader, mut bytes) = (BufReader::new(&self.file), Vec::new());
        reader.rewind().at(&self.folder)?;
        while !reader.fill_buf().at(&self.folder)?.is_empty() {
            let mut length = [0; 4];
            reader.read_exact(&mut length).at(&self.folder)?;
            bytes.resize(u32::from_le_bytes(length) as usize, 0);
            reader.read_exact(&mut bytes).at(&self.folder)?;
            visit(postcard::from_bytes(&bytes).map_err(Error::internal)?)?;
        }
        Ok(())
    }
}
