//! Reads the user's input: text, JSON, CSV, Parquet, CoNLL-U and the formats of well-known corpora,
//! plain, compressed or in archives. The rest of the pipeline sees only chunks, whatever the format
//! was.
//!
//! [`InputFile::discover`] turns paths and patterns into [`InputFile`]s, each with its
//! [`ReadOptions`]. [`split_in_groups`] reads them and cuts them into [`Chunk`]s, the unit of work
//! of the later stages. A chunk yields [`Record`]s: a [`TextRecord`] still to be annotated, a
//! sentence of CoNLL-U, or a [`RejectedRecord`]. A bad record does not stop the reading; the caller
//! holds their number against a [`RejectBudget`]. [`edit_file`] uses the same readers to write a file
//! again with changes to its text.
//!
//! A file is read in one pass by one thread. A chunk holds about 2 MiB of text and a record at most
//! 16 MiB, so memory does not grow with the file.

mod conllu;
mod edit;
mod find;
mod formats;
mod input_file;
mod lines;
mod local_file;
mod open;
mod options;
mod records;
mod skipped;
mod small_files;
mod split;
mod stamp;
#[cfg(test)]
mod tests;

pub use conllu::write_sentence;
#[cfg(any(test, feature = "python"))]
pub use edit::shifted;
pub use edit::{EditableText, Replacement, TextEditor, edit_file};
#[cfg(feature = "python")]
pub use formats::fields::shape_of;
pub use input_file::InputFile;
pub use lines::{BadRecord, refuse_carriage_return};
pub use local_file::LocalFile;
pub use options::{BadFiles, InputFormat, LineLayout, ReadOptions, RejectBudget};
#[cfg(test)]
pub use records::TextShape;
pub use records::{
    Chunk, ChunkInfo, FieldTypes, FieldValue, KeptFields, Paragraph, Record, RejectedRecord,
    TextRecord, kept_columns,
};
pub use skipped::SkippedFiles;
pub use small_files::{for_each_line, read_to_string};
pub use split::{check_start, first_chunk, read_treebank, split_in_groups};
