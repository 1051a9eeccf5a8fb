//! Works out from a query's filters which branches of the n-gram trie can hold its rows, so that
//! the scan skips the others. A filter that is not understood selects everything.

use std::collections::BTreeMap;

use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use datafusion::scalar::ScalarValue;
use serde::{Deserialize, Serialize};

use crate::ngrams::MAX_ORDER;

/// The limit on the combinations of two lists of patterns, as from two IN filters. Beyond it, only
/// one of the lists is used.
const MAX_PATTERNS: usize = 1 << 16;

/// A superset of the n-grams that a query's filters let through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The branches to walk, which do not overlap. `None` if the first word is not fixed; only then
    /// do the other two fields apply.
    pub branches: Option<Vec<Branch>>,
    /// A prefix of the first word.
    pub first_letters: String,
    /// The greatest order.
    pub longest: usize,
}

/// The n-grams that start with `words`, and whose order is from `shortest` to `longest`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub words: Vec<String>,
    pub shortest: usize,
    pub longest: usize,
}

/// A constraint on an n-gram: fixed words at some positions, a prefix of the first word, and a
/// greatest order. A filter lets through only the n-grams that match one of its patterns.
#[derive(Clone)]
struct NgramPattern {
    words: [Option<String>; MAX_ORDER],
    first_letters: String,
    longest: usize,
}

const ANY: NgramPattern = NgramPattern {
    words: [const { None }; MAX_ORDER],
    first_letters: String::new(),
    longest: MAX_ORDER,
};

impl Selection {
    pub fn from_filters(filters: &[Expr]) -> Self {
        let patterns = filters.iter().map(patterns).fold(vec![ANY], intersect);
        let mut longest_of = BTreeMap::<Vec<String>, usize>::new();
        for pattern in &patterns {
            let longest = longest_of
                .entry(pattern.words.iter().map_while(Clone::clone).collect())
                .or_default();
            *longest = pattern.longest.max(*longest);
        }
        let branch = |(words, &longest): (&Vec<String>, &usize)| {
            // A branch for a shorter prefix already covers the orders up to its own longest.
            let covered =
                (1..words.len()).filter_map(|length| longest_of.get(&words[..length])).max();
            Branch {
                words: words.clone(),
                shortest: covered.map_or(1, |covered| covered + 1),
                longest,
            }
        };
        Self {
            branches: (!longest_of.contains_key(&Vec::new()))
                .then(|| longest_of.iter().map(branch).collect()),
            first_letters: if let [only] = &patterns[..] {
                only.first_letters.clone()
            } else {
                String::new()
            },
            longest: longest_of.values().copied().max().unwrap_or(0),
        }
    }
}

/// The patterns of the AND of two filters.
fn intersect(left: Vec<NgramPattern>, right: Vec<NgramPattern>) -> Vec<NgramPattern> {
    if left.len().min(right.len()) > 1 && left.len() * right.len() > MAX_PATTERNS {
        return if left[0].words[0].is_some() { left } else { right };
    }
    let merge = |a: &NgramPattern, b: &NgramPattern| {
        let agree = a.words.iter().zip(&b.words).all(|(a, b)| a.is_none() || b.is_none() || a == b);
        agree.then(|| NgramPattern {
            words: std::array::from_fn(|at| a.words[at].clone().or_else(|| b.words[at].clone())),
            first_letters: (&a.first_letters).max(&b.first_letters).clone(),
            longest: a.longest.min(b.longest),
        })
    };
    left.iter().flat_map(|a| right.iter().filter_map(move |b| merge(a, b))).collect()
}

fn patterns(filter: &Expr) -> Vec<NgramPattern> {
    match filter {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
            intersect(patterns(left), patterns(right))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            [patterns(left), patterns(right)].concat()
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let swapped = || comparison_pattern(right, op.swap()?, left);
            vec![comparison_pattern(left, *op, right).or_else(swapped).unwrap_or(ANY)]
        }
        Expr::InList(InList { expr, list, negated: false }) => list
            .iter()
            .map(|value| comparison_pattern(expr, Operator::Eq, value).unwrap_or(ANY))
            .collect(),
        Expr::Like(Like {
            negated: false,
            case_insensitive: false,
            escape_char: None,
            expr,
            pattern,
        }) => {
            let start = text(pattern).and_then(|pattern| pattern.split(['%', '_', '\\']).next());
            vec![
                start
                    .zip(column(expr))
                    .map_or(ANY, |(start, column)| prefix_pattern(column, start)),
            ]
        }
        _ => vec![ANY],
    }
}

fn column(expr: &Expr) -> Option<&str> {
    expr.try_as_col().map(|column| column.name.as_str())
}

fn text(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

fn with_words<'a>(mut words: impl Iterator<Item = &'a str>) -> NgramPattern {
    NgramPattern { words: std::array::from_fn(|_| words.next().map(String::from)), ..ANY }
}

/// The pattern of `column OPERATOR literal`, or `None` if the comparison is of no use to the scan.
fn comparison_pattern(left: &Expr, operator: Operator, right: &Expr) -> Option<NgramPattern> {
    match (column(left)?, operator) {
        ("ngram", Operator::Eq) => {
            let words = text(right)?.split(' ');
            Some(NgramPattern {
                longest: words.clone().count().min(MAX_ORDER),
                ..with_words(words)
            })
        }
        ("n", Operator::Eq | Operator::LtEq | Operator::Lt) => {
            let &ScalarValue::Int32(Some(bound)) = right.as_literal()? else { return None };
            let longest = i64::from(bound) - i64::from(operator == Operator::Lt);
            Some(NgramPattern { longest: longest.clamp(0, MAX_ORDER as i64) as usize, ..ANY })
        }
        (name, Operator::Eq) => {
            let (mut pattern, place) = (ANY, name.strip_prefix('w')?.parse::<usize>().ok()?);
            *pattern.words.get_mut(place.checked_sub(1)?)? = Some(text(right)?.into());
            Some(pattern)
        }
        _ => None,
    }
}

/// The pattern of `column LIKE 'start%'`.
fn prefix_pattern(column: &str, start: &str) -> NgramPattern {
    match (column, start.rsplit_once(' ')) {
        ("ngram", Some((whole_words, _))) => with_words(whole_words.split(' ')),
        ("ngram" | "w1", None) => NgramPattern { first_letters: start.into(), ..ANY },
        _ => ANY,
    }
}
