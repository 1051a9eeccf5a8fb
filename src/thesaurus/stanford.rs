//! The names that Stanford's collapsed dependencies, and so JoBimText's thesauri, have for the
//! relations of Universal Dependencies. With them, our parses match such a thesaurus's contexts.

use compact_str::format_compact;

use crate::text::Word;

/// Each relation of ours, and those of Stanford that it replaced.
const RENAMED: [(&str, &str); 16] = [
    ("obj", "dobj"),
    ("compound", "nn"),
    ("compound:prt", "prt"),
    ("nsubj:pass", "nsubjpass"),
    ("csubj:pass", "csubjpass"),
    ("aux:pass", "auxpass"),
    ("nmod:poss", "poss"),
    ("nummod", "num"),
    ("det:predet", "predet"),
    ("acl:relcl", "rcmod relcl"),
    ("acl", "partmod vmod infmod"),
    ("obl", "tmod npadvmod"),
    ("obl:tmod", "tmod"),
    ("obl:npmod", "npadvmod"),
    ("obl:unmarked", "tmod npadvmod"),
    ("fixed", "mwe"),
];

/// The other names of a relation as `for_each_dependency` gives it, seen from either end.
pub fn other_names(relation: &str) -> Vec<Word> {
    let (sign, relation) = relation.strip_prefix('-').map_or(("", relation), |rest| ("-", rest));
    let renamed = RENAMED.iter().filter(|(ours, _)| *ours == relation);
    let mut names: Vec<_> =
        renamed.flat_map(|(_, theirs)| theirs.split(' ')).map(Word::new).collect();
    match relation.split_once(':') {
        // spaCy's English labels, which lexsub collapses with a colon, are of the same family.
        Some(("obl" | "nmod" | "prep", preposition)) => {
            names.extend(['_', ':'].map(|joint| format_compact!("prep{joint}{preposition}")))
        }
        Some(("conj", conjunction)) => names.push(format_compact!("conj_{conjunction}")),
        _ => {}
    }
    names.extend((relation == "obl:by").then(|| "agent".into()));
    names.iter().map(|name| format_compact!("{sign}{name}")).collect()
}
