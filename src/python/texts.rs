//! Ranks and rewrites lists of texts for Python, with a method that is loaded once.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_schema::DataType::{self, Float32, Int32, Int64, Utf8};
use pyo3::prelude::*;
use serde_json::{Value, json};

use super::interrupt::without_gil;
use super::table::{ArrowTable, fields_of};
use crate::candidates::Target;
use crate::config::{MethodOverrides, MethodVariants};
use crate::corpus::{EditableText, ReadOptions, Replacement, TextRecord, shape_of, shifted};
use crate::engine::{MarkedText, ModelLoader, TextSuggester, in_groups};
use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::patterns::WordPatterns;
use crate::rewrite::{Change, Rewriter};
use crate::stages::resources::open_resources;
use crate::util::progress::Unit;

/// The texts whose rows are made at once. Rows take far less memory once they are in Arrow.
const BATCH_TEXTS: usize = 2048;

#[pyclass(frozen)]
pub struct LoadedMethod(Arc<TextSuggester>);

#[pymethods]
impl LoadedMethod {
    #[new]
    fn new(
        py: Python,
        method: String,
        settings: Vec<String>,
        resources: Option<PathBuf>,
        device: String,
        for_rewriting: bool,
    ) -> PyResult<Self> {
        without_gil(py, move |progress| {
            let overrides = MethodOverrides { settings, ..MethodOverrides::default() };
            let mut method = MethodVariants::load(&method, &overrides)?.generating;
            method.candidates.mends_prepositions = for_rewriting;
            let device = device.parse().map_err(Error::Usage)?;
            let resources =
                resources.as_deref().map(open_resources).transpose()?.unwrap_or_default();
            let mut loader = ModelLoader::find([&method], &device, Default::default(), progress)?;
            let suggester =
                TextSuggester::new(&method, Lexicon::load(None)?, resources, &mut loader)?;
            Ok(Self(Arc::new(suggester)))
        })
    }

    fn suggest(
        &self,
        py: Python,
        texts: Vec<String>,
        top: usize,
        marked: bool,
    ) -> PyResult<ArrowTable> {
        let suggester = self.0.clone();
        without_gil(py, move |progress| {
            let mut table = ArrowTable::new(fields_of([
                ("index", Int64),
                ("word", Utf8),
                ("lemma", Utf8),
                ("pos", Utf8),
                ("char_start", Int32),
                ("char_end", Int32),
                ("rank", Int32),
                ("substitute", Utf8),
                ("article", Utf8),
                ("score", Float32),
                ("probability", Float32),
            ]));
            let meter = progress.stage("suggest", texts.len() as u64, Unit::Items("texts"));
            for batch in Vec::from_iter(texts.iter().enumerate()).chunks(BATCH_TEXTS) {
                let rank = |group: &[_]| substitute_rows(&suggester, group, top, marked);
                table.extend(&in_groups(batch, |(_, text)| text.len(), &*meter, rank)?)?;
            }
            Ok(table)
        })
    }

    /// `spans` has the start and end of each text's labels, and `settings` is JSON.
    fn rewrite(
        &self,
        py: Python,
        texts: Vec<String>,
        spans: Vec<Vec<[usize; 2]>>,
        settings: String,
    ) -> PyResult<ArrowTable> {
        let suggester = self.0.clone();
        without_gil(py, move |progress| {
            let settings =
                serde_json::from_str(&settings).map_err(|cause| Error::Usage(cause.to_string()))?;
            let rewriter = Rewriter::new(&suggester, settings)?;
            let first_copy = usize::from(!rewriter.settings.keep_original);
            let mut table = ArrowTable::new(rewritten_columns());
            let meter = progress.stage("rewrite", texts.len() as u64, Unit::Items("texts"));
            for batch in Vec::from_iter(texts.iter().zip(&spans).enumerate()).chunks(BATCH_TEXTS) {
                let editable =
                    batch.iter().map(|(index, (text, spans))| labelled(*index, text, spans));
                let all = rewriter.rewrite(&editable.collect::<Result<Vec<_>>>()?, &*meter)?;
                let mut rows = Vec::new();
                for ((index, (text, spans)), copies) in batch.iter().zip(all) {
                    for (copy, proposals) in (first_copy..).zip(copies) {
                        let (changes, edits) = Change::all_of(text, &proposals);
                        let moved =
                            spans.iter().map(|span| span.map(|at| shifted(at, text, &edits)));
                        let moved: Vec<_> = moved
                            .map(|[start, end]| json!({ "start": start, "end": end }))
                            .collect();
                        let text = Replacement::apply_all(text, &edits);
                        rows.push(json!({ "index": index, "copy": copy, "text": text, "spans": moved, "changes": changes }));
                    }
                }
                table.extend(&rows)?;
            }
            Ok(table)
        })
    }
}

fn rewritten_columns() -> Vec<arrow_schema::Field> {
    let list_of = |fields: Vec<_>| DataType::new_list(DataType::Struct(fields.into()), true);
    let change = fields_of([
        ("kind", Utf8),
        ("old", Utf8),
        ("new", Utf8),
        ("char_start", Int32),
        ("char_end", Int32),
        ("new_char_start", Int32),
        ("new_char_end", Int32),
        ("probability", Float32),
    ]);
    let spans = list_of(fields_of([("start", Int32), ("end", Int32)]));
    fields_of([
        ("index", Int64),
        ("copy", Int32),
        ("text", Utf8),
        ("spans", spans),
        ("changes", list_of(change)),
    ])
}

/// `spans` are in characters.
fn labelled(index: usize, text: &str, spans: &[[usize; 2]]) -> Result<EditableText> {
    let bytes: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let in_bytes = |&[start, end]: &[usize; 2]| match start <= end && end < bytes.len() {
        true => Ok(bytes[start]..bytes[end]),
        false => Err(Error::Usage(format!("the span {start} to {end} is not within text {index}"))),
    };
    let plain = EditableText::new("", index as u64, text, shape_of(text, &ReadOptions::default()));
    Ok(EditableText { labelled: spans.iter().map(in_bytes).collect::<Result<_>>()?, ..plain })
}

/// A row for each substitute in `texts`, which come with their indexes.
fn substitute_rows(
    suggester: &TextSuggester,
    texts: &[(usize, &String)],
    top: usize,
    marked: bool,
) -> Result<Vec<Value>> {
    let naming = |index: usize| move |error| Error::Usage(format!("text {index}: {error}"));
    let read = suggester.with_annotator(|worker| {
        let read = |&(index, text): &(usize, &String)| match marked {
            true => MarkedText::read_marks(text, worker).map_err(naming(index)),
            false => Ok(MarkedText::plain(
                TextRecord::of(text, shape_of(text, &ReadOptions::default())),
                worker,
            )),
        };
        texts.iter().map(read).collect::<Result<Vec<_>>>()
    })?;
    let (mut targets, mut indexes) = (Vec::new(), Vec::new());
    for (&(index, text), passage) in texts.iter().zip(&read) {
        let dialect = WordPatterns::embedded().spellings.dialect_of([text.as_str()]);
        let own = passage.targets(suggester.lexicon()).map_err(naming(index))?;
        targets.extend(own.into_iter().map(|target| Target { dialect, ..target }));
        indexes.resize(targets.len(), index);
    }
    let (mut rows, mut indexes) = (Vec::new(), indexes.into_iter());
    suggester.for_each_ranked(&targets, |target, ranked| {
        let (index, token) = (indexes.next(), target.token());
        rows.extend((1..=top).zip(ranked.best_first()).map(|(rank, (candidate, scored))| {
            json!({
                "index": index,
                "word": token.form,
                "lemma": target.lemma,
                "pos": target.pos.letter(),
                "char_start": token.in_record.chars[0],
                "char_end": token.in_record.chars[1],
                "rank": rank,
                "substitute": candidate.form,
                "article": target.article_for(&candidate.form),
                "score": scored.score,
                "probability": scored.probability,
            })
        }));
        Ok(())
    })?;
    Ok(rows)
}
