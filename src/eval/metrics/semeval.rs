//! The measures best and oot, and their mode variants, as the official scorer of SemEval 2007 task
//! 10 computes them.
//!
//! The scorer's quirks are kept, since published figures depend on them. Its two bugs are not: in
//! the scorer, an empty answer reuses the previous item's, and a repeated oot guess scores twice.

use indexmap::{IndexMap, IndexSet};

use super::score::ItemScore;

/// An item's gold as the scorer reads it. It is empty for an item that the scorer skips.
#[derive(Default)]
pub struct SemevalGold {
    votes: IndexMap<String, u32>,
    total: f64,
    /// The first substitute, unless another has as many votes.
    mode: Option<String>,
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The end of `entry` that the scorer's pattern matches: "11.27 kilograms" is "27 kilograms".
fn readable(entry: &str) -> Option<&str> {
    let unread = entry.trim_end_matches(|c| is_word_character(c) || "'- ".contains(c));
    Some(entry[unread.len()..].trim_start_matches(|c| !is_word_character(c)))
        .filter(|word| word.len() > 1)
}

fn without_apostrophe(word: &str) -> String {
    word.replacen('\'', "", 1)
}

fn clean_guess(guess: &str) -> String {
    let after_non = guess.strip_prefix("non-").or(guess.strip_prefix("non "));
    without_apostrophe(
        &after_non.map_or(guess.into(), |rest| format!("non{rest}")).replace('-', " "),
    )
}

impl SemevalGold {
    pub fn new(entries: &[(String, u32)]) -> Self {
        // "pn" marks a proper name, but the scorer drops whatever holds those letters.
        let entries: Vec<_> = entries.iter().filter(|(word, _)| !word.contains("pn")).collect();
        // An item counts only if it has two substitutes, or one with at least two votes.
        if !matches!(entries[..], [_, _, ..] | [(_, 2..)]) {
            return Self::default();
        }
        let read = entries
            .iter()
            .filter_map(|(word, votes)| Some((without_apostrophe(readable(word)?), *votes)));
        let read: Vec<_> = read.collect();
        let mode =
            read.split_first().filter(|(first, rest)| rest.iter().all(|other| other.1 != first.1));
        Self {
            mode: mode.map(|(first, _)| first.0.clone()),
            total: read.iter().map(|(_, votes)| f64::from(*votes)).sum(),
            votes: read.into_iter().collect(),
        }
    }

    /// The share of the gold votes that `guesses` get.
    fn credit<'a>(&self, guesses: impl IntoIterator<Item = &'a String>) -> f64 {
        let votes = guesses.into_iter().filter_map(|guess| {
            let hyphenated =
                || self.votes.iter().find(|(word, _)| word.replace('-', " ") == *guess);
            self.votes.get_key_value(guess).or_else(hyphenated).map(|(_, &votes)| f64::from(votes))
        });
        if self.total > 0.0 { votes.sum::<f64>() / self.total } else { 0.0 }
    }

    /// Returns recall, mode recall, precision and mode precision. The precisions leave out an item
    /// that was not attempted.
    fn scores(&self, credit: f64, has_mode: bool, is_attempted: bool) -> [ItemScore; 4] {
        let recall = ItemScore { numerator: credit, denominator: (self.total > 0.0).into() };
        let mode_recall =
            ItemScore { numerator: has_mode.into(), denominator: self.mode.is_some().into() };
        let precision = |recall| if is_attempted { recall } else { ItemScore::ZERO };
        [recall, mode_recall, precision(recall), precision(mode_recall)]
    }

    pub fn best(&self, guesses: &[String]) -> [ItemScore; 4] {
        let guesses: Vec<_> = guesses.iter().map(|guess| clean_guess(guess)).collect();
        let has_mode = self.mode.is_some() && guesses.first() == self.mode.as_ref();
        self.scores(
            self.credit(&guesses) / guesses.len().max(1) as f64,
            has_mode,
            !guesses.is_empty(),
        )
    }

    pub fn out_of_ten(&self, guesses: &[String]) -> [ItemScore; 4] {
        let guesses: IndexSet<_> =
            guesses.iter().take(10).map(|guess| clean_guess(guess)).collect();
        let has_mode = self.mode.as_ref().is_some_and(|mode| guesses.contains(mode));
        self.scores(self.credit(&guesses), has_mode, !guesses.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gold(entries: &[(&str, u32)]) -> SemevalGold {
        SemevalGold::new(
            &entries.iter().map(|&(word, votes)| (word.into(), votes)).collect::<Vec<_>>(),
        )
    }

    fn words(list: &str) -> Vec<String> {
        list.split(';').map(String::from).collect()
    }

    #[test]
    fn the_quirks_are_kept_and_the_faults_are_not() {
        let item =
            gold(&[("well-lit", 3), ("pn", 9), ("x", 7), ("1.5 o'clock", 1), ("nonstop", 1)]);
        assert_eq!(
            item.best(&words("well-lit;dim"))[..2],
            [ItemScore::new(0.3), ItemScore::new(0.0)]
        );
        assert_eq!(
            item.out_of_ten(&words("5 o'clock;non-stop;nonstop;Well lit"))[0],
            ItemScore::new(0.4)
        );
        assert_eq!(
            item.best(&[]),
            [ItemScore::new(0.0), ItemScore::new(0.0), ItemScore::ZERO, ItemScore::ZERO]
        );
        assert_eq!(gold(&[("pn", 2), ("only", 1)]).best(&words("only")), [ItemScore::ZERO; 4]);
        assert_eq!(
            gold(&[("one", 2), ("two", 2)]).best(&words("one"))[..2],
            [ItemScore::new(0.5), ItemScore::ZERO]
        );
    }
}
