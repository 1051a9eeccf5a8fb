//! The flags that name a corpus and say how it is read, shared by `run`, `rewrite`, `annotate`,
//! `ngrams build` and `thesaurus build`.

use std::path::PathBuf;

use clap::Args;

use super::options::setting_parser;
use crate::corpus::{BadFiles, InputFile, InputFormat, LineLayout, ReadOptions};
use crate::error::Result;
use crate::util::progress::Progress;

#[derive(Args)]
#[command(next_help_heading = "Reading the input")]
pub struct ReadingOptions {
    /// [default: by each file's name and content]
    #[arg(long, value_name = "FORMAT", value_parser = setting_parser::<InputFormat>(&["text", "jsonl", "csv", "parquet", "conllu", "leipzig", "fasttext", "wikiextractor"]))]
    input_format: Option<InputFormat>,
    /// What a line of text is [default: paragraphs, unless the text is plainly wrapped]
    #[arg(long, value_parser = setting_parser::<LineLayout>(&["paragraphs", "documents", "sentences", "wrapped"]))]
    pub layout: Option<LineLayout>,
    /// The field or column with the text [default: the one named text, content, body or the like]
    #[arg(long, value_name = "NAME")]
    text_field: Option<String>,
    /// The field or column that names a record [default: id, if there is one]
    #[arg(long, value_name = "NAME")]
    id_field: Option<String>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// A table's first row is data; name its columns by number, as in --text-field 2
    #[arg(long)]
    no_header: bool,
}

impl ReadingOptions {
    /// Returns `rest` with each setting replaced by its flag, where one was given.
    pub fn override_in(self, rest: ReadOptions) -> ReadOptions {
        ReadOptions {
            format: self.input_format.or(rest.format),
            layout: self.layout.or(rest.layout),
            text_field: self.text_field.or(rest.text_field),
            id_field: self.id_field.or(rest.id_field),
            encoding: self.encoding.or(rest.encoding),
            header: self.no_header.then_some(false).or(rest.header),
            keep_fields: rest.keep_fields,
        }
    }
}

#[derive(Args)]
pub struct CorpusOptions {
    /// Files, folders, patterns in quotes, or - for standard input
    #[arg(required = true)]
    input: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: ReadingOptions,
}

impl CorpusOptions {
    pub fn names_a_folder(&self) -> bool {
        self.input.iter().any(|input| input.is_dir())
    }

    /// Finds the input files and the format of each, and names those that are skipped.
    pub fn sources(self, progress: &dyn Progress) -> Result<Vec<InputFile>> {
        let reading = self.reading.override_in(ReadOptions::default());
        let (files, skipped) = InputFile::discover(&self.input, &reading, BadFiles::Fail)?;
        skipped.report(progress);
        Ok(files)
    }
}
