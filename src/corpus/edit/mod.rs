//! Writes an input file again in its own format, with some of its words replaced and every other
//! byte as it was. `lexsub rewrite` chooses the words, as a [`TextEditor`].
//!
//! [`edit_file`] runs the format's usual reader, and keeps a copy of the bytes that it consumes
//! (`stream`). For each record, `stored_text` finds the text among those bytes, through `escapes`,
//! and `span_labels` finds the offsets that must move with it. `conllu`, `parquet` and `file`'s
//! archives have structure of their own to keep.
//!
//! A file is streamed, and only one batch of records is held in memory.

mod conllu;
mod editor;
mod escapes;
mod file;
mod json_scan;
mod parquet;
mod span_labels;
mod stored_text;
mod stream;
#[cfg(test)]
mod tests;

#[cfg(any(test, feature = "python"))]
pub use editor::shifted;
pub use editor::{EditableText, Replacement, TextEditor};
pub use file::edit_file;
