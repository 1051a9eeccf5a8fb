//! How often the corpus has the candidate among the words around the target.

use super::ngram_counts::{CONJUNCTIONS, Counter, ratio_definitions, window_index, windows};
use super::registry::define;
use super::{Batch, Definition, Features, ratio};
use crate::ngrams::NgramIndex;

#[rustfmt::skip]
const FIXED: [(&str, &str); 9] = [
    ("ng_log_frequency", "The log of the candidate's form's count per million tokens"),
    ("ng_frequency_gap", "How far the log of that count is from the target's, either way"),
    ("ng_longest", "The length of the longest window over the slot that is found with the candidate"),
    ("ng_found", "The share of the windows found with any candidate that are found with this one"),
    ("ng_left_affinity", "The share of the candidate's occurrences that follow the word before the slot"),
    ("ng_right_affinity", "The share of the candidate's occurrences that precede the word after the slot"),
    ("ng_left_surplus", "The log of the count after the word before the slot over what chance would give, with one added to both"),
    ("ng_right_surplus", "The same for the word after the slot"),
    ("ng_both_surplus", "The same for both words together, over what the two pairs would give"),
];

pub fn definitions() -> Vec<Definition> {
    let conjoined = CONJUNCTIONS.map(|(name, word)| {
        let count = format!("The count of the two words joined by \"{word}\", in either order");
        (format!("ng_{name}"), format!("{count}, over the target's"))
    });
    define(&FIXED).into_iter().chain(ratio_definitions()).chain(conjoined).collect()
}

pub fn extract(index: &NgramIndex, batch: Batch, features: &mut [Features]) {
    let counter = Counter::new(index, batch);
    let (links, neighbours) = (counter.conjunctions(), counter.count_neighbours());
    let lists = counter.phrases.iter().flat_map(|phrases| {
        let own = &phrases[0];
        phrases[1..].iter().flat_map(move |other| {
            links.into_iter().flat_map(|link| [own.joined(link, other), other.joined(link, own)])
        })
    });
    let lists = counter.count::<1>(&lists.collect::<Vec<_>>());
    let mut lists = lists.iter().map(|[count]| count);

    for (target, (counted, features)) in counter.count_candidates().iter().zip(features).enumerate()
    {
        let (tokens, [left, right]) = (counter.corpus_tokens(target), neighbours[target]);
        let found_with_any = counted.sums.iter().filter(|&&sum| sum > 0.0).count() as f32;
        for (counts, row) in counted.candidates.iter().zip(&mut features.rows) {
            let found = || windows().zip(counts).filter(|&(_, &count)| count > 0.0);
            let [alone, after_left, before_right, between] = [(0, 0), (1, 0), (0, 1), (1, 1)]
                .map(|(before, after)| counts[window_index(before, after)]);
            let if_seen = |value: f32| (alone > 0.0).then_some(value);
            let surplus =
                |seen: f32, expected: f32| if_seen(((seen + 1.0) / (expected + 1.0)).ln());
            let values: [_; FIXED.len()] = [
                if_seen((alone * 1e6 / tokens).ln()),
                ratio(alone, counted.own[0]).and_then(|ratio| if_seen(ratio.ln().abs())),
                found().last().map(|((before, after), _)| (before + after + 1) as f32),
                ratio(found().count() as f32, found_with_any),
                ratio(after_left, alone),
                ratio(before_right, alone),
                surplus(after_left, alone * left / tokens),
                surplus(before_right, alone * right / tokens),
                surplus(between, after_left * before_right / alone),
            ];
            row.extend(values);
            row.extend(counted.ratios(counts));
            row.extend(links.map(|_| ratio(lists.by_ref().take(2).sum(), counted.own[0])));
        }
    }
}

#[cfg(test)]
pub mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use crate::candidates::Target;
    use crate::features::{Group, Resources, for_tests};
    use crate::ngrams::testing::index_of_sentences;
    use crate::text::{Pos, Sentence, Token};

    pub fn split(text: &str) -> Vec<String> {
        text.split(' ').map(String::from).collect()
    }

    pub fn rows(
        group: Group,
        corpus: &[Vec<String>],
        words: &[String],
        at: usize,
        candidates: &[&str],
    ) -> Vec<BTreeMap<String, Option<f32>>> {
        let tokens = words.iter().map(|word| Token { form: word.into(), ..Token::default() });
        let sentence = Sentence { tokens: tokens.collect(), ..Sentence::default() };
        let ngrams = Some(index_of_sentences(corpus, &Default::default()));
        let target = Target::new(&sentence, at, &words[at], Pos::Noun, crate::lexicon::for_tests());
        for_tests(group, &Resources { ngrams, thesaurus: None }, target, candidates)
    }

    #[test]
    fn a_worked_example() {
        let corpus = "a big dog/a big cat/a large dog/large and big/a huge cat/a very fat dog";
        let corpus: Vec<_> = corpus.split('/').map(split).collect();
        let candidates = ["large", "huge", "very fat"];
        let rows = rows(Group::Ngrams, &corpus, &split("a big dog barks"), 1, &candidates);
        assert_eq!(rows[0]["ng_l1r0_target"], Some(1.0 / 2.0));
        assert_eq!(rows[0]["ng_l1r0_pool"], Some(1.0 / 3.0));
        assert_eq!(rows[0]["ng_l0r2_target"], None);
        assert_eq!(rows[0]["ng_longest"], Some(4.0));
        assert_eq!(rows[0]["ng_and"], Some(1.0 / 3.0));
        assert_eq!(rows[2]["ng_l2r1_pool"], Some(1.0 / 2.0));
    }

    fn sentence() -> impl Strategy<Value = Vec<String>> {
        let word = prop::sample::select(vec!["x", "y", "z", "and", ","]).prop_map(String::from);
        prop::collection::vec(word, 1..9)
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(40))]

        #[test]
        fn being_in_the_corpus_changes_nothing(
            mut corpus in prop::collection::vec(sentence(), 0..25),
            words in sentence(),
            at in any::<prop::sample::Index>(),
            group in prop::sample::select(vec![Group::Ngrams, Group::DelexNgrams]),
        ) {
            corpus.retain(|other| *other != words);
            let (at, candidates) = (at.index(words.len()), ["x", "y", "z y", "unseen"]);
            let without = rows(group, &corpus, &words, at, &candidates);
            corpus.push(words.clone());
            prop_assert_eq!(rows(group, &corpus, &words, at, &candidates), without);
        }
    }
}
