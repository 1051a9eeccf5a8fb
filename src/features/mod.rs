//! Delexicalized features: numbers that mean the same whatever the words, so that one ranker serves
//! all of them. This file is the registry; each group has a file that names and computes its own.
//!
//! `None` means that there is no evidence, as when a ratio's denominator is zero.

mod ngrams;
mod paraphraser;
mod pos;
mod thesaurus;
mod wordnet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::candidates::{Pool, Target};
use crate::lexicon::Lexicon;
use crate::ngrams::NgramIndex;
use crate::text::Word;
use crate::thesaurus::Thesaurus;

/// What was built from a corpus. The features of a missing part are all null.
#[derive(Default)]
pub struct Resources {
    pub ngrams: Option<NgramIndex>,
    pub thesaurus: Option<Thesaurus>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    Wordnet,
    Thesaurus,
    Ngrams,
    Pos,
    Paraphraser,
}

/// A numeric feature's name and description.
pub type Definition = (String, String);
/// One candidate's numeric features.
pub type Row = Vec<Option<f32>>;

#[derive(Default)]
pub struct Features {
    /// In the order of the pool, and within a row in that of [`definitions`].
    pub rows: Vec<Row>,
    /// They describe the target's place, so all candidates share them.
    pub categories: Vec<Word>,
}

pub fn definitions(groups: &[Group]) -> Vec<Definition> {
    let of_group = |group: &Group| match group {
        Group::Wordnet => define(&wordnet::DEFINITIONS),
        Group::Thesaurus => thesaurus::definitions(),
        Group::Ngrams => ngrams::definitions(),
        Group::Pos => Vec::new(),
        Group::Paraphraser => define(&paraphraser::DEFINITIONS),
    };
    groups.iter().flat_map(of_group).collect()
}

fn define(definitions: &[(&str, &str)]) -> Vec<Definition> {
    definitions.iter().map(|&(name, description)| (name.into(), description.into())).collect()
}

/// Works on many targets at once, so that their n-gram lookups are sorted together.
pub fn extract(
    groups: &[Group],
    targets: &[Target],
    pools: &[Pool],
    lexicon: &Lexicon,
    resources: &Resources,
) -> Vec<Features> {
    let empty = |pool: &Pool| Features {
        rows: vec![Row::new(); pool.candidates.len()],
        categories: Vec::new(),
    };
    let mut all: Vec<_> = pools.iter().map(empty).collect();
    for group in groups {
        if *group == Group::Ngrams {
            ngrams::extract(resources.ngrams.as_ref(), targets, pools, &mut all);
            continue;
        }
        for ((target, pool), Features { rows, categories }) in
            targets.iter().zip(pools).zip(&mut all)
        {
            match group {
                Group::Wordnet => wordnet::extract(lexicon, target, pool, rows),
                Group::Thesaurus => {
                    thesaurus::extract(resources.thesaurus.as_ref(), target, pool, rows)
                }
                Group::Pos => categories.extend(pos::categories(target)),
                Group::Paraphraser => paraphraser::extract(target, pool, rows),
                Group::Ngrams => {}
            }
        }
    }
    all
}

fn ratio(numerator: f32, denominator: f32) -> Option<f32> {
    (denominator > 0.0).then(|| numerator / denominator)
}
