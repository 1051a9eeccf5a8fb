//! Decides which files of a folder or an archive are not part of the corpus, and keeps their count
//! and names, so that a command can report them.

use serde::{Deserialize, Serialize};

use crate::text::is_listed;
use crate::util::progress::Progress;

/// Spark leaves a hidden checksum beside each of thousands of files, so names are kept in moderation.
const MAX_NAMES: usize = 1000;
const NAMES_SHOWN: usize = 20;
/// How the names start that Spark, Hadoop and Delta Lake give to their own files.
const MARKERS: &str = "_SUCCESS _temporary _metadata _common_metadata _committed_ _started_ _delta_log _spark_metadata";
/// The files that describe a dataset, in lowercase and without `.md`, `.txt` or `.rst`.
const DESCRIPTIONS: &str = "readme license licence copying citation.cff citation.bib \
    dataset_info.json dataset_infos.json dataset_dict.json requirements md5sums sha256sums";
/// In capitals, these also start such names as `README_zh.md` and `LICENSE-CC-BY`.
const DESCRIPTION_STARTS: &str = "README LICENSE LICENCE CHANGELOG";
/// The extensions of the scripts, settings and images that are shipped with a corpus.
const NOT_TEXT: &str = "py pyc ipynb sh sql ini toml yaml yml png jpg jpeg gif svg";

/// Why a file is left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    Hidden,
    OwnOutput,
    Marker,
    DeltaLog,
    Description,
    NotAFile,
    NotText,
    UnreadableKey,
}

impl SkipReason {
    /// The reason, if any, for leaving out a file or a folder that was found inside an input.
    pub(super) fn of_name(name: &str) -> Option<Self> {
        let lower = name.to_lowercase();
        let stem =
            [".md", ".txt", ".rst"].iter().find_map(|extension| lower.strip_suffix(extension));
        // Spark and Arrow ignore what starts with an underscore, except a partition such as `_a=1`.
        // They write no `.txt`, so such a file is somebody's text.
        let is_marker = name.starts_with('_') && !name.contains('=') && !lower.ends_with(".txt");
        if name.starts_with('.') && !matches!(name, "." | "..") {
            Some(Self::Hidden)
        } else if name == "_delta_log" {
            Some(Self::DeltaLog)
        } else if is_marker || name.ends_with("_$folder$") {
            Some(Self::Marker)
        } else if is_listed(DESCRIPTIONS, stem.unwrap_or(&lower))
            || is_listed(DESCRIPTION_STARTS, name.split(['.', '_', '-']).next()?)
            || stem.is_some_and(is_leipzig_table)
        {
            Some(Self::Description)
        } else {
            is_listed(NOT_TEXT, lower.rsplit_once('.')?.1).then_some(Self::NotText)
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Hidden => "hidden",
            Self::OwnOutput => "lexsub's own output",
            Self::Marker => "another program's own file",
            Self::DeltaLog => "Delta Lake's log; the parts that it marks as removed are read too",
            Self::Description => "describes the corpus",
            Self::NotAFile => "not a plain file",
            Self::NotText => "not a format that lexsub reads",
            Self::UnreadableKey => "its key has an empty or a relative part; rename it",
        }
    }
}

/// Whether a name such as `eng_news_2020_10k-words` is that of a table which a Leipzig corpus has
/// beside its sentences.
fn is_leipzig_table(stem: &str) -> bool {
    stem.rsplit_once('-').is_some_and(|(corpus, table)| {
        let size = corpus.rsplit('_').next().and_then(|size| size.strip_suffix(['k', 'm']));
        size.is_some_and(|size| size.parse::<u32>().is_ok())
            && is_listed("words sources meta inv_so inv_w co_n co_s", table)
    })
}

/// Whether a name is plainly one of Spark's own, and so is unwanted even if a shell's `*` gave it as
/// an input.
pub(super) fn is_known_marker(name: &str) -> bool {
    MARKERS.split(' ').any(|marker| name.starts_with(marker))
}

/// What was left out. A folder counts as one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SkippedFiles {
    pub count: u64,
    /// The first [`MAX_NAMES`] of them.
    pub names: Vec<SkippedFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkippedFile {
    pub(super) name: String,
    reason: SkipReason,
}

impl SkippedFiles {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(super) fn add(&mut self, name: String, reason: SkipReason) {
        // Object storage and archives list a folder's files one by one.
        if self.names.last().is_none_or(|last| last.name != name) {
            self.extend(&Self { count: 1, names: vec![SkippedFile { name, reason }] });
        }
    }

    pub fn extend(&mut self, more: &Self) {
        self.count += more.count;
        self.names.extend(more.names.iter().take(MAX_NAMES - self.names.len()).cloned());
    }

    /// Names the files to the user. Even a quiet command tells of those that might have been wanted.
    pub fn report(&self, progress: &dyn Progress) {
        let is_routine =
            |file: &&SkippedFile| matches!(file.reason, SkipReason::Hidden | SkipReason::OwnOutput);
        let (routine, others): (Vec<_>, Vec<_>) = self.names.iter().partition(is_routine);
        let shown = others.iter().chain(&routine).take(NAMES_SHOWN);
        let mut shown: Vec<_> = shown
            .map(|file| format!("{} ({})", file.name.escape_debug(), file.reason.describe()))
            .collect();
        let more = self.count - shown.len() as u64;
        shown.extend((more > 0).then(|| format!("and {more} more")));
        let message = format!("Skipped {}", shown.join(", "));
        if !others.is_empty() {
            progress.warn(&message.replacen('S', "s", 1));
        } else if !routine.is_empty() {
            progress.note(&message);
        }
    }
}
