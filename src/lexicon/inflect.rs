//! From a lemma to the form that a slot needs.

use compact_str::format_compact;

use super::{Lexicon, irregular};
use crate::text::{Pos, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inflection {
    Base,
    Plural,
    ThirdPerson,
    Past,
    Participle,
    Gerund,
    Comparative,
    Superlative,
}

impl Inflection {
    pub fn from_penn(tag: &str) -> Self {
        match tag {
            "NNS" | "NNPS" => Self::Plural,
            "VBZ" => Self::ThirdPerson,
            "VBD" => Self::Past,
            "VBN" => Self::Participle,
            "VBG" => Self::Gerund,
            "JJR" | "RBR" => Self::Comparative,
            "JJS" | "RBS" => Self::Superlative,
            _ => Self::Base,
        }
    }

    /// The inflections that a part of speech has, the base first.
    pub fn all(pos: Pos) -> &'static [Self] {
        match pos {
            Pos::Noun => &[Self::Base, Self::Plural],
            Pos::Verb => {
                &[Self::Base, Self::ThirdPerson, Self::Past, Self::Participle, Self::Gerund]
            }
            Pos::Adjective | Pos::Adverb => &[Self::Base, Self::Comparative, Self::Superlative],
        }
    }
}

impl Lexicon {
    /// How `form` is inflected. The Penn tag decides among the readings that the spelling allows,
    /// so a wrong or missing tag does no harm where the spelling is plain.
    pub fn inflection_of(&self, form: &str, lemma: &str, pos: Pos, penn_tag: &str) -> Inflection {
        // Taggers take "physics" and "news" for plurals.
        if form == lemma && (lemma.ends_with("ics") || lemma == "news") {
            return Inflection::Base;
        }
        let all = Inflection::all(pos);
        let tagged = Some(Inflection::from_penn(penn_tag)).filter(|tagged| all.contains(tagged));
        let mut readings = tagged.iter().chain(all).copied();
        let spelled = readings.find(|&reading| self.inflect(lemma, pos, reading) == form);
        spelled.or(tagged).unwrap_or(Inflection::Base)
    }

    /// Whether English has that form of the lemma: not "informations", "more other" or "more better".
    pub fn can_inflect(&self, lemma: &str, pos: Pos, inflection: Inflection) -> bool {
        match inflection {
            // The head of "point of view" is not its last word.
            Inflection::Plural => {
                let words: Vec<_> = lemma.split(' ').collect();
                words.len() <= 2
                    && !words.last().is_some_and(|last| irregular::is_uncountable(last))
            }
            // WordNet has "words" as a lemma too, but it is first of all a plural.
            Inflection::Base if pos == Pos::Noun && lemma.ends_with('s') => {
                let own = self.entry(lemma, pos).map_or(0, crate::lexicon::Entry::count);
                self.bases(lemma, pos).all(|base| base.count() <= own)
            }
            Inflection::Comparative | Inflection::Superlative => {
                let is_degree_of = |base: &crate::lexicon::Entry| {
                    [0, 1].iter().any(|&degree| self.degree(&base.lemma, pos, degree) == lemma)
                };
                !irregular::is_ungradable(lemma)
                    && !lemma.contains(' ')
                    && !["more", "most", "less", "least"].contains(&lemma)
                    && !self.bases(lemma, pos).any(is_degree_of)
            }
            _ => true,
        }
    }

    pub fn inflect(&self, lemma: &str, pos: Pos, inflection: Inflection) -> Word {
        // "Gave up" inflects its first word and "double-checked" its last.
        if pos == Pos::Verb
            && let Some((verb, particle)) = lemma.split_once(' ')
        {
            return format_compact!("{} {particle}", self.inflect(verb, pos, inflection));
        }
        if matches!(pos, Pos::Noun | Pos::Verb)
            && let Some(cut) = lemma.rfind(['-', ' '])
        {
            let (start, last) = lemma.split_at(cut + 1);
            return format_compact!("{start}{}", self.inflect(last, pos, inflection));
        }
        match inflection {
            Inflection::Base => lemma.into(),
            Inflection::Plural => self.plural(lemma),
            Inflection::ThirdPerson => match lemma {
                "be" => "is".into(),
                "have" => "has".into(),
                _ if lemma.ends_with("go") || lemma.ends_with("do") => format_compact!("{lemma}es"),
                _ => self
                    .listed_form(lemma, pos, |form| form.ends_with("oes"))
                    .unwrap_or_else(|| add_s(lemma)),
            },
            Inflection::Past | Inflection::Participle => match irregular::strong_verb(lemma) {
                Some([past, _]) if inflection == Inflection::Past => past,
                Some([_, participle]) => participle,
                None => self.add_suffix(lemma, pos, "ed"),
            },
            Inflection::Gerund => self.add_suffix(lemma, pos, "ing"),
            Inflection::Comparative => self.degree(lemma, pos, 0),
            Inflection::Superlative => self.degree(lemma, pos, 1),
        }
    }

    fn listed_form(&self, lemma: &str, pos: Pos, wanted: impl Fn(&str) -> bool) -> Option<Word> {
        self.irregular_forms[pos as usize].get(lemma)?.iter().find(|form| wanted(form)).cloned()
    }

    fn plural(&self, lemma: &str) -> Word {
        // WordNet lists some plurals as lemmas of their own: "goods", "surroundings".
        let is_plural = lemma.ends_with("ics")
            || lemma.ends_with('s')
                && !["ss", "us", "is", "as", "os"].iter().any(|end| lemma.ends_with(end))
                && lemma != "lens";
        if is_plural || irregular::is_invariant_noun(lemma) {
            lemma.into()
        } else if irregular::is_man_compound(lemma) {
            format_compact!("{}men", &lemma[..lemma.len() - 3])
        } else if lemma == "person" {
            "people".into()
        } else {
            self.listed_form(lemma, Pos::Noun, |form| irregular::plural_is_current(lemma, form))
                .unwrap_or_else(|| add_s(lemma))
        }
    }

    fn degree(&self, lemma: &str, pos: Pos, degree: usize) -> Word {
        if let Some(forms) = irregular::degrees(lemma) {
            return forms[degree].into();
        }
        let is_short = || match syllables(lemma) {
            1 => !lemma.ends_with("ed") || lemma.len() == 3,
            2 => pos == Pos::Adjective && ends_in_consonant_y(lemma),
            _ => false,
        };
        if irregular::takes_suffix(lemma).unwrap_or_else(is_short) && !lemma.contains(['-', ' ']) {
            self.add_suffix(lemma, pos, ["er", "est"][degree])
        } else {
            format_compact!("{} {lemma}", ["more", "most"][degree])
        }
    }

    /// Adds a suffix that starts with a vowel.
    fn add_suffix(&self, lemma: &str, pos: Pos, suffix: &str) -> Word {
        let Some(last) = lemma.chars().next_back() else { return Word::default() };
        let stem = &lemma[..lemma.len() - last.len_utf8()];
        // Doubling follows stress, which only the list knows. It also has the British doubling of
        // an unstressed "l" (travelled), which is left out.
        let doubled = format_compact!("{lemma}{}{suffix}", if last == 'c' { 'k' } else { last });
        let stressed = syllables(lemma) == 1
            || last != 'l'
            || ["pel", "trol", "cel", "bel", "nul", "tol"].iter().any(|end| lemma.ends_with(end))
                && !["cancel", "label", "libel", "parcel"].contains(&lemma);
        if stressed && self.listed_form(lemma, pos, |form| form == doubled).is_some()
            || ends_in_short_syllable(lemma)
        {
            return doubled;
        }
        let keeps_e =
            lemma == "be" || ["ee", "oe", "ye", "singe"].iter().any(|end| lemma.ends_with(end));
        match (last, suffix) {
            ('e', "ing") if lemma.ends_with("ie") => {
                format_compact!("{}ying", &stem[..stem.len() - 1])
            }
            ('e', "ing") if keeps_e => format_compact!("{lemma}ing"),
            ('e', _) => format_compact!("{stem}{suffix}"),
            (_, "ed" | "er" | "est") if ends_in_consonant_y(lemma) => {
                format_compact!("{stem}i{suffix}")
            }
            _ => format_compact!("{lemma}{suffix}"),
        }
    }
}

fn add_s(lemma: &str) -> Word {
    let hard_ch = ["arch", "epoch", "stomach", "tech"].iter().any(|end| lemma.ends_with(end))
        && !["arch", "march", "starch"].contains(&lemma)
        && !lemma.ends_with("search");
    if ends_in_consonant_y(lemma) {
        format_compact!("{}ies", &lemma[..lemma.len() - 1])
    } else if ["s", "x", "z", "ch", "sh"].iter().any(|end| lemma.ends_with(end)) && !hard_ch {
        format_compact!("{lemma}es")
    } else {
        format_compact!("{lemma}s")
    }
}

pub(super) fn is_vowel(letter: u8) -> bool {
    b"aeiou".contains(&letter)
}

fn ends_in_consonant_y(word: &str) -> bool {
    matches!(word.as_bytes(), [.., before, b'y'] if !is_vowel(*before))
}

/// One syllable with one vowel before one consonant, as in "stop".
pub(super) fn ends_in_short_syllable(word: &str) -> bool {
    let [onset @ .., vowel, last] = word.as_bytes() else { return false };
    !onset.is_empty()
        && !onset.iter().any(|&letter| is_vowel(letter) || letter == b'y')
        && is_vowel(*vowel)
        && b"bdgklmnprtv".contains(last)
}

fn syllables(word: &str) -> usize {
    let sounded = word.strip_suffix('e').filter(|stem| !stem.ends_with('l') || stem.len() < 5);
    let letters = sounded.unwrap_or(word).as_bytes();
    let is_sounded = |letter: &u8| is_vowel(*letter) || *letter == b'y';
    letters.split(|letter| !is_sounded(letter)).filter(|vowels| !vowels.is_empty()).count().max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lexicon::for_tests;

    fn check(pos: Pos, paradigms: &str) {
        for paradigm in paradigms.split(", ") {
            let expected: Vec<_> = paradigm.split(' ').map(|form| form.replace('_', " ")).collect();
            let inflect = |&inflection| for_tests().inflect(&expected[0], pos, inflection);
            assert_eq!(Inflection::all(pos).iter().map(inflect).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn nouns() {
        check(
            Pos::Noun,
            "city cities, box boxes, day days, child children, brother brothers, wife wives, \
             crisis crises, hero heroes, photo photos, sheep sheep, goods goods, woman women, \
             human humans, monarch monarchs, stadium stadiums, criterion criteria, bus buses",
        );
    }

    #[test]
    fn verbs() {
        check(
            Pos::Verb,
            "stop stops stopped stopped stopping, visit visits visited visited visiting, \
             prefer prefers preferred preferred preferring, try tries tried tried trying, \
             undergo undergoes underwent undergone undergoing, put puts put put putting, \
             work works worked worked working, die dies died died dying, \
             agree agrees agreed agreed agreeing, panic panics panicked panicked panicking, \
             travel travels traveled traveled traveling, become becomes became become becoming, \
             control controls controlled controlled controlling, \
             behave behaves behaved behaved behaving, give_up gives_up gave_up given_up giving_up",
        );
    }

    #[test]
    fn degrees() {
        check(
            Pos::Adjective,
            "big bigger biggest, large larger largest, happy happier happiest, good better best, \
             simple simpler simplest, vivid more_vivid most_vivid, real more_real most_real",
        );
        check(Pos::Adverb, "quickly more_quickly most_quickly, fast faster fastest");
    }

    #[test]
    fn the_spelling_overrules_a_wrong_tag() {
        let of = |form, lemma, tag| for_tests().inflection_of(form, lemma, Pos::Verb, tag);
        assert_eq!(of("walked", "walk", "VBN"), Inflection::Participle);
        assert_eq!(of("taken", "take", "VBD"), Inflection::Participle);
        assert_eq!(of("runs", "run", "NNS"), Inflection::ThirdPerson);
        assert_eq!(of("learnt", "learn", "VBD"), Inflection::Past);
    }
}
