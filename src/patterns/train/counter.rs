//! Counts frames, pairings, compounds and capitals in parsed sentences.

use std::hash::Hash;

use compact_str::format_compact;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::annotate::Casing;
use crate::lexicon::Lexicon;
use crate::patterns::expression::particle_of;
use crate::patterns::frame::{Frame, frames_of};
use crate::patterns::table::PAIRINGS;
use crate::text::{Pos, Sentence, Token, Word, is_capitalized, lookup_form};

/// The index of a lemma in [`PatternCounter::words`].
pub type LemmaId = u32;

#[derive(Default)]
pub struct LemmaCounts {
    pub uses: u32,
    pub coordinated: u32,
    pub frames: FxHashMap<Frame, u32>,
}

#[derive(Default)]
pub struct PatternCounter {
    pub(super) words: IndexMap<(Word, Pos), LemmaCounts, FxBuildHasher>,
    /// For each pair, with the smaller id first.
    pub(super) pairings: FxHashMap<[LemmaId; 2], [u32; PAIRINGS]>,
    /// A modifier as it is written, and the lemma of the noun after it.
    pub(super) compounds: FxHashMap<[Word; 2], u32>,
    /// How often each form stands within a sentence in lowercase, and with a capital.
    pub(super) forms: FxHashMap<Word, [u32; 2]>,
}

fn count<K: Hash + Eq>(counts: &mut FxHashMap<K, u32>, key: K) {
    *counts.entry(key).or_default() += 1;
}

impl PatternCounter {
    pub fn add(&mut self, sentence: &Sentence, lexicon: &Lexicon) {
        let tokens = &sentence.tokens;
        if Casing::of(tokens) != Casing::Sentence {
            return;
        }
        for Token { form, .. } in tokens.iter().skip(1).filter(|token| is_alphabetic(&token.form)) {
            self.forms.entry(lookup_form(form)).or_default()[usize::from(is_capitalized(form))] +=
                1;
        }
        let ids: Vec<_> =
            (0..tokens.len()).map(|at| self.add_word(sentence, at, lexicon)).collect();
        self.add_coordinations(sentence, &ids);
        self.add_parallels(tokens, &ids);
        for (at, pair) in tokens.windows(2).enumerate() {
            let is_compound = matches!(&*pair[0].deprel, "amod" | "compound")
                && pair[0].head_index() == Some(at + 1)
                && pair[1].upos == "NOUN";
            if is_compound && ids[at].and(ids[at + 1]).is_some() {
                count(
                    &mut self.compounds,
                    [lookup_form(&pair[0].form), lookup_form(&pair[1].lemma)],
                );
            }
        }
    }

    /// Counts a content word with its frames. Returns `None` for any other token.
    fn add_word(&mut self, sentence: &Sentence, at: usize, lexicon: &Lexicon) -> Option<LemmaId> {
        let token = &sentence.tokens[at];
        let pos = Pos::from_upos(&token.upos).filter(|_| is_alphabetic(&token.form))?;
        // Half of a hyphenated word, or of a name, shows nothing about the word itself.
        let is_joined = sentence.text[..token.span.start].ends_with('-')
            || sentence.text[token.span.end..].starts_with('-');
        if is_joined || at > 0 && is_capitalized(&token.form) {
            return None;
        }
        let lemma = match particle_of(sentence, at, lexicon) {
            Some(particle) => format_compact!("{} {particle}", lookup_form(&token.lemma)),
            None => lookup_form(&token.lemma),
        };
        let entry = self.words.entry((lemma, pos));
        let (id, counts) = (entry.index(), entry.or_default());
        counts.uses += 1;
        frames_of(sentence, at, pos).into_iter().for_each(|frame| count(&mut counts.frames, frame));
        Some(id as LemmaId)
    }

    fn add_pairing(&mut self, a: LemmaId, b: LemmaId, way: usize) {
        let pos_of = |id: LemmaId| self.words.get_index(id as usize).map(|((_, pos), _)| *pos);
        if a != b && pos_of(a) == pos_of(b) {
            self.pairings.entry([a.min(b), a.max(b)]).or_default()[way] += 1;
        }
    }

    /// Pairs each member of a list with all those before it.
    fn add_coordinations(&mut self, sentence: &Sentence, ids: &[Option<LemmaId>]) {
        let tokens = &sentence.tokens;
        let first_of = |at: usize| tokens[at].head_index().filter(|_| tokens[at].deprel == "conj");
        for (at, first) in (0..tokens.len()).filter_map(|at| Some((at, first_of(at)?))) {
            let is_or = sentence.dependents(at).any(|word| matches!(&*word.form, "or" | "nor"));
            for other in
                (first..at).filter(|&other| other == first || first_of(other) == Some(first))
            {
                let Some((a, b)) = ids[at].zip(ids[other]) else { continue };
                self.add_pairing(a, b, usize::from(is_or));
                [a, b].into_iter().for_each(|id| self.words[id as usize].coordinated += 1);
            }
        }
    }

    /// Pairs the words that have the same content word, or a number, just before or just after them.
    fn add_parallels(&mut self, tokens: &[Token], ids: &[Option<LemmaId>]) {
        let are_alike = |a: usize, b: usize| {
            b < tokens.len()
                && (ids[a].is_some() && ids[a] == ids[b]
                    || tokens[a].upos == "NUM" && tokens[b].upos == "NUM")
        };
        let words: Vec<_> =
            ids.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?))).collect();
        for (count, &(at, id)) in words.iter().enumerate() {
            for &(before, other) in &words[..count] {
                if are_alike(before + 1, at + 1) || before > 0 && are_alike(before - 1, at - 1) {
                    self.add_pairing(id, other, PAIRINGS - 1);
                }
            }
        }
    }

    pub(super) fn uses(&self, lemma: &str, pos: Pos) -> u32 {
        self.words.get(&(Word::new(lemma), pos)).map_or(0, |counts| counts.uses)
    }
}

fn is_alphabetic(word: &str) -> bool {
    word.chars().all(char::is_alphabetic)
}
