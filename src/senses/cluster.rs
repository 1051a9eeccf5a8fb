//! Clusters the occurrences of one word. An occurrence is a vector of its substitutes'
//! probabilities, weighted by inverse document frequency so that a substitute which fits everywhere
//! counts for little. Average linkage finds the clusters, and two rounds of k-means tidy them.
//!
//! The settings were chosen on the tuning words of `benches/jobs/senses.py`.

use rustc_hash::FxHashMap;

/// Two clusters are one sense if the mean cosine between their members is at least this.
const LEAST_COSINE: f32 = 0.3;
/// A cluster with a smaller share of the sample, or with one member, is no sense.
const LEAST_SHARE: f32 = 0.03;
const KMEANS_ROUNDS: usize = 2;

/// An occurrence's substitutes, by number, with their weights.
pub type Substitutes = [(u32, f32)];

pub struct SenseModel {
    /// For each substitute in the sample, its dimension and its inverse document frequency.
    dimensions: FxHashMap<u32, (usize, f32)>,
    /// The substitute of each dimension.
    substitutes: Vec<u32>,
    /// A unit vector for each sense.
    centroids: Vec<Vec<f32>>,
}

type SparseVector = Vec<(usize, f32)>;

fn dot(sparse: &SparseVector, dense: &[f32]) -> f32 {
    sparse.iter().map(|&(at, value)| value * dense[at]).sum()
}

/// The index and the value of the greatest of `values`; of equal ones, the first.
fn greatest(values: impl Iterator<Item = (usize, f32)>) -> Option<(usize, f32)> {
    values.reduce(|best, other| if other.1 > best.1 { other } else { best })
}

impl SenseModel {
    /// `sample` must not be empty.
    pub fn fit(sample: &[&Substitutes]) -> Self {
        let (mut dimensions, mut substitutes) = (FxHashMap::default(), Vec::new());
        for &(substitute, _) in sample.iter().copied().flatten() {
            let (_, count) = dimensions.entry(substitute).or_insert_with(|| {
                substitutes.push(substitute);
                (substitutes.len() - 1, 0.0)
            });
            *count += 1.0;
        }
        dimensions
            .values_mut()
            .for_each(|(_, count)| *count = (sample.len() as f32 / *count).ln_1p());
        let mut model = Self { dimensions, substitutes, centroids: Vec::new() };
        let vectors: Vec<_> = sample.iter().map(|one| model.vector(one)).collect();

        let mut clusters = average_linkage(model.cosines(&vectors));
        clusters.sort_by_key(|members| std::cmp::Reverse(members.len()));
        let least = (LEAST_SHARE * sample.len() as f32).max(2.0);
        clusters.truncate(clusters.partition_point(|members| members.len() as f32 >= least).max(1));
        for round in 1..=KMEANS_ROUNDS {
            model.centroids = clusters.iter().map(|own| model.centroid(own, &vectors)).collect();
            if round < KMEANS_ROUNDS {
                clusters.iter_mut().for_each(Vec::clear);
                (0..sample.len()).for_each(|at| clusters[model.nearest(sample[at]).0].push(at));
                clusters.retain(|members| !members.is_empty());
            }
        }
        model
    }

    pub fn senses(&self) -> usize {
        self.centroids.len()
    }

    /// The sense of an occurrence, and its cosine with that sense.
    pub fn nearest(&self, substitutes: &Substitutes) -> (usize, f32) {
        let vector = self.vector(substitutes);
        greatest(self.centroids.iter().map(|centroid| dot(&vector, centroid)).enumerate())
            .unwrap_or_default()
    }

    /// The substitutes of a sense, those that mark it most first.
    pub fn substitutes_of(&self, sense: usize) -> impl Iterator<Item = u32> {
        let mut weighted: Vec<_> = self.centroids[sense].iter().zip(&self.substitutes).collect();
        weighted.sort_by(|a, b| b.0.total_cmp(a.0));
        weighted.into_iter().filter(|(weight, _)| **weight > 0.0).map(|(_, &substitute)| substitute)
    }

    fn vector(&self, substitutes: &Substitutes) -> SparseVector {
        let weighted = substitutes.iter().filter_map(|(substitute, weight)| {
            self.dimensions.get(substitute).map(|&(at, rarity)| (at, weight * rarity))
        });
        let length = weighted.clone().map(|(_, value)| value * value).sum::<f32>().sqrt();
        weighted.map(|(at, value)| (at, value / length.max(f32::MIN_POSITIVE))).collect()
    }

    fn centroid(&self, members: &[usize], vectors: &[SparseVector]) -> Vec<f32> {
        let mut sum = vec![0.0; self.substitutes.len()];
        members.iter().flat_map(|&at| &vectors[at]).for_each(|&(at, value)| sum[at] += value);
        let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt();
        sum.iter().map(|value| value / length.max(f32::MIN_POSITIVE)).collect()
    }

    fn cosines(&self, vectors: &[SparseVector]) -> Vec<Vec<f32>> {
        let row = |at: usize| {
            let dense = self.centroid(&[at], vectors);
            vectors.iter().map(|other| dot(other, &dense)).collect()
        };
        (0..vectors.len()).map(row).collect()
    }
}

/// Merges the two closest clusters until none reach [`LEAST_COSINE`], and returns each one's members.
fn average_linkage(mut cosines: Vec<Vec<f32>>) -> Vec<Vec<usize>> {
    let mut clusters: Vec<_> = (0..cosines.len()).map(|at| vec![at]).collect();
    let closest_to = |at: usize, cosines: &[Vec<f32>], clusters: &[Vec<usize>]| {
        let others = cosines[at].iter().copied().enumerate();
        greatest(others.filter(|&(other, _)| other != at && !clusters[other].is_empty()))
    };
    let mut closest: Vec<_> =
        (0..clusters.len()).map(|at| closest_to(at, &cosines, &clusters)).collect();
    loop {
        let pairs = closest.iter().enumerate().filter_map(|(at, pair)| Some((at, (*pair)?.1)));
        let best = greatest(pairs).filter(|&(_, cosine)| cosine >= LEAST_COSINE);
        let Some((kept, (merged, _))) = best.and_then(|(at, _)| Some((at, closest[at]?))) else {
            break;
        };
        let members = std::mem::take(&mut clusters[merged]);
        let share = members.len() as f32 / (members.len() + clusters[kept].len()) as f32;
        clusters[kept].extend(members);
        closest[merged] = None;
        #[expect(clippy::needless_range_loop, reason = "`other` is a row and a column")]
        for other in 0..clusters.len() {
            let mean = (1.0 - share) * cosines[kept][other] + share * cosines[merged][other];
            (cosines[kept][other], cosines[other][kept]) = (mean, mean);
        }
        // A mean is never above both its terms, so any other cluster's closest one stays the same.
        for (at, pair) in closest.iter_mut().enumerate() {
            if at == kept || pair.is_some_and(|(other, _)| other == kept || other == merged) {
                *pair = closest_to(at, &cosines, &clusters);
            }
        }
    }
    clusters.retain(|members| !members.is_empty());
    clusters
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Average linkage as it is defined, with every mean taken afresh.
    fn naive(cosines: &[Vec<f32>]) -> Vec<Vec<usize>> {
        let mut clusters: Vec<_> = (0..cosines.len()).map(|at| vec![at]).collect();
        loop {
            let mean = |a: &[usize], b: &[usize]| {
                let pairs = a.iter().flat_map(|&a| b.iter().map(move |&b| cosines[a][b]));
                pairs.sum::<f32>() / (a.len() * b.len()) as f32
            };
            let pairs = (0..clusters.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let scored = pairs.map(|(a, b)| (mean(&clusters[a], &clusters[b]), a, b));
            match scored.max_by(|x, y| x.0.total_cmp(&y.0)) {
                Some((cosine, a, b)) if cosine >= LEAST_COSINE => {
                    let members = clusters.remove(b);
                    clusters[a].extend(members);
                }
                _ => return clusters,
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]
        #[test]
        fn linkage_equals_its_definition(size in 1usize..14, seed: u64) {
            let mut random = fastrand::Rng::with_seed(seed);
            let values: Vec<f32> = (0..size * size).map(|_| random.f32() * 0.6).collect();
            let row = |a: usize| (0..size).map(|b| values[a.min(b) * size + a.max(b)]).collect();
            let cosines: Vec<Vec<f32>> = (0..size).map(row).collect();
            let [mut ours, mut expected] = [average_linkage(cosines.clone()), naive(&cosines)];
            for clusters in [&mut ours, &mut expected] {
                clusters.iter_mut().for_each(|members| members.sort());
                clusters.sort();
            }
            prop_assert_eq!(ours, expected);
        }
    }
}
