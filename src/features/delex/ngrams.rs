//! Section 4.3.3, and the baseline of Giuliano et al. (2007) that uses the same counts.

use crate::features::ngram_counts::{CONJUNCTIONS, Counter, ratio_definitions, windows};
use crate::features::{Batch, Definition, Features, ratio};
use crate::ngrams::{MAX_ORDER, NgramIndex};

/// Beside a list of three words there is room for two more.
const LIST_WINDOWS: usize = 6;

pub fn definitions() -> Vec<Definition> {
    let lists = CONJUNCTIONS.into_iter().flat_map(|(name, word)| {
        windows().take(LIST_WINDOWS).map(move |(before, after)| {
            let count = format!("The count of the target, \"{word}\" and the candidate");
            (
                format!("ng_{name}_l{before}r{after}"),
                format!("{count} with {before} words before and {after} after, over the target's"),
            )
        })
    });
    ratio_definitions().chain(lists).collect()
}

pub fn extract(index: &NgramIndex, batch: Batch, features: &mut [Features]) {
    let counter = Counter::new(index, batch);
    let links = counter.conjunctions();
    let lists = counter.phrases.iter().flat_map(|phrases| {
        phrases[1..].iter().flat_map(|other| links.map(|link| phrases[0].joined(link, other)))
    });
    let mut lists = counter.count::<LIST_WINDOWS>(&lists.collect::<Vec<_>>()).into_iter();
    for (counted, features) in counter.count_candidates().iter().zip(features) {
        for (counts, row) in counted.candidates.iter().zip(&mut features.rows) {
            row.extend(counted.ratios(counts));
            for list in lists.by_ref().take(links.len()) {
                row.extend(list.iter().zip(counted.own).map(|(&count, own)| ratio(count, own)));
            }
        }
    }
}

pub fn sum_definitions() -> Vec<Definition> {
    let sum = |order| {
        let description = format!("The summed counts of the {order}-grams that cover the slot");
        (format!("ng_sum_{order}"), description)
    };
    (1..=MAX_ORDER).map(sum).collect()
}

pub fn extract_sums(index: &NgramIndex, batch: Batch, features: &mut [Features]) {
    for (counted, features) in Counter::new(index, batch).count_candidates().iter().zip(features) {
        for (counts, row) in counted.candidates.iter().zip(&mut features.rows) {
            let mut counts = counts.iter();
            row.extend((1..=MAX_ORDER).map(|order| Some(counts.by_ref().take(order).sum::<f32>())));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::features::Group;
    use crate::features::ngrams::tests::{rows, split};

    #[test]
    fn a_worked_example() {
        let corpus = ["a big dog", "a big and large dog", "a large dog", "large or big"].map(split);
        let row = |group| rows(group, &corpus, &split("a big dog barks"), 1, &["large"]).remove(0);
        let (lists, sums) = (row(Group::DelexNgrams), row(Group::NgramSums));
        assert_eq!(lists["ng_and_l0r0"], Some(1.0 / 3.0));
        assert_eq!(lists["ng_and_l1r0"], Some(1.0 / 2.0));
        assert_eq!(lists["ng_and_l1r1"], Some(1.0));
        assert_eq!((lists["ng_or_l0r0"], lists["ng_and_l0r2"]), (Some(0.0), None));
        assert_eq!(sums.into_values().flatten().collect::<Vec<_>>(), [3.0, 3.0, 2.0, 1.0, 0.0]);
    }
}
