//! WordNet's exception lists (`*.exc`): the irregular forms, such as "mice" for "mouse". The
//! lexicon fills them, and the rules of inflection and lemmatisation consult them.

use rustc_hash::FxHashMap;

use crate::text::{Pos, Word};

/// Irregular forms and their lemmas, indexed in both directions for each part of speech.
#[derive(Default)]
pub struct ExceptionLists {
    lemmas_by_form: [FxHashMap<Word, Vec<Word>>; Pos::ALL.len()],
    forms_by_lemma: [FxHashMap<Word, Vec<Word>>; Pos::ALL.len()],
}

impl ExceptionLists {
    pub fn add(&mut self, pos: Pos, form: Word, lemma: Word) {
        self.lemmas_by_form[pos as usize].entry(form.clone()).or_default().push(lemma.clone());
        self.forms_by_lemma[pos as usize].entry(lemma).or_default().push(form);
    }

    /// The lemmas that are listed for `form`; none for a regular form.
    pub(super) fn lemmas(&self, form: &str, pos: Pos) -> &[Word] {
        self.lemmas_by_form[pos as usize].get(form).map_or(&[], Vec::as_slice)
    }

    /// The first listed form of `lemma` that is `wanted`.
    pub(super) fn find_form(
        &self,
        lemma: &str,
        pos: Pos,
        wanted: impl Fn(&str) -> bool,
    ) -> Option<Word> {
        self.forms_by_lemma[pos as usize].get(lemma)?.iter().find(|form| wanted(form)).cloned()
    }
}
