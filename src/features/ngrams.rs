//! How often the corpus has the candidate among the words around the target.
//!
//! If the sentence is itself part of the corpus, its own n-grams are taken out of every count.
//! Otherwise each n-gram around the target would have been seen, which never happens in training.

use rustc_hash::FxHashMap;

use super::{Definition, Features, define, ratio};
use crate::candidates::{Pool, Target};
use crate::ngrams::{MAX_ORDER, Ngram, NgramIndex, SENTENCE_END, SENTENCE_START, sentence_hash};
use crate::store::WordId;
use crate::text::Sentence;

const CONJUNCTIONS: [(&str, &str); 3] = [("and", "and"), ("or", "or"), ("comma", ",")];
const WINDOW_COUNT: usize = MAX_ORDER * (MAX_ORDER + 1) / 2;

const FIXED: [(&str, &str); 5] = [
    ("ng_log_frequency", "The log of the candidate's form's count per million tokens"),
    (
        "ng_longest",
        "The length of the longest n-gram over the slot that is found with the candidate",
    ),
    ("ng_found", "The share of the windows found with any candidate that are found with this one"),
    (
        "ng_left_affinity",
        "The share of the candidate's occurrences that follow the word before the slot",
    ),
    (
        "ng_right_affinity",
        "The share of the candidate's occurrences that precede the word after the slot",
    ),
];
const WIDTH: usize = FIXED.len() + 2 * WINDOW_COUNT + CONJUNCTIONS.len();

/// The windows over the slot, as the number of words before and after it; the shortest first.
fn windows() -> impl Iterator<Item = (usize, usize)> {
    (0..MAX_ORDER).flat_map(|others| (0..=others).map(move |before| (before, others - before)))
}

fn window_index(before: usize, after: usize) -> usize {
    (before + after) * (before + after + 1) / 2 + before
}

pub fn definitions() -> Vec<Definition> {
    let mut all = define(&FIXED);
    for (before, after) in windows() {
        let count = format!("The count with {before} words before and {after} after");
        all.push((format!("ng_l{before}r{after}_target"), format!("{count}, over the target's")));
        all.push((
            format!("ng_l{before}r{after}_pool"),
            format!("{count}, over the sum for all candidates"),
        ));
    }
    let conjoined = |(name, word)| {
        (
            format!("ng_{name}"),
            format!(
                "The count of the two words joined by \"{word}\", in either order, over the target's"
            ),
        )
    };
    all.extend(CONJUNCTIONS.map(conjoined));
    all
}

pub fn extract(
    index: Option<&NgramIndex>,
    targets: &[Target],
    pools: &[Pool],
    features: &mut [Features],
) {
    let Some(index) = index else {
        return features
            .iter_mut()
            .flat_map(|features| &mut features.rows)
            .for_each(|row| row.extend([None; WIDTH]));
    };
    let mut sentences: Vec<Surroundings> = Vec::new();
    let mut fillers = Vec::new();
    for (at, (target, pool)) in targets.iter().zip(pools).enumerate() {
        if at == 0 || !std::ptr::eq(targets[at - 1].sentence, target.sentence) {
            sentences.push(Surroundings::new(index, target.sentence));
        }
        let own = fillers.len();
        let forms = [target.token().form.as_str()]
            .into_iter()
            .chain(pool.candidates.iter().map(|candidate| candidate.form.as_str()));
        fillers.extend(forms.map(|form| Filler {
            sentence: sentences.len() - 1,
            position: target.index + 1,
            word: index.id(&index.settings().spell_text(form)),
            own,
            counts: [0; WINDOW_COUNT + CONJUNCTIONS.len()],
        }));
    }
    count_windows(index, &sentences, &mut fillers);
    count_conjunctions(index, &sentences, &mut fillers);

    for (fillers, features) in fillers.chunk_by(|a, b| a.own == b.own).zip(features) {
        let (own, candidates) = (&fillers[0], &fillers[1..]);
        let tokens = sentences[own.sentence].corpus_tokens as f32;
        let sums: [f32; WINDOW_COUNT] = std::array::from_fn(|at| {
            candidates.iter().map(|filler| filler.counts[at] as f32).sum()
        });
        for (candidate, row) in candidates.iter().zip(&mut features.rows) {
            let count = |at: usize| candidate.counts[at] as f32;
            let found = || windows().enumerate().filter(|&(at, _)| count(at) > 0.0);
            let values: [_; FIXED.len()] = [
                (count(0) > 0.0).then(|| (count(0) * 1e6 / tokens).ln()),
                found().last().map(|(_, (before, after))| (before + after + 1) as f32),
                ratio(found().count() as f32, sums.iter().filter(|&&sum| sum > 0.0).count() as f32),
                ratio(count(window_index(1, 0)), count(0)),
                ratio(count(window_index(0, 1)), count(0)),
            ];
            row.extend(values);
            row.extend((0..WINDOW_COUNT).flat_map(|at| {
                [ratio(count(at), own.counts[at] as f32), ratio(count(at), sums[at])]
            }));
            row.extend(
                (WINDOW_COUNT..candidate.counts.len())
                    .map(|at| ratio(count(at), own.counts[0] as f32)),
            );
        }
    }
}

/// A sentence as the index sees it, with its markers.
struct Surroundings {
    words: Vec<Option<WordId>>,
    /// What the sentence itself added to the index; empty if it was not counted.
    own_counts: FxHashMap<Ngram, u64>,
    corpus_tokens: u64,
}

impl Surroundings {
    fn new(index: &NgramIndex, sentence: &Sentence) -> Self {
        let spelled: Vec<_> =
            sentence.tokens.iter().map(|token| index.settings().spell_text(&token.form)).collect();
        let spelled = spelled.iter().map(|word| word.as_str());
        let marked = [SENTENCE_START].into_iter().chain(spelled.clone()).chain([SENTENCE_END]);
        let words: Vec<_> = marked.map(|word| index.id_or_unknown(word)).collect();
        let (mut own_counts, mut corpus_tokens) = (FxHashMap::default(), index.facts().tokens);
        if index.has_sentence(sentence_hash(spelled)) {
            let ngrams = (1..=MAX_ORDER).flat_map(|order| words.windows(order));
            ngrams
                .filter_map(|words| Ngram::new(words.iter().copied()))
                .for_each(|ngram| *own_counts.entry(ngram).or_default() += 1);
            corpus_tokens = corpus_tokens.saturating_sub(words.len() as u64);
        }
        Self { words, own_counts, corpus_tokens }
    }
}

/// The target or a candidate, standing in the slot.
struct Filler {
    sentence: usize,
    position: usize,
    word: Option<WordId>,
    /// The filler that is the target itself.
    own: usize,
    /// By window, then by conjunction.
    counts: [u64; WINDOW_COUNT + CONJUNCTIONS.len()],
}

/// One batch per order, so that an n-gram whose parts are absent is never looked up.
fn count_windows(index: &NgramIndex, sentences: &[Surroundings], fillers: &mut [Filler]) {
    for others in 0..index.settings().order {
        let mut queries = Vec::new();
        for (number, filler) in fillers.iter().enumerate() {
            for (before, after) in (0..=others).map(|before| (before, others - before)) {
                let parts = [
                    before.checked_sub(1).map(|less| (less, after)),
                    after.checked_sub(1).map(|less| (before, less)),
                ];
                if parts
                    .into_iter()
                    .flatten()
                    .any(|(before, after)| filler.counts[window_index(before, after)] == 0)
                {
                    continue;
                }
                let words = &sentences[filler.sentence].words;
                let span = filler.position.wrapping_sub(before)..filler.position + after + 1;
                let Some(window) = words.get(span) else { continue };
                let filled = window
                    .iter()
                    .enumerate()
                    .map(|(at, &word)| if at == before { filler.word } else { word });
                queries.extend(
                    Ngram::new(filled).map(|ngram| (ngram, number, window_index(before, after))),
                );
            }
        }
        add_counts(index, sentences, fillers, &queries);
    }
}

fn count_conjunctions(index: &NgramIndex, sentences: &[Surroundings], fillers: &mut [Filler]) {
    let links = CONJUNCTIONS.map(|(_, word)| index.id(word));
    let mut queries = Vec::new();
    for (number, filler) in
        fillers.iter().enumerate().filter(|(number, filler)| filler.own != *number)
    {
        let own = fillers[filler.own].word;
        for (at, link) in (WINDOW_COUNT..).zip(links) {
            let both_orders = [[own, link, filler.word], [filler.word, link, own]];
            queries.extend(
                both_orders.into_iter().filter_map(Ngram::new).map(|ngram| (ngram, number, at)),
            );
        }
    }
    add_counts(index, sentences, fillers, &queries);
}

/// A query is an n-gram, its filler, and which of that filler's counts it adds to.
fn add_counts(
    index: &NgramIndex,
    sentences: &[Surroundings],
    fillers: &mut [Filler],
    queries: &[(Ngram, usize, usize)],
) {
    let counts = index.counts(&queries.iter().map(|query| query.0).collect::<Vec<_>>());
    for (&(ngram, filler, at), count) in queries.iter().zip(counts).filter(|(_, count)| *count > 0)
    {
        let filler = &mut fillers[filler];
        let own = sentences[filler.sentence].own_counts.get(&ngram).copied().unwrap_or(0);
        filler.counts[at] = filler.counts[at].saturating_add(count.saturating_sub(own));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::candidates::Candidate;
    use crate::features::{Group, Resources, Row};
    use crate::ngrams::testing::index_of_sentences;
    use crate::text::{Pos, Token};

    fn rows(corpus: &[Vec<String>], words: &[String], at: usize, candidates: &[&str]) -> Vec<Row> {
        let lexicon = crate::lexicon::for_tests();
        let tokens = words.iter().map(|word| Token { form: word.into(), ..Token::default() });
        let sentence = Sentence { tokens: tokens.collect(), ..Sentence::default() };
        let candidate = |&word: &&str| Candidate {
            lemma: word.into(),
            form: word.into(),
            sources: Vec::new(),
            evidence: None,
        };
        let pool = Pool { candidates: candidates.iter().map(candidate).collect(), original: None };
        let resources = Resources {
            ngrams: Some(index_of_sentences(corpus, &Default::default())),
            thesaurus: None,
        };
        let target = Target::new(&sentence, at, &words[at], Pos::Noun, lexicon);
        crate::features::extract(&[Group::Ngrams], &[target], &[pool], lexicon, &resources)
            .remove(0)
            .rows
    }

    #[test]
    fn a_worked_example() {
        let split = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        let corpus =
            ["a big dog", "a big cat", "a large dog", "large and big", "a huge cat", "a huge cat"]
                .map(split);
        let large = rows(&corpus, &split("a big dog barks"), 1, &["large", "huge"]).remove(0);
        assert_eq!(large.len(), definitions().len());
        let value = |name: &str| {
            large[definitions().iter().position(|definition| definition.0 == name).unwrap()]
        };
        assert_eq!(value("ng_l1r0_target"), Some(1.0 / 2.0));
        assert_eq!(value("ng_l1r0_pool"), Some(1.0 / 3.0));
        assert_eq!(value("ng_l2r1_pool"), Some(1.0));
        assert_eq!(value("ng_l0r2_target"), None);
        assert_eq!(value("ng_longest"), Some(4.0));
        assert_eq!(value("ng_and"), Some(1.0 / 3.0));
    }

    fn sentence() -> impl Strategy<Value = Vec<String>> {
        prop::collection::vec(
            prop::sample::select(vec!["x", "y", "z", "and", ","]).prop_map(String::from),
            1..9,
        )
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(60))]

        #[test]
        fn being_in_the_corpus_changes_nothing(
            mut corpus in prop::collection::vec(sentence(), 0..25),
            words in sentence(),
            at in any::<prop::sample::Index>(),
        ) {
            corpus.retain(|other| *other != words);
            let rows = |corpus: &[Vec<String>]| rows(corpus, &words, at.index(words.len()), &["x", "y", "z", "unseen"]);
            let without = rows(&corpus);
            corpus.push(words.clone());
            prop_assert_eq!(rows(&corpus), without);
        }
    }
}
