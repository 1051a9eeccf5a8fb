//! Tells an opposite or a sibling of a word ("south" for "north", "door" for "wall") from a word
//! that means the same. Embeddings and language models put both kinds close to the word.
//!
//! A small network decides, from how WordNet links the two words, how often a corpus sets them side
//! by side, and their vectors, which show what kind of thing they name. `scripts/contrast/train_contrast.py`
//! trains it, and writes `assets/contrast.json`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::idioms;
use super::table::{self, WordPatterns, WordProfile};
use crate::error::Result;
use crate::lang::en;
use crate::lexicon::{Entry, Lexicon, Relation, RelativeKind, Relatives, SimilarWords, SynsetId};
use crate::store::io::Fingerprint;
use crate::text::Pos;
use crate::util::vector::for_each_dot;

static EMBEDDED: &str = include_str!("../../assets/contrast.json");
/// The senses of each word whose place among the hypernyms is compared.
const SENSES_COMPARED: usize = 3;
/// The nouns whose kinds in WordNet exclude each other.
const SCALES: [&str; 6] = [
    "unit of measurement",
    "time unit",
    "day of the week",
    "calendar month",
    "integer",
    "chromatic color",
];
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
    target: &str,
    candidates: &[&str],
    pos: Pos,
    relatives: &Relatives,
    lexicon: &Lexicon,
) -> Result<Vec<Option<f32>>> {
    static NETWORK: LazyLock<ContrastNetwork> =
        LazyLock::new(|| serde_json::from_str(EMBEDDED).expect("the tests parse the same text"));
    let is_known = |lemma: &str| lexicon.entry(lemma, pos).is_some();
    let (mut odds, mut places, mut inputs) = (vec![None; candidates.len()], Vec::new(), Vec::new());
    let judged = candidates.iter().enumerate().filter(|(_, lemma)| is_known(lemma));
    for (at, &candidate) in judged.take(if is_known(target) { usize::MAX } else { 0 }) {
        if are_of_one_scale([target, candidate], pos, relatives, lexicon) {
            odds[at] = Some(f32::INFINITY);
        } else {
            places.push(at);
            inputs.push(PairFeatures::new([target, candidate], pos, relatives, lexicon)?.0);
        }
    }
    let weights: Vec<_> = NETWORK.units.iter().map(|unit| unit.weights.as_slice()).collect();
    let mut outputs = vec![NETWORK.bias; inputs.len()];
    for_each_dot(&inputs, &weights, |row, unit, sum| {
        let ContrastUnit { bias, output, .. } = &NETWORK.units[unit];
        outputs[row] += output * (sum + bias).max(0.0);
    });
    places.into_iter().zip(outputs).for_each(|(at, output)| odds[at] = Some(output));
    Ok(odds)
}

/// Whether two words are different numbers, frequencies far apart, or different members of one of
/// the [`SCALES`]. Many are too rare for the network to know.
fn are_of_one_scale(lemmas: [&str; 2], pos: Pos, relatives: &Relatives, lexicon: &Lexicon) -> bool {
    let close = [
        RelativeKind::Synonym,
        RelativeKind::Similar,
        RelativeKind::Hypernym,
        RelativeKind::Hyponym,
    ];
    let shares = relatives.get(lemmas[1]).map(|relative| relative.shares);
    if shares.is_some_and(|shares| close.iter().any(|&kind| shares[kind as usize] > RARE_SENSE)) {
        return false;
    } else if let (Pos::Adverb, [Some(own), Some(other)]) = (pos, lemmas.map(en::frequency)) {
        return own.abs_diff(other) > 1;
    } else if pos != Pos::Noun {
        return lemmas.into_iter().all(en::is_place_or_number);
    }
    let first_sense = |lemma| Some(lexicon.entry(lemma, pos)?.senses.first()?.synset);
    let roots = SCALES.map(first_sense);
    let scale_of =
        |sense| lexicon.hypernym_path(sense).skip(1).find(|&above| roots.contains(&Some(above)));
    first_sense(lemmas[0]).and_then(scale_of).is_some_and(|scale| {
        let senses = lexicon.entry(lemmas[1], pos).into_iter().flat_map(|entry| &entry.senses);
        senses.take(SENSES_COMPARED).any(|sense| scale_of(sense.synset) == Some(scale))
    })
}

/// The network's inputs for a target and a candidate. Changing any needs a new network.
#[derive(Serialize)]
pub struct PairFeatures(Vec<f32>);

impl PairFeatures {
    pub fn new(
        lemmas: [&str; 2],
        pos: Pos,
        relatives: &Relatives,
        lexicon: &Lexicon,
    ) -> Result<Self> {
        let mut features = Self(Vec::with_capacity(512));
        features.0.extend(Pos::ALL.map(|other| f32::from(other == pos)));
        features.add_links(lemmas, pos, relatives, lexicon);
        features.add_pairings(lemmas, pos);
        features.add_spelling(lemmas);
        features.add_vectors(lemmas, &SimilarWords::embedded()?[pos as usize]);
        Ok(features)
    }

    fn add_links(&mut self, lemmas: [&str; 2], pos: Pos, relatives: &Relatives, lexicon: &Lexicon) {
        let relative = relatives.get(lemmas[1]);
        let shares = relative.map_or([0.0; RelativeKind::COUNT], |relative| relative.shares);
        self.0.extend(shares.map(f32::sqrt));
        self.0.extend(shares.map(|share| f32::from(share > 0.0)));
        self.0.extend(relative.map_or([0.0; 2], |one| [one.strength.sqrt(), one.own_share]));

        let entries = lemmas.map(|lemma| lexicon.entry(lemma, pos));
        for entry in entries {
            let senses = entry.map_or(&[][..], |entry| &entry.senses);
            let mut links =
                senses.iter().take(SENSES_COMPARED).flat_map(|one| lexicon.links(one.synset));
            let has_antonym = links.any(|link| link.0 == Relation::Antonym);
            self.0.extend([(senses.len() as f32).ln_1p(), f32::from(has_antonym)]);
        }
        self.0.push(entries[1].map_or(0.0, |entry| lexicon.opposition(entry, relatives)).sqrt());
        self.0.push(entries[1].map_or(0.0, |entry| agreement(entry, relatives, lexicon)).sqrt());

        let [own, other] = entries.map(|entry| hypernym_paths(entry, lexicon));
        let meetings = own.iter().flat_map(|own| other.iter().map(|other| meeting(own, other)));
        let meetings: Vec<_> = meetings.collect();
        let nearest = meetings.iter().min_by_key(|[up, down, _]| up + down);
        for found in [meetings.first(), nearest] {
            let [up, down, depth] = found.copied().unwrap_or([UNCONNECTED, UNCONNECTED, 0]);
            self.0.extend([up, down, depth].map(|steps| (steps as f32).ln_1p()));
            self.0.extend([up == 0, down == 0, up == 1 && down == 1].map(f32::from));
        }
    }

    fn add_pairings(&mut self, lemmas: [&str; 2], pos: Pos) {
        let patterns = WordPatterns::embedded();
        let profiles = lemmas.map(|lemma| patterns.profile(lemma, pos));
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
    fn add_vectors(&mut self, lemmas: [&str; 2], table: &SimilarWords) {
        let [a, b] = lemmas.map(|lemma| table.vector(lemma));
        let both = a.zip(b);
        self.0.push(f32::from(both.is_some()));
        self.0.push(both.as_ref().map_or(0.0, |(a, b)| a.cosine(b)));
        let [a, b] = both.map_or([[0.0; _]; 2], |(a, b)| [a.unit(), b.unit()]);
        self.0.extend(a.iter().zip(&b).map(|(a, b)| a + b));
        self.0.extend(a.iter().zip(&b).map(|(a, b)| (a - b).abs()));
    }
}

/// The summed strength of the target's relatives that are synonyms of the candidate.
fn agreement(candidate: &Entry, relatives: &Relatives, lexicon: &Lexicon) -> f32 {
    let senses = candidate.senses.iter().take(SENSES_COMPARED);
    let synonyms = senses.flat_map(|sense| lexicon.members(sense.synset));
    let others = synonyms.filter(|(synonym, _)| synonym.lemma != candidate.lemma);
    others.filter_map(|(synonym, _)| Some(relatives.get(synonym.lemma.as_str())?.strength)).sum()
}

/// For each of a word's first senses, its synset and then the chain of its first hypernyms.
fn hypernym_paths(entry: Option<&Entry>, lexicon: &Lexicon) -> Vec<Vec<SynsetId>> {
    let senses = entry.into_iter().flat_map(|entry| &entry.senses).filter(|sense| !sense.is_name);
    senses
        .take(SENSES_COMPARED)
        .map(|sense| lexicon.hypernym_path(sense.synset).collect())
        .collect()
}

/// The steps from each of two senses to their lowest common hypernym, and that hypernym's depth.
fn meeting(own: &[SynsetId], other: &[SynsetId]) -> [usize; 3] {
    match own.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count() {
        0 => [UNCONNECTED, UNCONNECTED, 0],
        depth => [own.len() - depth, other.len() - depth, depth],
    }
}
