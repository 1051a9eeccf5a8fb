//! Streams input files through a [`Rewriter`], and writes their copies and the list of changes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::change::Change;
use super::proposal::ChangeKind;
use super::rewriter::Rewriter;
use crate::corpus::{
    EditableText, InputFile, InputFormat, LocalFile, RejectBudget, Replacement, TextEditor,
    edit_file,
};
use crate::error::{Error, IoContext, Result};
use crate::store::io::{Scratch, require_local};
use crate::util::progress::{Meter, Progress, Unit};

const WARNINGS_SHOWN: u64 = 10;

/// Where the results go.
pub struct RewriteOutput {
    /// The file for each input; `None` is standard output.
    files: Vec<Option<PathBuf>>,
    pub changes: Option<PathBuf>,
}

#[derive(Default, Serialize)]
pub struct RewriteSummary {
    pub records: u64,
    /// The copies that were written, apart from kept originals.
    pub copies: u64,
    /// Those in which no word had a substitute that was sure enough.
    pub unchanged: u64,
    /// The words that were replaced.
    pub replaced: u64,
    /// The records that could not be read, and were passed on as they are.
    pub passed: u64,
}

impl RewriteOutput {
    /// `out` is a folder if `is_folder`, and otherwise the file for the one input.
    pub fn new(
        inputs: &[InputFile],
        out: Option<&Path>,
        is_folder: bool,
        changes: Option<PathBuf>,
    ) -> Result<Self> {
        let refuse = |reason: String| Err(Error::Usage(reason));
        let Some(out) = out.filter(|out| *out != Path::new("-")) else {
            return match inputs {
                [_] => Ok(Self { files: vec![None], changes }),
                _ => refuse("several files need a folder; give it as --out".into()),
            };
        };
        require_local(out)?;
        let is_folder =
            is_folder || out.is_dir() || out.to_string_lossy().ends_with(std::path::is_separator);
        let files: Vec<_> = inputs
            .iter()
            .map(|file| if is_folder { out.join(&file.name) } else { out.into() })
            .collect();
        // A leading underscore keeps readers of the folder, lexsub among them, from taking it for data.
        let beside = if is_folder {
            out.join("_changes.jsonl")
        } else {
            out.with_added_extension("changes.jsonl")
        };
        let changes = changes.unwrap_or(beside);
        let read: Vec<_> = inputs.iter().filter_map(|file| file.path.canonicalize().ok()).collect();
        let read = std::collections::BTreeSet::from_iter(read);
        if let Some(path) = files
            .iter()
            .chain([&changes])
            .find(|path| path.canonicalize().is_ok_and(|path| read.contains(&path)))
        {
            return refuse(format!("{} is an input; write to another place", path.display()));
        } else if files.contains(&changes) {
            return refuse("the records and the list of changes need a file each".into());
        }
        if let [input] = inputs
            && !is_named_for(&files[0], input)?
        {
            return refuse(format!(
                "{} would be in the format of {}; give it that extension",
                out.display(),
                input.name
            ));
        }
        Ok(Self { files: files.into_iter().map(Some).collect(), changes: Some(changes) })
    }
}

/// Whether a reader would take a file at `path` for what `input` is.
fn is_named_for(path: &Path, input: &InputFile) -> Result<bool> {
    let named = InputFile::new(path.to_string_lossy().into(), path.into(), &Default::default())?;
    let archive = |file: &InputFile| {
        let name = file.name.to_lowercase().replace(".tgz", ".tar");
        [name.ends_with(".zip"), name.split('.').skip(1).any(|extension| extension == "tar")]
    };
    let is_parquet = named.reading.format == Some(InputFormat::Parquet);
    let is_packed = is_parquet
        && !path
            .extension()
            .is_some_and(|last| last.eq_ignore_ascii_case("parquet") || last == "pq");
    // The format of a stream, or of a file with no extension, shows only in its content.
    let is_unknown =
        input.reading.format.is_none() && (input.is_stream() || input.path.extension().is_none());
    let is_same = archive(&named) == archive(input)
        && named.reading.format.is_none_or(|format| input.reading.format == Some(format));
    Ok(!is_packed && (is_unknown || is_same))
}

/// A file that takes its name only when it is complete.
struct Draft {
    path: PathBuf,
    file: BufWriter<File>,
    folder: Scratch,
}

impl Draft {
    fn create(path: &Path) -> Result<Self> {
        let parent = std::path::absolute(path).at(path)?.with_file_name("");
        fs::create_dir_all(&parent).at(&parent)?;
        let folder = Scratch::at(parent.join(format!(".lexsub-{:016x}", fastrand::u64(..))))?;
        let file = BufWriter::new(File::create(folder.path().join("draft")).at(path)?);
        Ok(Self { path: path.into(), file, folder })
    }

    fn finish(mut self) -> Result<()> {
        self.file
            .flush()
            .and_then(|()| fs::rename(self.folder.path().join("draft"), &self.path))
            .at(&self.path)
    }
}

/// `span_fields` are the fields with span labels that the user named.
pub fn rewrite_files(
    rewriter: &Rewriter,
    (inputs, span_fields): (&[InputFile], &[String]),
    output: &RewriteOutput,
    budget: RejectBudget,
    progress: &dyn Progress,
) -> Result<RewriteSummary> {
    let mut editor = FileEditor {
        rewriter,
        span_fields,
        changes: output.changes.as_deref().map(Draft::create).transpose()?,
        summary: RewriteSummary::default(),
        has_labels: false,
        has_stale_field: false,
        meter: progress.stage("rewrite", 0, Unit::Items("records")),
        progress,
    };
    let scratch = Scratch::on_this_machine(None)?;
    for (input, out) in inputs.iter().zip(&output.files) {
        let mut draft = out.as_deref().map(Draft::create).transpose()?;
        let mut edit = |file: &InputFile| match &mut draft {
            Some(Draft { file: bytes, path, .. }) => edit_file(file, &mut editor, bytes, path),
            None => {
                let (mut bytes, path) =
                    (BufWriter::new(io::stdout()), Path::new("standard output"));
                match edit_file(file, &mut editor, &mut bytes, path)
                    .and_then(|()| bytes.flush().at(path))
                {
                    Err(Error::Io { path: at, source }) if at == path => Err(Error::Stdout(source)),
                    result => result,
                }
            }
        };
        match input.is_stream() {
            true => edit(input)?,
            false => LocalFile::of(input, scratch.path())?.read(edit)?,
        }
        let RewriteSummary { records, passed, .. } = editor.summary;
        if passed > budget.allowed(records + passed) || records == 0 && passed > 0 {
            return Err(Error::Failed(format!(
                "{passed} of {} records cannot be read, which is too many for --max-rejects",
                records + passed
            )));
        } else if !span_fields.is_empty() && !editor.has_labels && inputs.len() == 1 {
            let reason = "holds no span label: an object with a start and an end, or a list that starts with them";
            return Err(Error::Usage(format!("--span-field {} {reason}", span_fields.join(","))));
        }
        draft.map_or(Ok(()), Draft::finish)?;
    }
    if !span_fields.is_empty() && !editor.has_labels {
        progress.warn(&format!("no record has a span label in {}", span_fields.join(" or ")));
    }
    editor.changes.map_or(Ok(()), Draft::finish).map(|()| editor.summary)
}

struct FileEditor<'a> {
    rewriter: &'a Rewriter<'a>,
    span_fields: &'a [String],
    changes: Option<Draft>,
    summary: RewriteSummary,
    has_labels: bool,
    has_stale_field: bool,
    meter: Box<dyn Meter>,
    progress: &'a dyn Progress,
}

/// A line of the list of changes.
#[derive(Serialize)]
struct ListedChange<'a> {
    source: &'a str,
    line: u64,
    record: Option<&'a str>,
    /// From 1.
    copy: usize,
    #[serde(flatten)]
    change: Change,
}

impl TextEditor for FileEditor<'_> {
    fn span_fields(&self) -> &[String] {
        self.span_fields
    }

    fn edit(&mut self, texts: &[EditableText]) -> Result<Vec<Vec<Vec<Replacement>>>> {
        let (mut edited, first) = (Vec::new(), usize::from(!self.rewriter.settings.keep_original));
        for (text, copies) in texts.iter().zip(self.rewriter.rewrite(texts, &*self.meter)?) {
            self.summary.records += 1;
            self.has_labels |= !text.labelled.is_empty();
            if let Some(field) = text.stale_field.as_ref().filter(|_| !self.has_stale_field) {
                self.has_stale_field = true;
                self.progress.warn(&format!(
                    "{}:{}: the field `{field}` is copied as it is, and will not match the new text; if it holds span labels, name it in --span-field",
                    text.source, text.line
                ));
            }
            let mut own = Vec::new();
            for (copy, proposals) in (first..).zip(copies) {
                let (changes, replacements) = Change::all_of(&text.text, &proposals);
                self.summary.copies += u64::from(copy > 0);
                self.summary.unchanged += u64::from(copy > 0 && changes.is_empty());
                for change in changes {
                    self.summary.replaced += u64::from(change.kind == ChangeKind::Word);
                    let (source, record) = (&text.source, text.name.as_deref());
                    let listed = ListedChange { source, line: text.line, record, copy, change };
                    if let Some(Draft { file, path, .. }) = &mut self.changes {
                        let line = serde_json::to_string(&listed).map_err(Error::internal)?;
                        writeln!(file, "{line}").at(path)?;
                    }
                }
                own.push(replacements);
            }
            edited.push(own);
        }
        Ok(edited)
    }

    fn pass(&mut self, source: &str, line: u64, reason: &str) -> Result<()> {
        self.summary.passed += 1;
        if self.summary.passed <= WARNINGS_SHOWN {
            self.progress.warn(&format!("{source}:{line}: {reason}; it is passed on as it is"));
        }
        Ok(())
    }
}
