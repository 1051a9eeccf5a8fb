//! The word lists that the rules of inflection need beyond WordNet's exception lists.
//!
//! WordNet's lists do not say which form is the past and which the participle, they omit forms that
//! equal the lemma (put, sheep), and they mix current forms with archaic ones (wrought, brethren).

use std::sync::LazyLock;

use compact_str::format_compact;
use rustc_hash::FxHashMap;

use crate::text::{Word, is_listed};

/// Lemma, past and participle; a missing form repeats the one before it.
const STRONG_VERBS: &str = "arise arose arisen, awake awoke awoken, be was been, bear bore borne, \
    beat beat beaten, begin began begun, bend bent, bet, bid, bind bound, bite bit bitten, \
    bleed bled, blow blew blown, break broke broken, breed bred, bring brought, broadcast, \
    build built, burst, buy bought, cast, catch caught, choose chose chosen, cling clung, \
    come came come, cost, creep crept, cut, deal dealt, dig dug, do did done, draw drew drawn, \
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, \
    fight fought, find found, flee fled, fling flung, fly flew flown, forbid forbade forbidden, \
    forget forgot forgotten, forsake forsook forsaken, freeze froze frozen, get got, \
    give gave given, go went gone, grind ground, grow grew grown, hang hung, have had, \
    hear heard, hew hewed hewn, hide hid hidden, hit, hold held, hurt, input, keep kept, \
    kneel knelt, know knew known, lay laid, lead led, leave left, lend lent, let, lie lay lain, \
    light lit, lose lost, make made, mean meant, meet met, mow mowed mown, pay paid, \
    prove proved proven, put, quit, read, rend rent, rid, ride rode ridden, ring rang rung, \
    rise rose risen, run ran run, say said, see saw seen, seek sought, sell sold, send sent, set, \
    sew sewed sewn, shake shook shaken, shed, shine shone, shoot shot, show showed shown, \
    shrink shrank shrunk, shut, sing sang sung, sink sank sunk, sit sat, slay slew slain, \
    sleep slept, slide slid, sling slung, slink slunk, slit, smite smote smitten, sow sowed sown, \
    speak spoke spoken, speed sped, spend spent, spin spun, spit spat, split, spread, \
    spring sprang sprung, stand stood, steal stole stolen, stick stuck, sting stung, \
    stink stank stunk, strew strewed strewn, stride strode stridden, strike struck, \
    string strung, strive strove striven, swear swore sworn, sweep swept, swell swelled swollen, \
    swim swam swum, swing swung, take took taken, teach taught, tear tore torn, tell told, \
    think thought, throw threw thrown, thrust, tread trod trodden, wake woke woken, \
    wear wore worn, weave wove woven, weep wept, win won, wind wound, wring wrung, \
    write wrote written";

/// A strong verb keeps its forms after these prefixes: "undergo", "underwent".
const VERB_PREFIXES: &[&str] = &[
    "", "baby", "back", "be", "breast", "brow", "counter", "for", "fore", "gain", "ghost", "ham",
    "hand", "inter", "mis", "misunder", "off", "out", "over", "par", "pre", "proof", "re", "sight",
    "simul", "spell", "sub", "tele", "type", "un", "under", "up", "way", "with",
];
/// Regular verbs that look like a prefix and a strong verb.
const FALSE_COMPOUNDS: &[&str] = &["behave", "belay", "belie", "parlay", "relay"];

/// Nouns whose plural is the lemma.
const INVARIANT_NOUNS: &str = "bison chassis cod corps craft data deer elk headquarters means media \
    moose offspring reindeer salmon series sheep species swine trout";
/// Nouns that take a plural verb, though their ending does not show it.
const PLURAL_NOUNS: &str = "cattle clergy clothes gentry kine kinfolk kinsfolk livestock people personnel \
    police townsfolk townspeople vermin";
/// The endings of compounds that keep the irregular plural of their last part.
const COMPOUND_PLURALS: [(&str, &str); 8] = [
    ("child", "children"),
    ("person", "people"),
    ("mouse", "mice"),
    ("tooth", "teeth"),
    ("fish", "fish"),
    ("aircraft", "aircraft"),
    ("ercraft", "ercraft"),
    ("spacecraft", "spacecraft"),
];

/// Irregular plurals in current use, beyond the endings that `plural_is_current` accepts.
const CURRENT_PLURALS: &str = "addenda algae alumni appendices automata bacteria cacti children \
    corpora criteria curricula data errata feet foci fungi geese genera grandchildren indices \
    larvae lice loci matrices maxima media memoranda mice millennia minima nuclei ova oxen phenomena \
    phyla quanta quizzes radii schoolchildren spectra stimuli strata symposia taxa teeth termini \
    vertebrae vertices";

/// Common nouns with no plural.
const UNCOUNTABLE_NOUNS: &str = "advice apparel assistance attire baggage cash clothing courage \
    equipment evidence feedback fun furniture garbage guidance hardware help homework hosiery \
    information knowledge know-how legislation luck luggage machinery mail merchandise money music \
    progress research rubbish scenery significance software somebody someone spending staff stuff traffic transportation trash wealth \
    weaponry weather wildlife worth";
/// Adjectives and adverbs with no comparative or superlative.
const UNGRADABLE_WORDS: &str = "additional again ago already also chief elder eldest entire extra \
    final first foremost former further last latter main major next only other own previous prior same sole then total very whole";

/// Words in -man that are not compounds of "man".
const REGULAR_MAN: &str = "caiman doberman german human ottoman roman shaman talisman";

/// Lemma, comparative and superlative.
const DEGREES: &[[&str; 3]] = &[
    ["bad", "worse", "worst"],
    ["badly", "worse", "worst"],
    ["early", "earlier", "earliest"],
    ["far", "farther", "farthest"],
    ["good", "better", "best"],
    ["little", "less", "least"],
    ["many", "more", "most"],
    ["much", "more", "most"],
    ["well", "better", "best"],
];

/// Adjectives of two syllables that take -er.
const TAKES_SUFFIX: &str = "clever gentle humble narrow noble quiet shallow simple subtle";
/// Adjectives of one syllable that do not take -er.
const TAKES_MORE: &str = "due fake fun ill just key like prime real right wrong";

/// The past and the participle of a strong verb, or of a compound of one.
pub fn strong_verb(lemma: &str) -> Option<[Word; 2]> {
    static FORMS: LazyLock<FxHashMap<&str, [&str; 2]>> = LazyLock::new(|| {
        let verbs = STRONG_VERBS.split(", ").map(|verb| {
            let forms: Vec<_> = verb.split(' ').collect();
            let last = forms.len() - 1;
            (forms[0], [forms[last.min(1)], forms[last]])
        });
        verbs.collect()
    });
    if FALSE_COMPOUNDS.contains(&lemma) {
        return None;
    }
    VERB_PREFIXES.iter().find_map(|prefix| {
        let forms = FORMS.get(lemma.strip_prefix(prefix)?)?;
        Some(forms.map(|form| format_compact!("{prefix}{form}")))
    })
}

/// The irregular verb that a compound ends in: the "sit" of "babysit".
pub fn strong_root(lemma: &str) -> Option<&str> {
    let mut roots = VERB_PREFIXES.iter().filter_map(|prefix| lemma.strip_prefix(prefix));
    strong_verb(lemma).and_then(|_| roots.rfind(|root| strong_verb(root).is_some()))
}

pub fn is_uncountable(lemma: &str) -> bool {
    is_listed(UNCOUNTABLE_NOUNS, lemma)
}

pub fn is_ungradable(lemma: &str) -> bool {
    is_listed(UNGRADABLE_WORDS, lemma)
}

pub fn is_invariant_noun(lemma: &str) -> bool {
    is_listed(INVARIANT_NOUNS, lemma)
        || plural_of_compound(lemma).is_some_and(|plural| plural == lemma)
}

pub fn is_always_plural(lemma: &str) -> bool {
    is_listed(PLURAL_NOUNS, lemma)
}

pub fn plural_of_compound(lemma: &str) -> Option<Word> {
    COMPOUND_PLURALS.iter().find_map(|(singular, plural)| {
        Some(format_compact!("{}{plural}", lemma.strip_suffix(singular)?))
    })
}

/// Whether a plural from the exception lists is still in use: "wives" is, "brethren" is not.
pub fn plural_is_current(lemma: &str, plural: &str) -> bool {
    plural.ends_with("ves") && !is_listed("beef dwarf roof staff turf", lemma)
        || plural.ends_with("oes")
            && !is_listed("banjo flamingo fresco ghetto halo manifesto memento zero", lemma)
        || lemma.ends_with("is") && plural.ends_with("es")
        || is_listed(CURRENT_PLURALS, plural)
}

pub fn is_man_compound(lemma: &str) -> bool {
    lemma.ends_with("man") && !is_listed(REGULAR_MAN, lemma)
}

#[derive(Clone, Copy)]
pub enum Degree {
    Comparative,
    Superlative,
}

/// The comparative or superlative of a word that has irregular ones.
pub fn graded(lemma: &str, degree: Degree) -> Option<&'static str> {
    let &[_, comparative, superlative] = DEGREES.iter().find(|[base, ..]| *base == lemma)?;
    Some(match degree {
        Degree::Comparative => comparative,
        Degree::Superlative => superlative,
    })
}

/// Whether an adjective is compared with -er and -est. `None` if its length decides.
pub fn takes_suffix(lemma: &str) -> Option<bool> {
    is_listed(TAKES_SUFFIX, lemma).then_some(true).or(is_listed(TAKES_MORE, lemma).then_some(false))
}
