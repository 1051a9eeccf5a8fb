//! Tells an opposite or a sibling of a word ("south" for "north", "door" for "wall") from a word
//! that means the same. Embeddings and language models put both kinds close to the word.
//!
//! A small network decides, from how WordNet links the two words, how often a corpus sets them side
//! by side, and their vectors, which show what kind of thing they name. `scripts/contrast/train_contrast.py`
//! trains it, and writes `assets/contrast.json`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::contrast_word::ContrastWord;
use super::idioms;
use super::table::{self, WordPatterns, WordProfile};
use crate::lang::en;
use crate::lexicon::{RelativeKind, Relatives, SynsetId};
use crate::store::io::Fingerprint;
use crate::text::Pos;
use crate::util::vector::for_each_dot;

static EMBEDDED: &str = include_str!("../../assets/contrast.json");
/// A link through this share of a word's uses is no sign of one meaning: "hour" has a sense "minute".
const RARE_SENSE: f32 = 0.1;
/// Stands for the distance between senses with no common hypernym.
const UNCONNECTED: usize = 12;

/// A hash of the table, the network and the list of idioms, for the ids of the tasks that depend on them.
pub fn embedded_fingerprint() -> Fingerprint {
    let files = [table::EMBEDDED, EMBEDDED.as_bytes(), idioms::EMBEDDED.as_bytes()];
    let [table, network, idioms] = files.map(Fingerprint::of_bytes);
    Fingerprint::of_bytes(format!("{table}{network}{idioms}").as_bytes())
}

/// One hidden layer of rectified units.
#[derive(Deserialize)]
struct ContrastNetwork {
    units: Vec<ContrastUnit>,
    bias: f32,
}

#[derive(Deserialize)]
struct ContrastUnit {
    weights: Vec<f32>,
    bias: f32,
    output: f32,
}

/// For each of `candidates`, the log-odds that it is a contrast to `target` rather than a synonym.
/// `relatives` are the target's. A word that WordNet lacks cannot be judged.
pub fn contrast_odds(
    target: &ContrastWord,
    candidates: &[&ContrastWord],
    pos: Pos,
    relatives: &Relatives,
) -> Vec<Option<f32>> {
    static NETWORK: LazyLock<ContrastNetwork> =
        LazyLock::new(|| serde_json::from_str(EMBEDDED).expect("the tests parse the same text"));
    let (mut odds, mut places, mut inputs) = (vec![None; candidates.len()], Vec::new(), Vec::new());
    let judged =
        candidates.iter().enumerate().filter(|(_, word)| word.senses.min(target.senses) > 0);
    for (at, &candidate) in judged {
        if are_of_one_scale([target, candidate], pos, relatives) {
            odds[at] = Some(f32::INFINITY);
        } else {
            places.push(at);
            inputs.push(PairFeatures::new([target, candidate], pos, relatives).0);
        }
    }
    let weights: Vec<_> = NETWORK.units.iter().map(|unit| unit.weights.as_slice()).collect();
    let mut outputs = vec![NETWORK.bias; inputs.len()];
    for_each_dot(&inputs, &weights, |row, unit, sum| {
        let ContrastUnit { bias, output, .. } = &NETWORK.units[unit];
        outputs[row] += output * (sum + bias).max(0.0);
    });
    places.into_iter().zip(outputs).for_each(|(at, output)| odds[at] = Some(output));
    odds
}

/// Whether two words are different numbers, frequencies far apart, or different members of a scale
/// such as the months. Many are too rare for the network to know.
fn are_of_one_scale([own, other]: [&ContrastWord; 2], pos: Pos, relatives: &Relatives) -> bool {
    let close = [
        RelativeKind::Synonym,
        RelativeKind::Similar,
        RelativeKind::Hypernym,
        RelativeKind::Hyponym,
    ];
    let shares = relatives.get(other.lemma.as_str()).map(|relative| relative.shares);
    if shares.is_some_and(|shares| close.iter().any(|&kind| shares[kind as usize] > RARE_SENSE)) {
        false
    } else if pos == Pos::Noun {
        own.scales[0].is_some() && other.scales.contains(&own.scales[0])
    } else if pos == Pos::Adverb
        && let Some(own) = en::frequency(&own.lemma)
        && let Some(other) = en::frequency(&other.lemma)
    {
        own.abs_diff(other) > 1
    } else {
        own.is_place_or_number && other.is_place_or_number
    }
}

/// The network's inputs for a target and a candidate. Changing any needs a new network.
#[derive(Serialize)]
pub struct PairFeatures(Vec<f32>);

impl PairFeatures {
    pub fn new(words: [&ContrastWord; 2], pos: Pos, relatives: &Relatives) -> Self {
        let mut features = Self(Vec::with_capacity(384));
        features.0.extend(Pos::ALL.map(|other| f32::from(other == pos)));
        features.add_links(words, relatives);
        features.add_pairings(words, pos);
        features.add_spelling(words.map(|word| word.lemma.as_str()));
        features.add_vectors(words);
        features
    }

    fn add_links(&mut self, [own, other]: [&ContrastWord; 2], relatives: &Relatives) {
        let relative = relatives.get(other.lemma.as_str());
        let shares = relative.map_or([0.0; RelativeKind::COUNT], |relative| relative.shares);
        self.0.extend(shares.map(f32::sqrt));
        self.0.extend(shares.map(|share| f32::from(share > 0.0)));
        self.0.extend(relative.map_or([0.0; 2], |one| [one.strength.sqrt(), one.own_share]));

        for word in [own, other] {
            self.0.extend([(word.senses as f32).ln_1p(), f32::from(word.has_antonym)]);
        }
        // How strongly the candidate's antonyms, and then its synonyms, are related to the target.
        for lemmas in [&other.opposites, &other.synonyms] {
            let strengths = lemmas.iter().filter_map(|lemma| Some(relatives.get(lemma)?.strength));
            self.0.push(strengths.fold(0.0, |sum, strength| sum + strength).sqrt());
        }

        let mut meetings =
            own.paths.iter().flat_map(|own| other.paths.iter().map(|other| meeting(own, other)));
        let nearest = meetings.clone().min_by_key(|[up, down, _]| up + down);
        for found in [meetings.next(), nearest] {
            let [up, down, depth] = found.unwrap_or([UNCONNECTED, UNCONNECTED, 0]);
            self.0.extend([up, down, depth].map(|steps| (steps as f32).ln_1p()));
            self.0.extend([up == 0, down == 0, up == 1 && down == 1].map(f32::from));
        }
    }

    fn add_pairings(&mut self, words: [&ContrastWord; 2], pos: Pos) {
        let (patterns, lemmas) = (WordPatterns::embedded(), words.map(|word| word.lemma.as_str()));
        let profiles = words.map(|word| word.profile);
        let of = |count: fn(&WordProfile) -> u32| {
            profiles.map(|profile| profile.map_or(0, count) as f32 + 1.0)
        };
        let (uses, coordinated) = (of(|word| word.count), of(|word| word.coordinated));
        self.0.extend(uses.into_iter().chain(coordinated).map(f32::ln));
        for count in patterns.pairings(lemmas, pos).map(f32::from) {
            let per_use = count / uses[0].min(uses[1]);
            let dice = count / (coordinated[0] * coordinated[1]).sqrt();
            self.0.extend([count, 1000.0 * per_use, 1000.0 * dice].map(f32::ln_1p));
        }
    }

    /// Opposites often differ only at one end: "import" and "export", "useful" and "useless".
    fn add_spelling(&mut self, [a, b]: [&str; 2]) {
        let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
        let end = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
        self.0
            .extend([start, end].map(|shared| shared as f32 / a.len().min(b.len()).max(1) as f32));
        self.0.extend([a.ends_with(b), b.ends_with(a), b.contains(' ')].map(f32::from));
    }

    /// The cosine, and the sum and the absolute difference of the two vectors; zeros if either
    /// word has none.
    fn add_vectors(&mut self, [a, b]: [&ContrastWord; 2]) {
        let both = a.vector.as_ref().zip(b.vector.as_ref());
        self.0.push(f32::from(both.is_some()));
        self.0.push(both.map_or(0.0, |(a, b)| a.cosine(b)));
        let [a, b] = both.map_or([[0.0; _]; 2], |(a, b)| [a.unit(), b.unit()]);
        self.0.extend(a.iter().zip(&b).map(|(a, b)| a + b));
        self.0.extend(a.iter().zip(&b).map(|(a, b)| (a - b).abs()));
    }
}

/// The steps from each of two senses to their lowest common hypernym, and that hypernym's depth.
fn meeting(own: &[SynsetId], other: &[SynsetId]) -> [usize; 3] {
    match own.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count() {
        0 => [UNCONNECTED, UNCONNECTED, 0],
        depth => [own.len() - depth, other.len() - depth, depth],
    }
}
