//! Builds small thesauri, and checks the build against a naive implementation.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proptest::prelude::*;
use tempfile::TempDir;

use super::*;
use crate::error::Result;
use crate::store::index::{Shard, SortBudget};
use crate::text::Token;

/// Runs `task` in `count` new folders.
fn tasks<T>(count: usize, task: impl Fn(usize, &Path) -> Result<T>) -> Vec<TempDir> {
    let folders: Vec<_> = (0..count).map(|_| tempfile::tempdir().unwrap()).collect();
    folders
        .iter()
        .enumerate()
        .for_each(|(index, folder)| drop(task(index, folder.path()).unwrap()));
    folders
}

fn paths(folders: &[TempDir]) -> Vec<&Path> {
    folders.iter().map(TempDir::path).collect()
}

/// A thesaurus from three chunks in two shards, with every sort spilling.
pub fn thesaurus_of(sentences: &[Vec<Token>], settings: &ThesaurusSettings) -> Thesaurus {
    let shard = |index| Shard { index, count: 2 };
    let chunks = tasks(3, |chunk, out| {
        let mut pairs = ChunkPairs::default();
        sentences.iter().skip(chunk).step_by(3).for_each(|tokens| pairs.add_sentence(tokens));
        pairs.write(out)
    });
    let vocabulary = tasks(1, |_, out| merge_vocabulary(&paths(&chunks), out));
    let vocabulary = vocabulary[0].path();
    let merged = tasks(2, |at, out| {
        merge_pairs(
            &paths(&chunks),
            &crate::store::index::MergedVocabulary::at(vocabulary),
            shard(at),
            &SortBudget::tiny(),
            out,
        )
    });
    let pairs = Pairs::open(vocabulary, &paths(&merged)).unwrap();
    let selected = tasks(2, |at, out| select_contexts(&pairs, shard(at), settings, out));
    let inverted =
        tasks(2, |at, out| invert_contexts(&pairs, &paths(&selected), shard(at), settings, out));
    let joined = tasks(2, |at, out| {
        find_neighbours(&pairs, selected[at].path(), &paths(&inverted), shard(at), settings, out)
    });
    let mut files = vec![vocabulary.join(WORDS_FILE), vocabulary.join(RELATIONS_FILE)];
    for (selected, joined) in selected.iter().zip(&joined) {
        files.extend([selected.path().join(CONTEXTS_FILE), joined.path().join(NEIGHBOURS_FILE)]);
    }
    Thesaurus::open(&files).unwrap()
}

/// The textbook formulas, cell by cell.
fn naive_score(measure: SignificanceMeasure, n: f64, a: f64, b: f64, ab: f64) -> f64 {
    let cells =
        [(ab, a, b), (a - ab, a, n - b), (b - ab, n - a, b), (n - a - b + ab, n - a, n - b)];
    let terms = cells
        .iter()
        .filter(|cell| cell.0 > 0.0)
        .map(|&(seen, row, column)| seen * (seen * n / (row * column)).ln());
    match measure {
        _ if n * ab <= a * b => 0.0,
        SignificanceMeasure::LogLikelihood => 2.0 * terms.sum::<f64>(),
        SignificanceMeasure::Lmi => ab * (n * ab / (a * b)).log2(),
    }
}

type ListsByWord = BTreeMap<String, Vec<(String, f32)>>;

/// Contexts and neighbours by word, from (word, relation, other word) triples.
fn naive(triples: &[[String; 3]], settings: &ThesaurusSettings) -> (ListsByWord, ListsByWord) {
    let count = |wanted: &dyn Fn(&[String; 3]) -> bool| {
        triples.iter().filter(|triple| wanted(triple)).count()
    };
    let rank = |field: usize, name: &String| {
        (Reverse(count(&|triple| triple[field] == *name)), name.clone())
    };
    let distinct: BTreeSet<_> = triples.iter().collect();
    let mut contexts = ListsByWord::new();
    for word in triples.iter().map(|triple| &triple[0]).collect::<BTreeSet<_>>() {
        let a = count(&|triple| triple[0] == *word);
        let mut scored = Vec::new();
        for &pair in distinct.iter().filter(|pair| pair[0] == *word) {
            let (b, ab) =
                (count(&|triple| triple[1..] == pair[1..]), count(&|triple| triple == pair));
            let spread = distinct.iter().filter(|other| other[1..] == pair[1..]).count() as u32;
            let score =
                naive_score(settings.measure, triples.len() as f64, a as f64, b as f64, ab as f64)
                    as f32;
            let too_spread =
                settings.max_words_per_context > 0 && spread > settings.max_words_per_context;
            if score > 0.0 && ab as u32 >= settings.min_pair_count && !too_spread {
                scored.push((
                    Reverse(score.to_bits()),
                    rank(0, &pair[2]),
                    rank(1, &pair[1]),
                    score,
                ));
            }
        }
        scored.sort_by_key(|(score, word, relation, _)| (*score, word.clone(), relation.clone()));
        scored.truncate(settings.contexts.into());
        if a as u64 >= settings.min_word_count && !word.ends_with("#pron") && !scored.is_empty() {
            let named = scored
                .into_iter()
                .map(|(_, word, relation, score)| (format!("{}#{}", word.1, relation.1), score));
            contexts.insert(word.clone(), named.collect());
        }
    }
    let mut neighbours = ListsByWord::new();
    for (word, own) in &contexts {
        let peers = contexts
            .iter()
            .filter(|(other, _)| *other != word && other.ends_with(&word[word.len() - 2..]));
        let shared = |theirs: &[(String, f32)]| {
            own.iter().filter(|a| theirs.iter().any(|b| a.0 == b.0)).count()
        };
        let mut ranked: Vec<_> =
            peers.map(|(other, theirs)| (Reverse(shared(theirs)), rank(0, other))).collect();
        ranked.retain(|(shared, _)| shared.0 > 0);
        ranked.sort();
        ranked.truncate(settings.neighbours.into());
        neighbours.insert(
            word.clone(),
            ranked.into_iter().map(|(shared, (_, other))| (other, shared.0 as f32)).collect(),
        );
    }
    (contexts, neighbours)
}

proptest! {
    #![proptest_config(crate::seeded_cases(40))]

    #[test]
    fn the_thesaurus_equals_a_naive_one(
        arcs in prop::collection::vec(((0..14u8, 0..3usize), 0..2usize, (0..5u8, 0..3usize)), 0..250),
        measure in prop::sample::select(vec![SignificanceMeasure::LogLikelihood, SignificanceMeasure::Lmi]),
        limits in (1..7u64, 1..3u32, prop_oneof![Just(0), 4..9u32], 1..9u16, 1..5u16),
    ) {
        let (min_word_count, min_pair_count, max_words_per_context, contexts, neighbours) = limits;
        let settings = ThesaurusSettings { measure, min_word_count, min_pair_count, max_words_per_context, contexts, neighbours };
        let key = |(word, pos): (u8, usize)| format!("w{word}#{}", ["n", "v", "pron"][pos]);
        let token = |(word, pos): (u8, usize), head, deprel: &str| Token {
            lemma: format!("w{word}").into(),
            upos: ["NOUN", "VERB", "PRON"][pos].into(),
            head,
            deprel: deprel.into(),
            ..Token::default()
        };
        let (mut sentences, mut triples) = (Vec::new(), Vec::new());
        for (head, relation, word) in arcs {
            let relation = ["obj", "amod"][relation];
            sentences.push(vec![token(head, 0, "root"), token(word, 1, relation)]);
            triples.extend([[key(head), relation.into(), key(word)], [key(word), format!("-{relation}"), key(head)]]);
        }

        let thesaurus = thesaurus_of(&sentences, &settings);
        let (mut contexts, mut neighbours) = (ListsByWord::new(), ListsByWord::new());
        let name = |word| thesaurus.words().word(word).to_owned();
        for (word, ..) in thesaurus.entries(Shard { index: 0, count: 1 }).filter(|entry| !thesaurus.contexts(entry.0).is_empty()) {
            let named = thesaurus.contexts(word).iter().map(|context| {
                let mut name = String::new();
                thesaurus.name_context(context, &mut name);
                (name, context.score)
            });
            contexts.insert(name(word), named.collect());
            neighbours.insert(name(word), thesaurus.neighbours(word).iter().map(|other| (name(other.word), other.score)).collect());
        }
        prop_assert_eq!((contexts, neighbours), naive(&triples, &settings));
    }
}
