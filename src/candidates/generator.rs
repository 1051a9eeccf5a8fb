//! Builds each target's pool: asks the method's sources, filters and inflects their lists, and
//! merges the lists by reciprocal rank fusion.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::filter::{
    Blocklist, CandidateFilter, CandidateWord, ContrastCache, FilterRule, OccurrenceFilter,
};
use super::model_list::{ModelList, lemmatize_words};
use super::orthography::{Capitals, respell};
use super::pool::{Candidate, Pool, SourceSet};
use super::raw_candidate::RawCandidate;
use super::settings::{CandidateSettings, Forms};
use super::source::Lookups;
use super::sources::SourceId;
use super::target::Target;
use super::wordnet::CachedWordnet;
use crate::decode::ModelScores;
use crate::error::Result;
use crate::lang::en::Inflection;
use crate::patterns::WordPatterns;
use crate::text::{Pos, Word, lookup_form};
use crate::thesaurus::Thesaurus;
use crate::util::cache::Cache;
use crate::util::frequent_cache::FrequentCache;

/// In reciprocal rank fusion, the entry at rank n of a list scores 1 / (n + FUSION_OFFSET).
const FUSION_OFFSET: f32 = 10.0;
const CACHED_TARGETS: usize = 1 << 13;
const CACHED_CANDIDATES: usize = 1 << 16;

/// A source's list after filtering and inflection. Each entry has the key by which equal words are
/// matched across lists.
type FilteredList = (SourceId, Vec<(Word, RawCandidate)>);
/// A target's lemma and lookup form, with what its place calls for.
type TargetKey = (Word, Word, Pos, Inflection);

pub struct CandidateGenerator<'a> {
    settings: &'a CandidateSettings,
    rules: Vec<FilterRule>,
    blocklist: Blocklist,
    contrasts: ContrastCache<'a>,
    pub wordnet: CachedWordnet<'a>,
    thesaurus: Option<&'a Thesaurus>,
    /// For each target word, the filter and the lists that do not depend on the sentence.
    lists: Cache<TargetKey, (CandidateFilter<'a>, Vec<FilteredList>)>,
    words: FrequentCache<(RawCandidate, (Pos, Inflection)), CandidateWord<'a>>,
}

impl<'a> CandidateGenerator<'a> {
    pub fn new(
        settings: &'a CandidateSettings,
        wordnet: CachedWordnet<'a>,
        thesaurus: Option<&'a Thesaurus>,
    ) -> Self {
        Self {
            settings,
            rules: settings.rules(),
            blocklist: Blocklist::new(&settings.block, wordnet.lexicon),
            contrasts: ContrastCache::default(),
            wordnet,
            thesaurus,
            lists: Cache::new(CACHED_TARGETS),
            words: FrequentCache::new(CACHED_CANDIDATES),
        }
    }

    /// `model_scores` is about the same `targets`.
    pub fn pools(&self, targets: &[Target], model_scores: &mut ModelScores) -> Result<Vec<Pool>> {
        if targets.iter().all(|target| target.given.is_some()) {
            return Ok(targets.iter().map(|target| self.given(target)).collect());
        }
        let sources = &self.settings.sources;
        let lookups = Lookups {
            wordnet: &self.wordnet,
            thesaurus: self.thesaurus,
            scorers: model_scores.scorers,
        };
        let mut model_lists: Vec<Vec<_>> = targets.iter().map(|_| Vec::new()).collect();
        for &source in SourceId::ALL.iter().filter(|source| sources.contains(source)) {
            let by_slot = source.get().for_slots(model_scores, sources.len() == 1)?;
            for (all, lists) in model_lists.iter_mut().zip(by_slot) {
                all.extend(lists.into_iter().map(|list| (source, list)));
            }
        }
        let pool = |(target, model_lists)| self.pool(target, model_lists, &lookups);
        // Without a model, tasks already keep the threads busy.
        match sources.iter().any(|source| !source.get().scorers().is_empty()) {
            true => targets.par_iter().zip(model_lists).map(pool).collect(),
            false => targets.iter().zip(model_lists).map(pool).collect(),
        }
    }

    fn pool(
        &self,
        target: &Target,
        model_lists: Vec<(SourceId, ModelList)>,
        lookups: &Lookups,
    ) -> Result<Pool> {
        if target.given.is_some() {
            return Ok(self.given(target));
        }
        let form = lookup_form(&target.token().form);
        let key = (target.lemma.clone(), form, target.pos, target.inflection);
        let of_word = self.lists.try_get(key, || {
            let filter = CandidateFilter::new(target, &self.wordnet);
            let lists = self.settings.sources.iter().map(|&source| {
                Ok((source, self.prepare(source.get().for_word(target, lookups)?, target, &filter)))
            });
            lists.collect::<Result<_>>().map(|lists| (filter, lists))
        })?;
        let (filter, of_word) = &*of_word;
        let of_slot = model_lists.into_iter().map(|(source, list)| {
            let raw_list = match list {
                ModelList::Words { words, embeddings } => {
                    lemmatize_words(words, embeddings, target, &self.wordnet)?
                }
                ModelList::Lemmas(lemmas) => {
                    lemmas.into_iter().map(|lemma| RawCandidate::of_lemma(lemma)).collect()
                }
            };
            Ok((source, self.prepare(raw_list, target, filter)))
        });
        let of_slot = of_slot.collect::<Result<Vec<_>>>()?;
        self.fuse(of_word.iter().chain(&of_slot), target)
    }

    /// Gives a pool the spelling and the capitals of the text as it was written. This comes after
    /// the features, which know the commoner spelling best.
    pub fn fit_to_text(&self, target: &Target, pool: &mut Pool) {
        let (CandidateSettings { forms, spelling, .. }, lexicon) =
            (self.settings, self.wordnet.lexicon);
        let of_sentence =
            || WordPatterns::embedded().spellings.dialect_of([target.sentence.text.as_str()]);
        if *forms == Forms::Fitted
            && target.given.is_none()
            && self.rules.contains(&FilterRule::Variant)
            && let Some(dialect) = spelling.or_else(of_sentence).or(target.dialect)
        {
            pool.iter_mut().for_each(|candidate| respell(candidate, dialect, target, lexicon));
        }
        let capitals = self.capitals(target);
        if capitals != Capitals::None {
            pool.iter_mut()
                .for_each(|candidate| candidate.form = capitals.applied_to(&candidate.form));
        }
    }

    fn capitals(&self, target: &Target) -> Capitals {
        match self.settings.forms {
            Forms::Lemmas => Capitals::None,
            _ => Capitals::of(target, self.wordnet.lexicon),
        }
    }

    /// The pool of a target whose candidates the user gave. They are not filtered.
    fn given(&self, target: &Target) -> Pool {
        let words = target.given.unwrap_or_default().iter().map(|word| word.trim());
        let typed: IndexMap<_, _> = words.map(|word| (lookup_form(word), word)).collect();
        let capitals = self.capitals(target);
        let candidate = |(lemma, typed): (Word, &str)| {
            let form = match self.settings.forms {
                Forms::Lemmas => lemma.clone(),
                _ => {
                    let form = self.inflect(&lemma, target);
                    // A name or an acronym keeps the capitals that it was typed with.
                    let entry = self.wordnet.lexicon.entry(&lemma, target.pos);
                    let is_name = entry.is_none_or(|entry| !entry.is_common());
                    match form.strip_prefix(&typed.to_lowercase()).filter(|_| is_name) {
                        Some(ending) => capitals.applied_to(&format!("{typed}{ending}")),
                        None => capitals.applied_to(&form),
                    }
                }
            };
            Candidate { lemma, form, sources: SourceSet::default(), penalty: 0.0 }
        };
        typed.into_iter().filter(|(lemma, _)| !lemma.is_empty()).map(candidate).collect()
    }

    fn inflect(&self, lemma: &str, target: &Target) -> Word {
        self.wordnet.lexicon.inflect(lemma, target.pos, target.inflection)
    }

    /// Inflects a list, applies the filter rules that need no sentence, and cuts it to the pool's
    /// size.
    fn prepare(
        &self,
        raw_list: Vec<RawCandidate>,
        target: &Target,
        filter: &CandidateFilter,
    ) -> Vec<(Word, RawCandidate)> {
        let (CandidateSettings { forms, pool, .. }, rules) = (self.settings, &self.rules);
        let (place, size) = ((target.pos, target.inflection), pool.map_or(usize::MAX, Into::into));
        let merges_variants = rules.contains(&FilterRule::Variant);
        let mut kept = IndexMap::with_capacity_and_hasher(raw_list.len().min(size), FxBuildHasher);
        for RawCandidate { lemma, form } in raw_list {
            let form = match forms {
                Forms::Lemmas => lemma.clone(),
                Forms::Proposed => form,
                _ => Word::default(),
            };
            let asked = (RawCandidate { lemma, form }, place);
            let new = || CandidateWord::new(asked.0.clone(), place, rules, self.wordnet.lexicon);
            let word = self.words.get(&asked, new);
            let key = match forms {
                Forms::Proposed => &word.raw.form,
                // "colour" and "color" get one key, so only the first of them stays.
                _ if merges_variants => &word.variant_key,
                _ => &word.raw.lemma,
            };
            if !self.blocklist.blocks(&word.raw) && !filter.refuses(rules, &word) {
                kept.entry(key.clone()).or_insert_with(|| word.raw.clone());
            }
            if kept.len() == size {
                break;
            }
        }
        kept.into_iter().collect()
    }

    /// Merges the lists by reciprocal rank, and applies the filter rules that need the sentence.
    fn fuse<'l>(
        &self,
        lists: impl Iterator<Item = &'l FilteredList> + Clone,
        target: &Target,
    ) -> Result<Pool> {
        let entries = lists.clone().map(|(_, list)| list.len()).sum();
        let mut fused: IndexMap<&Word, (f32, &RawCandidate, SourceSet), _> =
            IndexMap::with_capacity_and_hasher(entries, FxBuildHasher);
        for (source, list) in lists {
            for (rank, (key, raw)) in (1u32..).zip(list) {
                let (score, _, sources) =
                    fused.entry(key).or_insert((0.0, raw, SourceSet::default()));
                *score += (rank as f32 + FUSION_OFFSET).recip();
                sources.insert(*source);
            }
        }
        let mut fused: Vec<_> = fused.into_values().collect();
        fused.sort_by(|a, b| b.0.total_cmp(&a.0));
        let filter = OccurrenceFilter::new(
            target,
            &self.wordnet,
            &self.contrasts,
            self.settings.mends_prepositions,
        );
        let (capitals, size) =
            (self.capitals(target), self.settings.pool.map_or(usize::MAX, Into::into));
        if self.rules.contains(&FilterRule::Contrast) {
            filter.judge_contrasts(fused.iter().take(size).map(|(_, raw, _)| &raw.lemma))?;
        }
        let mut pool = Pool::with_capacity(size.min(fused.len()));
        let mut written = FxHashSet::with_capacity_and_hasher(pool.capacity(), FxBuildHasher);
        for (_, raw @ RawCandidate { lemma, form }, sources) in fused {
            if pool.len() == size {
                break;
            }
            // Two lemmas can share a form: "good" and "goods" in a plural's place.
            if let Some(penalty) = filter.penalty(&self.rules, raw, sources)?.log_odds()
                && written.insert(form)
            {
                pool.push(Candidate {
                    lemma: lemma.clone(),
                    form: capitals.applied_to(form),
                    sources,
                    penalty,
                });
            }
        }
        Ok(pool)
    }
}
