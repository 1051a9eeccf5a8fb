//! Parses a model that LightGBM saved as text, and scores candidates with it. This lets users rank
//! with gradient-boosted trees that they trained on the columns of `lexsub export`, with no
//! dependency on LightGBM.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use super::columns::{column_names, columns};
use super::math::sigmoid;
use crate::error::{Error, Result};
use crate::features::FeatureVector;
use crate::text::Pos;

/// LightGBM treats any magnitude up to this as zero.
const ZERO: f64 = 1e-35_f32 as f64;

pub struct LightGbmModel {
    trees: Vec<DecisionTree>,
    /// A random forest takes the mean of its trees, and boosting their sum.
    is_averaged: bool,
    /// The factor on the raw score, if the objective passes that score through a sigmoid.
    sigmoid_scale: Option<f64>,
}

struct DecisionTree {
    splits: Vec<TreeSplit>,
    leaves: Vec<f64>,
}

struct TreeSplit {
    column: usize,
    condition: SplitCondition,
    /// The left and the right child. Each is the index of a later split, or the bitwise complement
    /// of the index of a leaf.
    children: [i32; 2],
}

/// The condition under which a row goes to the left child.
enum SplitCondition {
    AtMost {
        threshold: f64,
        missing: MissingType,
        missing_goes_left: bool,
    },
    /// A bitset of the categories that go left.
    InCategories(Vec<u32>),
}

/// Which values a split treats as missing.
#[derive(Clone, Copy, PartialEq)]
enum MissingType {
    Nothing,
    Zero,
    Null,
}

/// The `key=value` lines of the header or of one tree, with their line numbers.
struct LightGbmSection<'a> {
    path: &'a Path,
    line: u64,
    fields: BTreeMap<&'a str, (u64, &'a str)>,
}

impl LightGbmSection<'_> {
    /// Makes an error that points at the line of `key`, or else at the start of the section.
    fn error(&self, key: &str, reason: impl std::fmt::Display) -> Error {
        Error::input(self.path, self.fields.get(key).map_or(self.line, |field| field.0), reason)
    }

    fn text(&self, key: &str) -> &str {
        self.fields.get(key).map_or("", |field| field.1)
    }

    fn list<T: FromStr>(&self, key: &str, length: Option<usize>) -> Result<Vec<T>> {
        let values: Option<Vec<T>> =
            self.text(key).split_whitespace().map(|one| one.parse().ok()).collect();
        let values = values.filter(|values| length.is_none_or(|length| values.len() == length));
        values.ok_or_else(|| {
            self.error(key, format!("{key} is missing, or not a list of the right length"))
        })
    }
}

impl LightGbmModel {
    /// Parses the model, and binds it to the columns that the method with these `features` exports.
    pub(super) fn parse(text: &str, path: &Path, features: &[String]) -> Result<Self> {
        let mut sections = vec![LightGbmSection { path, line: 1, fields: BTreeMap::new() }];
        let lines = (1..).zip(text.lines().map(str::trim));
        for (line, content) in lines.take_while(|(_, content)| *content != "end of trees") {
            let (key, value) = content.split_once('=').unwrap_or((content, ""));
            if key == "Tree" {
                sections.push(LightGbmSection { path, line, fields: BTreeMap::new() });
            } else if let Some(section) = sections.last_mut() {
                section.fields.insert(key, (line, value));
            }
        }
        let (header, trees) = (&sections[0], &sections[1..]);
        if !text.contains("end of trees") {
            return Err(Error::invalid(path, "the LightGBM model is cut short"));
        } else if header.text("num_class") != "1" {
            return Err(header.error("num_class", "a ranker must have one output"));
        }
        let mut objective = header.text("objective").split(' ');
        let sigmoid_scale = match objective.next().unwrap_or_default() {
            "binary" => {
                objective.find_map(|one| one.strip_prefix("sigmoid:")?.parse().ok()).or(Some(1.0))
            }
            "cross_entropy" => Some(1.0),
            "" | "custom" | "lambdarank" | "rank_xendcg" | "regression" | "regression_l1"
            | "huber" | "fair" | "quantile" | "mape"
                if objective.next() != Some("sqrt") =>
            {
                None
            }
            other => {
                return Err(
                    header.error("objective", format!("the objective {other} is not supported"))
                );
            }
        };
        let feature_columns = bind(header, &column_names(features))?;
        let trees = trees
            .iter()
            .map(|tree| DecisionTree::parse(tree, &feature_columns))
            .collect::<Result<_>>()?;
        Ok(Self { trees, is_averaged: header.fields.contains_key("average_output"), sigmoid_scale })
    }

    pub(super) fn scores(&self, pos: Pos, rows: &[FeatureVector]) -> Vec<f32> {
        let score = |row: &FeatureVector| {
            let sum: f64 = self.trees.iter().map(|tree| tree.value(row)).sum();
            let raw = if self.is_averaged { sum / self.trees.len().max(1) as f64 } else { sum };
            self.sigmoid_scale.map_or(raw, |sigmoid_scale| sigmoid(sigmoid_scale * raw)) as f32
        };
        columns(pos, rows).iter().map(score).collect()
    }
}

/// Returns the index in `columns` of each of the model's features.
fn bind(header: &LightGbmSection, columns: &[String]) -> Result<Vec<usize>> {
    let names: Vec<String> = header.list("feature_names", None)?;
    let error = |reason: String| header.error("feature_names", reason);
    // A model trained on a bare matrix knows its columns only by number.
    if names.iter().enumerate().all(|(at, name)| *name == format!("Column_{at}")) {
        let (unnamed, ours) = (names.len(), columns.len());
        return match unnamed == ours {
            true => Ok((0..ours).collect()),
            false => Err(error(format!(
                "the model has {unnamed} unnamed features, and the method exports {ours}"
            ))),
        };
    }
    let index = |name: &String| {
        let index = columns.iter().position(|column| column == name);
        index.ok_or_else(|| {
            error(format!("the ranker needs the feature {name}, which the method lacks"))
        })
    };
    names.iter().map(index).collect()
}

impl DecisionTree {
    fn parse(section: &LightGbmSection, feature_columns: &[usize]) -> Result<Self> {
        if section.text("is_linear") == "1" {
            return Err(section.error("is_linear", "linear trees are not supported"));
        }
        let leaves: Vec<f64> = section.list("leaf_value", None)?;
        let count = leaves
            .len()
            .checked_sub(1)
            .ok_or_else(|| section.error("leaf_value", "a tree has no leaves"))?;
        let features: Vec<usize> = section.list("split_feature", Some(count))?;
        let thresholds: Vec<f64> = section.list("threshold", Some(count))?;
        let kinds: Vec<u8> = section.list("decision_type", Some(count))?;
        let (left, right): (Vec<i32>, Vec<i32>) =
            (section.list("left_child", Some(count))?, section.list("right_child", Some(count))?);
        let (bounds, bits): (Vec<usize>, Vec<u32>) =
            (section.list("cat_boundaries", None)?, section.list("cat_threshold", None)?);
        let split = |at: usize| {
            let (threshold, kind, children) = (thresholds[at], kinds[at], [left[at], right[at]]);
            // In `decision_type`, bit 0 marks a categorical split, bit 1 sends missing values left,
            // and the bits above give the missing type.
            let condition = match kind & 1 {
                0 => SplitCondition::AtMost {
                    threshold,
                    missing: *[MissingType::Nothing, MissingType::Zero, MissingType::Null]
                        .get(usize::from(kind >> 2))?,
                    missing_goes_left: kind & 2 != 0,
                },
                _ => {
                    let &[start, end] = bounds.get(threshold as usize..)?.first_chunk()?;
                    SplitCondition::InCategories(bits.get(start..end)?.into())
                }
            };
            // Children come later than their parent, so every walk ends.
            let is_valid = |&child: &i32| match usize::try_from(child) {
                Ok(split) => at < split && split < count,
                Err(_) => !child as usize <= count,
            };
            let column = *feature_columns.get(features[at])?;
            children.iter().all(is_valid).then_some(TreeSplit { column, condition, children })
        };
        let splits = (0..count).map(split).collect::<Option<_>>();
        Ok(Self {
            splits: splits.ok_or_else(|| section.error("", "this tree is damaged"))?,
            leaves,
        })
    }

    /// Walks from the root to a leaf, and returns its value.
    fn value(&self, row: &FeatureVector) -> f64 {
        let mut node = if self.splits.is_empty() { !0 } else { 0 };
        while let Ok(at) = usize::try_from(node) {
            let TreeSplit { column, condition, children } = &self.splits[at];
            let value = row[*column].map(f64::from);
            let goes_left = match *condition {
                SplitCondition::InCategories(ref bits) => {
                    value.filter(|&value| value >= 0.0).is_some_and(|value| {
                        bits.get(value as usize / 32)
                            .is_some_and(|word| word >> (value as usize % 32) & 1 == 1)
                    })
                }
                SplitCondition::AtMost { threshold, missing, missing_goes_left } => {
                    let number = value.unwrap_or(0.0);
                    match missing {
                        MissingType::Null if value.is_none() => missing_goes_left,
                        MissingType::Zero if number.abs() <= ZERO => missing_goes_left,
                        _ => number <= threshold,
                    }
                }
            };
            node = children[usize::from(!goes_left)];
        }
        self.leaves[!node as usize]
    }
}
