//! The rules of inflection, which put a substitute into the form that its target has: "purchase"
//! becomes "purchased" in place of "bought".

use compact_str::format_compact;

use super::exceptions::ExceptionLists;
use super::inflection::Inflection;
use super::irregular::{self, Degree};
use super::lemmatize::possible_lemmas;
use super::penn;
use super::spelling::{add_s, ends_in_consonant_y, ends_in_short_syllable, syllables};
use crate::text::{Pos, Word, is_listed};

/// The form of `lemma` in an inflection. [`can_inflect`] says whether that form is in use.
pub fn inflect(exceptions: &ExceptionLists, lemma: &str, pos: Pos, inflection: Inflection) -> Word {
    if pos == Pos::Verb
        && let Some((verb, particle)) = split_phrasal_verb(lemma)
    {
        return format_compact!("{} {particle}", inflect(exceptions, verb, pos, inflection));
    }
    if inflection == Inflection::Plural
        && let Some((head, rest)) = split_leading_head(lemma)
    {
        return format_compact!("{}{rest}", inflect(exceptions, head, pos, inflection));
    }
    // Any other compound inflects its last word: "double-checked".
    if matches!(pos, Pos::Noun | Pos::Verb)
        && let Some(separator) = lemma.rfind(['-', ' '])
    {
        let (start, last) = lemma.split_at(separator + 1);
        return format_compact!("{start}{}", inflect(exceptions, last, pos, inflection));
    }
    match inflection {
        Inflection::Base => lemma.into(),
        Inflection::Plural => plural(exceptions, lemma),
        Inflection::ThirdPerson => match lemma {
            "be" => "is".into(),
            "have" => "has".into(),
            _ if lemma.ends_with("go") || lemma.ends_with("do") => format_compact!("{lemma}es"),
            // The lists have "echoes" only as a noun.
            _ => [pos, Pos::Noun]
                .into_iter()
                .find_map(|pos| exceptions.find_form(lemma, pos, |form| form.ends_with("oes")))
                .unwrap_or_else(|| add_s(lemma)),
        },
        Inflection::Past | Inflection::Participle => match irregular::strong_verb(lemma) {
            Some([past, _]) if inflection == Inflection::Past => past,
            Some([_, participle]) => participle,
            None => add_suffix(exceptions, lemma, pos, "ed"),
        },
        Inflection::Gerund => add_suffix(exceptions, lemma, pos, "ing"),
        Inflection::Comparative => graded(exceptions, lemma, pos, Degree::Comparative),
        Inflection::Superlative => graded(exceptions, lemma, pos, Degree::Superlative),
    }
}

/// Splits a verb of several words into the word that inflects and the rest: "gave" and "up".
pub fn split_phrasal_verb(verb: &str) -> Option<(&str, &str)> {
    verb.split_once(' ')
}

/// Splits a noun whose first part takes the plural: "passer" and "-by", "point" and " of view".
fn split_leading_head(noun: &str) -> Option<(&str, &str)> {
    if noun == "passerby" {
        return Some(noun.split_at("passer".len()));
    }
    let mut separators = noun.match_indices(['-', ' ']).map(|(at, _)| noun.split_at(at));
    separators.find(|(head, rest)| match rest[1..].split_once(['-', ' ']) {
        Some((link, _)) => {
            is_listed("at de in of", link) && !is_listed("jack out stay stick", head)
        }
        None => {
            is_listed("by in on up", &rest[1..]) && head.ends_with("er") && *head != "cover"
                || is_listed("apparent elect general laureate martial", &rest[1..])
                    && !is_listed("brigadier lieutenant major", head)
        }
    })
}

/// Which inflection of `lemma` the `form` is. The Penn tag decides among the readings that the
/// spelling allows, so a wrong or missing tag does no harm where the spelling is unambiguous.
pub fn inflection_of(
    exceptions: &ExceptionLists,
    form: &str,
    lemma: &str,
    pos: Pos,
    penn_tag: &str,
) -> Inflection {
    // Taggers take "physics" and "news" for plurals.
    if form == lemma && (lemma.ends_with("ics") || lemma == "news") {
        return Inflection::Base;
    }
    if form == lemma && pos == Pos::Noun && irregular::is_always_plural(lemma) {
        return Inflection::Plural;
    }
    let all = Inflection::all(pos);
    let tagged = Some(penn::inflection(penn_tag)).filter(|tagged| all.contains(tagged));
    let mut readings = tagged.iter().chain(all).copied();
    let spelled = readings.find(|&reading| inflect(exceptions, lemma, pos, reading) == form);
    spelled.or(tagged).unwrap_or(Inflection::Base)
}

/// Whether English has that form of the lemma: not "informations", "more other" or "more better".
///
/// `count_of` gives the frequency of a lemma in this part of speech, or `None` if there is no such
/// lemma.
pub fn can_inflect(
    exceptions: &ExceptionLists,
    lemma: &str,
    pos: Pos,
    inflection: Inflection,
    count_of: impl Fn(&str) -> Option<u32>,
) -> bool {
    let bases = || possible_lemmas(exceptions, lemma, pos);
    // WordNet has "men" and "teeth" as lemmas too. Their singulars are offered in their place.
    let is_irregular_plural = || {
        let is_commoner = |base: Word| base != lemma && count_of(&base) > count_of(lemma);
        pos == Pos::Noun
            && !lemma.ends_with('s')
            && !irregular::is_invariant_noun(lemma)
            && !irregular::is_always_plural(lemma)
            && bases().any(is_commoner)
    };
    match inflection {
        _ if is_irregular_plural() => false,
        Inflection::Plural => {
            let head = split_leading_head(lemma).map_or(lemma, |(head, _)| head);
            let words: Vec<_> = head.split(' ').collect();
            words.len() <= 2 && !words.last().is_some_and(|last| irregular::is_uncountable(last))
        }
        Inflection::Base if pos == Pos::Noun && irregular::is_always_plural(lemma) => false,
        // WordNet has "words" as a lemma too, but it is first of all a plural.
        Inflection::Base if pos == Pos::Noun && lemma.ends_with('s') => {
            let own_count = count_of(lemma).unwrap_or(0);
            bases().filter_map(|base| count_of(&base)).all(|count| count <= own_count)
        }
        Inflection::Comparative | Inflection::Superlative => {
            let is_degree_of = |base: Word| {
                [Degree::Comparative, Degree::Superlative]
                    .into_iter()
                    .any(|degree| graded(exceptions, &base, pos, degree) == lemma)
            };
            !irregular::is_ungradable(lemma)
                && !lemma.contains(' ')
                && !["more", "most", "less", "least"].contains(&lemma)
                && !bases().filter(|base| count_of(base).is_some()).any(is_degree_of)
        }
        _ => true,
    }
}

fn plural(exceptions: &ExceptionLists, lemma: &str) -> Word {
    // WordNet lists some plurals as lemmas of their own: "goods", "surroundings".
    let is_plural = lemma.ends_with("ics")
        || lemma.ends_with('s')
            && !["ss", "us", "is", "as", "os"].iter().any(|end| lemma.ends_with(end))
            && !is_listed("lens summons", lemma);
    if is_plural || irregular::is_invariant_noun(lemma) || irregular::is_always_plural(lemma) {
        lemma.into()
    } else if irregular::is_man_compound(lemma) {
        format_compact!("{}men", &lemma[..lemma.len() - 3])
    } else if let Some(form) = irregular::plural_of_compound(lemma) {
        form
    } else {
        exceptions
            .find_form(lemma, Pos::Noun, |form| irregular::plural_is_current(lemma, form))
            .unwrap_or_else(|| add_s(lemma))
    }
}

/// The comparative or superlative of an adjective or adverb.
fn graded(exceptions: &ExceptionLists, lemma: &str, pos: Pos, degree: Degree) -> Word {
    if let Some(form) = irregular::graded(lemma, degree) {
        return form.into();
    }
    let (suffix, adverb) = match degree {
        Degree::Comparative => ("er", "more"),
        Degree::Superlative => ("est", "most"),
    };
    let is_short = || match syllables(lemma) {
        1 => !lemma.ends_with("ed") || lemma.len() == 3,
        2 => pos == Pos::Adjective && ends_in_consonant_y(lemma),
        _ => false,
    };
    if irregular::takes_suffix(lemma).unwrap_or_else(is_short) && !lemma.contains(['-', ' ']) {
        add_suffix(exceptions, lemma, pos, suffix)
    } else {
        format_compact!("{adverb} {lemma}")
    }
}

/// Adds a suffix that starts with a vowel, with the changes of spelling that it brings: "stopped",
/// "hoping", "tried".
fn add_suffix(exceptions: &ExceptionLists, lemma: &str, pos: Pos, suffix: &str) -> Word {
    let Some(last) = lemma.chars().next_back() else { return Word::default() };
    let stem = &lemma[..lemma.len() - last.len_utf8()];
    // Doubling follows stress, which only the exception lists know. They also have the British
    // doubling of an unstressed "l" ("travelled"), which is left out here.
    let doubled = format_compact!("{lemma}{}{suffix}", if last == 'c' { 'k' } else { last });
    let stressed = syllables(lemma) == 1
        || last != 'l'
        || ["pel", "trol", "cel", "bel", "nul", "tol"].iter().any(|end| lemma.ends_with(end))
            && !["cancel", "label", "libel", "parcel"].contains(&lemma);
    if stressed && exceptions.find_form(lemma, pos, |form| form == doubled).is_some()
        || ends_in_short_syllable(lemma)
        || pos == Pos::Verb && irregular::strong_root(lemma).is_some_and(ends_in_short_syllable)
    {
        return doubled;
    }
    let keeps_e =
        lemma == "be" || ["ee", "oe", "ye", "singe"].iter().any(|end| lemma.ends_with(end));
    match (last, suffix) {
        ('e', "ing") if lemma.ends_with("ie") => format_compact!("{}ying", &stem[..stem.len() - 1]),
        ('e', "ing") if keeps_e => format_compact!("{lemma}ing"),
        ('e', _) => format_compact!("{stem}{suffix}"),
        (_, "ed" | "er" | "est") if ends_in_consonant_y(lemma) => {
            format_compact!("{stem}i{suffix}")
        }
        _ => format_compact!("{lemma}{suffix}"),
    }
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
             human humans, monarch monarchs, stadium stadiums, criterion criteria, bus buses, \
             quiz quizzes, cattle cattle, passer-by passers-by, runner-up runners-up, \
             cover-up cover-ups, stand-by stand-bys, son-in-law sons-in-law, roof roofs, \
             point_of_view points_of_view, attorney_general attorneys_general, \
             stepchild stepchildren, salesperson salespeople, goldfish goldfish, zero zeros",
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
             babysit babysits babysat babysat babysitting, quiz quizzes quizzed quizzed quizzing, \
             proofread proofreads proofread proofread proofreading, \
             echo echoes echoed echoed echoing, \
             misunderstand misunderstands misunderstood misunderstood misunderstanding, \
             highlight highlights highlighted highlighted highlighting, \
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
