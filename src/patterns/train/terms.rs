//! Finds the compounds that are terms: their words go together far more often than chance would
//! have it, and the corpus seldom has a synonym in the place of one (Lin 1999, Pearce 2001).

use compact_str::format_compact;
use rustc_hash::FxHashMap;

use super::counter::PatternCounter;
use crate::lang::en::Inflection;
use crate::lexicon::{Lexicon, RelativeKind, SimilarWords};
use crate::patterns::table::Term;
use crate::text::{Pos, Word};

const MIN_COUNT: u32 = 12;
/// The least normalised pointwise mutual information of a term that WordNet lacks.
const MIN_ASSOCIATION: f32 = 0.4;
/// A word is free if its synonyms together stand in its place this often, as a share of its count.
const FREE_SHARE: f32 = 0.15;
/// How many of a word's most similar words count as its synonyms.
const NEAREST: usize = 3;

/// The terms, in alphabetical order.
pub fn find(
    counter: &PatternCounter,
    lexicon: &Lexicon,
    similar: &[SimilarWords],
) -> Vec<(Word, Term)> {
    let mut totals: [FxHashMap<&Word, f32>; 2] = Default::default();
    for (words, &count) in &counter.compounds {
        for (total, word) in totals.iter_mut().zip(words) {
            *total.entry(word).or_default() += count as f32;
        }
    }
    let all: f32 = counter.compounds.values().map(|&count| u64::from(count)).sum::<u64>() as f32;
    let mut related = FxHashMap::default();
    let mut terms = Vec::new();
    for (words @ [modifier, noun], &count) in &counter.compounds {
        let (phrase, share) = (format_compact!("{modifier} {noun}"), count as f32 / all);
        let expected = totals[0][modifier] / all * totals[1][noun] / all;
        let is_associated =
            count >= MIN_COUNT && (share / expected).ln() / -share.ln() >= MIN_ASSOCIATION;
        let is_in_wordnet = lexicon.entry(&phrase, Pos::Noun).is_some();
        if !is_associated && !is_in_wordnet {
            continue;
        }
        let variants = [0, 1].map(|at| {
            let others = related.entry((&words[at], at)).or_insert_with(|| {
                let parts: &[_] =
                    if at == 0 { &[Pos::Adjective, Pos::Noun, Pos::Verb] } else { &[Pos::Noun] };
                related_words(&words[at], parts, lexicon, similar)
            });
            let (mut attested, mut synonym_uses) = (Vec::new(), 0);
            for RelatedWord { lemma, form, is_synonym } in others.iter() {
                let mut variant = words.clone();
                variant[at] = form.clone();
                let uses = counter.compounds.get(&variant).copied().unwrap_or(0);
                synonym_uses += if *is_synonym { uses } else { 0 };
                if uses >= (count / 200).max(2) {
                    attested.push(lemma.clone());
                }
            }
            ((synonym_uses as f32) < FREE_SHARE * count as f32).then_some(attested)
        });
        if is_in_wordnet || variants.iter().any(Option::is_some) {
            terms.push((phrase, Term { variants }));
        }
    }
    terms.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    terms
}

struct RelatedWord {
    lemma: Word,
    /// Inflected like the word that it is related to.
    form: Word,
    is_synonym: bool,
}

/// The words that might be proposed for `form`, in the first of `parts` of speech that it can have.
fn related_words(
    form: &str,
    parts: &[Pos],
    lexicon: &Lexicon,
    similar: &[SimilarWords],
) -> Vec<RelatedWord> {
    let Some(entry) =
        parts.iter().find_map(|&pos| lexicon.entry_of_form(form, pos, Inflection::Base))
    else {
        return Vec::new();
    };
    let (relatives, table) = (lexicon.relatives(entry), &similar[entry.pos as usize]);
    let row = table.id(&entry.lemma).into_iter().flat_map(|id| table.row(id));
    let nearest: Vec<_> = row.map(|(other, _)| table.word(other)).collect();
    let share = |lemma: &str, kinds: &[RelativeKind]| {
        relatives
            .get(lemma)
            .map_or(0.0, |one| kinds.iter().map(|&kind| one.shares[kind as usize]).sum())
    };
    let close = [RelativeKind::Synonym, RelativeKind::Similar, RelativeKind::Hypernym];
    let linked = relatives.keys().copied().filter(|lemma| share(lemma, &close) > 0.0);
    let mut lemmas: Vec<_> =
        linked.chain(nearest.iter().copied()).filter(|&lemma| lemma != entry.lemma).collect();
    lemmas.sort_unstable();
    lemmas.dedup();
    let inflection = lexicon.inflection_of(form, &entry.lemma, entry.pos, "");
    let describe = |lemma: &str| RelatedWord {
        lemma: lemma.into(),
        form: lexicon.inflect(lemma, entry.pos, inflection),
        is_synonym: share(lemma, &close[..2]) > 0.1
            || share(lemma, &close) > 0.0
                && nearest.iter().take(NEAREST).any(|&near| near == lemma),
    };
    lemmas.into_iter().map(describe).collect()
}
