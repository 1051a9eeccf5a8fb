//! Ranks the targets of a batch of texts, and chooses the substitutes of each copy.

use super::choice::{Replaceable, choose};
use super::proposal::EditProposal;
use super::protection::Protection;
use super::settings::RewriteSettings;
use super::simpler::{SimplerWords, is_rare};
use crate::candidates::{Candidate, Target};
use crate::corpus::{EditableText, TextRecord};
use crate::engine::{RankedPool, TextSuggester, in_groups};
use crate::error::{Error, Result};
use crate::patterns::WordPatterns;
use crate::text::{Sentence, lookup_form};
use crate::util::progress::Meter;

pub struct Rewriter<'a> {
    suggester: &'a TextSuggester,
    pub settings: RewriteSettings,
    protection: Protection,
}

/// For each copy of a text, its proposals in the order of the text.
pub type Copies = Vec<Vec<EditProposal>>;

impl<'a> Rewriter<'a> {
    /// The suggester's method should have `mends_prepositions` set.
    pub fn new(suggester: &'a TextSuggester, settings: RewriteSettings) -> Result<Self> {
        settings.validate()?;
        Ok(Self {
            suggester,
            protection: Protection::new(&settings, suggester.lexicon())?,
            settings,
        })
    }

    /// `meter` counts the texts.
    pub fn rewrite(&self, texts: &[EditableText], meter: &dyn Meter) -> Result<Vec<Copies>> {
        in_groups(texts, |text| text.text.len(), meter, |group| self.rewrite_group(group))
    }

    fn rewrite_group(&self, texts: &[EditableText]) -> Result<Vec<Copies>> {
        let records: Vec<_> = self.suggester.with_annotator(|worker| {
            let annotate = |text: &EditableText| match text.annotation.clone() {
                _ if self.settings.share() == 0.0 => Vec::new(),
                Some(mut sentence) => {
                    worker.complete(&mut sentence.tokens);
                    vec![sentence]
                }
                None => {
                    let mut sentences = Vec::new();
                    worker.annotate_record(TextRecord::of(&text.text, text.shape), |one| {
                        sentences.push(one)
                    });
                    sentences
                }
            };
            texts.iter().map(annotate).collect()
        });
        let protected: Vec<_> =
            texts.iter().map(|text| self.protection.spans_in(&text.text)).collect();
        let is_free = |at: usize, span: &std::ops::Range<usize>| {
            texts[at].is_free(span)
                && !protected[at].iter().any(|own| span.start < own.end && own.start < span.end)
        };
        let (mut targets, mut places) = (Vec::new(), Vec::new());
        for (at, sentences) in records.iter().enumerate() {
            let dialect = WordPatterns::embedded().spellings.dialect_of([&*texts[at].text]);
            for (number, sentence) in sentences.iter().enumerate() {
                for target in Target::all_in(sentence, &[], self.suggester.lexicon()) {
                    if self.is_wanted(&target)
                        && is_free(at, &target.token().in_record.byte_range())
                    {
                        places.push((at, number));
                        targets.push(Target { dialect, ..target });
                    }
                }
            }
        }
        let (mut replaceable, mut places) =
            (Vec::from_iter(texts.iter().map(|_| Vec::new())), places.into_iter());
        self.suggester.for_each_ranked(&targets, |target, ranked| {
            let (at, sentence) =
                places.next().ok_or_else(|| Error::internal("a target was ranked twice"))?;
            let mut proposals = self.proposals(target, ranked, &texts[at])?;
            proposals.retain(|one| one.edits.iter().all(|(_, edit)| is_free(at, &edit.span)));
            let (place, lemma) = ((sentence, target.index), target.lemma.clone());
            replaceable[at].push(Replaceable { place, lemma, proposals });
            Ok(())
        })?;
        let all = texts.iter().zip(&records).zip(&replaceable);
        Ok(all
            .map(|((text, sentences), own)| {
                choose(&text.text, words_in(sentences), own, &self.settings)
            })
            .collect())
    }

    fn is_wanted(&self, target: &Target) -> bool {
        !self.protection.covers(&target.token().form, &target.lemma)
            && self.settings.rare_below().is_none_or(|limit| is_rare(target, limit))
    }

    /// Whether `candidate` may stand for `target`, whatever its probability.
    fn admits(&self, target: &Target, candidate: &Candidate) -> bool {
        // "Big, large and heavy" would say one thing twice.
        let is_repeat =
            target.sentence.tokens.iter().any(|token| lookup_form(&token.lemma) == candidate.lemma);
        !is_repeat && !self.protection.covers(&candidate.form, &candidate.lemma)
    }

    fn proposals(
        &self,
        target: &Target,
        ranked: &RankedPool,
        text: &EditableText,
    ) -> Result<Vec<EditProposal>> {
        let (mut proposals, lexicon) = (Vec::new(), self.suggester.lexicon());
        let simpler =
            self.settings.rare_below().map(|limit| SimplerWords::new(target, limit, lexicon));
        for (candidate, scored) in ranked.best_first() {
            let reason = "rewrite chooses by probability, which this method's ranker does not give; use one-pass, fused or fast";
            let probability = scored.probability.ok_or_else(|| Error::Usage(reason.into()))?;
            if probability < self.settings.min_probability() {
                break;
            } else if self.admits(target, candidate)
                && simpler.as_ref().is_none_or(|words| words.admit(candidate))
            {
                proposals.extend(EditProposal::new(target, candidate, probability, &text.text));
            }
        }
        // A row of CoNLL-U holds one token.
        if self.settings.single_words || text.annotation.is_some() {
            proposals.retain(EditProposal::keeps_tokens);
        }
        Ok(proposals)
    }
}

fn words_in(sentences: &[Sentence]) -> usize {
    let tokens = sentences.iter().flat_map(|sentence| &sentence.tokens);
    tokens.filter(|token| token.form.starts_with(char::is_alphanumeric)).count()
}
