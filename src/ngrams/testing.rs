//! Builds small n-gram indexes for tests, here and in the features, and checks the index against
//! naive counting.

use std::collections::BTreeMap;
use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::store::index::{Shard, SortBudget};

/// An index of `chunks` in two shards, with every sort spilling.
pub fn index_of(chunks: Vec<ChunkNgrams>, settings: &NgramSettings) -> NgramIndex {
    let new_folder = || tempfile::tempdir().unwrap();
    let folders: Vec<_> = chunks.iter().map(|_| new_folder()).collect();
    let paths: Vec<&Path> = folders.iter().map(|folder| folder.path()).collect();
    for (chunk, path) in chunks.into_iter().zip(&paths) {
        chunk.write(path).unwrap();
    }
    let paths: Vec<_> =
        paths.into_iter().map(|folder| CountsSource { folder, index: None }).collect();
    let (vocabulary, shards) = (new_folder(), [new_folder(), new_folder()]);
    merge_vocabulary(
        &Vec::from_iter(paths.iter().map(|one| one.folder)),
        settings,
        vocabulary.path(),
    )
    .unwrap();
    let mut files = vec![vocabulary.path().join(VOCABULARY_FILE)];
    for (index, out) in shards.iter().enumerate() {
        let shard = Shard { index, count: 2 };
        build_shard(
            &paths,
            &crate::store::index::MergedVocabulary::at(vocabulary.path()),
            shard,
            settings,
            &SortBudget::tiny(),
            out.path(),
        )
        .unwrap();
        files.push(out.path().join(SHARD_FILE));
    }
    NgramIndex::open(&files).unwrap()
}

pub fn index_of_sentences(sentences: &[Vec<String>], settings: &NgramSettings) -> NgramIndex {
    let chunks = sentences.chunks(7).map(|sentences| {
        let mut counts = ChunkNgrams::new(settings);
        sentences
            .iter()
            .for_each(|sentence| counts.add_sentence(sentence.iter().map(String::as_str)));
        counts
    });
    index_of(chunks.collect(), settings)
}

type CountsByNgram = BTreeMap<Vec<String>, u64>;

fn all_counts(index: &NgramIndex) -> CountsByNgram {
    let mut listed = CountsByNgram::new();
    for word in 0..index.vocabulary().id_limit() as u32 {
        let mut add = |words: &[u32], count| {
            listed.insert(
                words.iter().map(|&id| index.vocabulary().word(id).to_owned()).collect(),
                count,
            );
            Ok::<_, ()>(())
        };
        index.for_each_from(&[word], MAX_ORDER, &mut add).unwrap();
    }
    listed
}

/// Checks the listing, and lookups of every n-gram and of its reverse, which is often absent.
fn check(index: &NgramIndex, expected: &CountsByNgram) {
    assert_eq!(&all_counts(index), expected);
    let queries: Vec<Vec<String>> = expected
        .keys()
        .flat_map(|words| [words.clone(), words.iter().rev().cloned().collect()])
        .collect();
    let ids = |words: &Vec<String>| Ngram::new(words.iter().map(|word| index.id(word))).unwrap();
    let naive: Vec<_> =
        queries.iter().map(|words| expected.get(words).copied().unwrap_or(0)).collect();
    assert_eq!(index.counts(&queries.iter().map(ids).collect::<Vec<_>>()), naive);
    assert_eq!(index.totals().ngrams.iter().sum::<u64>(), expected.len() as u64);
}

/// A few frequent words, and enough rare ones for codes of two bytes.
fn word() -> impl Strategy<Value = String> + Clone {
    prop_oneof![3 => (0..3u8).prop_map(|n| format!("w{n}")), 1 => (0..900u16).prop_map(|n| format!("r{n}"))]
}

proptest! {
    #![proptest_config(crate::seeded_cases(40))]

    #[test]
    fn counts_equal_naive_counting(
        sentences in prop::collection::vec(prop::collection::vec(word(), 1..14), 0..90),
        order in 1..=5usize,
        min_count in prop::sample::select(vec![vec![1], vec![2], vec![1, 1, 3]]),
        min_word_count in 1..3u64,
    ) {
        let frequency = |word: &String| sentences.iter().flatten().filter(|other| *other == word).count() as u64;
        let mut expected = CountsByNgram::new();
        for sentence in &sentences {
            let words = sentence.iter().map(|word| if frequency(word) < min_word_count { "<UNK>" } else { word });
            let marked: Vec<_> = ["<S>"].into_iter().chain(words).chain(["</S>"]).map(String::from).collect();
            for ngram in (1..=order).flat_map(|n| marked.windows(n)) {
                *expected.entry(ngram.to_vec()).or_default() += 1;
            }
        }
        expected.retain(|words, count| *count >= min_count[(words.len() - 1).min(min_count.len() - 1)]);
        let settings = NgramSettings { order, min_count, min_word_count, lowercase: true };
        check(&index_of_sentences(&sentences, &settings), &expected);
    }

    /// Listed counts may repeat, pass 32 bits, exceed their prefix's, or lack a prefix.
    #[test]
    fn listed_counts_are_summed(
        lines in prop::collection::vec((prop::collection::vec(word(), 1..=5), prop_oneof![1..4u64, 1..1u64 << 50]), 0..200),
    ) {
        let settings = NgramSettings::default();
        let mut expected = CountsByNgram::new();
        let mut chunks = Vec::new();
        for lines in lines.chunks(50) {
            let mut chunk = ChunkNgrams::new(&settings);
            for (words, count) in lines {
                chunk.add_ngram(&words.iter().map(String::as_str).collect::<Vec<_>>(), *count);
                *expected.entry(words.clone()).or_default() += count;
            }
            chunks.push(chunk);
        }
        check(&index_of(chunks, &settings), &expected);
    }
}

#[test]
fn text_that_spells_a_marker_stays_text() {
    let settings = NgramSettings { order: 1, lowercase: false, ..NgramSettings::default() };
    let index = index_of_sentences(&[vec!["Say".into(), "<S>".into()]], &settings);
    let words: Vec<_> = all_counts(&index)
        .into_iter()
        .map(|(words, count)| format!("{} {count}", words[0]))
        .collect();
    assert_eq!(words, ["</S> 1", "<S> 1", "<s> 1", "Say 1"]);
}
