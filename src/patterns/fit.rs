//! Decides whether a candidate can stand in its target's frames, and whether the form that it would
//! need is in use.
//!
//! A candidate must have each frame in at least a set fraction of the share that the target has it
//! in. So a preposition that the target calls for ("consist of") rules out most candidates, and one
//! that any verb can take ("slept in the hall") hardly any. A wrong parse does little harm for the
//! same reason: the target seldom has that frame.

use super::frame::{Frame, frames_of};
use super::table::{WordPatterns, WordProfile};
use crate::lang::en::{self, Inflection};
use crate::lexicon::Lexicon;
use crate::text::{Pos, Sentence, is_listed, lookup_form};

/// A word with fewer uses than this may lack a form by chance.
const MIN_USES: u32 = 8;
/// The parser finds an object in up to this share of the uses of a verb that takes none, as "rise".
const FALSE_OBJECTS: f32 = 0.18;

/// The fraction of the target's share that a candidate needs, and the share that it needs in any
/// case. They were chosen on CoInCo and on the `dev` part of the running texts.
fn thresholds(frame: Frame, pos: Pos) -> (f32, f32) {
    match (frame, pos) {
        (Frame::Inflected | Frame::Suffixed | Frame::Periphrastic, _) => (0.0, 0.0),
        (Frame::Transitive, _) => (0.33, 0.0),
        (Frame::Passive, _) => (0.05, 0.01),
        (Frame::Singular, _) => (0.0, 0.04),
        (Frame::Plural, _) => (0.0, 0.012),
        (Frame::Indefinite, _) => (0.0, 0.025),
        (Frame::Mass, _) => (0.12, 0.0),
        (Frame::Intransitive | Frame::Gerund | Frame::ObjectAndPredicate, _) => (0.22, 0.0),
        (Frame::Attributive, Pos::Verb) => (0.03, 0.0),
        (Frame::Attributive, _) => (0.0, 0.06),
        (Frame::Predicative, _) => (0.03, 0.0),
        (_, Pos::Verb) => (0.12, 0.0),
        _ => (0.08, 0.0),
    }
}

/// A word calls for a preposition that follows it in at least this share of its uses.
const GOVERNING_SHARE: f32 = 0.3;
/// A verb takes no preposition if it has an object in at least this share of its uses.
const TRANSITIVE_SHARE: f32 = 0.7;
/// A word with fewer uses does not show what it calls for.
const MIN_GOVERNING_USES: u32 = 100;

/// What becomes of the preposition after a target, for a substitute that does not take it.
pub enum PrepositionChange {
    /// "afraid of" is "worried about".
    To(&'static str),
    /// "arrive at" is "reach".
    Dropped,
}

/// What one occurrence of a target asks of its candidates.
pub struct FrameDemands {
    pos: Pos,
    /// Each frame, with the least share of a candidate's uses that must be in it.
    least_shares: Vec<(Frame, f32)>,
    /// Whether a verb's form depends on its subject's person in a way that only "be" shows.
    needs_agreement: bool,
    is_before_pronoun: bool,
    is_before_preposition: bool,
    /// Whether the next word is a preposition that a verb may call for, as in "consists of".
    is_before_governed: bool,
    /// How well a verb that needs a listener, as "tell" does, meets the demands at best.
    without_listener: f32,
    /// Whether the target is a verb like "tell", and its object is the listener.
    has_listener: bool,
    /// The frame of the next word, if that is a preposition which the target calls for.
    governed: Option<Frame>,
}

impl FrameDemands {
    pub fn of(sentence: &Sentence, index: usize, lemma: &str, pos: Pos) -> Self {
        let own = WordPatterns::embedded().profile(lemma, pos);
        let least_share = |frame| {
            let (fraction, floor) = thresholds(frame, pos);
            let share = own.map(|own| own.share_in(frame));
            let floor = if share.is_some_and(|share| share < floor) { 0.0 } else { floor };
            (frame, floor.max(fraction * share.unwrap_or(0.0)))
        };
        let (frames, next) = (frames_of(sentence, index, pos), sentence.tokens.get(index + 1));
        let is_before_pronoun = next.is_some_and(|next| {
            next.xpos == "PRP" && is_listed("her him it me them us you", &lookup_form(&next.form))
        });
        let has_listener = own.is_some_and(names_listener)
            && (is_before_pronoun && next.is_some_and(|next| next.lemma != "it")
                || next.is_some_and(|next| next.upos == "PROPN")
                || frames.contains(&Frame::ObjectAndClause)
                || frames.contains(&Frame::ObjectAndInfinitive));
        let without_listener = match own.is_some_and(is_like_say) {
            _ if frames.contains(&Frame::Clause) || frames.contains(&Frame::Quotation) => 0.0,
            true => 0.4,
            false => f32::INFINITY,
        };
        let preposition = next.filter(|next| next.upos == "ADP");
        let preposition =
            preposition.and_then(|next| en::preposition_number(&lookup_form(&next.form)));
        // "Of" follows many a noun that does not call for it.
        let is_governed = |frame: &Frame| {
            pos != Pos::Noun
                && frames.contains(frame)
                && own.is_some_and(|own| own.share_in(*frame) >= GOVERNING_SHARE / 2.0)
        };
        Self {
            governed: preposition.map(Frame::Preposition).filter(is_governed),
            pos,
            least_shares: frames.into_iter().map(least_share).collect(),
            without_listener,
            needs_agreement: matches!(&*sentence.tokens[index].xpos, "VBP" | "VBD"),
            is_before_governed: next
                .is_some_and(|next| is_listed("for from of on to with", &next.form)),
            is_before_pronoun,
            is_before_preposition: next.is_some_and(|next| next.upos == "ADP"),
            has_listener,
        }
    }

    /// How the next word must change for `lemma`, if that lacks the preposition which the target
    /// calls for, and plainly calls for something else.
    pub fn mended_for(&self, lemma: &str) -> Option<PrepositionChange> {
        let &(frame, least) = self.least_shares.iter().find(|own| Some(own.0) == self.governed)?;
        let profile = WordPatterns::embedded().profile(lemma, self.pos)?;
        if profile.count < MIN_GOVERNING_USES
            || profile.share_in(frame) >= least
            || lemma.contains(' ')
        {
            return None;
        }
        let shares = (0..)
            .zip(en::PREPOSITIONS)
            .map(|(at, word)| (profile.share_in(Frame::Preposition(at)), word));
        match shares.max_by(|a, b| a.0.total_cmp(&b.0))? {
            (share, word) if share >= GOVERNING_SHARE => Some(PrepositionChange::To(word)),
            _ => (profile.share_in(Frame::Transitive) >= TRANSITIVE_SHARE)
                .then_some(PrepositionChange::Dropped),
        }
    }

    /// How well `lemma` meets the demand that it meets worst: its share of that frame, over the least
    /// that is asked. So less than 1 falls short.
    pub fn met_by(&self, lemma: &str) -> f32 {
        let profile = WordPatterns::embedded().profile(lemma, self.pos);
        let all_or_nothing = |fits: bool| if fits { f32::INFINITY } else { 0.0 };
        if self.pos == Pos::Verb {
            let verb = en::split_phrasal_verb(lemma).map_or(lemma, |(verb, _)| verb);
            let has_object = self.least_shares.iter().any(|own| own.0 == Frame::Transitive);
            // The counts have few uses of "be" as a full verb.
            if verb == "be" {
                return all_or_nothing(
                    !self.needs_agreement && !has_object && !self.is_before_governed,
                );
            }
            if let Some((_, last)) = lemma.rsplit_once(' ') {
                // "Give up it" is wrong. "Look at" needs an object, and "take place" can have none.
                match (en::is_particle(last), en::preposition_number(last)) {
                    (true, _) if self.is_before_pronoun => return 0.0,
                    (true, _) => {}
                    (false, Some(_)) if has_object || profile.is_none() => {
                        return all_or_nothing(has_object);
                    }
                    (false, Some(_)) => {}
                    (false, None) => return all_or_nothing(!has_object),
                }
            }
        }
        // "Capable of" cannot become "up to of".
        let last = lemma.rsplit_once(' ').and_then(|(_, last)| en::preposition_number(last));
        if self.pos == Pos::Adjective && self.is_before_preposition && last.is_some() {
            return 0.0;
        }
        let Some(profile) = profile else { return f32::INFINITY };
        if self.has_listener && is_like_say(profile) {
            return 0.0;
        }
        // Half a use is added, so that a rare word gets the benefit of the doubt.
        let ratios = self.least_shares.iter().map(|&(frame, least)| {
            let ratio = (profile.count_in(frame) as f32 + 0.5) / (least * profile.count as f32);
            // Wrong parses give every word some uses in these frames, which hides a shortfall.
            match frame {
                Frame::Transitive if ratio < 1.0 && profile.share_in(frame) < FALSE_OBJECTS => 0.0,
                Frame::Transitive | Frame::Indefinite | Frame::Plural => ratio * ratio,
                _ => ratio,
            }
        });
        let most = if names_listener(profile) { self.without_listener } else { f32::INFINITY };
        ratios.fold(most, f32::min)
    }
}

/// Whether a verb's object is usually the one who is spoken to, as with "tell".
fn names_listener(verb: &WordProfile) -> bool {
    verb.share_in(Frame::ObjectAndClause) > verb.share_in(Frame::Clause).max(0.1)
}

/// Whether a verb's object is usually what is said, and not who hears it.
fn is_like_say(verb: &WordProfile) -> bool {
    verb.share_in(Frame::Clause) > 0.2 && !names_listener(verb)
}

/// Whether people write `form`, which the rules give for `lemma`: not "pastest" or "frighted".
pub fn is_form_in_use(
    lemma: &str,
    form: &str,
    pos: Pos,
    inflection: Inflection,
    lexicon: &Lexicon,
) -> bool {
    let profile = WordPatterns::embedded().profile(lemma, pos);
    let uses = profile.map_or(0, |profile| profile.count);
    let uses_in = |frame| profile.map_or(0, |profile| profile.count_in(frame));
    match inflection {
        Inflection::Comparative | Inflection::Superlative if form.contains(' ') => {
            uses_in(Frame::Periphrastic) >= (uses / 300).max(1)
        }
        Inflection::Comparative | Inflection::Superlative => {
            uses_in(Frame::Suffixed) > uses / 2000 || lemma.ends_with('y') && uses >= MIN_USES
        }
        // A phrase's last word was counted by itself, and a word outside WordNet may be the user's.
        _ if lemma.contains([' ', '-']) || lexicon.entry(lemma, pos).is_none() => true,
        Inflection::Plural if form == lemma => true,
        Inflection::Plural if uses < MIN_USES => {
            uses_in(Frame::Plural) > 0 || !en::is_abstract(lemma)
        }
        Inflection::Plural => uses_in(Frame::Plural) > uses / 500,
        _ if pos == Pos::Verb => {
            uses_in(Frame::Inflected) >= MIN_USES / 2
                || lexicon.entry(lemma, pos).is_some_and(|entry| entry.count() > 1)
        }
        _ => true,
    }
}
