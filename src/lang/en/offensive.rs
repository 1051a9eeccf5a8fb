//! The words that are never offered as substitutes: slurs, obscenities, and outdated names for
//! groups of people. WordNet marks only some of them, and has others as plain synonyms.
//!
//! A harmless sense does not save a word ("to retard growth"). Losing a synonym costs little, and
//! no tagger can be trusted to tell the senses apart.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::text::is_listed;

const OF_ORIGIN_OR_FAITH: &str = "abo blackamoor boche caffer caffre chinaman chink chinky \
    coloreds coloureds coolie cooly coon dago darkey darkie darky eskimo esquimau ginzo gipsy \
    golliwog gook goy greaseball greaser gringo gyp gypsy half-blood half-bred half-breed \
    half-caste halfbreed heathen heathenish heeb hillbilly honkey honkie honky hottentot hymie \
    infidel injun jap jewess jigaboo kaffir kafir kike kraut krauthead limey mammy mohammedan \
    mongoloid muhammadan mulatto negress negro negroes negroid nigga niggard niggardly niggaz \
    nigger nigra octoroon oriental paki paleface papism papist papistic papistical picaninny \
    piccaninny pickaninny pikey polack pommy popery popish quadroon raghead redneck redskin \
    romish sambo sheeny shegetz shiksa shikse shylock slant-eye spic spick spik squaw towelhead \
    wetback whitey wog wop yid";

const OF_BODY_OR_MIND: &str = "cretin cretinous crip cripple crippled crookback crookbacked \
    deaf-and-dumb deaf-mute deformed dimwit fatso fatty feeble-minded feebleminded gimp gimpy \
    half-wit half-witted halfwit handicapped harelip humpbacked hunchback hunchbacked imbecile \
    imbecilic libtard looney loony lunatic madhouse midget mongolism moron moronic nutcase \
    nuthouse psycho retard retardate retardation retarded schizo spastic spaz subnormal tard";

const OF_SEX_OR_GENDER: &str = "bimbo bitch bitchy catamite cissy cuckold dyke effeminate fag \
    faggot faggy fagot floozie floozy harlot hermaphrodite ho hoe homo hooker hussy ladyboy lesbo \
    nance nympho nymphomaniac poof poofter poove pouf shemale sissified sissy skank slattern slut \
    slutty sodomise sodomist sodomite sodomize strumpet thot trannie tranny transvestite trollop \
    wench whore whorehouse whorish";

const OBSCENITIES: &str = "arse arsehole ass asshole badass ballock bastard blowjob bollock \
    bollocks boner boob boobies booby bugger buggery bullshit bunghole butthole cock cocksucker \
    crap crapper crappy cum cunt dammit damn damned dick dickhead dildo douche douchebag dumbass \
    fanny fart farting freaking frigging goddam goddamn goddamned handjob horny jackass jizz \
    minge nookie nooky pecker piss pissed pissing prick pussy putz schlong schmuck shag shite \
    shmuck shtup sod sodding tit titties titty tosser turd twat wank wanker whoreson";

/// These are offensive inside any longer word too.
const STEMS: [&str; 3] = ["fuck", "shit", "nigg"];

const PHRASES: [&str; 13] = [
    "colored person",
    "deaf and dumb",
    "funny farm",
    "indian giver",
    "jack off",
    "jerk off",
    "mental defective",
    "old maid",
    "red indian",
    "red man",
    "uncle tom",
    "white trash",
    "yellow man",
];

/// Words that are harmless for things, and insults for people or for what people are.
const INSULTS: &str = "aborigine alien ape baboon backward barbarian bird broad butch changeling \
    chick colored coloured cow cracker crone dame defective degenerate deviant deviate dike dog \
    doll dumb dwarf fairy fat freak frog fruit gorilla hag halt humpback illegal invalid lame \
    mongrel monkey mute nip pansy pervert perverted pig primitive prostitute pygmy queer runt \
    savage skirt spade spinster spook tart tramp vegetable yellow";

/// Whether a word in its lookup form is offensive, or is a phrase or compound with such a word.
pub fn is_offensive(word: &str) -> bool {
    static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        let lists = [OF_ORIGIN_OR_FAITH, OF_BODY_OR_MIND, OF_SEX_OR_GENDER, OBSCENITIES];
        lists.into_iter().flat_map(str::split_whitespace).chain(PHRASES).collect()
    });
    let is_listed = |word: &str| {
        WORDS.contains(word) || word.strip_suffix('s').is_some_and(|stem| WORDS.contains(stem))
    };
    is_listed(word)
        || word.contains([' ', '-']) && word.split([' ', '-']).any(is_listed)
        || STEMS.iter().any(|stem| word.contains(stem))
            && !word.contains("niggl")
            && !word.starts_with("snigger")
}

/// Whether `word` is an insult when it is said of a person.
pub fn insults_people(word: &str) -> bool {
    is_listed(INSULTS, word)
}

/// Whether a word that is no kind of person still speaks of people: "culture", "racial".
pub fn is_about_people(word: &str) -> bool {
    is_listed(
        "ancestry community couple culture descent disabled ethnic family gay group homosexual \
         identity indigenous marriage minority native neighborhood neighbourhood origin \
         population race racial right sexual society tribal tribe",
        word,
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_is_found_in_phrases_but_not_inside_harmless_words() {
        for word in ["gypsy", "gypsy cab", "cripples", "motherfucking"] {
            assert!(super::is_offensive(word), "{word}");
        }
        for word in ["class", "as", "assess", "cocktail", "snigger", "niggle", "spice", "homonym"] {
            assert!(!super::is_offensive(word), "{word}");
        }
    }
}
