//! Scores the annotator against a treebank, for `lexsub train`. As in the CoNLL 2018 shared task,
//! punctuation counts, and relations are compared without their subtypes.

use serde::Serialize;

use super::annotator::Annotator;
use super::tokenize::tokenize;
use crate::text::{Sentence, Token};

/// Scores in percent. All but `token_f1` are measured on the treebank's own tokens.
#[derive(Debug, Serialize)]
pub struct Accuracy {
    pub token_f1: f64,
    pub upos: f64,
    pub xpos: f64,
    pub lemmas: f64,
    /// The unlabelled attachment score: the tokens with the right head.
    pub uas: f64,
    /// The labelled attachment score: the tokens with the right head and relation.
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
    let (mut our_tokens, mut matching_tokens) = (0, 0);
    for gold in treebank {
        let mut tokens = gold.tokens.clone();
        worker.analyze(&mut tokens);
        pairs.extend(gold.tokens.iter().zip(tokens));
        let spans = tokenize(&gold.text);
        our_tokens += spans.len();
        matching_tokens +=
            spans.iter().filter(|span| gold.tokens.iter().any(|t| t.span == **span)).count();
    }
    let percent = |agree: fn(&Token, &Token) -> bool| {
        let correct = pairs.iter().filter(|(gold, predicted)| agree(gold, predicted)).count();
        100.0 * correct as f64 / pairs.len() as f64
    };
    Accuracy {
        token_f1: 200.0 * matching_tokens as f64 / (our_tokens + pairs.len()) as f64,
        upos: percent(|gold, predicted| gold.upos == predicted.upos),
        xpos: percent(|gold, predicted| gold.xpos == predicted.xpos),
        lemmas: percent(|gold, predicted| gold.lemma == predicted.lemma || gold.lemma == "_"),
        uas: percent(|gold, predicted| gold.head == predicted.head),
        las: percent(|gold, predicted| {
            gold.head == predicted.head && gold.base_deprel() == predicted.base_deprel()
        }),
    }
}
