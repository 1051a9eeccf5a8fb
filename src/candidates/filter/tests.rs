//! Tests of both filters together.

use super::*;
use crate::candidates::pool::SourceSet;
use crate::candidates::raw_candidate::RawCandidate;
use crate::candidates::{CachedWordnet, Target};
use crate::text::Word;

fn accepted(rules: &[FilterRule], text: &str, index: usize, lemmas: &str) -> String {
    let wordnet = CachedWordnet::new(crate::lexicon::for_tests());
    let sentence = crate::annotate::for_tests(text);
    let target = Target::at(&sentence, index, wordnet.lexicon).unwrap();
    let filter = CandidateFilter::new(&target, &wordnet);
    let contrasts = ContrastCache::default();
    let here = OccurrenceFilter::new(&target, &wordnet, &contrasts, false);
    let kept = lemmas.split(' ').filter(|word| {
        let lemma: Word = word.replace('_', " ").into();
        let is_fitted = rules.contains(&FilterRule::Uninflectable);
        let form = match is_fitted {
            true => wordnet.lexicon.inflect(&lemma, target.pos, target.inflection),
            false => lemma.clone(),
        };
        let candidate = RawCandidate { lemma, form };
        let place = (target.pos, target.inflection);
        let word = CandidateWord::new(candidate.clone(), place, rules, wordnet.lexicon);
        !filter.refuses(rules, &word)
            && !rules.iter().any(|&rule| {
                here.penalty(&[rule], &candidate, SourceSet::default())
                    .unwrap()
                    .log_odds()
                    .is_none()
            })
    });
    kept.collect::<Vec<_>>().join(" ")
}

#[test]
fn variants_opposites_fragments_and_repeats_are_refused() {
    let accepted = |text, index, lemmas| accepted(&FilterRule::defaults(), text, index, lemmas);
    assert_eq!(accepted("I like the colors.", 3, "colour colors hue paris a pigm"), "hue");
    assert_eq!(accepted("He is happy and glad.", 2, "unhappy glad cheerful"), "cheerful");
    assert_eq!(accepted("It took a year.", 3, "yr period leap_year"), "period");
    assert_eq!(accepted("We need more facts.", 3, "information detail"), "detail");
    assert_eq!(accepted("It is an older model.", 3, "other better ancient"), "ancient");
    assert_eq!(accepted("It is a strange order.", 4, "ordering disorder words command"), "command");
    assert_eq!(accepted("The water is hot.", 3, "cold icy warm"), "warm");
    assert_eq!(accepted("They stared at us.", 1, "look_at look"), "look");
}

#[test]
fn the_rules_of_parals() {
    use FilterRule::*;
    let rules = [Target, Stem, Contains, Neighbour, Preposition, OneLetter, Punctuation];
    let words = "adapt adaptation readapted were into of x well- made well-made";
    assert_eq!(accepted(&rules, "Books were adapted into films.", 2, words), "made well-made");
}
