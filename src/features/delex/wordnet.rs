//! Section 4.3.1.

use std::collections::BTreeSet;

use compact_str::format_compact;

use crate::features::wordnet::SENSE_COUNTS;
use crate::features::{Batch, Features};
use crate::lexicon::{Lexicon, Relation, SynsetId};
use crate::text::Word;

pub const DEFINITIONS: [(&str, &str); 4] = [
    SENSE_COUNTS[0],
    SENSE_COUNTS[1],
    ("wn_shared_target_sense", "The number of the target's first sense that the candidate shares"),
    ("wn_shared_sense", "The number of that sense among the candidate's"),
];

pub fn extract(lexicon: &Lexicon, batch: Batch, features: &mut [Features]) {
    for (target, pool, Features { rows, own_categories, .. }) in batch.each(features) {
        let synsets = |lemma: &str| -> Option<Vec<_>> {
            Some(
                lexicon.entry(lemma, target.pos)?.senses.iter().map(|sense| sense.synset).collect(),
            )
        };
        let own = synsets(&target.lemma);
        for (candidate, row) in pool.iter().zip(rows) {
            let other = synsets(&candidate.lemma);
            let shared = own.iter().flatten().enumerate().filter_map(|(number, synset)| {
                Some((*synset, [number, other.as_ref()?.iter().position(|other| other == synset)?]))
            });
            let first = shared.clone().next();
            row.extend([&own, &other].map(|synsets| synsets.as_ref().map(|all| all.len() as f32)));
            row.extend([0, 1].map(|side| first.map(|(_, numbers)| numbers[side] as f32 + 1.0)));
            own_categories.push(hypernyms(shared.map(|(synset, _)| synset).collect(), lexicon));
        }
    }
}

/// All that stands above `synsets`, each named by its first word in the alphabet and that word's sense.
fn hypernyms(mut synsets: Vec<SynsetId>, lexicon: &Lexicon) -> Vec<Word> {
    let mut above = BTreeSet::new();
    while let Some(synset) = synsets.pop() {
        let parents = lexicon.links(synset).iter().filter(|link| link.0 == Relation::Hypernym);
        synsets.extend(parents.map(|link| link.1).filter(|&parent| above.insert(parent)));
    }
    let name = |synset| {
        let (entry, sense) = lexicon.members(synset).next()?;
        Some(format_compact!("hypernym={}.{}.{}", entry.lemma, entry.pos.letter(), sense + 1))
    };
    above.into_iter().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use crate::candidates::Target;
    use crate::features::{Group, for_tests};

    /// WordNet 3.0 has "bright, smart" as the third sense of the one and the third of the other.
    #[test]
    fn senses_and_hypernyms() {
        let lexicon = crate::lexicon::for_tests();
        let sentence = crate::annotate::for_tests("He was bright.");
        let target = Target::at(&sentence, 2, lexicon).unwrap();
        let rows =
            for_tests(Group::DelexWordnet, &<_>::default(), target, &["intelligent", "smart"]);
        assert_eq!((rows[0]["wn_target_senses"], rows[0]["wn_senses"]), (Some(10.0), Some(4.0)));
        assert_eq!(
            (rows[0]["wn_shared_sense"], rows[1]["wn_shared_target_sense"]),
            (None, Some(3.0))
        );
        let dog = lexicon.entry("dog", crate::text::Pos::Noun).unwrap().senses[0].synset;
        let above = super::hypernyms(vec![dog], lexicon);
        assert!(
            ["animal.n.1", "entity.n.1"]
                .iter()
                .all(|name| above.contains(&format!("hypernym={name}").into()))
        );
    }
}
