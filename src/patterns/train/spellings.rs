//! Finds the pairs of an American and a British spelling. The corpus must have both dialects in it,
//! as Wikipedia does.

use super::counter::PatternCounter;
use crate::lang::en::{self, Dialect, Inflection};
use crate::lexicon::{Entry, Lexicon};
use crate::patterns::spellings::Spellings;
use crate::text::Word;

/// The range of the British spelling's share. Outside it, both dialects prefer the same spelling,
/// as with "advertise" and "dialogue".
const BRITISH_SHARE: std::ops::Range<f32> = 0.06..0.8;

pub fn find(counter: &PatternCounter, lexicon: &Lexicon) -> Spellings {
    let mut spellings = Spellings::default();
    for entry in lexicon.entries().filter(|entry| entry.is_common() && !entry.lemma.contains(' ')) {
        let (american, pos) = (&entry.lemma, entry.pos);
        let forms = |lemma: &Word| {
            let forms = Inflection::all(pos).iter().map(|&one| lexicon.inflect(lemma, pos, one));
            forms
                .filter(|form| counter.forms.get(form).is_some_and(|[lower, _]| *lower > 1))
                .collect::<Vec<_>>()
        };
        if let Some(british) =
            en::british_spellings(american).find(|other| is_variant(entry, other, counter, lexicon))
        {
            spellings.respelled[Dialect::British as usize][pos as usize]
                .insert(american.clone(), british.clone());
            spellings.respelled[Dialect::American as usize][pos as usize]
                .insert(british.clone(), american.clone());
            // "Meters" or "license" may be British too, in a sense or part of speech of their own.
            if !en::is_also_british(american) {
                spellings
                    .marks
                    .extend(forms(american).into_iter().map(|form| (form, Dialect::American)));
            }
            let own = forms(&british).into_iter().filter(|form| !en::is_also_american(form));
            spellings.marks.extend(own.map(|form| (form, Dialect::British)));
        }
        for form in forms(american) {
            let doubled = en::with_british_l(american, &form).filter(|doubled| {
                counter.forms.contains_key(doubled)
                    && lexicon.bases(doubled, pos).all(|base| base.lemma == *american)
            });
            if let Some(doubled) = doubled.filter(|doubled| !en::is_also_american(doubled)) {
                spellings.marks.extend([(form, Dialect::American), (doubled, Dialect::British)]);
            }
        }
    }
    spellings
}

/// Whether `british` is the same word as `american`, and each is the usual spelling somewhere.
fn is_variant(
    american: &Entry,
    british: &Word,
    counter: &PatternCounter,
    lexicon: &Lexicon,
) -> bool {
    let [own, other] =
        [&american.lemma, british].map(|lemma| counter.uses(lemma, american.pos) as f32);
    // These two differences are so regular that they need little evidence.
    let is_regular = british.contains("our") && british.len() > 5
        || british.contains("ise")
        || british.contains("isation");
    let is_same_word = match lexicon.entry(british, american.pos) {
        Some(entry) => {
            let senses = american.senses.iter().zip(american.sense_shares());
            let shared = senses
                .filter(|(sense, _)| entry.senses.iter().any(|other| other.synset == sense.synset));
            shared.map(|(_, share)| share).sum::<f32>() > 0.5
        }
        None => is_regular && other >= 2.0,
    };
    is_same_word
        && (BRITISH_SHARE.contains(&(other / (own + other))) || is_regular && own + other < 30.0)
}
