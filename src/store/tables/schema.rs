//! Defines every output table and its columns, for the writer and the readers. The table schemas in
//! `schemas/` are generated from these definitions, so users read the descriptions.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use serde::Serialize;

use ColumnType::{Boolean, Float32, Int32, Int64, String as Text, StringList};

/// The metadata key under which every Parquet file stores [`VERSION`].
pub const VERSION_KEY: &str = "lexsub.version";
pub const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Boolean,
    Int32,
    Int64,
    Float32,
    String,
    StringList,
}

#[derive(Clone, Serialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    pub nullable: bool,
    pub description: String,
    /// Whether the files of the first release lack it.
    #[serde(skip)]
    pub is_later: bool,
    /// Whether its floats have few distinct values, which a dictionary stores best.
    #[serde(skip)]
    pub is_rounded: bool,
}

/// The schema of a table.
#[derive(Clone, Serialize)]
pub struct Table {
    pub name: &'static str,
    version: u32,
    one_row_per: &'static str,
    pub columns: Vec<Column>,
}

/// A column's name, type and description.
type ColumnSpec = (&'static str, ColumnType, &'static str);

impl Table {
    fn new(name: &'static str, one_row_per: &'static str, columns: &[ColumnSpec]) -> Self {
        let column = |&(name, kind, description): &ColumnSpec| Column {
            name: name.into(),
            kind,
            nullable: false,
            description: description.into(),
            is_later: false,
            is_rounded: false,
        };
        Self { name, version: VERSION, one_row_per, columns: columns.iter().map(column).collect() }
    }

    /// Appends columns that the first release did not write.
    fn with_later(mut self, columns: &[ColumnSpec]) -> Self {
        let later = Self::new(self.name, self.one_row_per, columns).columns.into_iter();
        self.columns.extend(later.map(|column| Column { is_later: true, ..column }));
        self
    }

    fn with_nulls_in(mut self, names: &[&str]) -> Self {
        self.columns
            .iter_mut()
            .for_each(|column| column.nullable = names.contains(&column.name.as_str()));
        self
    }

    /// Appends a nullable float column for each name and description.
    fn with_features(mut self, numeric: impl IntoIterator<Item = (String, String)>) -> Self {
        let column = |(name, description)| Column {
            name,
            kind: Float32,
            nullable: true,
            description,
            is_later: false,
            is_rounded: false,
        };
        self.columns.extend(numeric.into_iter().map(column));
        self
    }

    /// Marks all floats as rounded.
    pub fn rounded(mut self, is_rounded: bool) -> Self {
        self.columns.iter_mut().for_each(|column| column.is_rounded = is_rounded);
        self
    }

    pub fn file_name(&self) -> String {
        format!("{}.parquet", self.name)
    }

    pub fn arrow_schema(&self) -> SchemaRef {
        let field = |column: &Column| {
            let data_type = match column.kind {
                ColumnType::Boolean => DataType::Boolean,
                ColumnType::Int32 => DataType::Int32,
                ColumnType::Int64 => DataType::Int64,
                ColumnType::Float32 => DataType::Float32,
                ColumnType::String => DataType::Utf8,
                ColumnType::StringList => DataType::List(list_element()),
            };
            Field::new(&column.name, data_type, column.nullable)
        };
        let fields: Vec<_> = self.columns.iter().map(field).collect();
        let metadata = HashMap::from([(VERSION_KEY.into(), VERSION.to_string())]);
        Arc::new(Schema::new_with_metadata(fields, metadata))
    }
}

/// The child of a list column. Parquet's specification names it `element`, and Arrow `item`.
pub(super) fn list_element() -> Arc<Field> {
    Arc::new(Field::new("element", DataType::Utf8, true))
}

const POS: ColumnSpec = ("pos", Text, "n, v, a (adjective) or r (adverb)");
const SENTENCE: ColumnSpec = ("sentence_id", Int64, "The sentence");
const TARGET: ColumnSpec = ("target_id", Int64, "The target");
const SOURCE: ColumnSpec = ("source", Text, "The file, relative to the input that named it");
const RANK: ColumnSpec = ("rank", Int32, "From 1, the best first");
const WORD: ColumnSpec = ("lemma", Text, "The word, in lowercase");
const BYTE_START: ColumnSpec =
    ("byte_start", Int32, "Start in the sentence's text, in UTF-8 bytes from 0");
const BYTE_END: ColumnSpec = ("byte_end", Int32, "End in UTF-8 bytes, exclusive");

const RECORD_ID: ColumnSpec = ("record_id", Int64, "The row of `records`");
const RECORD: ColumnSpec = ("record", Text, "The record's own id field, if it has one");
pub const IN_RECORD: [ColumnSpec; 4] = [
    (
        "record_byte_start",
        Int32,
        "Start in the record's text as it was given, in UTF-8 bytes from 0",
    ),
    ("record_byte_end", Int32, "End there in UTF-8 bytes, exclusive"),
    ("record_char_start", Int32, "Start there in code points from 0"),
    ("record_char_end", Int32, "End there in code points, exclusive"),
];

/// The columns that `records` starts with. Those of `--keep-fields` follow.
pub fn records() -> Table {
    let columns = [
        ("record_id", Int64, "A hash of the source and the line"),
        ("record_source", Text, SOURCE.2),
        ("record_line", Int64, "The line on which it starts, from 1; in Parquet, the row"),
        RECORD,
        ("record_text", Text, "As it was given"),
    ];
    Table::new("records", "record of the input", &columns).with_nulls_in(&["record"])
}

pub fn sentences() -> Table {
    Table::new(
        "sentences",
        "sentence",
        &[
            ("sentence_id", Int64, "A hash of the source, the line and the offset in it"),
            (
                "document_id",
                Int64,
                "Shared by the sentences of a record, between blank lines, or between `# newdoc` comments",
            ),
            SOURCE,
            ("line", Int64, "The line of the source on which the sentence or its record starts, from 1; in Parquet, the row"),
            ("text", Text, "As written"),
            ("record", Text, "The id field of the record that the sentence is from, if it has one"),
        ],
    ).with_nulls_in(&["record"])
    .with_later(&[
        RECORD_ID,
        ("sentence_key", Int64, "A hash of the record's own id and the text, which follows the record if it moves"),
    ])
}

pub fn tokens() -> Table {
    Table::new(
        "tokens",
        "token",
        &[
            SENTENCE,
            ("position", Int32, "From 1, as in CoNLL-U"),
            BYTE_START,
            BYTE_END,
            ("form", Text, "As written"),
            ("lemma", Text, "The dictionary form"),
            ("upos", Text, "Universal part of speech"),
            ("xpos", Text, "Penn Treebank tag"),
            ("head", Int32, "The position of the head; 0 for the root"),
            ("deprel", Text, "The dependency relation to the head"),
        ],
    )
    .with_later(&IN_RECORD)
}

pub fn targets() -> Table {
    Table::new(
        "targets",
        "word to replace",
        &[
            ("target_id", Int64, "A hash of the sentence's id and the offset in it"),
            SENTENCE,
            ("position", Int32, "The token, from 1"),
            BYTE_START,
            BYTE_END,
            ("char_start", Int32, "Start in the sentence's text, in code points from 0"),
            ("char_end", Int32, "End in code points, exclusive"),
            ("form", Text, "As written"),
            ("lemma", Text, "The dictionary form, in lowercase"),
            POS,
            ("method", Text, "The method that ranked its substitutes"),
        ],
    )
    .with_later(&[
        ("target_key", Int64, "A hash of the sentence's key and the offset in it"),
        RECORD_ID,
    ])
    .with_later(&IN_RECORD)
}

#[rustfmt::skip]
const CANDIDATE: [ColumnSpec; 4] = [
    ("lemma", Text, "The candidate's dictionary form, in lowercase"),
    ("form", Text, "Inflected and cased to fit the target's place"),
    ("article", Text, "What the \"a\" or \"an\" before the target must become; null if nothing changes"),
    ("sources", StringList, "The candidate sources that proposed it, or `given`"),
];
const CATEGORIES: ColumnSpec =
    ("categories", StringList, "The categorical features, each as name=value");

pub fn substitutes() -> Table {
    #[rustfmt::skip]
    let scores = [
        ("score", Float32, "What the ranker orders by, the greatest first"),
        ("probability", Float32, "That it is a right substitute; null if the ranker is not one of ours"),
    ];
    let columns = [&[TARGET, RANK][..], &CANDIDATE, &scores].concat();
    Table::new("substitutes", "ranked substitute", &columns)
        .with_nulls_in(&["article", "probability"])
}

/// The `features` table. `numeric` holds the name and description of each numeric feature of the
/// run.
pub fn features(numeric: Vec<(String, String)>) -> Table {
    let penalty = "The log-odds that signs of a fault take off the score of one of our rankers";
    candidates().with_features(numeric).with_features([(PENALTY.into(), penalty.into())])
}

/// The last column of `features`. Files of the first release lack it.
pub const PENALTY: &str = "penalty";

/// The columns that `features` starts with in any run.
pub fn candidates() -> Table {
    let columns = [&[TARGET][..], &CANDIDATE, &[CATEGORIES]].concat();
    Table::new("features", "candidate", &columns).with_nulls_in(&["article"])
}

pub fn explanations() -> Table {
    let columns = [
        TARGET,
        SENTENCE,
        ("rank", Int32, "The substitute's"),
        ("feature", Text, "A column of `features`"),
        ("value", Float32, "The substitute's value there"),
        (
            "effect",
            Float32,
            "What it adds to the substitute's score against the average candidate; for our rankers, in log-odds",
        ),
    ];
    Table::new(
        "explanations",
        "feature that moves a substitute most, in a sample of the sentences",
        &columns,
    )
    .with_nulls_in(&["value"])
}

/// The table of training data that `lexsub export` writes. `numeric` names the numeric features.
pub fn export(numeric: Vec<String>) -> Table {
    let columns = [
        ("query_id", Int64, "The target, counted from 1; its rows are together"),
        ("group_size", Int32, "The number of its rows"),
        ("fold", Int32, "From 0, by a hash of the target's lemma"),
        ("label", Int32, "The votes, but at most 4"),
        ("votes", Int64, "How many people gave the candidate"),
        ("item", Text, "The dataset's id of the target, or a run's target_id"),
        ("target", Text, "The target's lemma"),
        ("candidate", Text, "The candidate's lemma"),
        CATEGORIES,
    ];
    let numeric = numeric.into_iter().map(|name| (name, String::new()));
    Table::new("features", "candidate", &columns).with_features(numeric)
}

pub fn neighbours() -> Table {
    Table::new(
        "neighbours",
        "similar word",
        &[
            WORD,
            POS,
            ("neighbour", Text, "A word of the same part of speech"),
            ("score", Float32, "The number of salient contexts that the two share"),
            RANK,
        ],
    )
}

pub fn contexts() -> Table {
    Table::new(
        "contexts",
        "salient context",
        &[
            WORD,
            POS,
            (
                "context",
                Text,
                "lemma#pos#relation; the relation starts with - when that word is the head",
            ),
            ("score", Float32, "The significance of the pair"),
            RANK,
        ],
    )
}

pub fn rejects() -> Table {
    Table::new(
        "rejects",
        "input that was set aside",
        &[
            SOURCE,
            ("line", Int64, "The line at fault, from 1"),
            ("reason", Text, "What is wrong with it"),
        ],
    )
}

/// The tables that `lexsub senses` adds. The first also names their part of the manifest.
pub const SENSE_TABLES: [&str; 2] = ["senses", "target_senses"];

pub fn senses() -> Table {
    let columns = [
        WORD,
        POS,
        SENSE,
        ("occurrences", Int64, "The targets that have it"),
        ("share", Float32, "Their share of the word's targets that have substitutes"),
        ("substitutes", StringList, "The lemmas that mark it most, the best first"),
        ("examples", StringList, "Its most typical sentences, with the word in square brackets"),
    ];
    Table::new("senses", "sense of a word", &columns)
}

const SENSE: ColumnSpec = ("sense", Int32, "From 1, the word's commonest first");

pub fn target_senses() -> Table {
    Table::new("target_senses", "target that has substitutes", &[TARGET, SENSE])
}

/// The table that `lexsub synonyms` writes.
pub fn synonyms() -> Table {
    #[rustfmt::skip]
    let columns = [
        ("term", Text, "A lemma or a phrase"),
        ("synonym", Text, "What can stand in its place"),
        POS,
        ("mutual", Boolean, "Whether the term can stand for the synonym too"),
        ("evidence", Text, "substitutes, definition, abbreviation or wordnet"),
        ("support", Int64, "The occurrences that bear the pair out"),
        ("occurrences", Int64, "The occurrences of the term"),
        ("forward", Float32, "The synonym's mean probability in the term's place"),
        ("backward", Float32, "The term's mean probability in the synonym's place"),
        ("score", Float32, "What the rows are ordered by, the greatest first"),
    ];
    Table::new("synonyms", "pair of synonyms", &columns).with_nulls_in(&["forward", "backward"])
}
