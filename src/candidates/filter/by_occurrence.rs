//! Applies the rules that depend on the sentence, or on which sources proposed a candidate, and
//! the one that is too costly to apply to every word of every list.

use std::cell::OnceCell;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::penalty::Penalty;
use super::rule::FilterRule;
use crate::candidates::pool::SourceSet;
use crate::candidates::raw_candidate::RawCandidate;
use crate::candidates::sources::SourceId;
use crate::candidates::target::Target;
use crate::candidates::wordnet::CachedWordnet;
use crate::error::Result;
use crate::lang::en;
use crate::patterns::{ContrastWord, Expression, FrameDemands, contrast_odds};
use crate::text::{Pos, Token, Word, is_listed, lookup_form};
use crate::util::cache::Cache;
use crate::util::frequent_cache::FrequentCache;
use crate::util::threads::lock;

const CACHED_WORDS: usize = 1 << 13;

/// For one target word, the log-odds of a contrast for each candidate that was asked about.
type Contrasts = Mutex<FxHashMap<Word, Option<f32>>>;

pub struct ContrastCache<'a> {
    pairs: Cache<(Word, Pos), Contrasts>,
    /// For each part of speech.
    words: [FrequentCache<Word, ContrastWord<'a>>; Pos::ALL.len()],
}

impl Default for ContrastCache<'_> {
    fn default() -> Self {
        Self {
            pairs: Cache::new(CACHED_WORDS),
            words: Pos::ALL.map(|pos| {
                FrequentCache::new(if pos == Pos::Noun { 4 * CACHED_WORDS } else { CACHED_WORDS })
            }),
        }
    }
}

/// What it needs to know about the sentence is worked out once, when a rule first asks.
pub struct OccurrenceFilter<'t, 'a> {
    target: &'t Target<'t>,
    wordnet: &'t CachedWordnet<'a>,
    contrasts: Arc<Contrasts>,
    contrast_words: &'t FrequentCache<Word, ContrastWord<'a>>,
    mends_prepositions: bool,
    demands: OnceCell<FrameDemands>,
    expression: OnceCell<Option<Expression<'a>>>,
}

impl<'t, 'a> OccurrenceFilter<'t, 'a> {
    pub fn new(
        target: &'t Target,
        wordnet: &'t CachedWordnet<'a>,
        cache: &'t ContrastCache<'a>,
        mends_prepositions: bool,
    ) -> Self {
        Self {
            target,
            wordnet,
            contrasts: cache.pairs.get((target.lemma.clone(), target.pos), Contrasts::default),
            contrast_words: &cache.words[target.pos as usize],
            mends_prepositions,
            demands: OnceCell::new(),
            expression: OnceCell::new(),
        }
    }

    /// What the `rules` together cost a candidate that `sources` proposed.
    pub fn penalty(
        &self,
        rules: &[FilterRule],
        candidate: &RawCandidate,
        sources: SourceSet,
    ) -> Result<Penalty> {
        let (mut total, lemma) = (Penalty::NONE, &candidate.lemma);
        for &rule in rules {
            total += match rule {
                FilterRule::Expression => match self.expression() {
                    Some(whole) if !whole.admits(lemma) => Penalty::of_breaking(whole),
                    _ => Penalty::NONE,
                },
                // The frames of a phrasal verb are not those of its verb.
                FilterRule::Frame if self.expression().is_some_and(Expression::is_phrasal_verb) => {
                    Penalty::NONE
                }
                FilterRule::Frame
                    if self.mends_prepositions && self.demands().mended_for(lemma).is_some() =>
                {
                    Penalty::NONE
                }
                FilterRule::Frame => Penalty::of_frame(self.demands().met_by(lemma)),
                FilterRule::Contrast => {
                    Penalty::of_contrast(self.contrast_odds(lemma)?, self.target.pos)
                }
                _ if self.breaks(rule, candidate, sources) => Penalty::DROP,
                _ => Penalty::NONE,
            };
            if total.log_odds().is_none() {
                break;
            }
        }
        Ok(total)
    }

    fn breaks(
        &self,
        rule: FilterRule,
        RawCandidate { lemma, form }: &RawCandidate,
        sources: SourceSet,
    ) -> bool {
        let (&Target { sentence, index, pos, .. }, lexicon) = (self.target, self.wordnet.lexicon);
        let tokens = &sentence.tokens;
        let near = |reach: usize| {
            &tokens[index.saturating_sub(reach)..tokens.len().min(index + reach + 1)]
        };
        match rule {
            FilterRule::Neighbour => {
                near(1).iter().any(|token| token.form.eq_ignore_ascii_case(form))
            }
            // "A big and large house" says nothing new, and "look at at" is ungrammatical.
            FilterRule::Repeat => {
                let last = lemma.rsplit_once(' ').map(|(_, last)| last).zip(tokens.get(index + 1));
                near(2).iter().any(|token| token.lemma.eq_ignore_ascii_case(lemma))
                    || last.is_some_and(|(last, next)| next.form.eq_ignore_ascii_case(last))
            }
            FilterRule::Unconfirmed => {
                let both_models =
                    sources.contains(SourceId::Paraphraser) && sources.contains(SourceId::Masked);
                !(sources.contains(SourceId::Wordnet)
                    || sources.contains(SourceId::Thesaurus)
                    || both_models
                    || lexicon.entry(lemma, pos).is_some())
            }
            FilterRule::Offensive => {
                (en::insults_people(lemma) || en::insults_people(form))
                    && self.may_describe_person()
            }
            _ => false,
        }
    }

    fn demands(&self) -> &FrameDemands {
        let Target { sentence, index, lemma, pos, .. } = self.target;
        self.demands.get_or_init(|| FrameDemands::of(sentence, *index, lemma, *pos))
    }

    fn expression(&self) -> Option<&Expression<'a>> {
        let find =
            || Expression::around(self.target.sentence, self.target.index, self.wordnet.lexicon);
        self.expression.get_or_init(find).as_ref()
    }

    fn contrast_odds(&self, lemma: &Word) -> Result<Option<f32>> {
        if let Some(&known) = lock(&self.contrasts).get(lemma) {
            return Ok(known);
        }
        self.judge_contrasts([lemma].into_iter())?;
        Ok(lock(&self.contrasts).get(lemma).copied().flatten())
    }

    /// Works out ahead what the rule `contrast` will ask about `lemmas`, which is quicker for many
    /// at once.
    pub fn judge_contrasts<'l>(&self, lemmas: impl Iterator<Item = &'l Word>) -> Result<()> {
        let known = lock(&self.contrasts);
        let new: Vec<_> =
            lemmas.filter(|&lemma| !known.contains_key(lemma)).map(Word::as_str).collect();
        drop(known);
        if !new.is_empty() {
            let (target, relatives) = (self.target, self.wordnet.relatives(self.target));
            let word = |lemma: &str| {
                let gather = || ContrastWord::new(lemma, target.pos, self.wordnet.lexicon);
                self.contrast_words.try_get(lemma, gather)
            };
            let words = new.iter().map(|lemma| word(lemma)).collect::<Result<Vec<_>>>()?;
            let words: Vec<_> = words.iter().map(|word| &**word).collect();
            let odds = contrast_odds(&*word(&target.lemma)?, &words, target.pos, &relatives);
            lock(&self.contrasts).extend(new.into_iter().map(Word::new).zip(odds));
        }
        Ok(())
    }

    /// Whether the target names a person, or describes something that is not known to be a thing.
    fn may_describe_person(&self) -> bool {
        let (Target { sentence, index, lemma, pos, .. }, lexicon) =
            (self.target, self.wordnet.lexicon);
        let token = self.target.token();
        let described = match token.head_index().filter(|_| token.deprel == "amod") {
            _ if en::is_about_people(lemma) => return true,
            _ if *pos == Pos::Noun => return lexicon.is_person(lemma),
            Some(head) => Some(&sentence.tokens[head]),
            None if *pos == Pos::Adjective => {
                sentence.dependents(*index).find(|word| word.base_deprel() == "nsubj")
            }
            None => return false,
        };
        let is_thing = |word: &Token| match (word.upos.as_str(), lookup_form(&word.lemma)) {
            ("NOUN", lemma) => !lexicon.is_person(&lemma) && !en::is_about_people(&lemma),
            (_, lemma) => is_listed("it that this", &lemma),
        };
        !described.is_some_and(is_thing)
    }
}
