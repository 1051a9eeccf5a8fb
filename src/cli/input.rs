//! The flags that say how a corpus is read.

use std::path::PathBuf;

use clap::Args;

use super::options::setting;
use crate::corpus::{InputFile, InputFormat, LineLayout, ReadOptions};
use crate::error::Result;

#[derive(Args)]
#[command(next_help_heading = "Reading the input")]
pub struct ReadingOptions {
    /// [default: by each file's name and content]
    #[arg(long, value_name = "FORMAT", value_parser = setting::<InputFormat>(&["text", "jsonl", "csv", "parquet", "conllu"]))]
    input_format: Option<InputFormat>,
    /// What a line of text is [default: paragraphs, unless the text is plainly wrapped]
    #[arg(long, value_parser = setting::<LineLayout>(&["paragraphs", "documents", "sentences", "wrapped"]))]
    pub layout: Option<LineLayout>,
    /// The field or column with the text [default: the one named text, content, body or the like]
    #[arg(long, value_name = "NAME")]
    text_field: Option<String>,
    /// The field or column that names a record [default: id, if there is one]
    #[arg(long, value_name = "NAME")]
    id_field: Option<String>,
    /// That of text which is not UTF-8 and has no byte-order mark, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

impl ReadingOptions {
    /// The flags, and `rest` for those that were left out.
    pub fn over(self, rest: ReadOptions) -> ReadOptions {
        ReadOptions {
            format: self.input_format.or(rest.format),
            layout: self.layout.or(rest.layout),
            text_field: self.text_field.or(rest.text_field),
            id_field: self.id_field.or(rest.id_field),
            encoding: self.encoding.or(rest.encoding),
        }
    }
}

#[derive(Args)]
pub struct Corpus {
    /// Files, folders, patterns in quotes, or - for standard input
    #[arg(required = true)]
    input: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: ReadingOptions,
}

impl Corpus {
    pub fn sources(self) -> Result<Vec<InputFile>> {
        InputFile::discover(&self.input, &self.reading.over(ReadOptions::default()))
    }
}
