//! Scores the annotator against a treebank, as the CoNLL 2018 shared task does: punctuation
//! counts, and relations are compared without their subtypes.

use serde::Serialize;

use super::Annotator;
use super::tokenize::tokenize;
use crate::text::{Sentence, Token};

/// Percentages. All but `token_f1` are measured on the treebank's own tokens.
#[derive(Debug, Serialize)]
pub struct Accuracy {
    pub token_f1: f64,
    pub upos: f64,
    pub xpos: f64,
    pub lemmas: f64,
    pub uas: f64,
    pub las: f64,
}

impl std::fmt::Display for Accuracy {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { token_f1, upos, xpos, lemmas, uas, las } = self;
        write!(
            f,
            "tokens {token_f1:.2}  UPOS {upos:.2}  XPOS {xpos:.2}  lemmas {lemmas:.2}  UAS {uas:.2}  LAS {las:.2}"
        )
    }
}

pub fn measure(annotator: &Annotator, treebank: &[Sentence]) -> Accuracy {
    let mut worker = annotator.worker();
    let mut pairs = Vec::new();
    let (mut cut, mut cut_right) = (0, 0);
    for gold in treebank {
        let mut tokens = gold.tokens.clone();
        worker.analyze(&mut tokens);
        pairs.extend(gold.tokens.iter().zip(tokens));
        let spans = tokenize(&gold.text);
        cut += spans.len();
        cut_right +=
            spans.iter().filter(|span| gold.tokens.iter().any(|t| t.span == **span)).count();
    }
    let percent = |agree: fn(&Token, &Token) -> bool| {
        let right = pairs.iter().filter(|(gold, ours)| agree(gold, ours)).count();
        100.0 * right as f64 / pairs.len() as f64
    };
    Accuracy {
        token_f1: 200.0 * cut_right as f64 / (cut + pairs.len()) as f64,
        upos: percent(|gold, ours| gold.upos == ours.upos),
        xpos: percent(|gold, ours| gold.xpos == ours.xpos),
        lemmas: percent(|gold, ours| gold.lemma == ours.lemma || gold.lemma == "_"),
        uas: percent(|gold, ours| gold.head == ours.head),
        las: percent(|gold, ours| {
            gold.head == ours.head && gold.base_deprel() == ours.base_deprel()
        }),
    }
}
