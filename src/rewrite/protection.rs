//! The words, phrases and patterns that the user wants left as they are.

use std::collections::BTreeSet;
use std::ops::Range;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::settings::RewriteSettings;
use crate::error::{Error, Result};
use crate::lang::en::Inflection;
use crate::lexicon::Lexicon;
use crate::text::{Pos, Word, is_between_words, lookup_form};

pub struct Protection {
    words: FxHashSet<Word>,
    /// The phrases, each as a pattern that ignores case, inflection and the kind of white space.
    phrases: Option<Regex>,
    patterns: Vec<Regex>,
}

impl Protection {
    pub fn new(settings: &RewriteSettings, lexicon: &Lexicon) -> Result<Self> {
        let compile = |pattern: &str| {
            let regex = regex::RegexBuilder::new(pattern).size_limit(1 << 28).build();
            regex.map_err(|cause| {
                Error::Usage(format!("a pattern to protect cannot be used: {cause}"))
            })
        };
        let entries =
            settings.protect.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty());
        let mut phrases: Vec<_> =
            entries.clone().filter(|entry| !entry.chars().all(char::is_alphabetic)).collect();
        // Of two that start alike, the first in the pattern wins.
        phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.len()));
        let any_form = |word: &str| {
            let forms = [word.into()].into_iter().chain(forms_of(word, lexicon));
            format!("(?:{})", Vec::from_iter(forms.map(|form| regex::escape(&form))).join("|"))
        };
        let spaced =
            |phrase: &&str| Vec::from_iter(phrase.split_whitespace().map(any_form)).join(r"\s+");
        let any = Vec::from_iter(phrases.iter().map(spaced)).join("|");
        Ok(Self {
            words: entries.flat_map(|entry| forms_of(entry, lexicon)).collect(),
            phrases: (!any.is_empty()).then(|| compile(&format!("(?i){any}"))).transpose()?,
            patterns: settings
                .protect_patterns
                .iter()
                .map(|pattern| compile(pattern))
                .collect::<Result<_>>()?,
        })
    }

    /// Whether a word is protected, as it is written or by its lemma. Such a word is not brought in
    /// either, since it may be what a label depends on.
    pub fn covers(&self, form: &str, lemma: &str) -> bool {
        self.words.contains(lemma) || self.words.contains(&lookup_form(form))
    }

    /// The bytes of `text` that the phrases and the patterns match.
    pub fn spans_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        let mut from = 0;
        // Phrases may overlap, and "side effect" also protects "side effects".
        while let Some(found) = self.phrases.as_ref().and_then(|any| any.find_at(text, from)) {
            spans.extend(
                is_between_words(text, &(found.start()..found.start())).then(|| found.range()),
            );
            from = text.ceil_char_boundary(found.start() + 1);
        }
        spans.extend(
            self.patterns.iter().flat_map(|one| one.find_iter(text)).map(|found| found.range()),
        );
        spans
    }
}

/// `word`, and every inflection of each lemma that it may be a form of.
fn forms_of(word: &str, lexicon: &Lexicon) -> BTreeSet<Word> {
    let word = lookup_form(word);
    let of_pos = |&pos: &Pos| {
        let entries = lexicon.entry(&word, pos).into_iter().chain(lexicon.bases(&word, pos));
        entries.flat_map(move |entry| {
            Inflection::all(pos).iter().map(move |&one| lexicon.inflect(&entry.lemma, pos, one))
        })
    };
    Pos::ALL.iter().flat_map(of_pos).chain([word.clone()]).collect()
}
