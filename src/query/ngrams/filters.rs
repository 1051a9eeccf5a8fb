//! From a query's filters to the parts of the trie that can hold its rows.

use std::collections::BTreeMap;

use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use datafusion::scalar::ScalarValue;
use serde::{Deserialize, Serialize};

use crate::ngrams::MAX_ORDER;

/// Of the combinations of two lists of words. Beyond it, only one of the lists is used.
const MOST_PATTERNS: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// No n-gram is in two of them. `None` if any first word will do; then the other two fields count.
    pub branches: Option<Vec<Branch>>,
    pub first_letters: String,
    pub longest: usize,
}

/// The n-grams of some lengths that start with `words`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub words: Vec<String>,
    pub shortest: usize,
    pub longest: usize,
}

/// A filter lets through only what fits one of its patterns.
#[derive(Clone)]
struct Pattern {
    words: [Option<String>; MAX_ORDER],
    first_letters: String,
    longest: usize,
}

const ANY: Pattern = Pattern {
    words: [const { None }; MAX_ORDER],
    first_letters: String::new(),
    longest: MAX_ORDER,
};

impl Selection {
    pub fn of(filters: &[Expr]) -> Self {
        let patterns = filters.iter().map(patterns).fold(vec![ANY], both);
        let mut longest_of = BTreeMap::<Vec<String>, usize>::new();
        for pattern in &patterns {
            let longest = longest_of
                .entry(pattern.words.iter().map_while(Clone::clone).collect())
                .or_default();
            *longest = pattern.longest.max(*longest);
        }
        let branch = |(words, &longest): (&Vec<String>, &usize)| {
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

fn both(left: Vec<Pattern>, right: Vec<Pattern>) -> Vec<Pattern> {
    if left.len().min(right.len()) > 1 && left.len() * right.len() > MOST_PATTERNS {
        return if left[0].words[0].is_some() { left } else { right };
    }
    let meet = |a: &Pattern, b: &Pattern| {
        let agree = a.words.iter().zip(&b.words).all(|(a, b)| a.is_none() || b.is_none() || a == b);
        agree.then(|| Pattern {
            words: std::array::from_fn(|at| a.words[at].clone().or_else(|| b.words[at].clone())),
            first_letters: (&a.first_letters).max(&b.first_letters).clone(),
            longest: a.longest.min(b.longest),
        })
    };
    left.iter().flat_map(|a| right.iter().filter_map(move |b| meet(a, b))).collect()
}

fn patterns(filter: &Expr) -> Vec<Pattern> {
    match filter {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::And, right }) => {
            both(patterns(left), patterns(right))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            [patterns(left), patterns(right)].concat()
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let turned = || compared(right, op.swap()?, left);
            vec![compared(left, *op, right).or_else(turned).unwrap_or(ANY)]
        }
        Expr::InList(InList { expr, list, negated: false }) => {
            list.iter().map(|value| compared(expr, Operator::Eq, value).unwrap_or(ANY)).collect()
        }
        Expr::Like(Like {
            negated: false,
            case_insensitive: false,
            escape_char: None,
            expr,
            pattern,
        }) => {
            let start = text(pattern).and_then(|pattern| pattern.split(['%', '_', '\\']).next());
            vec![start.zip(column(expr)).map_or(ANY, |(start, column)| starting(column, start))]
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

fn with_words<'a>(mut words: impl Iterator<Item = &'a str>) -> Pattern {
    Pattern { words: std::array::from_fn(|_| words.next().map(String::from)), ..ANY }
}

fn compared(left: &Expr, operator: Operator, right: &Expr) -> Option<Pattern> {
    match (column(left)?, operator) {
        ("ngram", Operator::Eq) => {
            let words = text(right)?.split(' ');
            Some(Pattern { longest: words.clone().count().min(MAX_ORDER), ..with_words(words) })
        }
        ("n", Operator::Eq | Operator::LtEq | Operator::Lt) => {
            let &ScalarValue::Int32(Some(bound)) = right.as_literal()? else { return None };
            let longest = i64::from(bound) - i64::from(operator == Operator::Lt);
            Some(Pattern { longest: longest.clamp(0, MAX_ORDER as i64) as usize, ..ANY })
        }
        (name, Operator::Eq) => {
            let (mut pattern, place) = (ANY, name.strip_prefix('w')?.parse::<usize>().ok()?);
            *pattern.words.get_mut(place.checked_sub(1)?)? = Some(text(right)?.into());
            Some(pattern)
        }
        _ => None,
    }
}

fn starting(column: &str, start: &str) -> Pattern {
    match (column, start.rsplit_once(' ')) {
        ("ngram", Some((whole_words, _))) => with_words(whole_words.split(' ')),
        ("ngram" | "w1", None) => Pattern { first_letters: start.into(), ..ANY },
        _ => ANY,
    }
}
