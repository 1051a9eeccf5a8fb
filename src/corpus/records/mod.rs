//! The records of a corpus in the one form that all formats share, and the chunks that store them.
//!
//! A format's reader pushes each [`FoundRecord`] into a [`RecordSink`]. For a run, that is a
//! [`Chunker`], which packs them into [`Chunk`]s. A chunk gives them back as [`TextRecord`]s, whose
//! [`Paragraph`]s are what the annotator reads. The fields that `--keep-fields` names travel beside
//! the chunk as [`FieldValue`]s, and [`kept_columns`] turns them into Arrow columns.

mod chunk;
mod chunker;
mod field_type;
mod field_value;
mod kept_columns;
mod paragraph;
mod record;
mod sink;

pub(super) use chunk::CHUNK_BYTES;
pub use chunk::{Chunk, ChunkInfo, Record, RejectedRecord};
pub(super) use chunker::Chunker;
pub use field_type::FieldTypes;
pub use field_value::{FieldValue, KeptFields};
pub use kept_columns::kept_columns;
pub use paragraph::{Paragraph, TextShape};
pub use record::TextRecord;
pub(super) use sink::{FoundRecord, RecordName, RecordSink, TextPlace};
