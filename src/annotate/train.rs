//! Trains the annotator's model on a treebank, for `lexsub train`. The same treebank always gives
//! the same model.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::lemma::lemma_by_rule;
use super::model::AnnotatorModel;
use super::parser::{DependencyParser, DependencyTree};
use super::parser_features::TaggedWord;
use super::tagger::{Tag, Tagger};
use super::word::{TagClasses, WordInfo, hash};

use crate::error::{Error, Result};
use crate::lexicon::Lexicon;
use crate::text::{Sentence, Token, Word, lookup_form};
use crate::util::progress::{Progress, Unit};

/// The number of folds for jackknifing: the parser trains on tags from a tagger that did not see
/// the sentence, so they have errors as they will at run time.
const FOLDS: usize = 5;
/// Rarer words get no tag class, so that the tagger learns to do without one.
const TAG_CLASS_MIN_COUNT: usize = 5;

pub fn train(
    treebank: &[Sentence],
    lexicon: &Lexicon,
    progress: &dyn Progress,
) -> Result<AnnotatorModel> {
    let mut tag_names = IndexSet::new();
    let mut label_names = IndexSet::from([Word::new("root")]);
    let mut tags = Vec::new();
    let mut trees = Vec::new();
    for sentence in treebank {
        let tokens = &sentence.tokens;
        // The two tag sets share names such as SYM, but not classes.
        let mut class =
            |is_penn, name: &Word| class_id(tag_names.insert_full((is_penn, name.clone())).0);
        let tag = |token: &Token| {
            Ok(Tag { upos: class(false, &token.upos)?, xpos: class(true, &token.xpos)? })
        };
        tags.push(tokens.iter().map(tag).collect::<Result<Vec<_>>>()?);
        let labels =
            tokens.iter().map(|token| class_id(label_names.insert_full(token.deprel.clone()).0));
        trees.push(DependencyTree {
            heads: tokens.iter().map(|token| token.head_index().unwrap_or(tokens.len())).collect(),
            labels: labels.collect::<Result<_>>()?,
        });
    }
    let word_infos = |classes: &TagClasses| -> Vec<Vec<WordInfo>> {
        let info = |token: &Token| WordInfo::new(&token.form, lexicon, classes);
        treebank.par_iter().map(|sentence| sentence.tokens.iter().map(info).collect()).collect()
    };
    let tag_classes = tag_classes(&word_infos(&TagClasses::default()), &tags);
    let words = word_infos(&tag_classes);

    let meter = progress.stage("train tagger", FOLDS as u64 + 1, Unit::Items("taggers"));
    let fold_of = |sentence: usize| sentence * FOLDS / treebank.len();
    let train_without = |fold: usize| {
        let kept = (0..treebank.len()).filter(|&sentence| fold_of(sentence) != fold);
        let tagger =
            Tagger::train(&kept.map(|at| (&words[at][..], &tags[at][..])).collect::<Vec<_>>());
        meter.advance(1);
        tagger
    };
    // No sentence is in fold `FOLDS`, so the final tagger trains on them all.
    let (tagger, fold_taggers): (_, Vec<_>) = rayon::join(
        || train_without(FOLDS),
        || (0..FOLDS).into_par_iter().map(train_without).collect(),
    );
    drop(meter);

    let retag =
        |at: usize| TaggedWord::sentence(&words[at], &fold_taggers[fold_of(at)].tag(&words[at]));
    let examples: Vec<_> = trees.iter().enumerate().map(|(at, tree)| (retag(at), tree)).collect();
    let meter = progress.stage("train parser", DependencyParser::EPOCHS, Unit::Items("epochs"));
    let parser = DependencyParser::train(&examples, class_id(label_names.len())?, &*meter);

    let tag_names: Vec<Word> = tag_names.into_iter().map(|(_, name)| name).collect();
    Ok(AnnotatorModel {
        lemmas: lemma_exceptions(treebank, &tags, lexicon),
        tag_classes: tag_classes.into_iter().collect(),
        label_names: label_names.into_iter().collect(),
        tag_names,
        tagger,
        parser,
    })
}

fn class_id(class: usize) -> Result<u8> {
    u8::try_from(class).map_err(|_| Error::Usage("the treebank has over 255 tags or labels".into()))
}

/// For each frequent word, a hash of the Penn tags that make up at least a tenth of its uses.
fn tag_classes(words: &[Vec<WordInfo>], tags: &[Vec<Tag>]) -> TagClasses {
    let mut seen: BTreeMap<u32, Vec<u8>> = BTreeMap::new();
    for (word, tag) in words.iter().flatten().zip(tags.iter().flatten()) {
        seen.entry(word.lower).or_default().push(tag.xpos);
    }
    seen.retain(|_, tags| tags.len() >= TAG_CLASS_MIN_COUNT);
    let class = |mut tags: Vec<u8>| {
        tags.sort_unstable();
        let usual = tags.chunk_by(u8::eq).filter(|run| run.len() * 10 >= tags.len());
        hash(&usual.map(|run| run[0]).collect::<Vec<_>>())
    };
    seen.into_iter().map(|(word, tags)| (word, class(tags))).collect()
}

/// The words whose usual lemma in the treebank is not the one that the rules give.
fn lemma_exceptions(
    treebank: &[Sentence],
    tags: &[Vec<Tag>],
    lexicon: &Lexicon,
) -> BTreeMap<(Word, Tag), Word> {
    // `None` counts the times that the rules were right.
    let mut votes: BTreeMap<(Word, Tag), BTreeMap<Option<&Word>, usize>> = BTreeMap::new();
    let tokens = treebank.iter().flat_map(|sentence| &sentence.tokens);
    for (token, &tag) in tokens.zip(tags.iter().flatten()).filter(|(token, _)| token.lemma != "_") {
        let by_rule = lemma_by_rule(&token.form, &token.upos, &token.xpos, lexicon);
        let vote = (by_rule != token.lemma).then_some(&token.lemma);
        *votes.entry((lookup_form(&token.form), tag)).or_default().entry(vote).or_default() += 1;
    }
    // A word seen once with another lemma is most often a typing error that the treebank corrected.
    let winner = |votes: BTreeMap<Option<&Word>, usize>| {
        let (lemma, count) = votes.into_iter().rev().max_by_key(|&(_, count)| count)?;
        lemma.filter(|_| count > 1).cloned()
    };
    votes.into_iter().filter_map(|(key, votes)| Some((key, winner(votes)?))).collect()
}
