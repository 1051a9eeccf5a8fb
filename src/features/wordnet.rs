//! How WordNet relates the target and the candidate.

use super::{Batch, Features};
use crate::candidates::{Candidate, Pool, Target, Wordnet};
use crate::lexicon::{Entry, Kinship, Lexicon, Relation, Relatives};
use crate::text::Pos;

pub const SENSE_COUNTS: [(&str, &str); 2] = [
    ("wn_target_senses", "The target's number of senses"),
    ("wn_senses", "The candidate's number of senses"),
];

pub const DEFINITIONS: [(&str, &str); 18] = [
    SENSE_COUNTS[0],
    SENSE_COUNTS[1],
    ("wn_count", "The candidate's count in WordNet's sense-tagged texts"),
    ("wn_pos_share", "The share of that count, over all parts of speech, that is in the target's"),
    ("wn_letters", "The candidate's length"),
    ("wn_words", "The number of words in the candidate"),
    ("wn_shared_start", "The share of the shorter lemma with which both start"),
    ("wn_synonym", "The share of the target's uses in which the candidate is a synonym"),
    ("wn_similar", "Likewise, linked by similar-to or in a verb group"),
    ("wn_associated", "Likewise, linked by also-see or entailment"),
    ("wn_hypernym", "Likewise, a hypernym"),
    ("wn_hyponym", "Likewise, a hyponym"),
    ("wn_sibling", "Likewise, under the same hypernym or head adjective"),
    (
        "wn_log_strength",
        "The log of the sum over all links, weighted by kind and by how usual both senses are",
    ),
    ("wn_target_sense", "The target's sense number in the strongest link"),
    ("wn_sense", "The candidate's sense number in the strongest link"),
    ("wn_sense_share", "The share of the candidate's uses that this sense takes"),
    (
        "wn_opposed",
        "The summed strength of the target's relatives of which the candidate is an antonym",
    ),
];

pub fn extract(wordnet: &Wordnet, batch: Batch, features: &mut [Features]) {
    let standing = batch.standing(|target, pool| describe(wordnet, target, pool));
    for (features, described) in features.iter_mut().zip(standing) {
        features.rows.iter_mut().zip(&*described).for_each(|(row, values)| row.extend(values));
    }
}

fn describe(
    wordnet: &Wordnet,
    target: &Target,
    pool: &Pool,
) -> Vec<[Option<f32>; DEFINITIONS.len()]> {
    let (lexicon, relatives) = (wordnet.lexicon, wordnet.relatives(target));
    let senses = |entry: &Entry| entry.senses.len() as f32;
    let target_senses = lexicon.entry(&target.lemma, target.pos).map(senses);
    let describe = |candidate: &Candidate| {
        let lemma = candidate.lemma.as_str();
        let (entry, relative) = (lexicon.entry(lemma, target.pos), relatives.get(lemma));
        let smoothed = |entry: &Entry| entry.count() as f32 + 1.0;
        let in_any_pos: f32 =
            Pos::ALL.iter().filter_map(|&pos| lexicon.entry(lemma, pos)).map(smoothed).sum();
        let shared_start =
            lemma.bytes().zip(target.lemma.bytes()).take_while(|(a, b)| a == b).count();
        let share = |kinship: Kinship| {
            target_senses
                .map(|_| relative.map_or(0.0, |relative| relative.shares[kinship as usize]))
        };
        let link = relative.filter(|relative| relative.strength > 0.0);
        [
            target_senses,
            entry.map(senses),
            entry.map(|entry| entry.count() as f32),
            entry.map(|entry| smoothed(entry) / in_any_pos),
            Some(lemma.chars().count() as f32),
            Some(lemma.split(' ').count() as f32),
            super::ratio(shared_start as f32, lemma.len().min(target.lemma.len()) as f32),
            share(Kinship::Synonym),
            share(Kinship::Similar),
            share(Kinship::Associated),
            share(Kinship::Hypernym),
            share(Kinship::Hyponym),
            share(Kinship::Sibling),
            link.map(|link| link.strength.ln()),
            link.map(|link| link.senses[0] as f32),
            link.map(|link| link.senses[1] as f32),
            link.map(|link| link.own_share),
            entry.map(|entry| opposition(entry, &relatives, lexicon)),
        ]
    };
    pool.iter().map(describe).collect()
}

/// WordNet lists few antonyms: "shrink" is one of "expand", but not of "grow".
fn opposition(entry: &Entry, relatives: &Relatives, lexicon: &Lexicon) -> f32 {
    let links = entry.senses.iter().flat_map(|sense| lexicon.links(sense.synset));
    let opposites =
        links.filter(|link| link.0 == Relation::Antonym).flat_map(|link| lexicon.members(link.1));
    let strengths = opposites
        .filter_map(|(opposite, _)| Some(relatives.get(opposite.lemma.as_str())?.strength));
    strengths.fold(0.0, |sum, strength| sum + strength)
}
