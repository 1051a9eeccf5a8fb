//! The user's settings for reading a corpus: `[reading]` and `max_rejects` in a job file, and the
//! flags of the same meaning. The doc comments of these types are also their descriptions in
//! `schemas/job.schema.json`.

use std::str::FromStr;

use encoding_rs::Encoding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// How the input is read. Whatever is left out is found from each file's name and content.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Reading", default, deny_unknown_fields)]
pub struct ReadOptions {
    pub format: Option<InputFormat>,
    pub layout: Option<LineLayout>,
    /// The field or column with the text. A dot leads into a JSON object or a Parquet struct.
    pub text_field: Option<String>,
    /// The field or column that names a record. By default `id`, if there is one.
    pub id_field: Option<String>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as `windows-1252`.
    pub encoding: Option<String>,
    /// `false` for a table whose first row is data. Its columns are then named 1, 2, 3 and so on.
    pub header: Option<bool>,
    /// The fields or columns to carry into the table `records`, with their types.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep_fields: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputFormat {
    Text,
    Conllu,
    Jsonl,
    /// A table with commas, semicolons, tabs or bars between its fields.
    Csv,
    Parquet,
    /// A number, a tab and a text on each line.
    Leipzig,
    /// A text with `__label__` words on each line.
    Fasttext,
    /// Articles between `<doc>` tags.
    Wikiextractor,
}

/// What a line of text is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Layout", rename_all = "lowercase")]
pub enum LineLayout {
    /// A line is a paragraph, and in a text file a blank line ends a document.
    Paragraphs,
    /// A line of a text file is a document.
    Documents,
    /// A line is one sentence, whatever its punctuation.
    Sentences,
    /// A paragraph runs on over its lines until a blank one.
    Wrapped,
}

impl ReadOptions {
    /// The options for files in which each line is a record of its own.
    pub fn lines() -> Self {
        Self {
            format: Some(InputFormat::Text),
            layout: Some(LineLayout::Paragraphs),
            ..Self::default()
        }
    }

    /// The encoding that the user named, if any. An unknown name is a usage error.
    pub fn encoding(&self) -> Result<Option<&'static Encoding>> {
        let find = |name: &String| {
            Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
                Error::Usage(format!("unknown encoding {name:?}; try windows-1252 or utf-16le"))
            })
        };
        self.encoding.as_ref().map(find).transpose()
    }
}

/// What a run does about an input file that it cannot read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BadFiles {
    /// The run fails, and publishes nothing.
    #[default]
    Fail,
    /// The file is set aside, and keeps any rows that the last run had of it.
    Keep,
}

/// How many records a run or a build may reject: a number, or a share such as `0.5%`.
/// By default 1%, but at least 100.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Option<BudgetSetting>", try_from = "Option<BudgetSetting>")]
#[schemars(with = "Option<BudgetSetting>")]
pub enum RejectBudget {
    #[default]
    Usual,
    Count(u64),
    Percent(f64),
}

// A budget as a job file writes it. A doc comment here would be copied into the JSON schema.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or a share such as \"0.5%\"")]
#[schemars(inline)]
enum BudgetSetting {
    Count(u64),
    Text(String),
}

impl RejectBudget {
    /// How many of `records` may be rejected.
    pub fn allowed(self, records: u64) -> u64 {
        match self {
            Self::Usual => (records / 100).max(100),
            Self::Count(count) => count,
            Self::Percent(percent) => (records as f64 * percent / 100.0) as u64,
        }
    }
}

impl FromStr for RejectBudget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let percent = text.strip_suffix('%').and_then(|number| number.trim().parse().ok());
        let percent = percent.filter(|percent| (0.0..=100.0).contains(percent)).map(Self::Percent);
        let budget = percent.or(text.parse().ok().map(Self::Count));
        budget.ok_or_else(|| format!("{text:?} is neither a number nor a share such as 0.5%"))
    }
}

impl TryFrom<Option<BudgetSetting>> for RejectBudget {
    type Error = String;

    fn try_from(setting: Option<BudgetSetting>) -> Result<Self, String> {
        match setting {
            None => Ok(Self::Usual),
            Some(BudgetSetting::Count(count)) => Ok(Self::Count(count)),
            Some(BudgetSetting::Text(text)) => text.parse(),
        }
    }
}

impl From<RejectBudget> for Option<BudgetSetting> {
    fn from(budget: RejectBudget) -> Self {
        match budget {
            RejectBudget::Usual => None,
            RejectBudget::Count(count) => Some(BudgetSetting::Count(count)),
            RejectBudget::Percent(percent) => Some(BudgetSetting::Text(format!("{percent}%"))),
        }
    }
}
